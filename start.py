"""Set up `.venv` in this checkout, then open the dashboard or run the checks.

python start.py              the dashboard, on the demo
python start.py test         ruff, mypy and the tests
python start.py COMMAND ...  any `gwl` command
"""

from __future__ import annotations

import hashlib
import platform
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
NOT_INSTALLED = """The install failed; pip's reason is above. It needs a network, and one of: Linux, Windows on x86-64,
or macOS 14 or later on Apple silicon. On Windows, also try this folder under a shorter path."""


def python(*arguments: str, folder: Path | None = ROOT, failure: str = "") -> None:
    if status := subprocess.call([str(PYTHON), *arguments], cwd=folder):
        sys.exit(failure or status)


def install(requirements: str) -> None:
    """Install unless this very list is there already, so that later launches need no network."""
    files = [ROOT / name for name in ("pyproject.toml", "requirements.txt", requirements)]
    wanted = hashlib.sha256(bytes(ROOT) + b"".join(file.read_bytes() for file in files)).hexdigest()
    stamp = VENV / f"{requirements}.installed"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print("Installing into .venv. The first time, this takes a few minutes.", flush=True)
    if not any(VENV.glob("*.installed")):
        try:
            venv.create(VENV, with_pip=True, symlinks=sys.platform != "win32")
        except subprocess.CalledProcessError:
            sys.exit("This Python cannot set up .venv. On Debian or Ubuntu, install python3-venv.")
    # A newer release that has no wheel for this system would need a compiler.
    options = ("--quiet", "--prefer-binary", "--requirement", requirements, "--editable", ".")
    python("-m", "pip", "install", *options, failure=NOT_INSTALLED)
    stamp.write_text(wanted)


def main(arguments: list[str]) -> None:
    if not (3, 11) <= sys.version_info < (3, 15):
        sys.exit(f"GWL Atlas needs Python 3.11 to 3.14, and this is {platform.python_version()}.")
    if arguments[:1] == ["test"]:
        install("requirements-dev.txt")
        python("-m", "ruff", "check")
        python("-m", "ruff", "format", "--check")
        python("-m", "mypy")
        python("-m", "pytest", *arguments[1:])
    else:
        install("requirements.txt")
        python("-m", "gwlcore", *(arguments or ["app"]), folder=None)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
