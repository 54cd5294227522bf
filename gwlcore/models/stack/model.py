"""The stack as a forecaster, as a what-if, and explained."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
import pandas as pd

from gwlcore.explain.shapley import plain_name, shap_table, shapley_values
from gwlcore.models.base import WEATHER_MODES, Forecast, Model, Request, Weather
from gwlcore.models.stack import FACTS
from gwlcore.models.stack.blend import Blend
from gwlcore.models.stack.checks import check_tables
from gwlcore.models.stack.examples import draw_examples
from gwlcore.models.stack.inputs import LEAD, REQUIRED, SEASON, Input, Inputs
from gwlcore.models.stack.members import SIZES
from gwlcore.models.stack.preparation import training_copy
from gwlcore.models.stack.selection import select_inputs
from gwlcore.models.stack.traits import Traits, learn_traits
from gwlcore.models.storage import load_estimators, save_estimators
from gwlcore.study.chunks import chunks
from gwlcore.study.study import Study

CHECKED_ROWS = 20_000
VALUES_PER_FORECAST = 16
Item = TypeVar("Item")


class Stack(Model):
    facts = FACTS

    traits_: Traits
    inputs_: pd.DataFrame
    correlation_: pd.DataFrame
    blends_: dict[Weather, Blend]
    """One for each weather mode, since assumed weather deserves less trust; one in all without drivers."""

    def fit(self, study: Study, validation_from: int) -> Self:
        """Weights come from folds, so nothing is held back for validation."""
        study = study.resized(validation_from)
        levels = training_copy(study)
        self.traits_ = learn_traits(study, levels, self.options.horizon)
        examples = draw_examples(
            study, levels, self.traits_, SIZES[self.options.effort].rows, self.options.seed
        )
        candidates = pd.DataFrame({name: rows[:, 0] for name, rows in examples.inputs["observed"].items()})
        self.inputs_, self.correlation_ = select_inputs(
            candidates,
            examples.target,
            REQUIRED,
            [plain_name("precipitation_mm")],
            self.options.seed,
        )
        self.blends_ = {}
        for mode in self._modes:
            rows = np.hstack(self._kept(examples.inputs[mode].values()))
            self.blends_[mode] = Blend(self.options).fit(rows, examples.target, examples.step)
            self.options.report(len(self.blends_) / len(self._modes))
        return self

    def predict(self, study: Study, request: Request) -> Forecast:
        inputs = Inputs(self.traits_, study, request.wells)
        return self._forecast(inputs, study.levels[request.wells], request, self._leads)

    def rerun(self, study: Study, wells: np.ndarray) -> np.ndarray:
        """(wells, steps) levels run forward on their own lag, under the study's pumping and weather.

        The run starts from the readings before the pumping record, or else from a well's first year,
        and is NaN until then. A what-if is the difference between two runs.
        """
        first_year = np.isfinite(study.levels[wells]).argmax(axis=1) + study.timeline.per_year
        return self._run_forward(
            study, wells, np.maximum(first_year, study.pumping.first if study.pumping else 0)
        )

    def simulate(self, study: Study, wells: np.ndarray) -> np.ndarray:
        return self._run_forward(study, wells, np.full(len(wells), self.traits_.trained_to))

    def explain(self, study: Study, request: Request) -> dict[str, pd.DataFrame]:
        """The base is the origin's level plus the change forecast with every input at its training mean."""
        inputs, blend = Inputs(self.traits_, study, request.wells), self._blend(request.weather)
        items = self._build(inputs, study.levels[request.wells], request, self._leads)
        start = request.at_origin(study.levels)[..., None]
        unit = self.traits_.usual_change(request.wells, self._leads)
        seasonal = inputs.seasonal_change(request.origins, self._leads)
        made = np.isfinite(start + unit + seasonal)
        rows, features = _rows(items, made), [item.feature for item in items for _ in item.columns]
        groups = list(dict.fromkeys(feature for feature in features if feature != LEAD))

        def forecast(present: np.ndarray) -> np.ndarray:
            shown, change = [LEAD, *np.array(groups)[present]], np.full(made.shape, np.nan)
            change[made] = (
                blend.predict_members(np.where(np.isin(features, shown), rows, blend.mean_)) @ blend.weights_
            )
            return start + unit * change + seasonal * (SEASON in shown)

        base, parts = shapley_values(
            forecast, groups, self.options.seed, SIZES[self.options.effort].shap_rounds
        )
        values = {item.feature: np.asarray(item.value) for item in items}
        units = {item.feature: item.unit for item in items}
        return {"shap": shap_table(study, request.wells, request.origins, base, parts, values, units=units)}

    def describe(self, study: Study, test_from: int) -> dict[str, pd.DataFrame]:
        """The fit, and the paper's checks on test forecasts at the longest lead."""
        wells, lead = study.modelled, min(self.options.horizon, test_from)
        steps = np.random.default_rng(self.options.seed).permutation(
            np.arange(test_from, len(study.timeline))
        )
        steps = np.sort(steps[: max(3, CHECKED_ROWS // len(wells))])
        forecasts = {mode: self._at_lead(study, steps - lead, lead, mode) for mode in self.blends_}
        weights = [
            pd.DataFrame({"weather": mode, "member": list(blend.members_), "weight": blend.weights_})
            for mode, blend in self.blends_.items()
        ]
        correlation = self.correlation_.rename_axis(index="input", columns="other").stack()
        return {
            "weights": pd.concat(weights, ignore_index=True),
            "inputs": self.inputs_,
            "correlation": correlation.rename("r").reset_index(),
            **check_tables(study, wells, steps, lead, forecasts),
        }

    def save(self, folder: Path) -> None:
        save_estimators(asdict(self.traits_), folder / "wells.skops")
        self.inputs_.to_parquet(folder / "inputs.parquet")
        self.correlation_.to_parquet(folder / "correlation.parquet")
        for mode, blend in self.blends_.items():
            blend.save(folder / mode)

    def load(self, folder: Path) -> Self:
        self.traits_ = Traits(**load_estimators(folder / "wells.skops"))
        self.inputs_ = pd.read_parquet(folder / "inputs.parquet")
        self.correlation_ = pd.read_parquet(folder / "correlation.parquet")
        self.blends_ = {mode: Blend(self.options).load(folder / mode) for mode in self._modes}
        return self

    def _kept(self, candidates: Iterable[Item]) -> list[Item]:
        """By position: an input's name is a label for people, which another version may word differently."""
        return [item for item, kept in zip(candidates, self.inputs_["kept"], strict=True) if kept]

    @property
    def _leads(self) -> np.ndarray:
        return np.arange(1, self.options.horizon + 1)

    @property
    def _modes(self) -> tuple[Weather, ...]:
        return WEATHER_MODES if self.traits_.responses else WEATHER_MODES[:1]

    def _blend(self, weather: Weather) -> Blend:
        return self.blends_.get(weather, self.blends_["unknown"])

    def _build(self, inputs: Inputs, levels: np.ndarray, request: Request, leads: np.ndarray) -> list[Input]:
        return self._kept(inputs.build(levels, request, leads).values())

    def _forecast(self, inputs: Inputs, levels: np.ndarray, request: Request, leads: np.ndarray) -> Forecast:
        """`levels` has a row for each well of the request."""
        blend, unit = self._blend(request.weather), self.traits_.usual_change(request.wells, leads)
        start = np.take_along_axis(levels, request.origins, axis=1)[..., None]
        expected = start + inputs.seasonal_change(request.origins, leads)
        made = np.isfinite(expected + unit)
        changes = np.full((*made.shape, len(blend.members_)), np.nan)
        for part in chunks(np.arange(made.shape[1]), len(levels) * len(leads) * VALUES_PER_FORECAST):
            items = self._build(inputs, levels, replace(request, origins=request.origins[:, part]), leads)
            well, origin, lead = np.nonzero(made[:, part])
            changes[well, part[origin], lead] = blend.predict_members(_rows(items, made[:, part]))
        members = {name: expected + unit * changes[..., index] for index, name in enumerate(blend.members_)}
        return Forecast(expected + unit * (changes @ blend.weights_), members=members)

    def _at_lead(self, study: Study, origins: np.ndarray, lead: int, weather: Weather) -> Forecast:
        """Every modelled well's forecasts at one lead."""
        parts = []
        for wells in chunks(study.modelled, 4 * len(study.timeline)):
            inputs, request = (
                Inputs(self.traits_, study, wells),
                Request(wells, np.tile(origins, (len(wells), 1)), weather),
            )
            parts.append(self._forecast(inputs, study.levels[wells], request, np.array([lead])))
        members = {name: np.vstack([part.members[name] for part in parts]) for name in parts[0].members}
        return Forecast(np.vstack([part.level for part in parts]), members=members)

    def _run_forward(self, study: Study, wells: np.ndarray, start: np.ndarray) -> np.ndarray:
        """From each well's last reading before its `start`, hop a horizon at a time on its own forecasts."""
        length, horizon = len(study.timeline), self.options.horizon
        steps, inputs = np.arange(length + horizon), Inputs(self.traits_, study, wells, ahead=horizon)
        free = steps >= start[:, None]
        levels = np.where(
            free, np.nan, np.pad(study.levels[wells], ((0, 0), (0, horizon)), constant_values=np.nan)
        )
        last = np.where(np.isfinite(levels), steps, -1).max(axis=1)
        origin = np.where(last < 0, length, last)
        while (origin < length - 1).any():
            # Wells that have arrived wait on the last step, and write only past the end.
            request = Request(wells, np.minimum(origin, length - 1)[:, None], "observed")
            ahead = self._forecast(inputs, levels, request, self._leads).level[:, 0]
            np.put_along_axis(levels, request.targets(horizon)[:, 0], ahead, axis=1)
            origin += horizon
        return np.where(free, levels, np.nan)[:, :length]


def _rows(items: list[Input], made: np.ndarray) -> np.ndarray:
    places = np.nonzero(made)
    return np.hstack([item.at(places, made.shape) for item in items])
