import shutil

import pytest

from featsift.reports import plots, write_report

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 800}


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        arguments = ["--disable-gpu", "--disable-quic"]
        with driver.chromium.launch(executable_path=chromium, args=arguments) as opened:
            yield opened


@pytest.fixture
def show(browser, tmp_path):
    """Open a result's report. The test fails on any console error or request."""
    page, problems = browser.new_page(viewport=DESKTOP, offline=True), []
    address = (tmp_path / "report.html").as_uri()
    page.on(
        "console", lambda line: line.type in ("error", "warning") and problems.append(line.text)
    )
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: request.url != address and problems.append(request.url))

    def opened(result):
        write_report(result, tmp_path / "report.html")
        page.goto(address)
        page.wait_for_selector("body[data-drawn]", timeout=90_000)
        return page

    yield opened
    page.close()
    assert not problems


def test_every_plot_is_drawn_and_fits_the_screen(show, any_run):
    page = show(any_run)
    marks = page.eval_on_selector_all(
        ".figure",
        "all => all.map(one => one.querySelectorAll('.point, .js-line, .hm image').length)",
    )
    assert len(marks) == len(plots(any_run))
    assert all(marks)
    for size in (DESKTOP, PHONE):
        page.set_viewport_size(size)
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]


def test_a_study_answers_on_the_first_screen_and_names_stay_text(show, run, odd_names):
    result = run("binary")
    page = show(result)
    tiles = page.locator(".tiles .value").all_text_contents()
    assert tiles[:2] == [
        f"{each['accuracy']:.4f}" for each in (result.holdout, result.all_features)
    ]
    box = page.locator(".names").bounding_box()
    assert box["y"] + box["height"] < DESKTOP["height"]
    assert page.locator(".names code").all_text_contents() == odd_names
    assert set(odd_names) <= set(page.locator(".ytick text").all_text_contents())
    assert page.locator("pre").text_content() == "featsift select '<i>data</i>'"
    assert page.locator("main script, main .ytick a, h1 b, pre i").count() == 0


def test_the_menu_shows_another_tables_plot(show, run, odd_names):
    result = run("three tables")
    page = show(result)
    assert page.locator(".lead").text_content() == result.verdict
    figure = page.get_by_role("figure", name="Score against size")
    assert set(odd_names) <= set(figure.locator(".legendtext").all_text_contents())
    figure.locator(".updatemenu-header").click()
    figure.locator(".updatemenu-dropdown-button", has_text=odd_names[1]).click()
    shown = figure.evaluate("one => one.data.filter(each => each.visible).map(each => each.y[0])")
    methods = result.summary["tables"][odd_names[1]]["methods"]
    assert shown == [method["score"] for method in methods.values()]
