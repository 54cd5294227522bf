"""From each model's forecast, made at each well's latest reading, to outlooks that share the map's date.

A model's outlook is its forecast plus what `response` makes of all that it did not know: the weather and pumping
recorded since, and the weather forecast. Past its horizon it hands over to `response`.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from gwlcore.evaluation.blending import blend
from gwlcore.evaluation.counts import draws_table
from gwlcore.evaluation.intervals import sides, typical_changes
from gwlcore.evaluation.outlook import outlook_request, outlook_table
from gwlcore.evaluation.prospect import Z80, Anchor, Prospect
from gwlcore.evaluation.status import Reference
from gwlcore.evaluation.unscored import least_scale
from gwlcore.forcing.forcing import Forcing, map_step
from gwlcore.models.base import Forecast, Model, Weather
from gwlcore.models.registry import BASELINES, ENSEMBLE, RESPONSE
from gwlcore.models.response.model import Response
from gwlcore.models.response.projection import Projected, Projection
from gwlcore.models.response.weather import MemberForecast
from gwlcore.run.folder import Run
from gwlcore.run.storage.diagnostics import trained_response
from gwlcore.run.storage.results import Results, labelled
from gwlcore.study.chunks import chunks
from gwlcore.study.study import Study

DRAWS = "draws"
"""The name of the ensemble's `draws_table`."""
PUMPING_SINCE, WEATHER_SINCE = "Pumping since the reading", "Weather since the reading"
WEATHER_FORECAST, PAST_HORIZON = "Weather forecast", "Time past the horizon"
"""In explanations, the parts of an outlook that the model's own forecast did not know of."""
ROUNDING_M = 1e-4


