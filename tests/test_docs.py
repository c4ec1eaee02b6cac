"""Every `python` and `sh` block of the docs and of the released docs runs, and every link works."""

import re
import shlex
import sys
import types
from pathlib import Path

import pytest
from click.testing import CliRunner

from featsift.classifiers import CLASSIFIERS
from featsift.cli.main import main
from featsift.optimizers import OPTIMIZERS
from featsift.selectors import SELECTORS

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
RELEASED = sorted(ROOT.glob("tests/released/*/docs/*.txt"))
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES + RELEASED if BLOCK.search(page.read_text())],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for registry in (CLASSIFIERS, OPTIMIZERS, SELECTORS):
        monkeypatch.setattr(registry, "_entries", dict(registry._entries))
    module = types.ModuleType("docs_example")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(code, page.name, "exec"), vars(module))
            continue
        for line in code.replace("\\\n", " ").splitlines():
            program, *arguments = shlex.split(line, comments=True)
            assert program == "featsift"
            outcome = CliRunner().invoke(main, arguments, catch_exceptions=False)
            assert outcome.exit_code == 0, outcome.output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
