"""How a study's files were read, so that next month's are read alike. It is kept in the study's `imports.json`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files.dates import MONTH
from gwlcore.files.disk import write_json
from gwlcore.files.layout import name_key
from gwlcore.importing.options import Options, Part

MEMORY = "imports.json"
DATED = ("levels", "drivers", "forecast", "pumping")
_DATE = rf"(?:\d\d?[-_. ]){{0,2}}(?:{MONTH}[-_. ]?)?(?:19|20)\d\d(?:[-_. t]?(?:\d\d|q[1-4]|{MONTH})){{0,6}}"
_FILLER = rf"(?:{_DATE}|{MONTH}|\(\d+\)|copy|new|export|data|levels?|heads?|readings|logger|to)"


@dataclass
class Memory:
    sorts: list[dict[str, Any]] = field(default_factory=list)
    """For each sort of file, the latest last: its `name` without dates, its `header`, `options` and `ids`."""
    stations: dict[str, list[float]] = field(default_factory=dict)
    """Longitude and latitude of the weather stations."""

    @classmethod
    def read(cls, path: Path) -> Memory:
        try:
            memory = cls(**json.loads(path.read_bytes())) if path.exists() else cls()
            for sort in memory.sorts:
                Options(**sort["options"]), sort["name"], sort["header"], sort["ids"]
        except (ValueError, TypeError, KeyError) as error:
            raise InputError(
                f"{path} cannot be read ({error}). Move it away, and answer the questions again."
            ) from error
        return memory

    def write(self, path: Path) -> None:
        write_json(path, {"sorts": self.sorts, "stations": self.stations})

    def learn(self, files: Iterable[tuple[Path, Part]]) -> None:
        for path, part in files:
            if "stations" in part.tables and "lon" in (places := part.tables["stations"]):
                places = places.set_index("well_id")[["lon", "lat"]].dropna()
                self.stations |= dict(zip(places.index, places.to_numpy().tolist(), strict=True))
            if part.kind not in DATED:
                continue
            # Whether a doubt is founded is asked anew of each file.
            options = replace(part.options, table=part.kind, doubts=None).given()
            sort = json.loads(json.dumps({"name": sort_of(path), "header": part.header, "options": options}))
            rows = part.tables.get("levels", part.tables.get("pumping"))
            ids = set() if rows is None else set(rows.iloc[:, 0].dropna().unique())
            same = next((old for old in self.sorts if all(old[key] == sort[key] for key in sort)), None)
            if same:
                self.sorts.remove(same)
            self.sorts.append(sort | {"ids": sorted(ids.union(same["ids"] if same else ()))})

    def opening(self, path: Path) -> dict[str, Any]:
        """What it took to open a file of this name at all."""
        options: dict[str, Any] = next(
            (sort["options"] for sort in reversed(self.sorts) if sort["name"] == sort_of(path)), {}
        )
        return {name: options[name] for name in ("header_row", "encoding") if name in options}

    def recall(self, path: Path, header: tuple[str, ...], ids: set[str], kind: str | None) -> dict[str, Any]:
        """The options of earlier files with this header, and with these wells or else this sort of name.

        `kind` is the table that the file is known to hold.
        """
        alike = [
            sort
            for sort in reversed(self.sorts)
            if tuple(sort["header"]) == header and kind in (None, sort["options"]["table"])
        ]
        for sort in alike:
            if not ids.isdisjoint(sort["ids"]):
                return sort["options"]
        namesakes = [sort for sort in alike if sort["name"] == sort_of(path)]
        # A new well is read like the others only if those all agree.
        if not namesakes or any(
            sort["ids"] and sort["options"] != namesakes[0]["options"] for sort in namesakes
        ):
            return {}
        return namesakes[0]["options"]

    def station_rows(self) -> pd.DataFrame:
        return pd.DataFrame(
            [(name, *place) for name, place in self.stations.items()], columns=["well_id", "lon", "lat"]
        )


def sort_of(path: Path) -> str:
    """`W12_2015-11.csv` and `W7_dec2015.csv` are of one sort."""
    return re.sub(r"[\W\d_]+", "", _bare(path.stem).casefold())


def header_of(names: Iterable[str], ids: pd.Index) -> tuple[str, ...]:
    """The names of a table's columns, but those of wells, dates and members, which come and go."""
    keys = {name_key(name) for name in names if name not in ids and not re.search(r"(?:19|20)\d\d", name)}
    return tuple(
        sorted({key for key in keys if not re.fullmatch(r"[a-z]{0,6}\d+", key) or key.endswith("m3")})
    )


def well_named(name: str, known: pd.Index) -> str:
    """The well that a file is named after: `W12` for `W12_2015-11`, and for `export W12 (2)` if it is known."""
    if name in known:
        return name
    # A year alone may be part of an id, so it goes only where the rest is a known well.
    for shorter in (_bare(name, front=False), _bare(name)):
        if shorter in known:
            return shorter
    dated = re.fullmatch(r"(.*\w)[-_ ]+(?:19|20)\d\d(?:[-_](?:0[1-9]|1[0-2])(?:[-_][0-3]\d)?)", name)
    return dated[1] if dated else name


def _bare(name: str, *, front: bool = True) -> str:
    """Without the dates and empty words around it."""
    name = name[:100]
    for pattern in (rf"[-_. ]+{_FILLER}$", rf"^{_FILLER}[-_. ]+")[: 1 + front]:
        while (shorter := re.sub(pattern, "", name, flags=re.IGNORECASE)) not in (name, ""):
            name = shorter
    return name
