"""The manual's commands and examples work, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

from gwlcore.cli import build_parser, main
from gwlcore.paths import DEMO

ROOT = Path(__file__).parents[1]
DOCS = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def commands(page):
    lines = re.findall(r"^gwl (.*)", "".join(blocks(page, r"\w*")), re.M)
    return [shlex.split(line, comments=True) for line in lines]


def test_the_first_study_and_the_python_examples_run(tmp_path, monkeypatch):
    shutil.copytree(DEMO, tmp_path / "data" / "demo")
    monkeypatch.chdir(tmp_path)
    for command in commands(ROOT / "docs" / "guides" / "first-study.md"):
        assert main(command) == 0, command
    assert "simulated" in Path("report.html").read_text("utf-8").lower()
    for name in ("reference/python", "guides/what-ifs", "methods/skill-analysis"):
        (example,) = blocks(ROOT / "docs" / f"{name}.md", "python")
        exec(example.replace('"RUN"', '"my-run"'), {})
    assert pd.read_excel("outlook.xlsx")["level_m"].notna().all()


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
