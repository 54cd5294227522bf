"""New rows among a study's, so that nothing is doubled and nothing is lost."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files import limits
from gwlcore.study.resampling.periods import covered_days, periods
from gwlcore.study.tables.columns import LEVELS
from gwlcore.study.tables.habits import as_days

TOTALS = ("precipitation_mm", "evaporation_mm", "volume_m3", "energy_kwh")
READING = (*LEVELS, "dry")
KEYS = {
    "levels": ["well_id", "date"],
    "wells": ["well_id"],
    "drivers": ["well_id", "date"],
    "forecast": ["member", "well_id", "date"],
    "pumps": ["pump_id"],
    "pumping": ["pump_id", "date"],
    "supply": ["year"],
    "zones": ["name"],
}


class ConflictError(InputError):
    """New values differ from those that the study already has."""

    def __init__(self, conflict: str) -> None:
        super().__init__(f"{conflict} To replace them, use --overwrite.")


def merge(
    kind: str,
    sources: Sequence[tuple[str, pd.DataFrame]],
    overwrite: bool = False,
    stored: pd.DataFrame | None = None,
) -> pd.DataFrame | None:
    """One table from several. A value that an earlier source has too is kept once; a different one is
    refused, or with `overwrite` replaces it. Repeats within one source are left for `gwl check` to list."""
    sources = [*([] if stored is None else [(f"the study's {kind}", stored)]), *sources]
    if not sources:
        return None
    rows = _joined([frame.assign(_source=np.int32(at)) for at, (_, frame) in enumerate(sources)])
    keys, names = [key for key in KEYS[kind] if key in rows], [name for name, _ in sources]
    if len(sources) > 1:
        if kind == "pumping":
            _check_one_way(rows, names)
        if totals := [name for name in TOTALS if name in rows and "date" in keys and stored is not None]:
            rows["date"] = rows["date"].mask(
                rows["_source"] == 0, as_days(rows["date"][rows["_source"] == 0])
            )
        for column in totals:
            rows = _without_overlap(rows, keys, column, names[1], overwrite)
        rows = _once(kind, rows, keys, names, overwrite)
    unused = [key for key in keys if rows[key].isna().all()]
    rows = rows[[*keys, *rows.columns.drop([*keys, "_source"])]].drop(columns=unused)
    limits.check_limit(f"The {kind} table", len(rows), limits.ROWS, "rows")
    for key, limit, what in (("well_id", limits.WELLS, "wells"), ("pump_id", limits.PUMPS, "pumps")):
        limits.check_limit(f"The {kind} table", rows[key].nunique() if key in rows else 0, limit, what)
    return rows


def _check_one_way(rows: pd.DataFrame, names: list[str]) -> None:
    """A study uses only one of each pair, so the other would be saved and never read."""
    by_pump = rows["pump_id"].notna() if "pump_id" in rows else pd.Series(False, rows.index)
    volumes = rows["volume_m3"].notna() if "volume_m3" in rows else pd.Series(False, rows.index)
    for way, (yes, no) in ((by_pump, ("by pump", "a basin total")), (volumes, ("volumes", "energy"))):
        if (ways := way.groupby(rows["_source"]).any()).nunique() > 1:
            raise InputError(
                f"Pumping is {yes} in {names[ways.idxmax()]}, and {no} in {names[ways.idxmin()]}. "
                "A study holds it in one way: convert one of them, or remove the earlier."
            )


def _without_overlap(
    rows: pd.DataFrame, keys: list[str], column: str, source: str, overwrite: bool
) -> pd.DataFrame:
    """Totals of the same days under other dates, such as months on top of days, would be counted twice."""
    given, is_new = rows[column].notna(), rows["_source"] > 0
    dates = rows["date"][given & is_new]
    margin = pd.Timedelta(days=800)
    near = given & ~is_new & rows["date"].between(dates.min() - margin, dates.max() + margin)
    if not near.any():
        return rows
    old, new = (_spans(rows[some], keys, column) for some in (near, given & is_new))
    # Corrections of some stored values are on the stored dates, and of about their size.
    pairs = new.merge(old, "left", ["series", "date"])
    if pairs["value_y"].notna().all() and pairs["value_x"].abs().sum() < 3 * pairs["value_y"].abs().sum() + 1:
        return rows
    met = pd.merge_asof(
        old.sort_values("end"), new.sort_values("start"), left_on="end", right_on="start", by="series",
        suffixes=("", "_new"), allow_exact_matches=False,
    )  # fmt: skip
    met = met[(met["end_new"] > met["start"]) & (met["date"] != met["date_new"])]
    met = met[~(met["hourly"] & met["hourly_new"].eq(True))]
    if len(met) and not overwrite:
        ours, theirs = (str(met[name].iloc[0]).removesuffix(" 00:00:00") for name in ("date", "date_new"))
        raise ConflictError(
            f"{source}: {column} of {theirs} is for days that the study has under {ours}, and would count "
            f"them twice ({len(met):,} such values)."
        )
    rows.loc[met["row"], column] = np.nan
    return rows[rows.drop(columns=[*keys, "_source"]).notna().any(axis=1) | ~rows.index.isin(met["row"])]


def _spans(rows: pd.DataFrame, keys: list[str], column: str) -> pd.DataFrame:
    """The days that each value covers. Where the spacing does not show them, only its own."""
    series = rows[keys[0]].cat.codes.astype(np.int64) + 1 if len(keys) > 1 else 0
    spans = pd.DataFrame({"series": series, "date": rows["date"], "value": rows[column], "row": rows.index})
    spans = spans.dropna().drop_duplicates(["series", "date"]).sort_values(["series", "date"])
    ids, days = spans["series"].to_numpy(), spans["date"].to_numpy("M8[D]")
    period = periods(ids, days, 1, visits=True)
    spans["start"], spans["end"] = covered_days(
        ids, days, np.where((period < 1) | (np.bincount(ids)[ids] < 3), 1, period)
    )
    timed = (spans["date"] != spans["start"]) & (period == 1)
    return spans.assign(hourly=timed.groupby(ids).transform("any"))


def _joined(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """One frame, whose ids stay categories: as text they would be most of its memory."""
    for key in ("well_id", "pump_id", "member") if "date" in frames[0] else ():
        if not any(key in frame for frame in frames):
            continue
        ids = sorted({name for frame in frames if key in frame for name in frame[key].dropna().unique()})
        kind = pd.CategoricalDtype(pd.Index(ids, dtype="str"))
        frames = [frame.assign(**{key: frame.get(key)}).astype({key: kind}) for frame in frames]
    return pd.concat(frames, ignore_index=True)


def _once(kind: str, rows: pd.DataFrame, keys: list[str], names: list[str], overwrite: bool) -> pd.DataFrame:
    """Rows of different sources with the same keys, folded into one."""
    # A week's new readings need not be compared with thirty years of stored ones.
    near = rows[rows[keys[-1]].isin(rows.loc[rows["_source"] > 0, keys[-1]].unique())]
    near = near[near.groupby(keys, dropna=False)["_source"].transform("nunique") > 1]
    # Two readings of a well at one instant stay two, so that the same file can be imported again.
    near["_repeat"] = near.groupby([*keys, "_source"], dropna=False).cumcount() if kind == "levels" else 0
    if overwrite:
        last = near.groupby([*keys, "_repeat"], dropna=False)["_source"].transform("max")
        replaced = near.index[last < near.groupby(keys, dropna=False)["_source"].transform("max")]
        rows, near = rows.drop(replaced), near.drop(replaced)
    shared = near[near.duplicated([*keys, "_repeat"], keep=False)]
    values = shared.drop(columns=[*keys, "_source", "_repeat"])
    # A reading that was a head and now comes as a depth, or as dry, is a change and not an addition.
    values = values.fillna(dict.fromkeys(READING, np.inf))
    groups = values.groupby([shared[key] for key in (*keys, "_repeat")], dropna=False, sort=False)
    for column, own in values.items():
        kept = groups[column].transform("last" if overwrite else "first")
        differs = (own - kept).abs() > 1e-6 if own.dtype.kind == "f" else (own != kept) & own.notna()
        if differs.any() and not overwrite:
            row = rows.loc[differs.idxmax()]
            was, now = (str(value).replace("inf", "empty")[:40] for value in (kept[row.name], own[row.name]))
            raise ConflictError(
                f"{names[row['_source']]}: {column} of "
                f"{', '.join(map(str, row[keys].dropna())).removesuffix(' 00:00:00')} would "
                f"change from {was} to {now} ({differs.sum():,} such values in {kind})."
            )
        rows.loc[shared.index, column] = kept.mask(kept == np.inf)
    rows = rows[~rows.index.isin(shared.index[shared.duplicated([*keys, "_repeat"])])]
    return rows.drop(columns=[name for name in READING if name in rows and rows[name].isna().all()])
