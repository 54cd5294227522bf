"""A scenario beside the record, in one aquifer and on one date: its finding and its map."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gwlcore.errors import UnsupportedError
from gwlcore.figures import maps, theme
from gwlcore.figures.scales import Ramp
from gwlcore.figures.text import counted, date_label, number
from gwlcore.run.folder import Run
from gwlcore.scenario.implied import Implied
from gwlcore.scenario.scenario import Scenario
from gwlcore.scenario.surface import Grids, Surface
from gwlcore.scenario.whatif import Effect
from gwlcore.study.aquifers import aquifer_of
from gwlcore.study.study import SURFACE_POSITIONS, Study

if TYPE_CHECKING:
    from gwlcore.scenario.pumping.engine import ResponseWhatIf

LEVERS = {"diversion": "Share of the diversion delivered", "pumping": "Pumping, as a share of the recorded"}
"""The fields of `Scenario` that the slider can move."""
FIRST_SHARE = {"diversion": 0, "pumping": 50}
"""Where the slider starts."""
MOST_SHARE = 200
LAYERS = ("effect", "baseline", "scenario")
CONTOURS = 7
SCALE_WELLS = 400
"""So many are enough to set the ends of a colour scale."""
NO_NUMBER = "No number"


def levers(study: Study) -> list[str]:
    """What the slider can move in this study, the usual one first."""
    diverted = study.supply is not None and (study.supply["diverted_m3"] > 0).any()
    return list(LEVERS) if diverted else ["pumping"]


def moved(scenario: Scenario, lever: str, share: float) -> Scenario:
    return replace(scenario, diversion=share) if lever == "diversion" else replace(scenario, pumping=share)


def describe(scenario: Scenario) -> str:
    """As a sentence starts: "Without the diversion", "With 20% less pumping in Eastgate"."""
    diversion, pumping, parts = scenario.diversion, scenario.pumping, []
    if diversion != 100:
        parts.append(f"with {diversion:g}% of the diversion" if diversion else "without the diversion")
    if pumping != 100:
        change = f"{abs(pumping - 100):g}% {'less' if pumping < 100 else 'more'}"
        parts.append(f"with {change} pumping" if pumping else "without pumping")
    if parts and (zones := scenario.zones):
        parts[-1] += f" in {zones[0] if len(zones) == 1 else counted(len(zones), 'zone')}"
    text = " and ".join([*parts, *(["with the plan's quotas"] if scenario.plan else [])]) or "with no change"
    return text[0].upper() + text[1:]


def metres(value: float, sign: str = "") -> str:
    """To the decimetre from a metre up, since no effect is known more exactly."""
    return number(value, f"{sign}z,.{1 if abs(value) >= 1 else 2}f", "–")


def effect_phrase(value: float, low: float, high: float) -> str:
    """ "17.2 m lower (15.1 to 19.6 m)"."""
    if max(abs(value), abs(np.nan_to_num([low, high])).max()) < 0.005:
        return "the same"
    near, far = sorted(np.sign(value) * np.array([low, high]))
    band = f" ({metres(near)} to {metres(far)} m)" if np.isfinite(near) else ""
    return f"{metres(abs(value))} m {'higher' if value > 0 else 'lower'}{band}"


class Basin:
    """A what-if with its aquifers and their surfaces. It holds nothing of any one viewer's."""

    def __init__(self, whatif: ResponseWhatIf) -> None:
        self.whatif, self.study = whatif, whatif.study
        self._aquifers = aquifer_of(self.study)
        felt = np.abs(np.nan_to_num(whatif.values(Scenario(pumping=0), None, [whatif.record - 1])[:, 0]))
        groups = pd.Series(felt, self._aquifers).iloc[self.study.modelled].groupby(level=0, sort=False)
        ranked = groups.agg(["sum", "size"]).sort_values(["sum", "size"], ascending=False)
        self.aquifers: list[str] = ranked.index.tolist()
        """The one that pumping affects most comes first."""
        self.frame = maps.bounds_of(self.study.wells, self.study.zones)
        self._surfaces, self._kriging = lru_cache(8)(self._surface), Lock()
        self.ranges = lru_cache(32)(self._ranges)

    @classmethod
    def of(cls, run: Run) -> Basin:
        # torch takes seconds to import, which a study without pumping should not pay.
        from gwlcore.scenario.opening import open_response

        return cls(open_response(run))

    def wells(self, aquifer: str) -> np.ndarray:
        """A mask of the aquifer's modelled wells."""
        return (self._aquifers == aquifer) & (self.study.wells["excluded"] == "").to_numpy()

    def compare(self, scenario: Scenario, aquifer: str | None = None, back: int = 0) -> Comparison:
        """At `back` steps before the scenario's end."""
        aquifer = self.aquifers[0] if aquifer is None else aquifer
        return Comparison(self, scenario, aquifer, self.whatif.length(scenario.years) - 1 - back)

    def surface(self, aquifer: str) -> Surface | None:
        """Viewers who come at once wait for one kriging. None if the aquifer has too few positions."""
        with self._kriging:
            return self._surfaces(aquifer)

    def _surface(self, aquifer: str) -> Surface | None:
        try:
            return Surface(self.whatif, aquifer)
        except UnsupportedError:
            return None

    def _ranges(self, aquifer: str, farthest: Scenario) -> tuple[float, float, float]:
        """The reach of the effect, and the lowest and highest level, over all dates."""
        whatif, wells = self.whatif, np.flatnonzero(self.wells(aquifer))
        wells = wells[:: 1 + len(wells) // SCALE_WELLS]
        steps = np.linspace(whatif.length(farthest.years) - 1, whatif.first, 24).astype(int)
        effect = np.nan_to_num(whatif.values(farthest, wells, steps))
        level = whatif.baseline(farthest.years, wells, steps)
        low, high = np.nanquantile([level, level + effect], [0.005, 0.995])
        unit = 10 ** np.floor(np.log10((high - low) / 5 or 1))
        low, high = np.floor(low / unit) * unit, np.ceil(high / unit) * unit
        # The last date is the one that opens, so a far larger effect long ago must not wash it out.
        sizes = np.quantile(np.abs(effect), 0.98, axis=0)
        return float(f"{min(sizes.max(), max(1.5 * sizes[0], sizes.max() / 4)):.2g}") or 1.0, low, high


@dataclass(frozen=True)
class Comparison:
    """Each part is worked out when first asked for, so a move of the slider pays only for what is shown."""

    basin: Basin
    scenario: Scenario
    aquifer: str
    step: int

    @cached_property
    def wells(self) -> np.ndarray:
        return self.basin.wells(self.aquifer)

    @cached_property
    def answered(self) -> np.ndarray:
        """A mask of the aquifer's wells that get a number."""
        return self.wells & self.basin.whatif.numbered

    @cached_property
    def effect(self) -> Effect:
        """(all wells, 1)."""
        return self.basin.whatif.effect(self.scenario, None, [self.step])

    @cached_property
    def mean(self) -> tuple[float, float, float]:
        mean = self.basin.whatif.mean_effect(self.scenario, self.wells[None], [self.step])
        return mean.value.item(), mean.low.item(), mean.high.item()

    @cached_property
    def implied(self) -> Implied:
        return self.basin.whatif.implied(self.scenario)

    @cached_property
    def date(self) -> str:
        return date_label(
            self.basin.whatif.dates(self.scenario.years)[self.step], self.basin.study.timeline.step
        )

    @property
    def when(self) -> str:
        """ "in June 2021", or "on 29 January 2018"."""
        return f"{'on' if self.date[0].isdigit() else 'in'} {self.date}"

    @property
    def unchanged(self) -> str:
        """What the baseline is called."""
        return "Unchanged" if self.scenario.years else "As recorded"

    @property
    def place(self) -> str:
        if self.aquifer == "":
            return " of unknown aquifer" if len(self.basin.aquifers) > 1 else ""
        return f" in aquifer “{self.aquifer}”"

    def finding(self) -> str:
        if not self.answered.any():
            wells = "" if self.basin.whatif.refusal else f" to wells{self.place}"
            return f"No number can be given for what pumping does{wells}"
        levels = "levels across all zones" if self.scenario.zones else "levels"
        return f"{describe(self.scenario)}, {levels} would be {effect_phrase(*self.mean)}"

    def context(self) -> str:
        if not self.answered.any():
            return self.basin.whatif.refusal or self.basin.whatif.reasons[self.wells].mode().iloc[0]
        wells = counted(int(self.answered.sum()), "well")
        doubt = " An extrapolation." if self.implied.extrapolation else ""
        doubt = " An extreme setting: do not rely on it unchecked." if self.implied.extreme else doubt
        return f"Average of {wells}{self.place}, {self.date}, with its 90% band.{doubt}"

    def numbers(self) -> list[tuple[str, ...]]:
        years = self.implied.by_year["multiplier"]
        year = self.basin.whatif.dates(self.scenario.years)[self.step].year
        year = int(np.clip(year, years.index[0], years.index[-1]))
        multiplier = (f"× {years[year]:.3g}", f"Pumping in {year}")
        if not len(values := self.effect.value[self.answered, 0]):
            return [multiplier]
        return [
            (f"{metres(self.mean[0], '+')} m", "Average change", theme.SCENARIO),
            (f"{metres(values[np.abs(values).argmax()], '+')} m", "Largest, at one well"),
            multiplier,
        ]

    def remarks(self) -> str:
        """What the setting implies. A multiplier that never varies is left to `numbers`."""
        steady = self.scenario.diversion == 100 and not self.scenario.plan and not self.implied.extreme
        return " ".join(self.implied.notes[int(steady) :])

    def caveats(self) -> str:
        """Where pumping is assumed, which wells get no number, and why a map has no surface."""
        surface, left_out = self.basin.surface(self.aquifer), int((self.wells & ~self.answered).sum())
        reach_km = surface.reach_m / 1000 if surface else 0
        remarks = {
            f"{counted(left_out, 'well')} with no number: no response to pumping, or too few readings.": (
                left_out and self.answered.any()
            ),
            f"A surface needs wells at {SURFACE_POSITIONS} positions in one aquifer.": not surface,
            "Too few wells have a number for a surface of the change.": surface
            and not surface.has_effect
            and self.answered.any(),
            f"The surface is interpolated, and stops {reach_km:.2g} km from a well.": surface,
        }
        return " ".join([*self.basin.whatif.doubts, *(remark for remark, holds in remarks.items() if holds)])

    def grids(self) -> Grids | None:
        surface = self.basin.surface(self.aquifer)
        return surface.grids(self.scenario, self.step, self.effect.value[:, 0]) if surface else None

    def map_title(self, layer: str = "effect") -> str:
        layer = layer if self.answered.any() else "baseline"
        what = "Change in level" if layer == "effect" else "Levels"
        how = self.unchanged if layer == "baseline" else describe(self.scenario)
        return f"{what} {how[0].lower()}{how[1:]}, {self.date}"

    def map(self, layer: str = "effect", relief: bool = False, lever: str | None = None) -> maps.WellMap:
        """With the slider's `lever`, the colours are set where it starts, and keep their meaning as it moves."""
        basin, effect, layer = self.basin, self.effect, layer if self.answered.any() else "baseline"
        reach, low, high = basin.ranges(
            self.aquifer, moved(self.scenario, lever, FIRST_SHARE[lever]) if lever else self.scenario
        )
        level = basin.whatif.baseline(self.scenario.years, None, [self.step])[:, 0]
        columns = {
            "Change (m)": effect.value[:, 0],
            "90% band from (m)": effect.low[:, 0],
            "90% band to (m)": effect.high[:, 0],
            f"{self.unchanged} (m)": level,
            "Scenario (m)": level + effect.value[:, 0],
            "Remark": basin.whatif.reasons,
        }
        details = pd.DataFrame(columns, basin.study.wells.index)[self.wells]
        column = {"effect": "Change (m)", "baseline": f"{self.unchanged} (m)", "scenario": "Scenario (m)"}[
            layer
        ]
        limits = (-reach, reach) if layer == "effect" else (low, high)
        title = "Change in level (m)" if layer == "effect" else "Level (m)"
        scale = Ramp(title, *limits, theme.LOW_TO_HIGH, missing=NO_NUMBER)
        surface, grids, drawn = basin.surface(self.aquifer), self.grids(), None
        if surface and (surface.has_effect or layer == "baseline"):
            values = getattr(grids, layer)
            drawn = maps.Surface(
                values, surface.lon, surface.lat, scale, CONTOURS, limits if relief else None
            )
        places = basin.study.wells.loc[self.wells, ["lon", "lat"]]
        return maps.WellMap(
            places, details[column], scale, details, basin.study.zones, drawn, frame=basin.frame
        )