@dataclass(frozen=True)
class Outlooks:
    """Makes the outlooks of a study's modelled wells. Forecasts have a row for each of those, and one origin."""

    study: Study
    status: pd.DataFrame
    horizon: int
    response: Response | None
    widen: np.ndarray | float = 1.0
    """A (leads,) factor on every band."""

    @cached_property
    def ahead(self) -> Study:
        return self.study.resized(len(self.study.timeline) + self.horizon)

    @cached_property
    def blocks(self) -> list[np.ndarray]:
        """Of positions among the modelled wells."""
        return chunks(np.arange(len(self.study.modelled)), len(self.study.timeline))

    def forecasts(self, model: Model) -> dict[str, Forecast]:
        """From the latest readings, with the weather unknown: the model's own under "", and each member's."""
        return {"": self.guide} if model is self.response else self._forecasts(model)

    def _forecasts(self, model: Model) -> dict[str, Forecast]:
        wells = chunks(self.study.modelled, 4 * len(self.study.timeline))
        found = [model.predict(self.ahead, outlook_request(self.study, block)) for block in wells]
        level, spread, skew = (
            None if parts[0] is None else np.concatenate(parts)
            for parts in zip(*((part.level, part.spread, part.skew) for part in found), strict=True)
        )
        assert level is not None
        members = {
            name: Forecast(np.concatenate([part.members[name] for part in found]))
            for name in found[0].members
        }
        return {"": Forecast(level, spread, skew=skew)} | members

    @cached_property
    def guide(self) -> MemberForecast:
        """The forecast of `response`, from which the others' departures are measured."""
        assert self.response
        return self.response.from_readings(self.ahead, self._projection)

    @cached_property
    def _projection(self) -> Projection:
        assert self.response
        return self.response.projection(self.study, self.study.modelled)

    def blended(self, results: Results, levels: list[np.ndarray]) -> Forecast:
        """The ensemble's forecast, from the (modelled wells, 1, leads) levels of its members in their order."""
        level = blend(np.stack(levels, axis=-1), results.array("weights-unknown")[self.study.modelled])
        return replace(self.guide, level=level) if self.response else Forecast(level)

    def tables(self, results: Results, name: str, forecast: Forecast) -> dict[str, pd.DataFrame]:
        """The model's `outlook` and, for the ensemble, its `DRAWS`."""
        outlooks, draws = [], []
        for prospect, reference in zip(
            self.prospects(results, name, forecast), self._references, strict=True
        ):
            outlooks.append(outlook_table(self.study, self.status, prospect, reference))
            draws += [draws_table(self.study, prospect)] if name == ENSEMBLE else []
        tables = {"outlook": labelled(pd.concat(outlooks), name, "unknown")}
        return tables | ({DRAWS: pd.concat(draws)} if draws else {})

    def prospects(self, results: Results, name: str, forecast: Forecast) -> Iterator[Prospect]:
        """A baseline stays true to its name, and has no level past its horizon."""
        study, leads, origin = self.study, np.arange(1, self.horizon + 1), map_step(self.study)
        for number, rows in enumerate(self.blocks):
            wells, own = study.modelled[rows], _rows(forecast, rows)
            since = origin - study.latest[wells, None] + leads
            level = own.level[:, 0]
            scale = self.widen * calibrated_scale(results, "unknown", wells, own, self._typical[rows])
            if self.response is None or name in BASELINES:
                cells = (np.arange(len(wells))[:, None], np.minimum(since, self.horizon) - 1)
                level, scale = np.where(since > self.horizon, np.nan, level[cells]), scale[:, *cells]
                error, departures = scale.mean(axis=0), np.zeros((len(wells), 1, self.horizon))
            else:
                projected, anchor = self._projected[number], self._anchor(results, rows, level, scale)
                level, error, scale = anchor.applied(projected, since, projected.forecast_share)
                departures = projected.members
            scale = np.maximum(scale, self._least[number])
            yield Prospect(
                wells, leads, level, departures, error, scale, results.calibration("unknown").widths
            )

    def explanations(self, model: Model, outlook: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """The model's tables about its forecasts from the latest readings, with `shap` moved to its outlook."""
        wells = chunks(self.study.modelled, 4 * len(self.study.timeline))
        found = [model.explain(self.ahead, outlook_request(self.study, block)) for block in wells]
        names = dict.fromkeys(name for tables in found for name in tables)
        tables = {
            name: pd.concat([part[name] for part in found if name in part], ignore_index=True)
            for name in names
        }
        if "shap" in tables:
            tables["shap"] = self._on_map_date(tables["shap"], outlook)
        return {name: table.assign(period="outlook") for name, table in tables.items()}

    def _on_map_date(self, shap: pd.DataFrame, outlook: pd.DataFrame) -> pd.DataFrame:
        """A date past the model's own horizon takes the parts of its last lead."""
        wells = self.study.wells.index.get_indexer(outlook["well_id"])
        rows = outlook[["well_id", "lead", "origin", "level_m"]].assign(
            row=wells, since=outlook["lead"] + map_step(self.study) - self.study.latest[wells]
        )
        own = shap.drop(columns="origin").rename(columns={"lead": "own", "level_m": "own_m"})
        moved = rows.assign(own=rows["since"].clip(upper=self.horizon)).merge(own, on=["well_id", "own"])
        rest = moved.drop_duplicates(["well_id", "lead"])
        if len(rest := rest[(rest["level_m"] - rest["own_m"]).abs() > ROUNDING_M]):
            moved = pd.concat([moved, self._unforeseen(rest)]).sort_index(kind="stable")
        # By lead, so that a page reads one of them without the others.
        return moved[shap.columns].sort_values("lead", kind="stable", ignore_index=True)

    def _unforeseen(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The step from each row's forecast to its outlook, by cause."""
        pumped = np.zeros(len(rows))
        if self.response and self.study.pumping:
            drawdown, (wells, at) = self.response.drawdown_, np.unique(rows["row"], return_inverse=True)
            recorded = drawdown.effect(self.ahead, wells)[at, map_step(self.study) + rows["lead"]]
            assumed = drawdown.forecast(self.ahead, wells, self.study.latest[wells, None], self.horizon)
            pumped = recorded - assumed[at, 0, rows["own"] - 1]
        late, foretold = (
            rows["since"] > self.horizon,
            (rows["since"] == rows["lead"]) & bool(self.study.forecast),
        )
        # Past the horizon the season moves on too, and the causes cannot be told apart.
        pumped = np.where(late | (np.abs(pumped) <= ROUNDING_M), 0, pumped)
        cause = np.select([late, foretold], [PAST_HORIZON, WEATHER_FORECAST], WEATHER_SINCE)
        parts = pd.concat(
            [
                rows.assign(feature=PUMPING_SINCE, value_m=pumped),
                rows.assign(feature=cause, value_m=rows["level_m"] - rows["own_m"] - pumped),
            ]
        )
        return parts[parts["value_m"].abs() > ROUNDING_M].assign(input_value=np.nan, input_unit="")

    @cached_property
    def _projected(self) -> list[Projected]:
        forcing, leads = Forcing.outlook(self.study, self.horizon), np.arange(1, self.horizon + 1)
        return [self._projection.run(forcing, leads, self.study.modelled[rows]) for rows in self.blocks]

    @cached_property
    def _references(self) -> list[Reference]:
        return [Reference.of(self.study, self.study.modelled[rows]) for rows in self.blocks]

    @cached_property
    def _typical(self) -> np.ndarray:
        return typical_changes(self.study, self.study.modelled, self.horizon)

    @cached_property
    def _least(self) -> list[np.ndarray]:
        study, dates = self.study, map_step(self.study) + np.arange(1, self.horizon + 1)
        blocks = (study.modelled[rows] for rows in self.blocks)
        return [least_scale(study, wells, dates, dates - study.latest[wells, None]) for wells in blocks]

    def _anchor(self, results: Results, rows: np.ndarray, level: np.ndarray, scale: np.ndarray) -> Anchor:
        """At the leads from each well's own latest reading."""
        assert self.response
        wells, guide = self.study.modelled[rows], self.guide
        known = self.widen * known_scale(results, wells, self._typical[rows])
        weather, error = guide.weather[:, rows, 0], guide.error[rows, 0]
        pumped = self.response.drawdown_.used[wells]
        return Anchor.of(level - guide.level[rows, 0], scale, known, weather, error, pumped)


def issue_outlooks(
    run: Run, study: Study, status: pd.DataFrame, device: str = "auto", widen: np.ndarray | float = 1.0
) -> dict[str, pd.DataFrame]:
    """Every model's outlook by its name, with the `DRAWS`, from the run's models and a study of their wells."""
    outlooks = Outlooks(study, status, run.settings.horizon, response_if_trained(run), widen)
    ensemble, issued, levels = run.results(ENSEMBLE), {}, []
    for name in ensemble.about["members"]:
        model = outlooks.response if name == RESPONSE and outlooks.response else run.load_model(name, device)
        forecasts = outlooks.forecasts(model)
        levels.append(forecasts[""].level)
        for member, forecast in forecasts.items():
            full_name = f"{name}/{member}" if member else name
            issued[full_name] = outlooks.tables(run.results(full_name), full_name, forecast)["outlook"]
    tables = outlooks.tables(ensemble, ENSEMBLE, outlooks.blended(ensemble, levels))
    return issued | {ENSEMBLE: tables["outlook"], DRAWS: tables[DRAWS]}


def response_if_trained(run: Run) -> Response | None:
    return trained_response(run) if RESPONSE in run.models() else None


def calibrated_scale(
    results: Results, weather: Weather, wells: np.ndarray, forecast: Forecast, typical: np.ndarray
) -> np.ndarray:
    """(2, wells, leads) as `Prospect.scale`, for a forecast from the latest readings and its `typical_changes`."""
    # The factors apply to the kind of spread that the backtest had.
    spread = sides(forecast)[:, :, 0] if results.has(f"spread-{weather}") else np.array([typical, typical])
    return (
        spread * results.array(f"factor-{weather}")[wells] * results.calibration(weather).widths[:, 80] / Z80
    )


def known_scale(results: Results, wells: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """As `calibrated_scale` with the weather observed; zero where that backtest has nothing to say of it."""
    if results.stored_as("observed") != "observed" or results.has("spread-observed"):
        return np.zeros((2, *typical.shape))
    return calibrated_scale(results, "observed", wells, Forecast(typical), typical)


def _rows(forecast: Forecast, rows: np.ndarray) -> Forecast:
    spread, skew = (None if part is None else part[rows] for part in (forecast.spread, forecast.skew))
    return Forecast(forecast.level[rows], spread, skew=skew)
