"""Where the Data page's files come from, and what the user has answered about each."""

import re
import shutil
import tempfile
import zlib
from collections.abc import Sequence
from itertools import count, islice
from pathlib import Path
from typing import Any

import streamlit as st
from pathvalidate import sanitize_filename
from streamlit.runtime.uploaded_file_manager import UploadedFile

from gwlcore.errors import InputError
from gwlcore.files import limits
from gwlcore.files.outputs import RUN_MARK
from gwlcore.importing.sources import data_files

UPLOAD_MB = limits.UPLOAD_BYTES // 2**20
END_BYTES = 1 << 16


def pick() -> tuple[list[Path], Path | None]:
    """The controls for an upload or a folder on this computer. Returns the files, and the folder if one is typed."""
    turn = st.session_state.get("uploads saved", 0)
    left, right = st.columns([3, 2], gap="medium")
    dropped = left.file_uploader(
        "Files or a zip",
        accept_multiple_files=True,
        max_upload_size=UPLOAD_MB,
        key=f"files {turn}",
        help="CSV, text, Excel, Parquet, shapefile (all its parts), GeoPackage, GeoJSON, NetCDF or GeoTIFF.",
    )
    with right:
        typed = st.text_input("Or a folder on this computer", key=f"folder {turn}", placeholder="Its path")
        with st.popover("Browse for a folder", type="tertiary", icon=":material/folder_open:"):
            picked = st.file_uploader(
                "Folder", accept_multiple_files="directory", max_upload_size=UPLOAD_MB, key=f"picked {turn}"
            )
    folder = Path(typed.strip().strip('"')).expanduser() if typed.strip() else None
    if not (dropped or picked or folder):
        st.session_state.pop("answers", None)
        return [], None
    # A folder's files may be corrected while the page is open.
    key = ([file.file_id for file in (*dropped, *picked)], folder and stamp(folder))
    if st.session_state.get("staged for") != key:
        files = _stage(dropped, picked, folder)
        st.session_state["staged"] = {path: _identity(path) for path in files}
        st.session_state["staged for"] = key
    return list(st.session_state["staged"]), folder


def clear() -> None:
    """Empty the uploader, and forget the answers."""
    st.session_state["uploads saved"] = st.session_state.get("uploads saved", 0) + 1
    for key in ("answers", "plan", "planned for"):
        st.session_state.pop(key, None)


def answers(path: Path) -> dict[str, Any]:
    """They belong to the file's content: another file of the same name is asked again."""
    return st.session_state.setdefault("answers", {}).setdefault(st.session_state["staged"].get(path), {})


def stamp(folder: Path) -> list[tuple[Path, int, int]]:
    """It differs once a file in the folder has changed."""
    paths = islice(folder.rglob("*.*"), limits.FILES) if folder.is_dir() else [folder]
    found = ((path, path.stat()) for path in paths if path.exists())
    return [(folder, 0, 0), *((path, stat.st_size, stat.st_mtime_ns) for path, stat in found)]


def _identity(path: Path) -> tuple[str, int, int]:
    with path.open("rb") as file:
        start = file.read(END_BYTES)
        size = file.seek(0, 2)
        file.seek(max(size - END_BYTES, 0))
        return path.name, size, zlib.crc32(start + file.read())


def _stage(
    dropped: Sequence[UploadedFile], picked: Sequence[UploadedFile], folder: Path | None
) -> list[Path]:
    limits.check_limit(
        "The upload", sum(file.size for file in (*dropped, *picked)), limits.UPLOAD_BYTES, "bytes"
    )
    # The folder goes when the session does.
    if "scratch" not in st.session_state:
        st.session_state["scratch"] = tempfile.TemporaryDirectory(prefix="gwl-")
    scratch = Path(st.session_state["scratch"].name, "files")
    st.session_state.pop("staged for", None)
    shutil.rmtree(scratch, ignore_errors=True)
    paths = [_write(file, scratch / "dropped") for file in dropped]
    paths += [scratch / "picked" for file in picked if _write(file, scratch / "picked")][:1]
    scratch.mkdir(exist_ok=True)
    files = data_files([*paths, *([folder] if folder else [])], scratch)
    if any(scratch.rglob(RUN_MARK)) or (folder and (folder / RUN_MARK).exists()):
        raise InputError("This is a trained run, not records. Open it under Runs.")
    return files


def _write(file: UploadedFile, folder: Path) -> Path:
    """The browser names the file, so nothing in that name may lead out of `folder`."""
    inside = Path(*(sanitize_filename(part) for part in re.split(r"[/\\:]", file.name) if part.strip(". ")))
    # Files of one name each get a folder, whose name can then tell their wells apart.
    places = (folder / f"upload {number}" / inside for number in count(1))
    path = next(place for place in places if not place.exists())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(file.getbuffer())
    return path
