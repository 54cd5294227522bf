"""A basin's answer from yearly totals, in words and tables."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from gwlcore.scenario.basin.whatif import FEWEST_WELLS, FEWEST_YEARS, USUAL_STORAGE, Aquifer, BasinWhatIf
from gwlcore.scenario.scenario import Scenario
from gwlcore.views.about import About
from gwlcore.views.display import amount, display, length
from gwlcore.views.text import counted, date_label, number

METHOD = (
    "Each aquifer is treated as one reservoir. Many are tried, from quick to slow, with and without compacting "
    "clays, and those count that explain its yearly mean level, beside rain, a trend and pumping that the totals "
    "miss. The water balance is the volume over the area and the storage: what would happen if all of the water "
    "came out of one aquifer, and none from rivers, leakage or less evaporation."
)
LONG_RECORD_YEARS = 10
FEW_LASTING = 0.5
"""Of the last year's wells. If fewer were read in the first year too, the network has been replaced."""
VOLUME_UNITS = ((1e9, "billion m³"), (1e6, "million m³"), (1e3, "thousand m³"))


def volume_unit(m3: float) -> tuple[float, str]:
    return next((unit for unit in VOLUME_UNITS if m3 >= unit[0]), (1, "m³"))


def volume(m3: float) -> str:
    """ "39.6 billion m³"."""
    size, name = volume_unit(abs(m3))
    return f"{float(f'{abs(m3) / size:.3g}'):,g} {name}"


