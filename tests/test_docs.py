"""The manual's commands and examples work, and its links lead somewhere."""

import doctest
import re
import shlex
import shutil
from contextlib import chdir
from importlib import import_module
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

import gwlcore
from gwlcore.cli import build_parser, main
from gwlcore.models import registry

ROOT = Path(__file__).parents[1]
DOCS = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "gwlcore").rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]
PLOTLY = "application/vnd.plotly.v1+json"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def commands(page):
    lines = re.findall(r"^gwl (.*)", "".join(blocks(page, r"\w*")), re.M)
    return [shlex.split(line, comments=True) for line in lines]


@pytest.fixture(scope="module")
def tour(tmp_path_factory):
    """The folder in which the tour of the commands was run. Other examples start from its `my-run`."""
    folder = tmp_path_factory.mktemp("manual")
    shutil.copytree(gwlcore.DEMO, folder / "data" / "demo")
    with chdir(folder):
        for command in commands(ROOT / "docs" / "reference" / "commands.md"):
            assert main(command) == 0, command
    return folder


@pytest.fixture
def after_tour(tour, monkeypatch):
    monkeypatch.chdir(tour)
    monkeypatch.setattr(registry, "_registered", {})


def test_the_tour_ends_with_a_report(tour):
    assert "simulated" in (tour / "report.html").read_text("utf-8").lower()


@pytest.mark.usefixtures("after_tour")
def test_the_python_examples_run():
    examples = [example for page in DOCS for example in blocks(page, "python") if '"my-run' in example]
    for example in examples:
        exec(example, {})
    assert pd.read_excel("outlook.xlsx")["level_m"].notna().all()


@pytest.mark.usefixtures("after_tour")
@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_docstrings_examples_give_what_they_show(module):
    failed, tried = doctest.testmod(import_module(module))
    assert tried and not failed


@pytest.mark.parametrize("name", sorted(set(gwlcore.__all__) - {"DEMO"}))
def test_every_public_name_has_an_example(name):
    assert ">>> " in getattr(gwlcore, name).__doc__


def test_the_notebook_ends_in_a_plotted_outlook(tmp_path):
    notebook = nbformat.read(ROOT / "docs" / "guides" / "two-series.ipynb", 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    (figure,) = [data[PLOTLY] for data in shown if PLOTLY in data]
    assert any("outlook" in trace.get("name", "").lower() for trace in figure["data"])


def test_every_documented_command_is_accepted():
    parser, documented = build_parser(), [command for page in DOCS for command in commands(page)]
    assert len(documented) > 20
    assert all(callable(parser.parse_args(command).run) for command in documented)


@pytest.mark.parametrize("page", DOCS, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_every_page_and_picture_is_linked_to():
    linked = {
        (page.parent / path).resolve()
        for page in DOCS
        for path in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    }
    assert {*DOCS[1:], *(ROOT / "docs" / "images").iterdir()} <= linked
