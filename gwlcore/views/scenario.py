"""A scenario beside the baseline, in one aquifer and on one date: its numbers and its finding."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from threading import Lock

import numpy as np
import pandas as pd

from gwlcore.diagnostics.index import RegionalIndex, regional_index
from gwlcore.errors import UnsupportedError
from gwlcore.models.registry import RESPONSE
from gwlcore.run.folder import Run
from gwlcore.scenario.effect import Effect
from gwlcore.scenario.implied import Implied
from gwlcore.scenario.opening import open_response
from gwlcore.scenario.scenario import Scenario
from gwlcore.scenario.surface import Grids, Surface
from gwlcore.scenario.whatif import WhatIf
from gwlcore.study.aquifers import aquifer_of
from gwlcore.study.study import SURFACE_POSITIONS
from gwlcore.views.about import About
from gwlcore.views.effects import UNSEEN_M, effect_phrase, with_unit
from gwlcore.views.levers import SITE, at_first, last_site
from gwlcore.views.text import counted, date_label, on_date

SCALE_WELLS, SCALE_DATES = 400, 24
"""So many are enough to set the ends of a colour scale."""
MOST_WELLS_AHEAD = 300
"""Levels past the record take a run of every member at every well. With more wells, a page does not wait for all."""
MOST_WELLS_INDEXED = 1500
"""The regional index of so many takes half a second."""


class Basin:
    """A what-if with its aquifers and their surfaces. It holds nothing of any one viewer's."""

    def __init__(self, whatif: WhatIf) -> None:
        self.whatif, self.study = whatif, whatif.study
        self.aquifer_of, felt = aquifer_of(self.study), np.zeros(len(self.study.wells))
        if self.study.pumping:
            stopped = Scenario(pumping=0).pumping_changes(self.study.timeline)
            felt = np.nan_to_num(
                whatif.pumping.values(stopped, np.arange(len(felt)), np.array([whatif.record - 1]))[:, 0]
            )
        groups = pd.Series(felt, self.aquifer_of).iloc[self.study.modelled].groupby(level=0, sort=False)
        ranked = groups.agg(["sum", "size"]).sort_values(["sum", "size"], ascending=False)
        self.aquifers: list[str] = ranked.index.tolist()
        """The one that pumping affects most comes first."""
        self._surfaces, self._kriging = lru_cache(8)(self._surface), Lock()
        self._indexes = lru_cache(8)(lambda wells: regional_index(self.study, np.frombuffer(wells, int)))
        self._comparisons = lru_cache(8)(partial(Comparison, self))
        self.limits = lru_cache(32)(self._limits)

    @classmethod
    def of(cls, run: Run) -> Basin:
        return cls(open_response(run))

    def wells(self, aquifer: str) -> np.ndarray:
        """A mask of the aquifer's modelled wells."""
        return (self.aquifer_of == aquifer) & (self.study.wells["excluded"] == "").to_numpy()

    def compare(
        self,
        scenario: Scenario,
        aquifer: str | None = None,
        step: int | None = None,
        lever: str | None = None,
    ) -> Comparison:
        """By default at the scenario's end, in the aquifer of its last new site or else in the first."""
        if aquifer is None:
            named = [change.aquifer for change in scenario.changes if change.aquifer in self.aquifers]
            aquifer = named[-1] if named else self.aquifers[0]
        last = self.whatif.length(scenario.years) - 1
        return self._comparisons(scenario, aquifer, last if step is None else min(step, last), lever)

    def index(self, wells: np.ndarray) -> RegionalIndex:
        """The regional index of these rows, or of an even sample of many."""
        return self._indexes(wells[:: -(-len(wells) // MOST_WELLS_INDEXED)].astype(int).tobytes())

    def surface(self, aquifer: str, answered: np.ndarray) -> Surface | None:
        """Viewers who come at once wait for one kriging. None if the aquifer has too few positions."""
        with self._kriging:
            return self._surfaces(aquifer, answered.tobytes())

    def _surface(self, aquifer: str, answered: bytes) -> Surface | None:
        try:
            return Surface(self.whatif, aquifer, answered=np.frombuffer(answered, bool))
        except UnsupportedError:
            return None

    def _limits(self, aquifer: str, farthest: Scenario, of_effect: bool) -> tuple[float, float]:
        """The ends of a colour scale for the effect, or for the levels, over all dates."""
        whatif, wells = self.whatif, np.flatnonzero(self.wells(aquifer))
        wells = wells[:: 1 + len(wells) // SCALE_WELLS]
        first = whatif.first if whatif.rewrites_record(farthest) or not farthest.years else whatif.record
        steps = np.linspace(whatif.length(farthest.years) - 1, first, SCALE_DATES).astype(int)
        effect = np.nan_to_num(whatif.values(farthest, wells, steps))
        if of_effect:
            # The last date is the one that opens, so a far larger effect long ago must not wash it out.
            sizes = np.quantile(np.abs(effect), 0.98, axis=0)
            reach = float(f"{min(sizes.max(), max(1.5 * sizes[0], sizes.max() / 4)):.2g}") or 1.0
            return -reach, reach
        level = whatif.baseline(farthest.years, wells, steps)
        low, high = np.nanquantile([level, level + effect], [0.005, 0.995])
        unit = 10 ** np.floor(np.log10((high - low) / 5 or 1))
        return np.floor(low / unit) * unit, np.ceil(high / unit) * unit


@dataclass(frozen=True)
class Comparison:
    """Each part is worked out when first asked for, so a move of the slider pays only for what is shown."""

    basin: Basin
    scenario: Scenario
    aquifer: str
    step: int
    lever: str | None = None
    """What a slider is moving. The wells that count then stay the same as it passes through "no change"."""

    @property
    def whatif(self) -> WhatIf:
        return self.basin.whatif

    @cached_property
    def reasons(self) -> pd.Series:
        return self.whatif.why_no_number(at_first(self.scenario, self.lever))

    @cached_property
    def wells(self) -> np.ndarray:
        return self.basin.wells(self.aquifer)

    @cached_property
    def answered(self) -> np.ndarray:
        """A mask of the aquifer's wells that get a number."""
        return self.wells & (self.reasons == "").to_numpy()

    @cached_property
    def effect(self) -> Effect:
        """(all wells, 1)."""
        effect, numbered = (
            self.whatif.effect(self.scenario, None, [self.step]),
            (self.reasons == "").to_numpy(),
        )
        return Effect(*np.where(numbered[:, None], [effect.value, effect.low, effect.high], np.nan))

    @cached_property
    def mean(self) -> tuple[float, float, float]:
        mean = self.whatif.mean_effect(self.scenario, self.answered[None], [self.step])
        return mean.value.item(), mean.low.item(), mean.high.item()

    @cached_property
    def implied(self) -> Implied | None:
        """None in a study without pumping."""
        return self.whatif.implied(self.scenario) if self.whatif.study.pumping else None

    @property
    def extreme(self) -> bool:
        return bool(self.implied and self.implied.extreme)

    @cached_property
    def surface(self) -> Surface | None:
        return self.basin.surface(self.aquifer, self.answered)

    @property
    def shows_cone_at_first(self) -> bool:
        """The cone takes every well at every date, so that of a large network is worked out only when asked for."""
        return bool(self.surface and self.whatif.study.pumping) and self.wells.sum() <= MOST_WELLS_AHEAD

    @cached_property
    def day(self) -> pd.Timestamp:
        return self.whatif.dates(self.scenario.years)[self.step]

    @property
    def date(self) -> str:
        return date_label(self.day, self.whatif.study.timeline.step)

    @property
    def when(self) -> str:
        return on_date(self.day, self.whatif.study.timeline.step)

    @property
    def unchanged(self) -> str:
        """What the baseline is called."""
        return "Unchanged" if self.scenario.years else "As recorded"

    @property
    def place(self) -> str:
        if self.aquifer == "":
            return " of unknown aquifer" if len(self.basin.aquifers) > 1 else ""
        return f" in aquifer “{self.aquifer}”"

    @property
    def setting(self) -> str:
        """The scenario as a sentence starts."""
        scenario = self.scenario
        return scenario.describe(self.whatif.unedited.forcing(scenario).year if scenario.weather else None)

    def about(self, well: str | None = None, through_time: bool = False) -> About:
        scenario, dates = self.scenario, self.whatif.dates(self.scenario.years)
        ahead = scenario.years and (through_time or self.step > self.whatif.unedited.origin)
        return About(
            self.whatif.study.timeline.step,
            well=well,
            wells=int(self.answered.sum() or self.wells.sum()),
            among=f"aquifer {self.aquifer}" * bool(self.aquifer),
            dates=(dates[self.whatif.first], dates[-1]) if through_time else (self.day,),
            model=RESPONSE,
            weather=(self.whatif.unedited.forcing(scenario).basis.phrase() or None) if ahead else None,
            scenario=self.setting,
        )

    def at(self, row: int) -> tuple[float, float, float]:
        """One well's effect, with the edges of its band."""
        return self.effect.value[row, 0], self.effect.low[row, 0], self.effect.high[row, 0]

    @cached_property
    def most_affected(self) -> int:
        return int(np.flatnonzero(self.answered)[np.abs(self.effect.value[self.answered, 0]).argmax()])

    @property
    def local(self) -> bool:
        """Whether the scenario is new sites and nothing else, of which an aquifer's average says little."""
        sites = tuple(change for change in self.scenario.changes if change.is_site)
        return bool(sites) and self.scenario == Scenario(years=self.scenario.years, changes=sites)

    def finding(self) -> str:
        if not self.answered.any():
            cause = "pumping" if at_first(self.scenario, self.lever).edits_pumping else "other weather"
            wells = f" to wells{self.place}" * bool((self.reasons == "").any())
            return f"No number can be given for what {cause} does{wells}"
        if self.local and abs(self.at(self.most_affected)[0]) >= UNSEEN_M:
            well = self.whatif.study.wells.index[self.most_affected]
            return f"{self.setting}, {well} would be {effect_phrase(*self.at(self.most_affected))}"
        levels = "levels across all zones" if self.scenario.zones else "levels"
        return f"{self.setting}, {levels} would be {effect_phrase(*self.mean)}"

    def context(self) -> str:
        if not self.answered.any():
            return self.reasons[self.wells].mode().iloc[0]
        some, every = int(self.answered.sum()), int((self.basin.aquifer_of == self.aquifer).sum())
        wells = counted(some, "well") if some == every else f"{some:,} of the {counted(every, 'well')}"
        which = (
            "The most affected of"
            if self.local and abs(self.at(self.most_affected)[0]) >= UNSEEN_M
            else "Average of"
        )
        said = [
            f"{which} {wells}{self.place}, {self.date}, with its 90% band.",
            *self.whatif.timing(self.scenario),
        ]
        if self.extreme:
            said.append("An extreme setting: do not rely on it unchecked.")
        elif self.implied and self.implied.extrapolation:
            said.append("An extrapolation.")
        if self.scenario.edits_weather and self.whatif.study.pumping:
            said.append("Pumping does not follow the weather.")
        return " ".join(said)

    def numbers(self) -> list[tuple[str, ...]]:
        numbers: list[tuple[str, ...]] = []
        if self.answered.any():
            largest = self.at(self.most_affected)[0]
            numbers += [
                (with_unit(self.mean[0], "+"), "Average change"),
                (with_unit(largest, "+"), "Largest, at one well"),
            ]
        if self.implied and at_first(self.scenario, self.lever).edits_pumping and not self.local:
            years = self.implied.multipliers
            year = int(np.clip(self.day.year, years.index[0], years.index[-1]))
            zones = self.scenario.zones or self.scenario.changes or self.scenario.plan
            numbers.append((f"× {years[year]:.3g}", f"Pumping in {year}" + ", where changed" * bool(zones)))
        return numbers

    def remarks(self) -> list[str]:
        """What the setting implies, the most important first."""
        return [*(self.implied.notes if self.implied else ()), *self.whatif.assumptions(self.scenario)]

    def caveats(self) -> list[str]:
        """What the answer rests on beyond the record, which wells get no number, and why a map has no surface."""
        surface, left_out = self.surface, int((self.wells & ~self.answered).sum())
        reach_km = surface.reach_m / 1000 if surface else 0
        remarks = {
            f"{counted(left_out, 'well')} with no number: the map gives each one's reason.": (
                left_out and self.answered.any()
            ),
            f"A surface needs wells at {SURFACE_POSITIONS} positions in one aquifer.": not surface,
            "Too few wells have a number for a surface of the change.": surface
            and not surface.has_effect
            and self.answered.any(),
            f"The surface is interpolated between wells, and stops {reach_km:.2g} km from them.": surface,
            "It does not show the cone at a new site itself.": surface
            and last_site(self.scenario) is not None,
        }
        return [*self.whatif.cautions(self.scenario), *(remark for remark, holds in remarks.items() if holds)]

    def grids(self) -> Grids | None:
        return self.surface.grids(self.scenario, self.step, self.effect.value[:, 0]) if self.surface else None

    def map_title(self, layer: str = "effect") -> str:
        layer = layer if self.answered.any() else "baseline"
        what = "Change in level" if layer == "effect" else "Levels"
        how = self.unchanged if layer == "baseline" else self.setting
        return f"{what} {how[0].lower()}{how[1:]}, {self.date}"

    def limits(self, of_effect: bool, resting: Scenario | None = None) -> tuple[float, float]:
        """`Basin.limits` where the slider starts, so that colours keep their meaning as it moves. `resting` is
        the scenario's other edits: they set the scale where the slider adds nothing, or moves a site of theirs."""
        start = at_first(self.scenario, self.lever)
        if resting and (resting.edits_pumping or resting.edits_weather):
            start = resting if self.lever == SITE or self.scenario == resting else start
        return self.basin.limits(self.aquifer, start, of_effect)
