"""The network on one date, as the Network page, the story and `Run.map` show it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from gwlcore.evaluation.outlook import assumptions
from gwlcore.forcing.forcing import Forcing
from gwlcore.models.registry import BASELINES, ENSEMBLE, RESPONSE, model_title
from gwlcore.run.folder import Run
from gwlcore.study.study import Study
from gwlcore.views import status as classes
from gwlcore.views.about import About
from gwlcore.views.status import OUTLOOK_COLUMNS, STATUS, THRESHOLD, TREND
from gwlcore.views.text import counted, date_label, on_date, share_of_wells

MEANINGS = {
    STATUS: "Low means in the lowest quarter of the well's own record for that month, and high in the highest.",
    TREND: "A trend is the straight line through all of a well's readings.",
}
AGAINST = {STATUS: "against its own record", THRESHOLD: "against its warning and critical levels"}
SHORT = {STATUS: "low", THRESHOLD: "below warning"}
RANGE = "Its range holds 8 times in 10, and allows for the wells sharing their weather."
EXPECTED = (
    "An expected count adds up each well's chances. Central forecasts drift towards normal, so the map "
    "and its tiles can show fewer low wells."
)


class Basis(NamedTuple):
    """The weather and pumping that an outlook rests on."""

    line: str
    more: str = ""
    faults: tuple[str, ...] = ()
    """Of the weather forecast: out of date, or far from the local climate."""


def rests_on(run: Run, model: str = ENSEMBLE) -> Basis:
    study = run.modelled_study()
    if set(run.models() if model == ENSEMBLE else [model]) <= {ENSEMBLE, *BASELINES} or not (
        study.drivers or study.pumping
    ):
        return Basis("The outlook rests on past levels alone.")
    if not run.has_draws() or RESPONSE not in run.models():
        return Basis(
            "The outlook assumes " + ("normal weather." if study.drivers else "the last full year's pumping.")
        )
    if not study.drivers:
        return Basis(assumptions(study))
    basis = Forcing.outlook(study, run.settings.horizon).basis
    line = f"The outlook rests on {basis.phrase()}."
    return Basis(line, assumptions(study, basis).removeprefix(line).strip(), basis.notes)


@dataclass(frozen=True)
class Network:
    """Some wells at their latest readings (lead 0), or at one lead of the outlook."""

    study: Study
    table: pd.DataFrame
    """Their rows of `standing`."""
    as_of: pd.Timestamp
    colouring: str = STATUS
    lead: int = 0
    model: str | None = None
    among: str = ""
    """Which wells these are, if not all."""
    assumes: str = ""
    """A sentence on the weather and pumping that the outlook rests on."""
    weather: str = "unknown"
    """As `About` takes it."""
    draws: pd.DataFrame | None = None
    """This lead's rows of `Run.draws`."""
    edits: str = ""
    """Other weather than the outlook's, as a sentence starts: "With the weather of 2018"."""

    @classmethod
    def of(cls, run: Run, lead: int = 0, colouring: str = STATUS, model: str = ENSEMBLE) -> Network:
        study, now = run.current_study(), run.status()
        if not lead:
            return cls(study, classes.standing(now), now["as_of"].iloc[0], colouring)
        then = run.outlook(model, lead, columns=["well_id", *OUTLOOK_COLUMNS]).set_index("well_id")
        table = classes.standing(now, then)
        return cls(
            study,
            table,
            now["as_of"].iloc[0],
            colouring,
            lead,
            model,
            assumes=rests_on(run, model).line,
            draws=run.draws(lead),
        )

    @property
    def step(self) -> str:
        return self.study.timeline.step

    @cached_property
    def about(self) -> About:
        dates = self.table["date"][self.table[self.colouring].notna()]
        span = tuple(dict.fromkeys([dates.min(), dates.max()])) if len(dates) else (self.as_of,)
        ahead = {"model": self.model, "weather": self.weather, "lead": self.lead} if self.lead else {}
        return About(self.step, wells=len(dates), among=self.among, dates=span, **ahead)  # type: ignore[arg-type]

    @cached_property
    def likely(self) -> tuple[int, int] | None:
        """The range of the number of low wells."""
        if self.draws is None or not self.lead:
            return None
        return classes.likely_low(classes.chance_of_low(self.table, self.colouring), self.draws)

    def finding(self) -> str:
        counts = classes.expected_counts(self.table, self.colouring)
        if not self.edits or counts.sum() < 2:
            said = classes.status_finding(self.table, self.colouring, self.about.ahead, self.likely)
            return f"{self.edits}, {said[0].lower()}{said[1:]}" if self.edits else said
        # Short, so that the line does not break and move the slider that is being dragged.
        low, judged = classes.low_wells(counts), counts.sum()
        wells = "about " * bool(0 < low < judged) + share_of_wells(low, judged)
        return f"{self.edits}, {wells} would be {SHORT[self.colouring]} in {self.about.ahead}"

    def context(self) -> str:
        wells = f"Only {self.among}." if self.among else ""
        model = (
            f"By “{model_title(self.model)}”." if self.lead and self.model and self.model != ENSEMBLE else ""
        )
        ahead = f"{model} {self.assumes}".strip() if self.lead else ""
        return " ".join(filter(None, [wells, self._read(), ahead, self.meaning()]))

    def meaning(self) -> str:
        """What the classes are, where the headline could be misread without it."""
        if self.colouring != THRESHOLD:
            return "" if self.lead else MEANINGS[self.colouring]
        statistical = self.table["statistical"][self.table[THRESHOLD].notna()]
        if not statistical.any():
            return ""
        where = "Thresholds" if statistical.all() else f"At {counted(statistical.sum(), 'well')}, thresholds"
        return f"{where} are percentiles of the well's own record, not regulatory levels."

    def map_title(self) -> str:
        """Ahead, it counts the map's own colours, which the headline's expected count need not match."""
        if self.colouring == TREND:
            return "Each well's trend over its whole record"
        if not self.lead:
            return f"Each well's latest reading, {AGAINST[self.colouring]}"
        counts, about = classes.class_counts(self.table, self.colouring), self.about
        when = (
            f"for {about.period}" if len(about.dates) == 1 else f"{about.ahead} past each well's last reading"
        )
        low = share_of_wells(classes.low_wells(counts), counts.sum())
        return f"Central forecast {when}: {low} {SHORT[self.colouring]}"

    def caveats(self) -> tuple[str, str]:
        """One line, and the detail behind it."""
        more = [
            EXPECTED * bool(self.lead),
            RANGE * bool(self.likely),
            classes.status_caveats(self.table, self.colouring, self.step, self.study.wells["excluded"]),
        ]
        return f"Counted: {share_of_wells(self.about.wells or 0, len(self.table))}.", " ".join(
            filter(None, more)
        )

    def _read(self) -> str:
        """The newest reading's date would mislead where most wells were read before it."""
        dates = self.table["last_read"][self.table[self.colouring].notna()]
        typical = dates.quantile(0.5, "higher") if len(dates) else self.as_of
        newest = date_label(self.as_of, self.step)
        if typical >= self.as_of:
            return f"Readings as of {newest}."
        return f"Readings as of {newest}; the typical well was last read {on_date(typical, self.step)}."

    def by_group(self) -> tuple[str, pd.DataFrame] | None:
        """A finding and its counts by zone or, in a study without zones, by aquifer. None with one group."""
        colouring, wells = STATUS if self.colouring == TREND else self.colouring, self.study.wells
        for kind in wells.columns.intersection(["zone", "aquifer"]).sort_values(ascending=False):
            if len(counts := classes.counts_by_group(self.table, wells[kind], colouring)) > 1:
                return self._group_finding(counts, kind, colouring), counts
        return None

    def _group_finding(self, counts: pd.DataFrame, kind: str, colouring: str) -> str:
        large = counts.sum(axis=1) >= classes.FEWEST_IN_GROUP
        if large.any() and not large.all():
            said = self._group_finding(counts[large], kind, colouring)
            return f"{said} (of those with {classes.FEWEST_IN_GROUP} wells or more)"
        low, judged = classes.low_wells(counts), counts.sum(axis=1)
        state = "low wells" if colouring == STATUS else "wells below warning"
        if not low.any():
            return f"No {kind} {'is expected to have' if self.lead else 'has'} {state}"
        share = f"the largest {'expected ' * bool(self.lead)}share of {state}"
        if (tied := int((low / judged == low.iloc[0] / judged.iloc[0]).sum())) > 1:
            return f"{counted(tied, kind)} have {share}: {low.iloc[0] / judged.iloc[0]:.0%}"
        first = counts.index[0] if kind == "zone" else f"Aquifer “{counts.index[0]}”"
        return f"{first} has {share}: {low.iloc[0]:,} of {judged.iloc[0]:,}"


def course_finding(counts: pd.DataFrame, lead: int, step: str, colouring: str) -> str:
    """From `counts_by_lead`, with `low_from` and `low_to` if the outlook has members."""
    low, state = classes.low_wells(counts), SHORT[colouring]
    now = f"{counted(low[0], 'well') if low[0] else 'No well'} {state} when last read"
    if lead not in low or not counts.filter(classes.LABELS[colouring]).loc[lead].any():
        return f"{now}; none can be judged in {counted(lead, step)}"
    span = counts.reindex(columns=["low_from", "low_to"]).loc[lead]
    likely = f" ({span.iloc[0]:,.0f} to {span.iloc[1]:,.0f})" if span.iloc[0] < span.iloc[1] else ""
    return f"{now}, {f'about {low[lead]:,}' if low[lead] else 'under 1'}{likely} expected in {counted(lead, step)}"
