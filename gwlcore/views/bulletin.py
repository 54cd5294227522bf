"""What the monthly bulletin says: the status, what changed, the outlook's cases, and how the last one did."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from gwlcore.errors import InputError
from gwlcore.evaluation.prospect import Z80
from gwlcore.evaluation.sgi import index_of_levels, monthly_heads, standardised_index
from gwlcore.evaluation.status import well_status
from gwlcore.models.registry import ENSEMBLE
from gwlcore.run.folder import Run
from gwlcore.run.issues.record import scored_forecasts, standing_issues
from gwlcore.run.statistics.summary import default_lead
from gwlcore.study.study import Study
from gwlcore.views import status as classes
from gwlcore.views.display import amount
from gwlcore.views.network import Network
from gwlcore.views.status import STATUS
from gwlcore.views.text import column_label, counted, date_label, number

ALL = "All wells"
CASES = {"dry_m": "Dry case", "level_m": "Central", "wet_m": "Wet case"}
LOW_WELLS = {"dry_m": "Low, dry case", "level_m": "Low, expected", "wet_m": "Low, wet case"}
MOST_VALUES, QUANTILES = 12, 4
"""A quantity with more values than the first is cut into this many groups of equal size."""
SMALLEST_ERROR_SHARE = 0.05
"""Of an outlook's variance, however much the weather explains."""
YEARS_SHOWN = 5
SMALLEST_SHARE = 0.25
"""Of the usual number of wells: a month with fewer read is left out of the index's course."""


