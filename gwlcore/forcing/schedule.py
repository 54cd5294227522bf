"""A study's pumping through time, and what a list of changes does to it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np
import pandas as pd
import shapely
from scipy import sparse

from gwlcore.errors import InputError, UnsupportedError
from gwlcore.forcing.pumping import Change
from gwlcore.hydrology.drawdown.history import repeated_steps
from gwlcore.study.study import Pumping, Study
from gwlcore.study.timeline import DAY, Timeline
from gwlcore.study.words import named

WHOLE_STUDY, NO_ZONE = "Whole study", "Outside the zones"
MOST_POINTS = 2000
"""New sites and pumps named one by one. Each is related to every well, so their cost is not that of a zone."""

Site = tuple[float, float, str]
"""Longitude, latitude and aquifer."""


@dataclass(frozen=True)
class Places:
    """Where pumping changes: at these `flows`, at these `sites`, or else in each of the schedule's `groups`."""

    flows: tuple[int, ...] = ()
    sites: tuple[Site, ...] = ()
    steady: bool = False
    """Whether the change is a multiple of a steady rate, and not of the record: of a group's mean rate in its last
    year, or of one unit a day at a single pump or site."""


class Schedule:
    """A *flow* is what one pump extracts, or what it injects: keeping the two apart gives each one sign. A
    *group* is the flows of one zone, aquifer and direction. Amounts are in the study's unit of pumping."""

    def __init__(
        self, study: Study, injecting: np.ndarray | None = None, totals: np.ndarray | None = None
    ) -> None:
        """`injecting` and `totals` are the attributes of those names, if they were stored."""
        if study.pumping is None:
            raise UnsupportedError("A what-if needs pumping records. Add a pumping table to the study.")
        self.study, self.first, self.record = study, study.pumping.first, len(study.timeline)
        self.known = self.record + study.pumping.later.shape[1]
        """The step from which pumping repeats its last recorded year."""
        self._pumping = study.pumping.resized(study.timeline.resized(self.known))
        if injecting is None:
            injecting = np.flatnonzero(np.fmin.reduce(self._pumping.values, axis=1) < 0)
        self.injecting = injecting
        """Rows of the pumps that ever inject. Their second flows follow all the pumps' first."""
        of_wells, of_pumps = zone_labels(study)
        self.zones = pd.Index(sorted({*of_wells[study.modelled], *of_pumps}), name="zone")
        self.well_zones = self.zones.get_indexer(of_wells)
        pumps = study.pumping.pumps
        pumps = pumps[["lon", "lat"]].assign(zone=of_pumps, aquifer=_aquifers(pumps), sign=1)
        self.flows = pd.concat([pumps, pumps.iloc[injecting].assign(sign=-1)])
        """Indexed by `pump_id`: `lon`, `lat`, `zone`, `aquifer`, `group`, and the `sign` of its volumes."""
        grouped = self.flows.groupby(["zone", "aquifer", "sign"])
        self.groups = grouped.size().index.to_frame(index=False)
        self.flows["group"] = grouped.ngroup().to_numpy()
        self.aquifers = sorted({*_aquifers(study.wells), *self.groups["aquifer"]} - {""})
        if totals is None:
            members = np.ones(len(self.flows), np.float32), (self.flows["group"], np.arange(len(self.flows)))
            totals = np.nan_to_num(sparse.csr_array(members) @ self.flow_pumping().values).astype(float)
        self.totals = totals
        """(groups, known steps) what each group extracts or injects in a step: never negative."""

    def flow_pumping(self, flows: Sequence[int] | None = None) -> Pumping:
        """The record of these flows, or of all, to the last known step, as if each were a pump that extracts."""
        pumping, table = self._pumping, self.flows if flows is None else self.flows.iloc[list(flows)]
        if flows is None and not len(self.injecting):
            return replace(pumping, pumps=table)
        rows = pumping.pumps.index.get_indexer(table.index)
        values = (pumping.values[rows] * table[["sign"]].to_numpy(np.float32)).clip(0)
        return replace(pumping, pumps=table, values=values, filled=pumping.filled[rows])

    @cached_property
    def m3_per_unit(self) -> float:
        """Turns pumping into cubic metres: for energy, by the latest full year in the supply table; else NaN."""
        if self._pumping.unit == "volume_m3" or self.study.supply is None:
            return 1.0 if self._pumping.unit == "volume_m3" else np.nan
        yearly = self._yearly_extraction
        energy = yearly["sum"][(yearly["size"] >= self.study.timeline.per_year) & (yearly["sum"] > 0)]
        ratios = (self.study.supply["extraction_m3"] / energy).dropna().sort_index()
        return float(ratios.iloc[-1]) if len(ratios) else np.nan

    def amounts(self, changes: Iterable[Change], steps: int) -> dict[Places, np.ndarray]:
        """For each kind of place that changes: (places, steps) multiples of its `base` that are added to the
        extraction. A cut is negative, and so is more injection."""
        changes, timeline = [self._checked(change) for change in changes], self.study.timeline.resized(steps)
        ids = {change.pump_id for change in changes} - {""}
        flows = np.flatnonzero(self.flows.index.isin(ids)) if ids else np.empty(0, int)
        sites = list(dict.fromkeys(_site(change) for change in changes if change.is_site))
        if len(ids) + len(sites) > MOST_POINTS:
            raise InputError(
                f"Changes may name up to {MOST_POINTS:,} pumps and sites. Group them into zones."
            )
        table = self.groups.assign(pump_id="")
        if ids:
            table = pd.concat([table, self.flows.iloc[flows].rename_axis("pump_id").reset_index()])
        labels = {name: table[name].to_numpy(object) for name in ("zone", "aquifer", "pump_id")}
        signs, count = table["sign"].to_numpy(), len(self.groups)
        multipliers, at_sites = np.ones((len(table), steps)), np.zeros((len(sites), steps))
        added = np.zeros(multipliers.shape)
        for change in changes:
            in_force = _in_force(timeline, self.first, self.record, change.start, change.end, change.months)
            chosen = np.ones(len(table), bool)
            for name, values in labels.items():
                chosen &= values == getattr(change, name) if getattr(change, name) else True
            if change.is_site:
                at_sites[sites.index(_site(change))] += in_force * self._rate(change)
            elif not chosen.any():
                # A zone may hold wells and no pumps: a share of its pumping is then still nothing.
                if change.pump_id or change.aquifer or change.rate_m3_day:
                    raise InputError(f"No recorded pump is concerned by {change.describe()}.")
            elif change.pumping_pct is not None:
                chosen &= signs > 0 if change.extraction_only else True
                multipliers[chosen] *= 1 + in_force * (change.pumping_pct / 100 - 1)
            elif change.diversion_pct is not None:
                factors = self.diversion_multipliers(change.diversion_pct, calendar_years(self.study, steps))
                multipliers[chosen & (signs > 0)] *= 1 + in_force * (factors - 1)
            elif change.pump_id:
                added[chosen & (signs > 0)] += in_force * self._rate(change)
            else:
                sharing = np.flatnonzero((chosen & (signs > 0))[:count])
                if not (total := self._carried(self.totals[sharing], 1, True).sum() / timeline.days[0]):
                    raise InputError(
                        f"These pumps were idle in the last year, and cannot share {change.describe()}."
                    )
                added[sharing] += in_force * self._rate(change) / total
        # A pump that is named gets only what sets it apart from its group.
        multipliers[count:] += 1 - multipliers[self.flows["group"].to_numpy()[flows]]
        scaled, named_flows = (multipliers - 1) * signs[:, None], tuple(flows.tolist())
        found = [
            (Places(), scaled[:count]),
            (Places(steady=True), added[:count]),
            (Places(named_flows), scaled[count:]),
            (Places(named_flows, steady=True), added[count:]),
            (Places(sites=tuple(sites), steady=True), at_sites),
        ]
        return {places: amounts for places, amounts in found if amounts.any()}

    def table(self, places: Places) -> pd.DataFrame:
        """A row per place, with its `zone` and `aquifer`, and for all but groups its `lon` and `lat`."""
        if not places.sites:
            return self.flows.iloc[list(places.flows)] if places.flows else self.groups
        sites = pd.DataFrame(places.sites, columns=["lon", "lat", "aquifer"]).assign(zone=NO_ZONE)
        if WHOLE_STUDY in self.zones:
            return sites.assign(zone=WHOLE_STUDY)
        if self.study.zones is not None:
            for name, outline in self.study.zones[["name", "geometry"]].to_numpy()[::-1]:
                sites.loc[shapely.intersects_xy(outline, sites["lon"], sites["lat"]), "zone"] = name
        return sites

    def base(self, places: Places, steps: int) -> np.ndarray:
        """(places, steps) the pumping per step of which `amounts` are multiples."""
        if points := len(places.sites or places.flows) * places.steady:
            return np.tile(self.study.timeline.resized(steps).days.astype(float), (points, 1))
        recorded = np.nan_to_num(self.flow_pumping(places.flows).values) if places.flows else self.totals
        return self._carried(recorded, steps, places.steady)

    def _carried(self, recorded: np.ndarray, steps: int, steady: bool) -> np.ndarray:
        """(rows, known steps) volumes over this many steps: with their last year repeated, or at its mean rate."""
        timeline = self.study.timeline.resized(max(steps, self.known))
        if not steady:
            return recorded[:, repeated_steps(timeline, 0, self.known)[0][:steps]]
        year = slice(max(self.known - timeline.per_year, self.first), self.known)
        return np.outer((recorded[:, year] / timeline.days[year]).mean(axis=1), timeline.days[:steps])

    def volumes(
        self, changes: Iterable[Change], steps: int, by: Literal["zone", "aquifer"] = "zone"
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Net extraction without and with the changes: a row per zone or aquifer, and a column per step. The
        zones are `zones`, and then any that hold only new sites. Pumps that name no aquifer are in ""."""
        parts = [(Places(), self.groups[["sign"]].to_numpy()), *self.amounts(changes, steps).items()]
        labels = [self.table(places)[by].to_numpy(object) for places, _ in parts]
        index = pd.Index(pd.unique(np.concatenate([self.zones.to_numpy(object)] * (by == "zone") + labels)))
        sums = np.zeros((len(parts), len(index), steps))
        for total, names, (places, amounts) in zip(sums, labels, parts, strict=True):
            np.add.at(total, index.get_indexer(names), amounts * self.base(places, steps))
        return pd.DataFrame(sums[0], index.rename(by)), pd.DataFrame(sums.sum(axis=0), index.rename(by))

    def edited(self, changes: Iterable[Change], steps: int) -> Study:
        """The study carried to this many steps with the changes made, and each new site as a pump of its own."""
        study = self.study.resized(steps)
        assert study.pumping is not None
        pumps, values, filled = study.pumping.pumps, study.pumping.values.copy(), study.pumping.filled
        for places, amounts in self.amounts(changes, steps).items():
            if places.sites:
                sites = self.table(places).rename(index=lambda row: f"new site {row + 1}")
                pumps = pd.concat(
                    [pumps, sites.replace({"aquifer": ""}, None).reindex(columns=pumps.columns)]
                )
                new = np.where(np.arange(steps) < self.first, np.nan, amounts * self.base(places, steps))
                values, filled = (
                    np.vstack([values, new], dtype=values.dtype),
                    np.vstack([filled, np.isnan(new)]),
                )
            elif places.flows:
                rows = pumps.index.get_indexer(self.table(places).index)
                np.add.at(values, rows, amounts * self.base(places, steps))
            else:
                recorded = np.nan_to_num(self.flow_pumping().values)
                base = self._carried(recorded, steps, places.steady)
                np.add.at(
                    values, pumps.index.get_indexer(self.flows.index), amounts[self.flows["group"]] * base
                )
        return replace(
            study,
            pumping=replace(study.pumping, pumps=pumps.rename_axis("pump_id"), values=values, filled=filled),
        )

    def diversion_multipliers(self, diversion: float, years: np.ndarray) -> np.ndarray:
        """What extraction is multiplied by in these years, if this per cent of the diversion is delivered. Years
        after the supply table repeat its last one."""
        if diversion == 100:
            return np.ones(len(years))
        if self.study.supply is None or self.study.supply.empty:
            raise UnsupportedError(
                "The study has no supply table, so it has no diversion to change. Add one, or use --pumping."
            )
        return np.maximum(1 + (1 - diversion / 100) * self._replaced(years), 0)

    def _replaced(self, years: np.ndarray) -> np.ndarray:
        """The diversion as a share of the extraction."""
        supply = self.study.supply
        assert supply is not None
        extraction = supply["extraction_m3"].where(supply["extraction_m3"] > 0)
        if self._pumping.unit == "volume_m3":
            # Where the pumps add up to more than the supply table says, they must not add more than was diverted.
            extraction = extraction.clip(lower=self._yearly_extraction["sum"].reindex(supply.index))
        shares = (supply["diverted_m3"] / extraction).reindex(np.minimum(years, supply.index.max()))
        return shares.fillna(0).to_numpy(float)

    @cached_property
    def _yearly_extraction(self) -> pd.DataFrame:
        """By calendar year: the `sum` of extraction, and the `size` of its record in steps."""
        extraction = pd.Series(self.totals[self.groups["sign"].to_numpy() > 0].sum(axis=0)[self.first :])
        return extraction.groupby(calendar_years(self.study, self.known)[self.first :]).agg(["sum", "size"])

    def _rate(self, change: Change) -> float:
        if np.isnan(self.m3_per_unit):
            raise UnsupportedError(
                "Pumping is recorded as energy, so a rate in m³ cannot be compared with it. Add a supply table "
                "with a year's extraction, or give pumping_pct."
            )
        return (change.rate_m3_day or 0) / self.m3_per_unit

    def _checked(self, change: Change) -> Change:
        """With its names spelled as in the study."""
        known = {"zone": self.zones, "aquifer": pd.Index(self.aquifers), "pump_id": self._pumping.pumps.index}
        for name, names in known.items():
            if (given := getattr(change, name)) and given not in names:
                alike = [one for one in names if one.casefold() == given.casefold()]
                if len(alike) != 1:
                    choices = f"It has {named(names)}." if len(names) else "It names none."
                    raise InputError(f"The study has no {name.removesuffix('_id')} {given!r}. {choices}")
                change = replace(change, **{name: alike[0]})
        pumped = set(self.groups["aquifer"]) - {""}
        if change.is_site and not change.aquifer and len(pumped) > 1:
            raise InputError(f"Give the aquifer of {change.describe()}: one of {named(sorted(pumped))}.")
        if not change.start and change.end and np.datetime64(change.end) < self.study.timeline.edges[-1]:
            raise InputError(
                f"A change ends on {change.end}, but without a date under `from` it begins where the record ends, "
                f"on {self.study.timeline.edges[-1]}."
            )
        return (
            replace(change, aquifer=min(pumped))
            if change.is_site and not change.aquifer and pumped
            else change
        )


def zone_labels(study: Study) -> tuple[np.ndarray, np.ndarray]:
    """The zone of each well and of each pump. Unless some pump has one, the study is one zone."""
    assert study.pumping is not None
    wells, pumps = (table["zone"].to_numpy(object) for table in (study.wells, study.pumping.pumps))
    if (pumps == "").all():
        return np.full(len(wells), WHOLE_STUDY, object), np.full(len(pumps), WHOLE_STUDY, object)
    return np.where(wells == "", NO_ZONE, wells), np.where(pumps == "", NO_ZONE, pumps)


def calendar_years(study: Study, steps: int) -> np.ndarray:
    """The year that holds the middle of each step."""
    timeline = study.timeline.resized(steps)
    return (timeline.edges[:-1] + timeline.days // 2).astype("datetime64[Y]").astype(int) + 1970


@lru_cache(256)
def _in_force(
    timeline: Timeline, first: int, record: int, start: str, end: str, months: tuple[int, ...]
) -> np.ndarray:
    """(steps,) share of each step's days on which a change holds. None does before the `first` recorded pumping."""
    days = np.arange(timeline.edges[0], timeline.edges[-1], DAY)
    holds = days >= (np.datetime64(start) if start else timeline.resized(record).edges[-1])
    if end:
        holds &= days <= np.datetime64(end)
    if months:
        holds &= np.isin(days.astype("datetime64[M]").astype(int) % 12 + 1, months)
    shares = np.add.reduceat(holds, np.cumsum(timeline.days) - timeline.days, dtype=float) / timeline.days
    return shares * (np.arange(len(shares)) >= first)


def _site(change: Change) -> Site:
    assert change.lon is not None
    assert change.lat is not None
    return (change.lon - 360 * (change.lon > 180), change.lat, change.aquifer)


def _aquifers(places: pd.DataFrame) -> np.ndarray:
    return places.reindex(columns=["aquifer"])["aquifer"].astype(object).fillna("").to_numpy()
