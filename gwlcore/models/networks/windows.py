"""Batches of windows, cut from tensors by indexing."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import torch

from gwlcore.models.features import annual_waves, smoothed
from gwlcore.models.networks.inputs import (
    LEVEL_COLUMNS,
    PUMPING,
    WindowLayout,
    driving,
    level_columns,
    standardised_signals,
)
from gwlcore.models.networks.wells import Wells
from gwlcore.parallel import threaded
from gwlcore.study.chunks import chunks
from gwlcore.study.study import Study

ATTRIBUTES = "Well attributes"
GAP = 2
"""The column that is 1 where the level is missing."""
Index = np.ndarray | torch.Tensor


@dataclass(frozen=True)
class Windows:
    past: torch.Tensor
    """(windows, look-back, columns), ending with the origin."""
    future: torch.Tensor
    """(windows, leads, columns). A driver's fading means are given as their change since the origin."""
    static: torch.Tensor
    known: torch.Tensor
    """(windows, 1, 1) True where the future is the record, and False where it is what could be expected."""


class Series:
    """Some wells' inputs at every step, on the device. A window is named by a row here and an origin."""

    BATCH = 256
    """Windows that a processor reads at once outside training."""
    GPU_BATCH = 8192

    def __init__(
        self, layout: WindowLayout, learned: Wells, study: Study, wells: np.ndarray, device: torch.device
    ) -> None:
        self.layout, self.device = layout, device
        self.batch = self.GPU_BATCH if device.type == "cuda" else self.BATCH
        self.start, self.unit = learned.start_and_unit(study, wells, layout.with_levels)
        self.observed = np.pad(study.observed[wells], ((0, 0), (0, layout.horizon)), constant_values=np.nan)
        self.values = self._tensor(_padded_record(layout, learned, study, wells))
        self.static = self._tensor(learned.static[wells] if layout.static else np.zeros((len(wells), 1)))

        leads, decays = np.arange(1, layout.horizon + 1), np.array(layout.decays)
        age = (leads[:, None] - leads)[..., None]
        self._filter = self._tensor((age >= 0) * _size(decays) * (1 - decays) * decays ** np.abs(age))
        self._faded = self._tensor(np.tile(decays ** leads[:, None] - (decays > 0), len(layout.sources)))
        self._pumped = self._tensor(np.array(layout.sources) == PUMPING)
        self._lasting = self._tensor(learned.persistence[wells, None] ** leads[:, None])
        slow = np.tile(np.r_[np.zeros(len(decays) - 2), 0.3, 1], len(layout.sources))
        self._slow = self._tensor(np.r_[np.zeros(layout.driven.start), slow])
        self._leads = self._tensor(2 * leads / layout.horizon - 1)

    def windows(
        self, rows: Index, origins: Index, known: Index | bool, absent: Collection[str] = ()
    ) -> Windows:
        """`known` says, for each window or for all, whether the drivers after the origin may be used.

        The inputs named in `absent` are held at 0: normal weather, a level at its mean, the average well.
        """
        layout, back, driven = self.layout, self.layout.look_back, self.layout.driven
        row, origin, seen = (torch.as_tensor(index, device=self.device) for index in (rows, origins, known))
        cut = self.values.unfold(1, back + layout.horizon, 1).mT[row, origin]
        past, future = cut[:, :back], cut[:, back:]
        seen = seen.expand(len(row))[:, None, None]

        signal = cut[..., driven][..., :: len(layout.decays)]
        # An unknown driver fades to its normal as fast as it usually does, and pumping to the last year's rate.
        usual = self._pumped * signal[:, max(back - layout.per_year, 0) : back].mean(dim=1, keepdim=True)
        ahead = torch.where(seen, signal[:, back:], usual.lerp(signal[:, back - 1, None], self._lasting[row]))
        added = torch.einsum("wks,lkm->wlsm", ahead, self._filter).flatten(2)
        future[..., driven] = added + self._faded * past[:, -1:, driven]
        future[..., :LEVEL_COLUMNS] = 0
        future[..., driven.start - 1] = self._leads
        past[..., 0] = torch.asinh(past[..., 0] - past[:, -1:, 0]) * (1 - past[..., GAP])
        if absent:
            cut *= self._tensor(~np.isin(layout.columns, list(absent)))
        return Windows(past, future, self.static[row] * (ATTRIBUTES not in absent), seen)

    def blurred(self, windows: Windows, noise: torch.Tensor) -> Windows:
        """With (windows, 1, columns) noise on the drivers' slowest means, for training.

        All wells share the weather, so in a short record these means give the date away, and a network
        would learn what happened on that date.
        """
        return replace(windows, past=windows.past + self._slow * noise)

    def summaries(self, origins: np.ndarray) -> dict[str, np.ndarray]:
        """For each driver, the (wells, origins, 1) departure from normal of roughly the last half year."""
        layout, rows = self.layout, np.arange(len(origins))[:, None]
        values = self.values[rows, origins + layout.look_back - 1].cpu().numpy()
        first = {source: np.argmax(layout.columns == source) for source in layout.sources}
        return {source: values[..., [column + len(layout.decays) - 2]] for source, column in first.items()}

    def targets(self, rows: np.ndarray, origins: np.ndarray, before: int) -> np.ndarray:
        """(windows, leads) what the networks should give; NaN without a reading, and from step `before`."""
        steps = origins[:, None] + np.arange(1, self.layout.horizon + 1)
        change = (self.observed[rows[:, None], steps] - self.start[rows, origins, None]) / self.unit[rows]
        return np.where(steps < before, change, np.nan).astype(np.float32)

    def examples(self, first: int, before: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows and origins, from `first` on, of the windows with a reading to forecast before step `before`."""
        read = np.cumsum(np.isfinite(self.observed[:, :before]), axis=1)
        origins = np.arange(first, before)
        useful = read[:, np.minimum(origins + self.layout.horizon, before - 1)] > read[:, origins]
        rows, picks = np.nonzero(useful & np.isfinite(self.start[:, origins]))
        return rows, origins[picks]

    def _tensor(self, values: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.device)


def _padded_record(layout: WindowLayout, learned: Wells, study: Study, wells: np.ndarray) -> np.ndarray:
    """(wells, steps, columns), padded at both ends so that every step can be an origin."""
    first, timeline, decays = layout.look_back - 1, study.timeline, np.array(layout.decays)
    values = np.zeros((len(wells), first + len(timeline) + layout.horizon, len(layout.columns)), np.float32)
    values[..., GAP] = layout.with_levels
    waves, series = annual_waves(timeline), driving(study, wells)[1]

    def fill(rows: np.ndarray) -> None:
        span, own = slice(rows[0], rows[-1] + 1), wells[rows]
        record = values[span, first : first + len(timeline)]
        if layout.with_levels:
            scales = learned.mean[own], learned.deviation[own], learned.unit[own]
            record[..., :LEVEL_COLUMNS] = level_columns(study.levels[own], *scales, timeline.step_days)
        record[..., LEVEL_COLUMNS : LEVEL_COLUMNS + 4] = waves
        signal = standardised_signals(study, series[span], learned.normal[own], learned.signal_deviation[own])
        driven = record[..., layout.driven]
        for number, decay in enumerate(decays):
            driven[..., number :: len(decays)] = _size(decay) * smoothed(signal, decay).mT

    list(threaded(fill, chunks(np.arange(len(wells)), values.shape[1] * values.shape[2])))
    return values


def _size(decay: np.ndarray) -> np.ndarray:
    """The factor on a fading mean that gives noise in a signal a similar size after every filter."""
    return ((1 + decay) / (1 - decay)) ** 0.4