@dataclass(frozen=True)
class BasinAnswer:
    """One scenario, in the mean of its last year."""

    whatif: BasinWhatIf
    scenario: Scenario
    storage: float = USUAL_STORAGE
    area_km2: float | None = None

    @cached_property
    def effects(self) -> dict[str, pd.DataFrame]:
        return self.whatif.effects(self.scenario)

    @cached_property
    def ranges(self) -> pd.DataFrame:
        """By `aquifer`: the effect columns, `balance_m`, and the `wells` behind its mean level."""
        year = self.whatif.study.timeline.per_year
        means = pd.DataFrame({name: effect.tail(year).mean() for name, effect in self.effects.items()}).T
        return means.rename_axis("aquifer").assign(
            balance_m=self.whatif.balance(self.scenario, self.storage, self.area_km2)[-year:].mean(),
            wells=[len(aquifer.wells) for aquifer in self.whatif.aquifers.values()],
        )

    @cached_property
    def more_m3(self) -> float:
        """How much more is pumped, in all."""
        return float(self.whatif.supply.change_so_far(self.scenario)[-1])

    @property
    def main(self) -> str:
        return next(iter(self.whatif.aquifers))

    @property
    def year(self) -> str:
        end = self.whatif.supply.timeline(self.scenario.years).dates[-1]
        return str(end.year) if end.month == 12 else f"the year to {date_label(end, 'month')}"

    @property
    def setting(self) -> str:
        """As a sentence starts."""
        return self.scenario.pumping_alone().describe()

    def label(self, aquifer: str) -> str:
        return aquifer or ("Unknown aquifer" if len(self.whatif.aquifers) > 1 else "All wells")

    def about(self, aquifer: str | None = None) -> About:
        wells = self.ranges["wells"].sum() if aquifer is None else self.ranges["wells"][aquifer]
        dates = self.whatif.supply.timeline(self.scenario.years).dates
        return About(
            "month",
            wells=int(wells),
            among=f"aquifer {aquifer}" if aquifer else "",
            dates=(dates[-self.whatif.study.timeline.per_year :][0], dates[-1]) if aquifer is None else (),
            scenario=self.setting,
        )

    def finding(self, aquifer: str | None = None) -> str:
        aquifer = self.main if aquifer is None else aquifer
        if not self.more_m3:
            return "With pumping as recorded, levels stay as they were"
        if phrase := self._phrase(aquifer):
            return f"{self.setting}, {self._levels(aquifer)} would be {phrase}"
        return f"{self.setting}, {volume(self.more_m3)} {self._more} would have been pumped"

    def context(self, aquifer: str | None = None) -> str:
        found = self.whatif.aquifers[self.main if aquifer is None else aquifer]
        if found.allowed is None:
            return (
                f"The record cannot tell what that does to {self._levels(found.name)}: {_too_short(found)}."
            )
        return (
            f"The mean over {self.year}, as the 90% range that yearly totals and {counted(len(found.wells), 'well')} "
            f"allow, {found.years[0]} to {found.years[-1]}. The change is backdated."
        )

    def numbers(self) -> list[tuple[str, ...]]:
        tiles: list[tuple[str, ...]] = [
            (volume(self.more_m3), f"{self._more.capitalize()} pumped, {self._period}")
        ]
        if np.isfinite(balance := self.ranges["balance_m"].iloc[0]):
            tiles.append(
                (amount(balance, "+z" + _form(balance)), f"Water balance, at a storage of {self.storage:g}")
            )
        return tiles

    def comparison(self) -> str:
        """What the record and the water balance say of each other."""
        rows = self.ranges.dropna()
        if rows.empty or not self.more_m3:
            return f"The change in level in {self.year}"
        inside = rows["balance_m"].between(rows["effect_low_m"], rows["effect_high_m"])
        if inside.all():
            return "The water balance lies within what the record allows"
        name = (~inside).idxmax()
        more = abs(rows["effect_m"][name]) > abs(rows["balance_m"][name])
        place = f" in “{name}”" if name else ""
        return f"The record shows {'more' if more else 'less'}{place} than a storage of {self.storage:g} explains"

    def balance_note(self) -> str:
        area = 1e6 * self.area_km2 if self.area_km2 else self.whatif.area_m2
        if np.isnan(area):
            return (
                "A water balance needs the basin's area, since the wells have no positions that enclose one."
            )
        over = f"{float(f'{area / 1e6:.3g}'):,.10g} km²"
        source = "of the zones" if self.whatif.area_is_drawn else "that the wells cover"
        return (
            f"The volume is {number(abs(self.more_m3) / area * 1000, ',.0f')} mm of water over "
            f"{over if self.area_km2 else f'the {over} {source}'}. The balance takes it all from storage."
        )

    def caveat(self) -> str:
        replaced = "Each m³ diverted is taken to have replaced a m³ of pumping."
        return " ".join([replaced] * bool(self.scenario.diversion != 100) + self.whatif.supply.notes())

    def notes(self) -> list[str]:
        """The whole answer, for a command."""
        notes = [f"{self.setting}, {volume(self.more_m3)} {self._more} is pumped, {self._period}."]
        for name, aquifer in self.whatif.aquifers.items():
            levels = self._levels(name)
            notes.append(
                f"The record cannot tell what that does to {levels}: {_too_short(aquifer)}."
                if aquifer.allowed is None
                else f"In {self.year}, {levels} would be {self._phrase(name)}: the 90% range that the record allows."
            )
        if np.isfinite(balance := self.ranges["balance_m"].iloc[0]):
            moved = amount(balance, "+z" + _form(balance))
            notes.append(f"At a storage of {self.storage:g} (--storage), the water balance gives {moved}.")
        needs = "; ".join(data[0].lower() + data[1:] for data in needed(self.whatif)["Data"])
        return [
            note for note in (*notes, self.balance_note(), self.caveat(), f"To narrow it: {needs}.") if note
        ]

    def course(self, aquifer: str) -> pd.DataFrame:
        """By `year`: the aquifer's mean level since its first, as recorded and with the edges of the effect."""
        recorded = self.whatif.aquifers[aquifer].index.yearly(FEWEST_WELLS).set_index("year")
        effect = self.effects[aquifer].groupby(lambda date: date.year).mean().reindex(recorded.index)
        edges = {
            f"scenario_{end}_m": recorded["change_m"] + effect[f"effect_{end}_m"] for end in ("low", "high")
        }
        return recorded[["change_m", "wells"]].assign(**edges).reset_index()

    def course_title(self, aquifer: str) -> str:
        return f"Yearly mean {self._levels(aquifer)}"

    def volumes(self) -> pd.DataFrame:
        """A row per `year` of the supply table, with the extraction under the scenario as `scenario_m3`."""
        supply = self.whatif.supply
        rates = pd.Series(supply.extraction(self.scenario)).groupby(
            supply.months(self.scenario.years).dates.year
        )
        return supply.table.assign(scenario_m3=rates.mean()).reset_index()

    @property
    def _more(self) -> str:
        return "less" if self.more_m3 < 0 else "more"

    @property
    def _period(self) -> str:
        supply = self.whatif.supply
        changed = np.diff(supply.change_so_far(self.scenario)) != 0
        years = supply.timeline(self.scenario.years).dates.year[changed if changed.any() else slice(None)]
        return " to ".join(dict.fromkeys([str(years[0]), str(years[-1])]))

    def _levels(self, aquifer: str) -> str:
        if aquifer:
            return f"levels in aquifer “{aquifer}”"
        return "levels of unknown aquifer" if len(self.whatif.aquifers) > 1 else "levels"

    def _phrase(self, aquifer: str) -> str:
        """ "11 to 29 m lower", "between unchanged and 2.9 m lower", or "" without a range."""
        low, high = self.ranges.loc[aquifer, ["effect_low_m", "effect_high_m"]]
        if np.isnan(low) or low == high:
            return "" if np.isnan(low) else "the same"
        (near, far), way = sorted((abs(low), abs(high))), "lower" if low + high < 0 else "higher"
        if low < 0 < high:
            return f"between {amount(-low, _form(far))} lower and {amount(high, _form(far))} higher"
        if not near:
            return f"between unchanged and {amount(far, _form(far))} {way}"
        return f"{length(near, _form(far))} to {amount(far, _form(far))} {way}"


