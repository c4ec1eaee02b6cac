import shutil

import pytest

from featsift.reports import plots, to_latex, write_report

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 800}
A4_WIDTH = 718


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
    clipped = (
        "all => all.filter(one => one.scrollWidth > one.clientWidth).map(one => one.innerText)"
    )
    assert page.eval_on_selector_all(".scroll:not(.plot), .tiles dd", clipped) == []


def test_a_study_answers_on_the_first_screen_and_names_stay_text(show, run, odd_names):
    result = run("binary")
    page = show(result)
    tiles = page.locator(".tiles .value").all_text_contents()
    assert tiles[:2] == [
        f"{each['accuracy']:.4f}" for each in (result.holdout, result.all_features)
    ]
    chosen = page.locator(".names").first
    box = chosen.bounding_box()
    assert box["y"] + box["height"] < DESKTOP["height"]
    assert chosen.locator("code").all_text_contents() == result.columns.index.tolist()
    assert page.locator(".verdict").text_content().startswith("Every column was kept")
    assert set(odd_names) <= set(page.locator(".ytick text").all_text_contents())
    assert page.locator("pre").last.text_content() == "featsift select '<i>data</i>'"
    assert page.locator("main script:not([type]), main .ytick a, h1 b, pre i").count() == 0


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


def test_columns_can_be_searched_and_a_size_chosen(show, run, odd_names):
    result = run("anova")
    page = show(result)
    names = page.locator("#columns td.name")
    assert names.all_text_contents() == result.columns.index.tolist()
    for name in odd_names:
        page.get_by_role("searchbox").fill(name)
        assert names.first.text_content() == name
    page.get_by_role("searchbox").fill(".*")
    assert names.count() == 0
    point = page.get_by_role("figure", name="The price of each size").locator(".point").nth(1)
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.wait_for_selector("#sizes pre:has-text('featsift export RUN --size 2 --to')")
    assert set(page.locator("#sizes code").all_text_contents()) == set(result.sizes.features[2])
    assert f"{result.sizes.holdout[2]:.4f}" in page.locator("#sizes strong").text_content()


def test_a_finger_can_choose_a_size_and_save_each_figure(browser, run, tmp_path):
    address = write_report(run("anova"), tmp_path / "report.html").as_uri()
    with browser.new_context(viewport=PHONE, has_touch=True, is_mobile=True) as phone:
        page, names = phone.new_page(), []
        page.goto(address)
        page.wait_for_selector("body[data-drawn]", timeout=90_000)
        point = page.locator(".figure .point").first
        point.scroll_into_view_if_needed()
        box = point.bounding_box()
        page.touchscreen.tap(box["x"] + 12, box["y"] - 12)
        page.wait_for_selector("#sizes pre:has-text('--size 1 ')", timeout=5000)
        for button in page.locator("button.save").all()[:2]:
            with page.expect_download() as saved:
                button.tap()
            names.append(saved.value.suggested_filename)
    assert names[0].endswith("the-price-of-each-size.svg")
    assert names[1].endswith("what-each-column-adds.svg")


def test_a_comparison_has_latex_follows_dark_mode_and_fits_a4(show, run):
    result = run("one table")
    page = show(result)
    assert page.locator("section:has(.copy) pre").text_content() == to_latex(result)
    page.emulate_media(color_scheme="dark")
    page.wait_for_selector(".main-svg[style*='rgb(26, 33, 44)']")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(16, 21, 29)"
    page.emulate_media(media="print")
    page.set_viewport_size({"width": A4_WIDTH, "height": 1000})
    box = page.locator("section:has-text('Which columns') img").bounding_box()
    assert 0 < box["x"] < box["x"] + box["width"] <= A4_WIDTH
