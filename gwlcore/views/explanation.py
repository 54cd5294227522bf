"""Why a model forecast what it did, from its `shap` table at one lead."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from gwlcore.models.registry import ENSEMBLE, model_title
from gwlcore.run.fitting.outlooks import (
    PAST_HORIZON,
    PUMPING_SINCE,
    WEATHER_FORECAST,
    WEATHER_SINCE,
    response_if_trained,
)
from gwlcore.run.folder import Run
from gwlcore.run.issues.explaining import outlook_shap
from gwlcore.views.display import amount
from gwlcore.views.text import share_of_wells

OUTLOOK, BACKTEST = "outlook", "backtest"
TO_OUTLOOK = "Blending"
"""The step from the explained model's forecast to the outlook that the other pages show."""
STEPS = {
    PUMPING_SINCE: "the pumping on record after the well's last reading, against last year's",
    WEATHER_SINCE: "the weather on record or forecast after the well's last reading, against the usual",
    WEATHER_FORECAST: "the weather that is forecast, against the usual",
    PAST_HORIZON: "how the level moves on, where the well was read so long ago that the model's forecast ends",
    TO_OUTLOOK: f"the step from this model's forecast to that of “{model_title(ENSEMBLE)}”",
}
"""What each step means that is no input of the model."""
TIME_OF_YEAR, PUMPING = "Time of year", "Pumping"
ALIKE = 0.95
"""An input with this share of the leading one's effect is named beside it."""
FEWEST_FORECASTS = 8
STEADY = 0.3
"""The least rank correlation between an input and its part that is called a direction."""


