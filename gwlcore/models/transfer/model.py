"""`transfer`: for each well a network with and one without pretraining, and a gate that weighs the two."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from gwlcore.explain.shapley import plain_name
from gwlcore.files.arrays import Arrays
from gwlcore.models import per_well
from gwlcore.models.base import Forecast, Model, Request
from gwlcore.models.batched_training import Schedule, curve_table, repays_cores
from gwlcore.models.transfer import FACTS
from gwlcore.models.transfer.parents import Block, Source, TransferSizes, fit_parents, parent_changes
from gwlcore.models.transfer.policies import POLICIES, Cases, Selector
from gwlcore.models.transfer.series import FEWEST_ORIGINS, LARGEST_CHANGE, LOCAL, Series
from gwlcore.models.transfer.short_records import short_records
from gwlcore.models.transfer.tables import Backtest
from gwlcore.parallel import parallel_map, task_device
from gwlcore.study.chunks import chunks
from gwlcore.study.study import Study


def _sizes(seeds: int, steps: int, rate: float) -> TransferSizes:
    def schedule(epochs: int, share: float, tolerance: float) -> Schedule:
        return Schedule(
            epochs=epochs,
            steps_per_epoch=steps,
            rate=rate * share,
            patience=4,
            tolerance=tolerance,
            decay=1.0,
        )

    # A few years of one well are a noisy judge, so training stops only once they are clearly fitted worse.
    return TransferSizes(
        seeds=seeds,
        alone=schedule(epochs=8, share=0.6, tolerance=0.1),
        pretraining=schedule(epochs=12, share=1, tolerance=np.inf),
        tuning=schedule(epochs=5, share=0.25, tolerance=0.1),
    )


SIZES = {
    "quick": _sizes(seeds=2, steps=9, rate=12e-3),
    "standard": _sizes(seeds=3, steps=20, rate=8e-3),
    "paper": _sizes(seeds=5, steps=60, rate=4e-3),
}
STOPPING_SHARE = 0.6
"""Of the validation period. The rest calibrates the policies."""
MOST_CASES = 100_000


@dataclass(frozen=True)
class _Parents:
    """One well's parents at some origins."""

    changes: np.ndarray
    """(seeds, parents, origins, leads), in the well's unit."""
    context: np.ndarray
    """(seeds, origins, columns) inputs of the gate."""
    start: np.ndarray
    unit: np.ndarray


