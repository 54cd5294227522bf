"""A run as one zip file, to send to someone else."""

from __future__ import annotations

import hashlib
import io
import tempfile
import zipfile
from pathlib import Path
from typing import BinaryIO

from gwlcore.errors import InputError
from gwlcore.files.archive import unzip
from gwlcore.files.disk import PARTIAL
from gwlcore.run.folder import Run
from gwlcore.run.jobs.background import data_directory, run_name
from gwlcore.run.storage.layout import LOG, MANIFEST, PROGRESS

LOCAL = (LOG, PROGRESS)
"""Files about a process on one machine. On another, its number would mean some other process."""


def zip_run(run: Path, file: Path | BinaryIO) -> None:
    """Write the run to a zip, without the drafts of a writer that is at work."""
    with zipfile.ZipFile(
        file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        for path in sorted(run.rglob("*")):
            inside = path.relative_to(run)
            if path.is_file() and path.name not in LOCAL and not any(p.startswith(".") for p in inside.parts):
                archive.write(path, inside)


def open_run_zip(file: io.BytesIO, name: str) -> Path:
    """Unpack a zipped run among the dashboard's runs, and return its folder."""
    runs = data_directory() / "runs"
    digest = hashlib.file_digest(file, "sha256").hexdigest()[:10]
    target = runs / f"{run_name(Path(name).stem)}-{digest}"
    if target.exists():
        return target
    runs.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=runs) as scratch:
        unpacked = Path(scratch, "run")
        unzip(file, unpacked, name)
        # People zip either the folder or what is in it.
        found = [*unpacked.glob(MANIFEST), *unpacked.glob(f"*/{MANIFEST}")]
        if not found:
            raise InputError(f"{name} is not a run: it has no {MANIFEST}. Records go under Add data.")
        folder = found[0].parent
        for local in LOCAL:
            (folder / local).unlink(missing_ok=True)
        # A damaged run is refused here. The study is let go: Windows cannot move a folder of mapped files.
        Run(folder).study  # noqa: B018
        folder.rename(target)
    return target
