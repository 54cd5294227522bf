"""Imports run one way, pages stay clear of the heavy libraries, and no file relies on the locale."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# A part of gwlcore may import only those before it.
LAYERS = [
    *("errors", "paths", "settings", "device", "parallel", "metrics", "files", "study", "hydrology"),
    *("forcing", "explain", "models", "evaluation", "diagnostics", "importing", "check", "run", "scenario"),
    *("views", "figures", "report", "api", "launch", "commands", "cli", "__main__"),
]


def imported(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(
    "layer", sorted({path.stem for path in (ROOT / "gwlcore").iterdir()} - {"__init__", "__pycache__"})
)
def test_a_layer_imports_only_those_below_it_and_never_streamlit(layer):
    allowed, base = LAYERS[: LAYERS.index(layer) + 1], ROOT / "gwlcore" / layer
    for path in base.rglob("*.py") if base.is_dir() else [base.with_suffix(".py")]:
        for name in imported(path):
            package, part, *_ = [*name.split("."), ""]
            assert package not in ("streamlit", "pages"), f"{path} imports {name}"
            assert package != "gwlcore" or part in allowed, f"{path} imports {name}"


def test_text_files_are_read_and_written_in_a_stated_encoding():
    """Windows' default is not UTF-8, and ruff's rule for this misses most paths."""
    unstated = [
        f"{path}:{node.lineno}"
        for path in [*(ROOT / "gwlcore").rglob("*.py"), *(ROOT / "pages").rglob("*.py")]
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("read_text", "write_text")
        if "utf-8" not in ast.unparse(node)
    ]
    assert not unstated


def test_pages_do_not_load_the_forecasting_libraries():
    modules = [f"pages.parts.{path.parent.name}.{path.stem}" for path in ROOT.glob("pages/parts/*/[!_]*.py")]
    first = "import sys, pages.parts.frame.shell, pages.parts.widgets.well_panel; print(*sys.modules)"
    script = f"{first}; import {', '.join(modules)}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True
    )
    on_opening, ever = (set(line.split()) for line in loaded.stdout.splitlines()[-2:])
    assert not on_opening & {"torch", "sklearn"}
    assert not ever & {"lightning", "pytorch_lightning", "neuralforecast", "pytorch_forecasting", "shap"}
