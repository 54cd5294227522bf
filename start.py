"""Set up `.venv` in this checkout, then open the dashboard or run the checks.

python start.py              the dashboard, on the demo
python start.py test         ruff, mypy and the tests
python start.py COMMAND ...  any `gwl` command
"""

from __future__ import annotations

import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
NOT_INSTALLED = """The install failed; pip's reason is above. It needs a network, and one of: Linux, Windows on x86-64,
or macOS 14 or later on Apple silicon. On Windows, also try this folder under a shorter path."""
TORCH_BUILDS = "https://download.pytorch.org/whl"
OWN_SOURCE = re.compile(r"\.(index-url|extra-index-url|find-links|no-index)=")


def python(*arguments: str, folder: Path | None = ROOT, failure: str = "") -> None:
    if status := subprocess.call([str(PYTHON), *arguments], cwd=folder):
        sys.exit(failure or status)


def torch_build(system: str, has_nvidia_card: bool, pip_settings: str) -> str | None:
    """The build of torch to fetch from its makers, or None to take the one that pip finds.

    PyPI's is for CUDA on Linux, where it brings 3 GB of libraries, and for the processor alone elsewhere.
    """
    if OWN_SOURCE.search(pip_settings):
        return None
    return {("linux", False): "cpu", ("win32", True): "cu130"}.get((system, has_nvidia_card))


def install_torch() -> None:
    pip = [str(PYTHON), "-m", "pip"]
    settings = subprocess.run([*pip, "config", "list"], capture_output=True, encoding="latin-1").stdout
    if build := torch_build(sys.platform, bool(shutil.which("nvidia-smi")), settings):
        (pin,) = re.findall(r"^torch==\S+", (ROOT / "requirements.txt").read_text("utf-8"), re.MULTILINE)
        options = ["--quiet", "--no-deps", "--retries=1", f"--index-url={TORCH_BUILDS}/{build}"]
        if subprocess.call([*pip, "install", *options, pin], stderr=subprocess.DEVNULL):
            print(f"{TORCH_BUILDS} is out of reach, so pip's usual build of torch is taken.", flush=True)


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
    install_torch()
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
        # A process per core, each on one thread: torch's threads would otherwise wait for each other.
        os.environ.setdefault("OMP_NUM_THREADS", "1")
        python(
            "-m", "pytest", "--numprocesses=logical", "--maxprocesses=4", "--dist=loadfile", *arguments[1:]
        )
    else:
        install("requirements.txt")
        python("-m", "gwlcore", *(arguments or ["app"]), folder=None)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