@dataclass(frozen=True)
class Bulletin:
    run: Run
    by: str | None = None
    """A column of the wells table. By default the zone or else the aquifer, where there are several."""

    @cached_property
    def study(self) -> Study:
        return self.run.current_study()

    @cached_property
    def kind(self) -> str | None:
        return grouping(self.study, self.by)

    @cached_property
    def groups(self) -> pd.Series:
        """Each well's group."""
        if self.kind is None:
            return pd.Series(ALL, self.study.wells.index)
        values, unknown = self.study.wells[self.kind], "Not given"
        if values.dtype.kind in "fi" and values.nunique() > MOST_VALUES:
            bins = pd.qcut(values, QUANTILES, duplicates="drop")
            spans = values.groupby(bins).agg(lambda own: f"{own.min():g} to {own.max():g}")
            return bins.map(spans).astype("str").fillna(unknown)
        labels = values.map("{:g}".format, "ignore") if values.dtype.kind in "fi" else values
        return labels.astype("str").fillna(unknown).replace("", unknown)

    @property
    def step(self) -> str:
        return self.study.timeline.step

    @cached_property
    def now(self) -> Network:
        return Network.of(self.run)

    @cached_property
    def ahead(self) -> Network:
        return Network.of(self.run, default_lead(self.run))

    @cached_property
    def earlier(self) -> pd.DataFrame:
        """`standing` as it was a month, or one step, before."""
        timeline = self.study.timeline
        then = self.study.resized(max(timeline.step_of(self.now.as_of) + 1 - timeline.steps(30), 1))
        known = then.dropped[then.dropped["date"] < then.timeline.edges[-1]]
        return classes.standing(well_status(replace(then, dropped=known)))

    @property
    def last_period(self) -> str:
        return "a quarter ago" if self.step == "quarter" else "a month ago"

    def change(self) -> str:
        """A sentence on the wells that have been read since, and had a class both times."""
        moved = self._moves().dropna()
        if moved.empty:
            return f"No well with a class {self.last_period} has been read since."
        fell, rose = (int(count.sum()) for count in (moved["class"] < 0, moved["class"] > 0))
        typical = moved["level_m"].median()
        return (
            f"Since {self.last_period}, {fell or 'none'} of {counted(len(moved), 'well')} read again fell a class or "
            f"more, and {rose or 'none'} rose. The median level {'rose' if typical > 0 else 'fell'} by "
            f"{amount(abs(typical))}."
        )

    def status_table(self) -> pd.DataFrame:
        """By group, the lowest index first."""
        now, before, ago = self.now.table, self.earlier, self.last_period
        table = self._by_group(
            {
                "Wells": (now[STATUS].notna(), "sum"),
                "Low now": (_is_low(now[STATUS]), "sum"),
                f"Low {ago}": (_is_low(before[STATUS]), "sum"),
                "Index now": (self._index_at(now), "mean"),
                f"Index {ago}": (self._index_at(before), "mean"),
                "Median change (m)": (self._moves()["level_m"], "median"),
            }
        )
        groups = table.query("Wells > 0").drop(ALL, errors="ignore").sort_values("Index now", kind="stable")
        return pd.concat([table.loc[[ALL]], groups if len(groups) > 1 else None])

    def outlook_table(self) -> pd.DataFrame:
        """By group, in the order of `status_table`: low wells and the index, in each case."""
        judged, date = self.ahead.table[STATUS].notna(), self.ahead.about.dates[-1]
        rows = self.cases[self.cases["lead"] == self.ahead.lead].set_index("well_id").reindex(judged.index)
        low = classes.chance_of_low(self.ahead.table, STATUS).where(judged)
        columns = {"Wells": (judged, "sum")}
        for case in self.case_columns:
            chances = low if case == "level_m" else _chance_in_case(low, rows, case)
            columns[LOW_WELLS[case]] = (chances, "sum")
        for case in self.case_columns:
            index = index_of_levels(self._heads, rows[case].where(judged), date)
            columns[f"Index, {CASES[case].lower()}"] = (index, "mean")
        table = self._by_group(columns).round(dict.fromkeys(LOW_WELLS.values(), 0))
        return table.reindex(self.status_table().index).query("Wells > 0")

    @cached_property
    def cases(self) -> pd.DataFrame:
        """The outlook's central level and, where weather moves it, the dry and the wet one."""
        outlook = self.run.outlook(ENSEMBLE).filter(
            ["well_id", "lead", "date", "low80_m", "high80_m", *CASES]
        )
        return outlook[outlook["well_id"].isin(self.now.table.index[~self.now.table["stale"]])]

    @cached_property
    def has_cases(self) -> bool:
        return "dry_m" in self.cases and bool((self.cases["dry_m"] < self.cases["wet_m"]).any())

    @property
    def case_columns(self) -> list[str]:
        return list(CASES) if self.has_cases else ["level_m"]

    def course(self) -> pd.DataFrame:
        """By date: the wells' mean `index` in recent months, and then a column for each of the outlook's cases."""
        index = self._index.loc[:, self.now.as_of - pd.DateOffset(years=YEARS_SHOWN) :]
        counts = index.count()
        past = index.mean()[counts >= max(SMALLEST_SHARE * counts[counts > 0].median(), 1)].rename("index")
        months = self.cases["date"].dt.to_period("M").dt.to_timestamp()
        later = months > self.now.as_of
        ahead = {}
        for month, rows in self.cases[later].groupby(months[later]):
            levels = rows.groupby("well_id")[self.case_columns].mean()
            ahead[month] = {
                case: index_of_levels(self._heads, own, month).mean() for case, own in levels.items()
            }
        return pd.concat([past, pd.DataFrame.from_dict(ahead, "index")], axis=1, sort=True).rename_axis(
            "date"
        )

    def course_finding(self) -> str:
        table = self.outlook_table()
        if ALL not in table.index or np.isnan(table.at[ALL, "Index, central"]):
            return "The wells' mean Standardised Groundwater Index"
        index = table.loc[ALL].filter(like="Index").map(lambda value: number(value, ".1f"))
        when = date_label(self.ahead.about.dates[-1], self.step)
        said = f"The wells' mean index is heading for {index['Index, central']} by {when}"
        if not self.has_cases:
            return said
        if index.nunique() == 1:
            return f"{said}, whatever the weather"
        return f"{said}: {index.iloc[0]} in the dry case, {index.iloc[-1]} in the wet"

    @cached_property
    def last_outlook(self) -> pd.DataFrame:
        """The `scored_forecasts` of the latest issue that has any."""
        earlier = [
            issue for issue in standing_issues(self.run) if pd.Timestamp(issue.issued) < self.now.as_of
        ]
        return scored_forecasts(self.run, issues=earlier[-1:])

    @cached_property
    def last_year(self) -> pd.DataFrame:
        since = self.now.as_of - pd.DateOffset(years=1)
        return scored_forecasts(
            self.run, issues=[i for i in standing_issues(self.run) if pd.Timestamp(i.issued) >= since]
        )

    @cached_property
    def _heads(self) -> pd.DataFrame:
        return monthly_heads(self.study)

    @cached_property
    def _index(self) -> pd.DataFrame:
        return standardised_index(self._heads)

    def _index_at(self, standing: pd.DataFrame) -> pd.Series:
        """In the month of each well's latest reading, for the wells that have a class."""
        months = self._index.columns.get_indexer(standing["date"].dt.to_period("M").dt.to_timestamp())
        index = self._index.to_numpy()[np.arange(len(standing)), months]
        return pd.Series(index, standing.index).where(standing[STATUS].notna())

    def _moves(self) -> pd.DataFrame:
        now, before = self.now.table, self.earlier
        ranks = [table[STATUS].cat.codes.where(table[STATUS].notna()) for table in (now, before)]
        moves = pd.DataFrame({"class": ranks[0] - ranks[1], "level_m": now["level_m"] - before["level_m"]})
        return moves.where((now["date"] > before["date"]) & moves["class"].notna())

    def _by_group(self, columns: dict[str, tuple[pd.Series, str]]) -> pd.DataFrame:
        wells = pd.DataFrame({name: values for name, (values, _) in columns.items()})
        ways = {name: way for name, (_, way) in columns.items()}
        parts = [
            wells.groupby(lambda _: ALL).agg(ways),
            *([wells.groupby(self.groups).agg(ways)] if self.kind else []),
        ]
        table = pd.concat(parts)
        return table[~table.index.duplicated()].rename_axis(column_label(self.kind or "network").capitalize())


def groupings(study: Study) -> list[str]:
    """The columns that tell wells apart."""
    names = ["zone", *sorted(study.attributes, key=lambda name: name != "aquifer")]
    return [name for name in names if study.wells[name].nunique() > 1]


def grouping(study: Study, by: str | None) -> str | None:
    known = groupings(study)
    if by is None:
        return next((name for name in known if name in ("zone", "aquifer")), None)
    for name in ["zone", *study.attributes]:
        if name.casefold() == by.strip().casefold():
            return name
    raise InputError(f"--by is {by!r}, but the wells can be grouped by {', '.join(known) or 'nothing'}.")


def _chance_in_case(chance: pd.Series, outlook: pd.DataFrame, case: str) -> pd.Series:
    """A well's chance of being low once the weather is that of the case, and only the model's error is left."""
    whole = (outlook["high80_m"] - outlook["low80_m"]) / (2 * Z80)
    weather = (outlook["wet_m"] - outlook["dry_m"]) / (2 * Z80)
    error = np.sqrt(np.maximum(whole**2 - weather**2, SMALLEST_ERROR_SHARE * whole**2))
    return ndtr((ndtri(chance.clip(0, 1)) * whole + outlook["level_m"] - outlook[case]) / error)


def _is_low(status: pd.Series) -> pd.Series:
    return status.isin(classes.LABELS[STATUS][:2])
