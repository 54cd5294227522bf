"""The weather half of `response`: for each well and lead, a regression of the change in level."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file

from gwlcore.files.arrays import save_arrays
from gwlcore.models.base import Options, Request
from gwlcore.models.response.inputs import Layout, WellInputs
from gwlcore.models.response.regressions import FEWEST_CHANGES, Block, Coefficients, fit_block, fit_sample
from gwlcore.models.signals import LEVELS, SEASON, signals
from gwlcore.parallel import spread
from gwlcore.study.chunks import chunks, mean_and_deviation
from gwlcore.study.study import Study

PRIOR_REGRESSIONS = 1440
"""Wells times leads that the network's prior is estimated from."""
WELLS_FOR_CORES = 400


class WeatherResponse:
    """`state_` holds each well's scaling, and its coefficients for each kind of task.

    It works on levels as they would be without pumping, whose (wells, steps) effect `pumped` gives.
    """

    def __init__(self, options: Options, pumped: Callable[[Study, np.ndarray], np.ndarray]) -> None:
        self.options, self.pumped = options, pumped

    def fit(self, study: Study) -> Self:
        count, sources = len(study.wells), len(signals(study, study.modelled[:1])[0])
        self.state_ = {name: np.ones((count, 1)) for name in ("mean", "deviation")}
        self.state_ |= {name: np.ones((count, sources, 1)) for name in ("signal_mean", "signal_deviation")}
        wells = study.modelled[np.isfinite(study.observed).sum(axis=1)[study.modelled] > FEWEST_CHANGES]
        sample = wells[:: -(-len(wells) // max(PRIOR_REGRESSIONS // self.options.horizon, 8)) or 1]
        block = self._block(study, sample, learn_scaling=True)
        self.state_ |= block.blank(count)
        priors, coefficients = fit_sample(block)
        self._keep(sample, coefficients)

        others = chunks(np.setdiff1d(wells, sample), 8 * len(study.timeline))
        tasks = ((self._block(study, rows, learn_scaling=True), priors) for rows in others)
        for number, coefficients in enumerate(spread(fit_block, tasks, cores=len(wells) > WELLS_FOR_CORES)):
            self._keep(others[number], coefficients)
            self.options.report((number + 1) / len(others))
        return self

    def predict(self, study: Study, request: Request) -> np.ndarray:
        """(wells, origins, leads) levels."""
        level = np.repeat(self._start(study, request), self.options.horizon, axis=-1)
        for number, (inputs, slopes) in enumerate(self._wells(study, request)):
            origins, past = request.origins[number], inputs.layout.past
            level[number] += inputs.past[origins] @ slopes[:, :past].T
            for lead, row in enumerate(slopes if slopes.shape[1] > past else (), 1):
                level[number, :, lead - 1] += inputs.future(origins, lead) @ row[past:]
        return level

    def parts(
        self, study: Study, request: Request
    ) -> tuple[np.ndarray, dict[str, np.ndarray], dict[str, np.ndarray]]:
        """A base and one part per input that add up to the forecast, and a number that sums up each input.

        The model is a sum over these inputs, so the parts are their exact Shapley values.
        """
        start, horizon = self._start(study, request), self.options.horizon
        mean = self.state_["mean"][request.wells, None]
        terms, drivers = [], []
        for origins, (inputs, slopes) in zip(request.origins, self._wells(study, request), strict=True):
            layout, columns = inputs.layout, inputs.past[origins, None]
            if slopes.shape[1] > layout.past:
                columns = np.stack(
                    [inputs.with_future(origins, lead) for lead in range(1, horizon + 1)], axis=1
                )
            terms.append(columns * slopes)
            # Each signal's mean over roughly the last half year.
            memories = len(layout.driver_memory)
            drivers.append(inputs.past[origins, 3 + memories : layout.driven : memories])
        products, groups = np.array(terms), layout.groups[: slopes.shape[1]]
        parts = {
            group: products[..., groups == group].sum(axis=-1) for group in dict.fromkeys(groups.tolist())
        }
        parts[LEVELS] += start - mean
        summaries = {
            name: np.array(drivers)[..., [layout.sources.index(name)]] for name in set(layout.sources)
        }
        summaries |= {LEVELS: start - mean, SEASON: 12 * study.timeline.phase[request.targets(horizon)] + 0.5}
        return mean + parts.pop(""), parts, summaries

    def simulate(self, study: Study, wells: np.ndarray) -> np.ndarray:
        """(wells, steps) levels from the season and the drivers alone."""
        pairs = zip(self._inputs(study, wells), self.state_["free"][wells, 0], strict=True)
        return self.state_["mean"][wells] + np.array(
            [inputs.past[:, : len(row)] @ row for inputs, row in pairs]
        )

    def save(self, folder: Path) -> None:
        save_arrays(self.state_, folder / "weather.safetensors")

    def load(self, folder: Path) -> Self:
        self.state_ = load_file(folder / "weather.safetensors")
        return self

    def _start(self, study: Study, request: Request) -> np.ndarray:
        """(wells, origins, 1) levels at the origins."""
        effect = np.take_along_axis(self.pumped(study, request.wells), request.origins, axis=1)
        return (request.at_origin(study.levels) - effect)[..., None]

    def _keep(self, wells: np.ndarray, coefficients: Coefficients) -> None:
        for kind, values in coefficients.items():
            self.state_[kind][wells] = values

    def _wells(self, study: Study, request: Request) -> Iterator[tuple[WellInputs, np.ndarray]]:
        """Each requested well's inputs, and its (leads, columns) coefficients."""
        slopes = self.state_[request.weather if study.drivers else "unknown"][request.wells]
        return zip(self._inputs(study, request.wells), slopes, strict=True)

    def _inputs(self, study: Study, wells: np.ndarray) -> Iterator[WellInputs]:
        for rows in chunks(wells, 3 * len(study.timeline)):
            yield from self._block(study, rows).inputs()

    def _block(self, study: Study, wells: np.ndarray, learn_scaling: bool = False) -> Block:
        state, (sources, driving) = self.state_, signals(study, wells)
        effect = self.pumped(study, wells)
        observed, levels = study.observed[wells] - effect, study.levels[wells] - effect
        if learn_scaling:
            state["mean"][wells, 0], state["deviation"][wells, 0] = mean_and_deviation(observed)
            state["signal_mean"][wells, :, 0], state["signal_deviation"][wells, :, 0] = mean_and_deviation(
                driving
            )
        driving -= state["signal_mean"][wells]
        driving /= state["signal_deviation"][wells]
        return Block(
            Layout.of(study.timeline, sources),
            self.options.horizon,
            observed - state["mean"][wells],
            levels - state["mean"][wells],
            state["deviation"][wells, 0],
            # A driver that barely varied in the fit must not swamp the forecast when it does.
            np.nan_to_num(driving, copy=False).clip(-20, 20),
        )
