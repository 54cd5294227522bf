"""Zip files: unpacked within limits, and never outside their folder."""

from __future__ import annotations

import zipfile
import zlib
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from gwlcore.errors import InputError
from gwlcore.files import limits


def unzip(archive: Path | BinaryIO, folder: Path, name: str) -> None:
    """Unpack into `folder`. Everything is checked before anything is written; links become plain files."""
    try:
        with zipfile.ZipFile(archive) as opened:
            members = [member for member in opened.infolist() if "__MACOSX" not in member.filename]
            limits.check_limit(name, len(members), limits.FILES, "files")
            # zipfile never reads past a member's declared size, so this sum cannot be cheated.
            size = sum(member.file_size for member in members)
            limits.check_limit(name, size, limits.UNPACKED_BYTES, "bytes when unpacked")
            # As on Windows and macOS, names that differ only in case are one file.
            seen: set[PureWindowsPath] = set()
            for member in members:
                # Some Windows tools write backslashes, which elsewhere are letters of a name.
                member.filename = member.filename.replace("\\", "/")
                path = PureWindowsPath(member.filename)
                if path.anchor or ".." in path.parts:
                    raise InputError(
                        f"{name} holds {member.filename!r}, which lies outside it. Zip the folder again."
                    )
                if path in seen and not member.is_dir():
                    raise InputError(f"{name} holds two files named {member.filename!r}. Rename one.")
                seen.add(path)
            if all(member.is_dir() for member in members):
                raise InputError(f"{name} is an empty zip. Zip the files again.")
            opened.extractall(folder, members)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        raise InputError(f"{name} cannot be unpacked ({error}). Zip it again, without a password.") from error
