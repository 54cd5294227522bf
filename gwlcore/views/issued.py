"""How the issued outlooks have done: at one well, and over the network beside the backtest."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from gwlcore.models.registry import BASELINES, ENSEMBLE, model_title
from gwlcore.run.folder import Run
from gwlcore.run.issues.record import issued_forecasts, live_scores, scored_forecasts
from gwlcore.views.about import About
from gwlcore.views.display import amount
from gwlcore.views.text import counted, date_label

YEARS_BEFORE = 2
"""Of readings shown before the first issue."""
AS_ISSUED = "weather as known on the day of issue"
FEW_ISSUES = 12
"""Wells share their weather, so fewer outlooks than this are a small sample however many wells they have."""


@dataclass(frozen=True)
class EarlierOutlooks:
    """One well's issued forecasts, and its readings."""

    well: str
    model: str
    step: str
    forecasts: pd.DataFrame
    """Rows of `issued_forecasts`."""
    readings: pd.Series

    @classmethod
    def of(cls, run: Run, well: str, model: str = ENSEMBLE) -> EarlierOutlooks:
        study, forecasts = run.current_study(), issued_forecasts(run, model, well)
        readings = pd.Series(study.observed[study.row(well)], study.dates).dropna()
        if len(forecasts):
            readings = readings[forecasts["origin"].min() - pd.DateOffset(years=YEARS_BEFORE) :]
        return cls(well, model, study.timeline.step, forecasts, readings)

    @cached_property
    def scored(self) -> pd.DataFrame:
        return self.forecasts.dropna(subset="observed_m")

    def origins(self) -> list[pd.Timestamp]:
        """Of the outlooks that have a reading to show for them, the latest first."""
        return sorted(set(self.scored["origin"]), reverse=True)

    def finding(self) -> str:
        banded = self.scored.dropna(subset="low80_m")
        off = f"off by {amount((self.scored['level_m'] - self.scored['observed_m']).abs().mean())}"
        if len(self.scored) == 1:
            where = [f", {'inside' if held else 'outside'} its 80% band" for held in _inside(banded)]
            return f"The one issued forecast whose reading is in was {off}{''.join(where)}"
        held = f", and the 80% band held {_inside(banded).sum():,} of {len(banded):,}" if len(banded) else ""
        return f"Issued forecasts were {off} on average{held}"

    def context(self) -> str:
        return f"{counted(len(self.origins()), 'outlook')} with readings since, each as it was issued, at all leads."

    def about(self) -> About:
        dates = (self.scored["date"].min(), self.scored["date"].max())
        return About(self.step, well=self.well, dates=dates, model=self.model, weather=AS_ISSUED)


@dataclass(frozen=True)
class LiveRecord:
    """Issued forecasts whose readings are in, scored over all their wells together."""

    model: str
    step: str
    scored: pd.DataFrame
    by_lead: pd.DataFrame
    """`live_scores`, and the backtest's `tested_mae_m` and `tested_coverage80` at the same wells."""
    among: str = ""

    @classmethod
    def of(
        cls, run: Run, model: str = ENSEMBLE, wells: pd.Index | None = None, among: str = ""
    ) -> LiveRecord:
        scored = scored_forecasts(run, model)
        columns = ["well_id", "lead", "mae_m", "coverage80"]
        skill = run.table("skill", model, columns, weather="unknown")
        # Wells that were never backtested are left out, so that both figures are of the same wells.
        compared = pd.Index(skill["well_id"].unique())
        scored = scored[scored["well_id"].isin(compared if wells is None else compared.intersection(wells))]
        tested = scored[["well_id", "lead"]].merge(skill)
        tested = tested.groupby("lead")[columns[2:]].mean().add_prefix("tested_")
        return cls(model, run.study.timeline.step, scored, live_scores(scored).join(tested), among)

    def nearest(self, lead: int) -> int:
        """This lead or, while none of its readings is in, the nearest that has some."""
        return int(self.by_lead.index[np.abs(self.by_lead.index - lead).argmin()])

    def finding(self, lead: int) -> str:
        scores = self.by_lead.loc[lead]
        said = f"{counted(lead, self.step)} ahead, issued outlooks were off by {amount(scores['mae_m'])}"
        if np.isfinite(scores["tested_mae_m"]):
            said += f", against {amount(scores['tested_mae_m'])} in the backtest"
        return said

    def context(self, lead: int) -> str:
        scores = self.by_lead.loc[lead]
        said = (
            f"Mean absolute error of {counted(int(scores['n']), 'forecast')} from "
            f"{counted(int(scores['origins']), 'outlook')}, to {date_label(self.scored['date'].max(), self.step)}."
        )
        return said + " That is a small sample, since wells share their weather." * bool(
            scores["origins"] < FEW_ISSUES
        )

    def coverage_finding(self, lead: int) -> str:
        live, tested = self.by_lead.loc[lead, ["coverage80", "tested_coverage80"]]
        if np.isnan(live):
            return f"No forecast {counted(lead, self.step)} ahead had a band"
        return (
            f"Their 80% bands held {live:.0%} of the readings"
            + f", against {tested:.0%} in the backtest" * bool(np.isfinite(tested))
        )

    def table(self) -> pd.DataFrame:
        """By lead, with titles for columns."""
        names = {
            "n": "Forecasts",
            "mae_m": "Error (m)",
            **{name: f"{model_title(name)} (m)" for name in BASELINES if name != self.model},
            "tested_mae_m": "In the backtest (m)",
            "coverage80": "In the 80% band",
            "coverage95": "In the 95% band",
        }
        rows = self.by_lead[list(names)].assign(**(100 * self.by_lead[["coverage80", "coverage95"]]))
        return rows.rename(columns=names).rename_axis(f"{self.step.capitalize()}s ahead").reset_index()

    def about(self) -> About:
        dates = (self.scored["date"].min(), self.scored["date"].max())
        wells = self.scored["well_id"].nunique()
        return About(
            self.step, wells=wells, among=self.among, dates=dates, model=self.model, weather=AS_ISSUED
        )


def _inside(forecasts: pd.DataFrame) -> pd.Series:
    return forecasts["observed_m"].between(forecasts["low80_m"], forecasts["high80_m"])
