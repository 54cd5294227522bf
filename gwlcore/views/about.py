"""What a view is about. Its pin and its download are made from this, never from the page's controls."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import pandas as pd

from gwlcore.models.registry import model_title
from gwlcore.study.study import Study
from gwlcore.views.text import WEATHER, capitalised, counted, date_label


@dataclass(frozen=True)
class About:
    """The wells, dates, model and weather that a view's numbers rest on. Leave out what does not apply.

    >>> About("month", wells=17, among="aquifer shallow", weather="unknown", lead=3).sentence()
    '17 wells (aquifer shallow), 3 months ahead, weather unknown.'
    """

    step: str = "day"
    """The study's time step, which says how exactly to write dates, and what a lead counts."""
    well: str | None = None
    """For a view of one well."""
    wells: int | None = None
    """How many wells the numbers rest on."""
    among: str = ""
    """Which wells they are, if not the whole study's: a zone, an aquifer, a filter."""
    dates: tuple[pd.Timestamp, ...] = ()
    """One date, or the first and the last."""
    model: str | None = None
    weather: str | None = None
    """`unknown` or `observed`, or else words that stand alone: "the weather of 2018"."""
    lead: int | None = None
    scenario: str = ""
    """The edits, as a sentence starts: "Without the diversion"."""

    @classmethod
    def backtest(cls, study: Study, **known: Any) -> About:
        """For scores and past forecasts, whose dates are the test period's."""
        first, last = study.dates[[study.split.test_from, study.split.test_end - 1]]
        return cls(study.timeline.step, dates=(first, last), **known)

    @property
    def ahead(self) -> str:
        """ "3 months"."""
        return counted(self.lead, self.step) if self.lead else ""

    @property
    def period(self) -> str:
        """ "June 2021", or "June 2019 to June 2021"."""
        return " to ".join(dict.fromkeys(date_label(date, self.step) for date in self.dates))

    def sentence(self) -> str:
        if self.well is not None:
            wells = f"well {self.well}"
        elif self.wells is not None:
            wells = counted(self.wells, "well") + (f" ({self.among})" if self.among else "")
        else:
            wells = self.among
        parts = [
            self.scenario,
            wells,
            self.period,
            self.model and f"“{model_title(self.model)}”",
            self.lead and f"{self.ahead} ahead",
            self.weather and WEATHER.get(self.weather, self.weather),
        ]
        said = ", ".join(part for part in parts if part)
        return f"{capitalised(said)}." if said else ""

    def titled(self, title: str) -> str:
        """A title that stands without its page, where the headline names the well."""
        return title if self.well is None or self.well in title else f"{self.well}: {title}"

    def labelled(self, rows: pd.DataFrame) -> pd.DataFrame:
        """A download, with a column for each of these facts that its own columns do not state."""
        dated = ["date"] if len(self.dates) == 1 else ["from", "to"]
        facts = {
            "well_id": self.well,
            "among": self.among or None,
            "scenario": self.scenario or None,
            "model": self.model,
            "weather": self.weather,
            "lead": self.lead or None,
            "step": self.step if self.lead or "lead" in rows else None,
            **dict(zip(dated, self.dates, strict=False)),
        }
        stated = {str(name).lower() for name in rows.columns}
        stated |= {"from", "to"} if "date" in stated else set()
        return rows.assign(
            **{name: fact for name, fact in facts.items() if fact is not None and name not in stated}
        )


UNSTATED = About()
"""For a view that rests on no wells, dates or model, such as a list of files."""
