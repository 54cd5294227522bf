"""What moves the wells of a network: each figure of the well sheet, for a map."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from gwlcore.diagnostics.checks import SOUND, UNRELIABLE
from gwlcore.diagnostics.sheet import CAUSES, ENDS, GAINS, PARTS, PUMPING, RAIN
from gwlcore.models.registry import RESPONSE
from gwlcore.run.folder import Run
from gwlcore.run.storage.diagnostics import SHEETS, diagnostics_table
from gwlcore.study.study import Study
from gwlcore.views.about import About
from gwlcore.views.display import amount
from gwlcore.views.sheet import NAMES, duration, has_clear_trend, leading_causes, part_name
from gwlcore.views.text import counted, number, share_of_wells

CAUSE, VERDICT = "cause", "verdict"
MIXED, UNTOLD = "Two causes alike", "Perhaps pumping"


@dataclass(frozen=True)
class Measure:
    question: str
    """How the user asks for it."""
    title: str
    """For a legend or a column, with the unit."""
    values: Callable[[pd.DataFrame], pd.Series]
    sentence: str = ""
    """With the median in place of {}."""
    written: Callable[[float], str] = lambda percent: f"{number(percent, '.0f')}%"
    signed: bool = False
    among: str = ""
    """Which wells have it, if not all."""
    of_pumping: bool = False
    """Only wells that the what-if gives a number have it."""
    opposed: str = ""
    """The sentence for a negative median, with its size."""


def _percent(column: str) -> Callable[[pd.DataFrame], pd.Series]:
    return lambda sheets: 100 * sheets[column]


def _of_decline(part: str) -> Callable[[pd.DataFrame], pd.Series]:
    def share(sheets: pd.DataFrame) -> pd.Series:
        trend = sheets["trend_m_per_year"]
        return 100 * sheets[f"{part}_trend_m_per_year"] / trend.where(has_clear_trend(sheets) & (trend < 0))

    return share


def _if_clear(stress: str, column: str, factor: float = 1) -> Callable[[pd.DataFrame], pd.Series]:
    def values(sheets: pd.DataFrame) -> pd.Series:
        _, low, high = (sheets[GAINS[stress].format(end)] for end in ENDS)
        return factor * sheets[column].where(low * high > 0)

    return values


def _months(months: float) -> str:
    return duration(months * 365.25 / 12)


def _yearly(metres: float) -> str:
    return f"{amount(metres, '+z.3f')} a year"


FALLING = "with a large decline"
RAINED_ON = "with a clear response to rain"
PUMPED = "with a clear response to pumping"
MEASURES = {
    CAUSE: Measure("What moves it most?", "Moved mostly by", leading_causes),
    VERDICT: Measure("Is the model sound?", "Verdict", lambda sheets: sheets["verdict"]),
    "explained": Measure(
        "How much is explained?",
        "Variance explained (%)",
        _percent("explained"),
        "the model explains {} of the variance",
    ),
    **{
        f"{part}_decline": Measure(
            f"How much of the decline is {name}?",
            f"Share of the decline due to {name} (%)",
            _of_decline(part),
            f"{name} accounts for {{}} of the decline",
            among=FALLING,
            of_pumping=part == "pumping",
            opposed=f"{name} has worked against the decline, by {{}} of its size",
        )
        for part, name in (("weather", "climate"), ("pumping", "pumping"))
    },
    "rain_time": Measure(
        "How long is the memory of rain?",
        "Response time to rain (months)",
        _if_clear(RAIN, "rain_t95_days", 12 / 365.25),
        "that response takes {}",
        _months,
        among=RAINED_ON,
    ),
    "rain_gain": Measure(
        "How far does rain lift it?",
        "Rise for 1 mm of rain a day (m)",
        _if_clear(RAIN, GAINS[RAIN].format("")),
        "1 mm more a day raises the level {}",
        amount,
        among=RAINED_ON,
    ),
    "pumping_time": Measure(
        "How long does pumping take?",
        "Response time to pumping (months)",
        _if_clear(PUMPING, "pumping_t95_days", 12 / 365.25),
        "that response takes {}",
        _months,
        among=PUMPED,
    ),
    "pumping_gain": Measure(
        "How far does pumping lower it?",
        "Fall if pumping doubled (m)",
        _if_clear(PUMPING, GAINS[PUMPING].format(""), -1),
        "doubling it lowers the level {}",
        amount,
        among=PUMPED,
    ),
    **{
        f"{part}_share": Measure(
            f"What share is {name}?",
            f"Share of the movement: {name} (%)",
            _percent(f"{part}_share"),
            f"{{}} of the movement is {name}",
            of_pumping=part == "pumping",
        )
        for part, name in zip(PARTS, ("weather", "pumping", "other drivers", "unexplained"), strict=True)
    },
    **{
        f"{part}_trend": Measure(
            f"What trend is {name}?",
            f"Trend that is {name} (m a year)",
            lambda sheets, part=part: sheets[f"{part}_trend_m_per_year"],  # type: ignore[misc]
            f"the trend that is {name} is {{}}",
            _yearly,
            signed=True,
            of_pumping=part == "pumping",
        )
        for part, name in (
            ("weather", "due to climate"),
            ("pumping", "due to pumping"),
            ("unexplained", "unexplained"),
        )
    },
}


@dataclass(frozen=True)
class Movers:
    study: Study
    sheets: pd.DataFrame
    """`sheet_table`, of all wells or of some."""
    among: str = ""

    @classmethod
    def of(cls, run: Run) -> Movers:
        return cls(run.current_study(), diagnostics_table(run, SHEETS).set_index("well_id"))

    @cached_property
    def offered(self) -> list[str]:
        """The measures that some well has."""
        present = {name: self.values(name).dropna() for name in MEASURES}
        return [name for name, values in present.items() if len(values) and (values != 0).any()]

    @property
    def causes(self) -> dict[str, str]:
        """The label of each of `leading_causes`."""
        return {name: part_name(self.study, name) for name in PARTS} | {"mixed": MIXED, "untold": UNTOLD}

    def values(self, measure: str) -> pd.Series:
        values = MEASURES[measure].values(self.sheets)
        values = values.where(self.sheets["pumping_told"]) if MEASURES[measure].of_pumping else values
        labels = {CAUSE: self.causes.get, VERDICT: str.capitalize}
        return (values.map(labels[measure]) if measure in labels else values).rename(MEASURES[measure].title)

    def details(self, measure: str) -> pd.DataFrame:
        """What a map's tooltip says."""
        return pd.concat([self.values(name) for name in dict.fromkeys([measure, CAUSE, VERDICT])], axis=1)

    def about(self, measure: str) -> About:
        wells = int(self.values(measure).count())
        return About(
            self.study.timeline.step, wells=wells, among=self.among, model=RESPONSE, weather="observed"
        )

    def finding(self, measure: str = CAUSE) -> str:
        values, about = self.values(measure).dropna(), MEASURES[measure]
        if values.empty:
            return "No well has a model that can tell this"
        if measure == VERDICT:
            sound = share_of_wells(int((self.sheets["verdict"] == SOUND).sum()), len(values))
            return f"The model passes every check at {sound}"
        if measure == CAUSE:
            return self._cause_finding()
        where = f"At the {'one' if len(values) == 1 else 'median'} well {about.among}".strip()
        median = values.median()
        sentence, median = (
            (about.opposed, -median) if about.opposed and median < 0 else (about.sentence, median)
        )
        return f"{where}, {sentence.format(about.written(median))}"

    def _cause_finding(self) -> str:
        counts = leading_causes(self.sheets).value_counts()
        named = counts[counts.index.isin(CAUSES)].rename(self.causes)
        if counts.index[0] == "unexplained":
            return f"Most of the movement is unexplained at {share_of_wells(counts.iloc[0], counts.sum())}"
        if named.empty:
            return "No single cause stands out at any well"
        (first, most), *others = named.head(2).items()
        said = f"{first} {'lead' if first == NAMES['other'] else 'leads'} at {share_of_wells(most, counts.sum())}"
        return said + "".join(f", {str(name).lower()} at {count:,}" for name, count in others)

    def context(self, measure: str = CAUSE) -> str:
        """How many wells it rests on, and at how many of them the model is not reliable."""
        values = self.values(measure).dropna()
        poor = int((self.sheets["verdict"][values.index] == UNRELIABLE).sum())
        said = f"From the simulation of each well's whole record, at {counted(len(values), 'well')}"
        said += f" ({self.among})." if self.among else "."
        return said + (f" At {poor:,} of them the model is not reliable." if poor else "")

    def spread_finding(self, measure: str) -> str:
        values, about = self.values(measure).dropna(), MEASURES[measure]
        if len(values) < 4:
            return about.title
        low, high = (about.written(value) for value in np.quantile(values, [0.25, 0.75]))
        return f"The middle half of the wells lie between {low} and {high}"