def supply_finding(whatif: BasinWhatIf) -> tuple[str, str]:
    """A title and its context, on the supply table alone."""
    table = whatif.supply.table
    years = table.index[table["diverted_m3"] > 0]
    since = (
        table.index[table.index < years[0]].max()
        if len(years) and years[0] > table.index[0]
        else table.index[0]
    )
    before, after = table["extraction_m3"][[since, table.index[-1]]]
    pumping = f"Yearly pumping went from {volume(before)} in {since} to {volume(after)} in {table.index[-1]}"
    if years.empty:
        return pumping, "The supply table has no diversion."
    delivered = f"The diversion delivered {volume(table['diverted_m3'].sum())} from {years[0]} to {years[-1]}"
    return delivered, f"{pumping}."


def needed(whatif: BasinWhatIf) -> pd.DataFrame:
    """The `Data` that would narrow this study's range, the most useful first, and `Why`."""
    aquifers, diverted = whatif.aquifers.values(), whatif.supply.table["diverted_m3"]
    years = max(len(aquifer.years) for aquifer in aquifers)
    whys = {
        "Monthly pumping, by district": "Seasons and places tell the response to pumping from a trend",
        "Each aquifer's share of the pumping": "One total now stands for all aquifers" * (len(aquifers) > 1),
        "Old wells read beside new ones": _turnover(whatif),
        "Totals and levels from before the diversion": "They show where levels were already heading"
        * bool(diverted.iloc[0]),
        "More years of both": f"The record has {counted(years, 'year')}" * (years < LONG_RECORD_YEARS),
        "Monthly rain": "Wet years can pass for less pumping"
        * ("precipitation_mm" not in whatif.study.drivers),
        "Storage, from pumping tests": "Half the storage doubles the water balance",
    }
    return pd.DataFrame([row for row in whys.items() if row[1]], columns=["Data", "Why"])


def _turnover(whatif: BasinWhatIf) -> str:
    """How few wells span the years that are used, or "" if most do."""
    study, years = whatif.study, next(iter(whatif.aquifers.values())).years
    if not len(years):
        return ""
    first, last = (
        np.isfinite(study.observed[:, study.dates.year == year]).any(axis=1) for year in years[[0, -1]]
    )
    if (lasting := int((first & last).sum())) >= FEW_LASTING * last.sum():
        return ""
    some = f"only {lasting:,} {'were' if lasting > 1 else 'was'}" if lasting else "none was"
    return f"Of the {counted(int(last.sum()), 'well')} read in {years[-1]}, {some} read in {years[0]}"


def _too_short(aquifer: Aquifer) -> str:
    if len(aquifer.years) >= FEWEST_YEARS:
        return "its mean level never changed"
    return (
        f"that takes {FEWEST_YEARS} whole years with both levels and a total, and it has {len(aquifer.years)}"
    )


def _form(metres: float) -> str:
    """About two figures, since no range is known more exactly."""
    size = abs(metres) * display().per_metre
    return ".0f" if size >= 10 else ".1f" if size >= 1 else ".2f"
