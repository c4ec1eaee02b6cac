import html
import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

from featsift.cli.main import main
from featsift.errors import OptionError
from featsift.reports import plot, plots, terminal, to_latex, to_markdown, write_report, write_table
from featsift.reports.comparison.figures import level_groups
from featsift.reports.page import safe_text
from featsift.runs.comparison import Comparison


def test_a_report_is_one_small_file(any_run, tmp_path):
    assert write_report(any_run, tmp_path / "report.html").stat().st_size < 6_000_000
    assert [each.name for each in tmp_path.iterdir()] == ["report.html"]


def test_a_notebook_gets_text_and_no_script(any_run):
    shown = any_run._repr_html_()
    assert re.search("<table>|<code>", shown)
    assert not re.search("<script|<a |<b>", shown)


def test_a_studys_plots_show_its_figures(run):
    result = run("binary")
    figures = plots(result)
    names = ["sizes", "score_by_size", "convergence", "contributions", "confusion", "roc"]
    assert list(figures) == names
    assert figures["sizes"].data[1].y == tuple(result.sizes.holdout)
    chosen = figures["score_by_size"].data[-1]
    assert (chosen.x, chosen.y) == ((len(result.features),), (result.search_score,))
    counts = np.array(figures["confusion"].data[0].text)
    assert np.trace(counts) / counts.sum() == pytest.approx(result.holdout["accuracy"])
    curve = figures["roc"].data[-1]
    assert np.trapezoid(curve.y, curve.x) == pytest.approx(result.holdout["roc_auc"], abs=1e-4)


@pytest.mark.parametrize(
    ("method", "title"), [("auto", "Brier loss"), ("hgso", "Fitness"), ("anova", "Accuracy")]
)
def test_the_search_is_plotted_by_what_it_minimised(method, title, run):
    figure = plot(run(method), "score_by_size")
    assert figure.layout.yaxis.title.text.startswith(title)
    tried, _, chosen = figure.data
    assert (chosen.x[0], pytest.approx(chosen.y[0], abs=1e-6)) in zip(tried.x, tried.y, strict=True)
    if method != "auto":
        best = (min if method == "hgso" else max)(tried.y)
        assert chosen.y[0] == pytest.approx(best, abs=1e-6)


def test_residuals_add_up_to_the_held_out_error(run):
    result = run("regression")
    assert np.abs(plot(result, "residuals").data[0].y).mean() == pytest.approx(
        result.holdout["mae"]
    )
    with pytest.raises(OptionError, match="Unknown plot 'roc'"):
        plot(result, "roc")


def test_the_heat_map_counts_each_methods_choices(run):
    result = run("one table")
    figure, splits = plot(result, "selections"), result.splits
    for row, column in enumerate(map(html.unescape, figure.layout.yaxis.ticktext)):
        for position, method in enumerate(map(html.unescape, figure.layout.xaxis.ticktext)):
            chosen = [column in features for features in splits.features[splits.method == method]]
            assert figure.data[0].z[row][position] == np.mean(chosen)


def test_bars_join_only_methods_with_no_clear_difference():
    pairs = [{"a": a, "b": b, "clear": True} for a, b in ("ac", "ad", "ae", "be", "ce", "de")]
    assert level_groups(list("abcde"), pairs) == [["a", "b"], ["b", "c", "d"]]
    assert level_groups(list("abc"), []) == [["a", "b", "c"]]


def test_figure_text_is_escaped_and_keeps_both_ends():
    assert safe_text("<b>$a$</b>\n") == r"&lt;b&gt;&#36;a&#36;&lt;/b&gt;\n"
    assert safe_text("start-" + "x" * 99 + "-end", 11) == "start…x-end"


def test_labels_stay_text_in_markdown(run):
    result = run("one table")
    page = MarkdownIt("commonmark").enable("table").render(to_markdown(result))
    first_cells = re.findall(r"<tr>\n<td[^>]*>([^<]*)</td>", page)
    assert [html.unescape(cell) for cell in first_cells] == list(result.methods)
    assert r"\$x\_1\$" in to_markdown(result)


def test_labels_stay_text_in_latex(run):
    text = to_latex(run("one table"))
    assert r"\$x\_1\$ \textbar{} 5\% & " in text
    assert "\n{[}bold{]}a{[}/bold{]} & " in text
    assert not re.search(r"(?<!\\)[$_%#]|[<>|]", text)
    rows = [line for line in text.splitlines() if line.endswith(r"\\")]
    assert [len(re.findall(r"(?<!\\)&", row)) for row in rows] == [7] * 8


def test_labels_stay_text_in_the_terminal(run, odd_names, capsys):
    terminal.show_comparison(run("three tables").summary)
    lines = capsys.readouterr().out.splitlines()
    assert all(any(line.startswith(name) for line in lines) for name in odd_names)


def test_labels_stay_text_in_a_spreadsheet(run, tmp_path):
    summary = run("one table").summary
    result = Comparison(
        "comparison", summary | {"methods": {"=1+1": summary["methods"]["all"]}}, {}
    )
    assert pd.read_csv(write_table(result, tmp_path / "table.csv")).method.tolist() == ["'=1+1"]


def test_a_report_needs_a_result_and_a_place(run, tmp_path):
    with pytest.raises(OptionError, match="no run folder"):
        write_report(run("binary"))
    with pytest.raises(OptionError, match=r"\.html"):
        write_report(run("binary"), tmp_path / "result.json")
    with pytest.raises(OptionError, match="not a str"):
        write_report("runs/x")


def test_a_study_on_the_command_line_leaves_a_report_that_can_be_rebuilt(tmp_path):
    data, report = tmp_path / "data.csv", tmp_path / "run/report.html"
    X = np.random.default_rng(0).normal(size=(60, 3))
    pd.DataFrame(X, columns=list("abc")).assign(y=X.sum(axis=1) > 0).to_csv(data, index=False)
    command = ["select", str(data), "--target=y", "--method=anova", "--estimator=knn"]
    assert CliRunner().invoke(main, [*command, "--out", str(report.parent)]).exit_code == 0
    page = report.read_bytes()
    report.unlink()
    assert CliRunner().invoke(main, ["report", str(report.parent)]).exit_code == 0
    assert report.read_bytes() == page
