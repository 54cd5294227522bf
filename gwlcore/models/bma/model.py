"""`bma`: three learners per well correct the seasonal baseline, and their posterior weights average them."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from gwlcore.explain.shapley import plain_name
from gwlcore.files.arrays import Arrays
from gwlcore.models import per_well
from gwlcore.models.base import Forecast, Model, Request
from gwlcore.models.baselines.seasonal import Seasonal
from gwlcore.models.bma import FACTS
from gwlcore.models.bma.members import BmaSizes, fit_well, predict_members
from gwlcore.models.bma.mixture import MEMBERS, lasting_bias, moments, posterior
from gwlcore.models.bma.tables import fit_tables, interval_tables
from gwlcore.models.features import annual_waves, change_over, earlier, fading_mean
from gwlcore.models.per_well import bounded, month_steps
from gwlcore.parallel import parallel_map
from gwlcore.study.chunks import SMALLEST_DEVIATION, chunks, mean_and_deviation
from gwlcore.study.study import Study

SIZES = {
    "quick": BmaSizes(
        rows=300, leads=3, trees=16, hidden=(25, 60), penalties=(2, 8), widths=(0.25,), input_shares=(0.33,)
    ),
    "standard": BmaSizes(
        rows=700,
        leads=4,
        trees=30,
        hidden=(25, 50, 100),
        penalties=(2, 8),
        widths=(0.25, 1),
        input_shares=(0.15, 0.4),
    ),
    "paper": BmaSizes(
        rows=1500,
        leads=12,
        trees=100,
        hidden=range(5, 101, 5),
        penalties=(2, 8, 32, 128),
        widths=(0.05, 0.125, 0.25, 0.5, 1),
        input_shares=(0.1, 0.2, 0.4),
    ),
}
LAGS = (1, 2, 3)
FEWEST_EXAMPLES = 8
PRIOR_YEARS = 0.5
ROWS_FOR_CORES = 50_000


class Bma(Model):
    facts = FACTS

    def fit(self, study: Study, validation_from: int) -> Self:
        self.baseline_ = Seasonal(self.options).fit(study, validation_from)
        self.stresses_ = per_well.stress_names(study)
        self.fits_: dict[int, Arrays] = {}
        sizes = SIZES[self.options.effort]
        blocks = per_well.blocks(study.modelled, len(study.timeline) * self.options.horizon)
        tasks = (
            (well, scaling, inputs, targets, sizes, self.options.seed + well)
            for wells in blocks
            for well, scaling, inputs, targets in self._examples(study, wells, validation_from)
        )
        for well, fit in parallel_map(
            fit_well, tasks, cores=len(study.modelled) * sizes.rows > ROWS_FOR_CORES
        ):
            self.fits_[well] = fit
            self.options.report(0.95 * (well + 1) / len(study.wells))
        self._weigh(study, np.arange(validation_from - 1, len(study.timeline)))
        return self

    def predict(self, study: Study, request: Request) -> Forecast:
        results = np.full((2 + len(MEMBERS), *request.origins.shape, self.options.horizon), np.nan)
        for number, fit, baseline, corrections in self._corrections(study, request):
            mean, deviation = moments(
                _unbiased(fit, corrections, request.origins[number]), fit["weights"], fit["variances"]
            )
            results[:, number] = baseline + mean, deviation, *(baseline + corrections)
        level, deviation, *members = results
        return Forecast(level, deviation, dict(zip(MEMBERS, members, strict=True)))

    def describe(self, study: Study, test_from: int) -> dict[str, pd.DataFrame]:
        if not self.fits_:
            return {}
        origins = np.arange(test_from - study.split.lead_in - 1, len(study.timeline))
        tested = (
            (well, fit, baseline + _unbiased(fit, corrections, origins), readings)
            for well, fit, baseline, corrections, readings in self._backtest(study, origins)
        )
        names = [("Recent levels", 0)] * 5 + [("Time of year", 0)] * 2
        names += [(plain_name(name), lag) for name in self.stresses_ for lag in LAGS]
        tables = fit_tables(study, self.fits_, pd.DataFrame(names, columns=["input", "lag"]))
        return tables | interval_tables(study, tested, origins, test_from, self.options)

    def save(self, folder: Path) -> None:
        self.baseline_.save(folder)
        per_well.save_wells(self.fits_, folder, "bma")
        per_well.save_names(folder, stresses=self.stresses_)

    def load(self, folder: Path) -> Self:
        self.baseline_ = Seasonal(self.options).load(folder)
        self.fits_ = per_well.load_wells(folder, "bma")
        self.stresses_ = per_well.load_names(folder)["stresses"]
        return self

    def _inputs(self, study: Study, wells: np.ndarray) -> np.ndarray:
        """(wells, steps, columns) in their own units: five of levels, two of the season, then the lags."""
        month, levels = month_steps(study.timeline), study.levels[wells]
        recent = [change_over(levels, steps) for steps in (1, month + 1, 3 * month + 1)]
        recent += [levels - fading_mean(levels, years * study.timeline.per_year) for years in (1, 10)]
        waves = np.broadcast_to(annual_waves(study.timeline).T[::2, None], (2, *levels.shape))
        stresses = per_well.stresses(study, wells, self.stresses_).swapaxes(0, 1)
        lagged = [earlier(stress, (lag - 1) * month) for stress in stresses for lag in LAGS]
        return np.stack([*recent, *waves, *lagged], axis=-1)

    def _examples(
        self, study: Study, wells: np.ndarray, validation_from: int
    ) -> Iterator[tuple[int, Arrays, np.ndarray, np.ndarray]]:
        """Each well's row, its scaling, and its standardised inputs and targets."""
        sizes, horizon = SIZES[self.options.effort], self.options.horizon
        request = per_well.from_origins(wells, np.arange(validation_from))
        missed = per_well.readings(study, request, horizon, validation_from)
        missed -= self.baseline_.predict(study, request).level
        for well, inputs, errors in zip(wells.tolist(), self._inputs(study, wells), missed, strict=True):
            leads = np.flatnonzero(np.isfinite(errors).sum(axis=0) >= FEWEST_EXAMPLES) + 1
            if not len(leads):
                continue
            size = np.maximum(np.sqrt(np.nanmean(errors[:, leads - 1] ** 2, axis=0)), SMALLEST_DEVIATION)
            size = np.interp(np.arange(1, horizon + 1), leads, size)
            # Errors at neighbouring leads are nearly the same, so a few are learned and the rest interpolated.
            if len(leads) > sizes.leads:
                leads = leads[np.unique(np.geomspace(1, len(leads), sizes.leads).round().astype(int)) - 1]
            targets = (errors / size)[:, leads - 1].clip(-5, 5)
            rows = _thinned(np.isfinite(targets), sizes.rows)
            mean, deviation = mean_and_deviation(inputs[rows], axis=0)
            # An input that did not vary in training is switched off for good.
            deviation[deviation <= SMALLEST_DEVIATION] = np.inf
            fit = {"leads": leads, "size": size, "mean": mean, "deviation": deviation}
            yield well, fit, _standardised(fit, inputs[rows]), targets[rows]

    def _corrections(
        self, study: Study, request: Request
    ) -> Iterator[tuple[int, Arrays, np.ndarray, np.ndarray]]:
        """For each fitted well of the request: its number there, its fit, the (origins, leads) baseline,
        and what each member adds to that."""
        baseline, leads = self.baseline_.predict(study, request).level, np.arange(1, self.options.horizon + 1)
        for block in chunks(np.arange(len(request.wells)), 4 * len(study.timeline)):
            for number, inputs in zip(block, self._inputs(study, request.wells[block]), strict=True):
                if fit := self.fits_.get(request.wells[number]):
                    learned = predict_members(fit, _standardised(fit, inputs[request.origins[number]]))
                    between = [np.interp(leads, fit["leads"], unit) for unit in np.eye(len(fit["leads"]))]
                    yield number, fit, baseline[number], learned @ np.array(between) * fit["size"]

    def _backtest(
        self, study: Study, origins: np.ndarray
    ) -> Iterator[tuple[int, Arrays, np.ndarray, np.ndarray, np.ndarray]]:
        """As `_corrections`, for every well by its row, and with the readings that were forecast."""
        for wells in chunks(study.modelled, len(origins) * self.options.horizon):
            request = per_well.from_origins(wells, origins)
            readings = per_well.readings(study, request, self.options.horizon, len(study.timeline))
            for number, fit, baseline, corrections in self._corrections(study, request):
                yield wells[number], fit, baseline, corrections, readings[number]

    def _weigh(self, study: Study, origins: np.ndarray) -> None:
        """BMA first regresses the readings on the forecasts. One well's years are too
        few for a slope, so at each lead that is the network's, and only the intercept is the well's."""
        # One forecast's worth of belief that a correction is right as it stands.
        products, squares = np.full((2, self.options.horizon), 0.1)
        for _, fit, baseline, corrections, readings in self._backtest(study, origins):
            missed = ((readings - baseline) / fit["size"]).clip(-5, 5)
            added = np.isfinite(missed) * corrections.mean(axis=0) / fit["size"]
            products += np.nansum(added * missed, axis=0)
            squares += (added**2).sum(axis=0)
        slope, prior_count = (products / squares).clip(0, 1), PRIOR_YEARS * study.timeline.per_year
        for _, fit, baseline, corrections, readings in self._backtest(study, origins):
            errors = baseline + slope * corrections - readings
            fit["weights"], fit["variances"] = posterior(errors, fit["size"] ** 2, prior_count)
            fit["slope"], fit["intercept_m"] = slope, -lasting_bias(errors.mean(axis=0))
            fit["last_known"] = origins[-1:]


def _unbiased(fit: Arrays, corrections: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """The intercept is left out of the period that it was learned from. It would flatter the errors there,
    which set the model's bands and its weight in the ensemble."""
    return fit["intercept_m"] * (origins[:, None] >= fit["last_known"]) + fit["slope"] * corrections


def _standardised(fit: Arrays, inputs: np.ndarray) -> np.ndarray:
    return bounded((inputs - fit["mean"]) / fit["deviation"])


def _thinned(known: np.ndarray, most: int) -> np.ndarray:
    """About `most` of the rows that have a target, evenly spread, with enough left for every lead."""

    def evenly(rows: np.ndarray, count: int) -> np.ndarray:
        return rows[np.linspace(0, len(rows) - 1, count).astype(int)]

    each = [evenly(np.flatnonzero(lead), FEWEST_EXAMPLES) for lead in known.T]
    return np.unique(np.concatenate([evenly(np.flatnonzero(known.any(axis=1)), most), *each]))