@dataclass(frozen=True)
class Explanation:
    run: Run
    table: pd.DataFrame
    blend: pd.DataFrame
    """By `well_id`: the `level_m` of the current outlook, at the wells that the Network map counts."""
    outdated: bool = False
    """True if the explained outlook is older than the run's current one."""

    @classmethod
    def of(cls, run: Run, model: str, lead: int) -> Explanation:
        blend = run.outlook(ENSEMBLE, lead, columns=["well_id", "level_m"]).set_index("well_id")
        blend = blend[~run.status()["stale"].reindex(blend.index).to_numpy()]
        newest, past = outlook_shap(run, model, lead), run.table("shap", model, lead=lead, period=BACKTEST)
        ahead = run.table("shap", model, lead=lead, period=OUTLOOK) if newest is None else newest
        ahead = ahead[blend.index.get_indexer(ahead["well_id"]) >= 0]
        return cls(run, pd.concat([past, ahead], ignore_index=True), blend, newest is None)

    @cached_property
    def parts(self) -> pd.DataFrame:
        return outlook_parts(self.table)

    @cached_property
    def typical_well(self) -> str:
        """Of those with the latest origin, the one whose parts are of middling size."""
        origins = self.table[self.table["period"] == OUTLOOK].groupby("well_id")["origin"].first()
        sizes = self.parts.abs().sum(axis=1)[origins.index[origins == origins.max()]].sort_values()
        return sizes.index[len(sizes) // 2] if len(sizes) else self.table["well_id"].iloc[0]

    def finding(self, ahead: str) -> str:
        said, wells = shap_finding(self.importance, ahead), self.parts.index
        doubted = self.importance.index[0] == PUMPING and self._untold(wells) > len(wells) / 2
        return said + ", though at most wells the what-if cannot confirm it" * doubted

    def leading_finding(self) -> str:
        leading = leading_inputs(self.parts)
        wells = leading.index[leading == (first := leading.value_counts().index[0])]
        said = f"“{first}” has the largest part at {share_of_wells(len(wells), len(leading))}"
        untold = self._untold(wells) if first == PUMPING else 0
        where = "there" if untold == len(wells) else f"at {untold:,} of them"
        return said + f", but {where} the what-if cannot tell its effect" * bool(untold)

    def _untold(self, wells: pd.Index) -> int:
        """A model can lean on pumping that only stands in for the season or for a trend."""
        return 0 if self._told is None else int((~self._told.reindex(wells, fill_value=False)).sum())

    @cached_property
    def _told(self) -> pd.Series | None:
        response = response_if_trained(self.run)
        return (
            None if response is None else pd.Series(response.drawdown_.responds, self.run.study.wells.index)
        )

    @cached_property
    def importance(self) -> pd.Series:
        return importance(self.table)

    def forecasts(self, well: str) -> dict[str, pd.DataFrame]:
        """The rows of each explained forecast at this well: the outlook, and then backtests by their origin."""
        rows = self.table[self.table["well_id"] == well]
        ahead, past = rows[rows["period"] == OUTLOOK], rows[rows["period"] != OUTLOOK]
        tested = {f"{origin:%Y-%m-%d}": part for origin, part in reversed(list(past.groupby("origin")))}
        return ({OUTLOOK: self._to_blend(ahead, well)} if len(ahead) else {}) | tested

    def _to_blend(self, rows: pd.DataFrame, well: str) -> pd.DataFrame:
        """With one more part, so that they add up to the outlook on the Well page."""
        level = self.blend.loc[well, "level_m"]
        if self.outdated or abs(step := level - rows["level_m"].iloc[0]) < 1e-4:
            return rows
        last = rows.tail(1).assign(feature=TO_OUTLOOK, value_m=step, input_value=float("nan"), input_unit="")
        return pd.concat([rows, last], ignore_index=True).assign(level_m=level)


def count_forecasts(table: pd.DataFrame) -> int:
    return len(table.drop_duplicates(["period", "well_id", "origin"]))


def importance(table: pd.DataFrame) -> pd.Series:
    """Each input's mean absolute part in metres, the largest first. A fit that left it out counts as zero."""
    totals = table["value_m"].abs().groupby(table["feature"], observed=True).sum()
    return totals.sort_values(ascending=False) / count_forecasts(table)


def shap_finding(sizes: pd.Series, ahead: str) -> str:
    """From `importance`."""
    first, size = sizes.index[0], amount(sizes.iloc[0])
    if len(sizes) > 1 and sizes.iloc[1] >= ALIKE * sizes.iloc[0]:
        return f"{ahead} ahead, “{first}” and “{sizes.index[1]}” move the forecasts most: about {size} each"
    return f"{ahead} ahead, “{first}” moves the forecasts most: {size} from the usual"


def outlook_parts(table: pd.DataFrame) -> pd.DataFrame:
    """The parts of each well's outlook: a row per well, a column per input."""
    parts = table[table["period"] == OUTLOOK].pivot(index="well_id", columns="feature", values="value_m")
    return parts.reindex(columns=table["feature"].unique()).fillna(0.0)


def leading_inputs(parts: pd.DataFrame) -> pd.Series:
    return parts.abs().idxmax(axis=1).rename("Leading input")


def dependence_finding(table: pd.DataFrame, feature: str) -> str:
    rows = table.loc[table["feature"] == feature, ["input_value", "value_m"]].dropna()
    rho = rows.corr("spearman").iloc[0, 1]
    if feature == TIME_OF_YEAR:
        return "What the time of year adds, month by month"
    if len(rows) < FEWEST_FORECASTS:
        return f"What “{feature}” adds in each forecast"
    if not abs(rho) > STEADY:
        return f"“{feature}” has no steady effect across the wells"
    return f"The higher “{feature}” is, the {'more' if rho > 0 else 'less'} it adds"


def waterfall_finding(forecast: pd.DataFrame) -> str:
    """About the longest bar."""
    top = forecast.loc[forecast["value_m"].abs().idxmax()]
    well, size, up = top["well_id"], amount(abs(top["value_m"])), top["value_m"] > 0
    if top["feature"] == TO_OUTLOOK:
        return (
            f"At {well}, the blend's outlook lies {size} {'above' if up else 'below'} this model's forecast"
        )
    return (
        f"At {well}, “{top['feature']}” matters most: it {'raises' if up else 'lowers'} the level by {size}"
    )