class Transfer(Model):
    facts = FACTS

    def fit(self, study: Study, validation_from: int) -> Self:
        options, steps = self.options, len(study.timeline)
        calibration_from = validation_from + round(STOPPING_SHARE * (steps - validation_from))
        self.drivers_ = list(study.drivers)
        source = Source.of(study, options.source, validation_from, self.drivers_)
        self.source_ids_ = source.study.wells.index.tolist()
        self.fits_: dict[int, Arrays] = {}
        # Wells with next to no readings would all get the same pretrained network, so one stands for them.
        new = np.isfinite(study.levels[study.modelled, :validation_from]).sum(axis=1) < FEWEST_ORIGINS
        distinct = np.r_[study.modelled[~new], study.modelled[new][:1]]
        device = task_device(options.device)
        blocks = per_well.blocks(distinct, 8 * steps, device)
        settings = (SIZES[options.effort], options.horizon, options.seed, device)
        tasks = (
            (Block.of(study, wells, source, validation_from, calibration_from), *settings) for wells in blocks
        )
        fitted = parallel_map(fit_parents, tasks, repays_cores(len(blocks), options.effort, device))
        for wells, fits in zip(blocks, fitted, strict=True):
            self.fits_ |= zip(wells.tolist(), fits, strict=True)
            options.report(0.95 * len(self.fits_) / len(distinct))
        self.fits_ |= dict.fromkeys(study.modelled[new].tolist(), self.fits_[distinct[-1]])
        self.selectors_ = [
            Selector.fit(cases, len(study.wells), options.seed + number)
            for number, cases in enumerate(self._cases(study, calibration_from))
        ]
        return self

    def predict(self, study: Study, request: Request) -> Forecast:
        levels = np.full((len(POLICIES), *request.origins.shape, self.options.horizon), np.nan)
        for number, parents in self._parents(study, request):
            levels[:, number] = self._policies(request.wells[number], parents)[0].mean(axis=0)
        return Forecast(levels[POLICIES.index("gate")], members=dict(zip(POLICIES, levels, strict=True)))

    def describe(self, study: Study, test_from: int) -> dict[str, pd.DataFrame]:
        options, steps = self.options, len(study.timeline)
        lead, known = per_well.quarter_lead(study.timeline, options.horizon), test_from - study.split.lead_in
        request = per_well.from_origins(
            study.modelled, np.arange(max(test_from - lead, known - 1), steps - lead)
        )
        backtest = Backtest(study, request.origins[0], lead, options.seed)
        for number, parents in self._parents(study, request):
            well = request.wells[number]
            if self.fits_[well]["trained"][0]:
                levels, weights = self._policies(well, parents)
                backtest.add(well, levels[..., lead - 1], weights, parents.unit, parents.context)
        fits, ids = self.fits_.values(), study.wells.index[list(self.fits_)]
        sources = np.array([fit["sources"] for fit in fits])
        curves = np.array([fit["curve"] for fit in fits]).swapaxes(0, 1)
        return backtest.tables(self.selectors_, self._context_names()) | {
            "transfer_sources": pd.DataFrame(
                {
                    "well_id": ids.repeat(sources.shape[1]),
                    "source_id": np.array(self.source_ids_, object)[sources.ravel()],
                    "similarity": np.ravel([fit["similarity"] for fit in fits]),
                }
            ),
            "short_records": short_records(
                study, known, request.origins[0], lead, SIZES[options.effort], options
            ),
            "training_curve": pd.concat(curve_table(c, options.seed + n) for n, c in enumerate(curves)),
        }

    def save(self, folder: Path) -> None:
        per_well.save_wells(self.fits_, folder, "parents")
        per_well.save_names(folder, drivers=self.drivers_, source_ids=self.source_ids_)
        for number, selector in enumerate(self.selectors_):
            selector.save(folder / f"selector-{number}")

    def load(self, folder: Path) -> Self:
        self.fits_, names = per_well.load_wells(folder, "parents"), per_well.load_names(folder)
        self.drivers_, self.source_ids_ = names["drivers"], names["source_ids"]
        self.selectors_ = [Selector.load(path) for path in sorted(folder.glob("selector-*.ubj"))]
        return self

    def _parents(self, study: Study, request: Request) -> Iterator[tuple[int, _Parents]]:
        for block in chunks(np.arange(len(request.wells)), 8 * len(study.timeline)):
            series = Series.of(study, request.wells[block], self.drivers_)
            for row, number in enumerate(block):
                if fit := self.fits_.get(request.wells[number]):
                    origins = request.origins[number]
                    changes = parent_changes(fit, series, row, origins)
                    years = np.isfinite(series.levels[row]).cumsum()[origins] / study.timeline.per_year
                    shared = np.column_stack(
                        [series.inputs[row, origins], years, 0 * years + fit["similarity"].mean()]
                    )
                    apart = changes[:, 1] - changes[:, 0]
                    own = np.stack([apart.mean(-1), np.abs(apart).mean(-1), changes[:, 0].mean(-1)], axis=-1)
                    context = np.concatenate(
                        [np.broadcast_to(shared, (len(own), *shared.shape)), own], axis=-1
                    )
                    start, unit = series.levels[row, origins, None], series.unit[row, origins, None]
                    yield number, _Parents(changes, context.astype(np.float32), start, unit)

    def _context_names(self) -> list[str]:
        return [
            *LOCAL,
            *["Time of year"] * 4,
            *map(plain_name, self.drivers_),
            "Length of record",
            "Similarity of the sources",
            *["The two forecasts"] * 3,
        ]

    def _cases(self, study: Study, calibration_from: int) -> list[Cases]:
        steps, horizon = len(study.timeline), self.options.horizon
        origins = np.arange(calibration_from - 1, steps)
        origins = origins[:: max(len(origins) * len(study.modelled) // MOST_CASES, 1)]
        request = per_well.from_origins(study.modelled, origins)
        read, rows = per_well.readings(study, request, horizon, steps), []
        for number, parents in self._parents(study, request):
            wanted = ((read[number] - parents.start) / parents.unit).clip(-LARGEST_CHANGE, LARGEST_CHANGE)
            sums = Cases.sums(parents.changes.swapaxes(0, 1), wanted)
            rows.append((np.full(sums[0].shape, request.wells[number]), parents.context, *sums))
        columns = [np.concatenate(column, axis=1) for column in zip(*rows, strict=True)]
        return [Cases(*seed) for seed in zip(*columns, strict=True)]

    def _policies(self, well: int, parents: _Parents) -> tuple[np.ndarray, np.ndarray]:
        """(seeds, policies, origins, leads) levels, and the (seeds, policies, origins) weights behind them."""
        weights = np.array(
            [s.weights(well, c) for s, c in zip(self.selectors_, parents.context, strict=True)]
        )
        if not self.fits_[well]["trained"][0]:
            weights[:, 1:] = 1
        never, always = (parents.start + parents.unit * parents.changes[:, [n]] for n in range(2))
        share = weights[..., None]
        return np.where(share == 1, always, never + share * (always - never)), weights
