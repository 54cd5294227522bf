"""The two parents of every policy: a well's own network, and one first trained on its source wells."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize
from torch import Tensor

from gwlcore.device import pick_device
from gwlcore.errors import UnsupportedError
from gwlcore.files.arrays import Arrays
from gwlcore.models.batched_training import (
    Batches,
    Loss,
    Picker,
    Schedule,
    Weights,
    mean_loss,
    train_together,
)
from gwlcore.models.transfer.network import forward, starting_weights
from gwlcore.models.transfer.series import FEWEST_ORIGINS, LARGEST_CHANGE, Series
from gwlcore.study.chunks import chunks
from gwlcore.study.study import Study

BATCH = 48
MOST_HELD_OUT = 64
SOURCE_YEARS = 2
SOURCES = 12


@dataclass(frozen=True)
class TransferSizes:
    seeds: int
    alone: Schedule
    pretraining: Schedule
    tuning: Schedule


@dataclass(frozen=True)
class Source:
    """The wells to learn from, in a study that ends where the target's training does."""

    study: Study
    wells: np.ndarray
    signatures: np.ndarray
    own: bool
    """True if they are the target study's own wells."""

    @classmethod
    def of(cls, study: Study, other: Study | None, before: int, drivers: Sequence[str]) -> Source:
        source, until = other or study, study.timeline.edges[before]
        source = source.resized(max(int((source.timeline.edges[1:] <= until).sum()), 1))
        known = np.isfinite(source.levels[source.modelled]).sum(axis=1)
        wells, needed = source.modelled[known >= SOURCE_YEARS * study.timeline.per_year], 1 if other else 2
        if len(wells) < needed:
            wanted = "a well in the source study" if other else "2 wells, or a --source study,"
            raise UnsupportedError(
                f"transfer needs {wanted} with {SOURCE_YEARS} years of readings before {until}."
            )
        steps = len(source.timeline)
        signatures = [
            Series.of(source, block, drivers).signature(steps) for block in chunks(wells, 8 * steps)
        ]
        return cls(source, wells, np.vstack(signatures), other is None)

    def most_similar(self, wells: np.ndarray, signatures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(wells, sources) rows of the source, and the cosine of their signatures. A well is not its own source."""
        # A signature from few readings is noise, and that of a well with none is zero: both lean on the mean.
        asked = normalize(signatures + 0.25 * self.signatures.mean(axis=0))
        count = min(SOURCES + self.own, len(self.wells))
        _, nearest = NearestNeighbors(n_neighbors=count).fit(normalize(self.signatures)).kneighbors(asked)
        if self.own:
            others_first = np.argsort(self.wells[nearest] == wells[:, None], axis=1, kind="stable")
            nearest = np.take_along_axis(nearest, others_first[:, :-1], axis=1)
        return self.wells[nearest], np.einsum(
            "wc,wsc->ws", normalize(signatures), normalize(self.signatures)[nearest]
        )


@dataclass(frozen=True)
class Block:
    """Some wells and their sources: all that their training needs."""

    series: Series
    borrowed: Series
    """The distinct `sources`, in order."""
    sources: np.ndarray
    similarity: np.ndarray
    trained_to: int
    stopped_to: int
    """The steps between the two decide when training stops."""

    @classmethod
    def of(cls, study: Study, wells: np.ndarray, source: Source, trained_to: int, stopped_to: int) -> Block:
        series = Series.of(study, wells, list(study.drivers))
        sources, similarity = source.most_similar(wells, series.signature(trained_to))
        borrowed = Series.of(source.study, np.unique(sources), list(study.drivers), source.own)
        return cls(series, borrowed, sources, similarity, trained_to, stopped_to)


def fit_parents(
    block: Block, sizes: TransferSizes, horizon: int, first_seed: int, device_name: str
) -> list[Arrays]:
    """For each well: weights with the axes (seeds, parents), its `sources` and its training `curve`.

    A well with nothing to train on has only the pretrained parent, and is not `trained`.
    """
    device, count = pick_device(device_name), len(block.sources)
    own, places = np.arange(count)[:, None], np.unique(block.sources, return_inverse=True)[1]
    borrowed = _Examples(block.borrowed, 0, block.borrowed.levels.shape[1], horizon, device)
    training = _Examples(block.series, 0, block.trained_to, horizon, device)
    stopping = _Examples(block.series, block.trained_to - 1, block.stopped_to, horizon, device)
    held_out = stopping.held_out(own)
    trained = training.picker.counts >= FEWEST_ORIGINS
    seeds, curves = [], []
    for seed in range(first_seed, first_seed + sizes.seeds):
        first = starting_weights(block.series.inputs.shape[-1], horizon, seed)
        start = {name: torch.tensor(one, device=device).expand(count, -1, -1) for name, one in first.items()}
        never, _ = train_together(start, training.batches(own, seed), held_out, sizes.alone)
        pretrained, before = train_together(
            start, borrowed.batches(places, seed), held_out, sizes.pretraining
        )
        always, after = train_together(pretrained, training.batches(own, seed), held_out, sizes.tuning)
        for name in always:
            always[name][~trained] = pretrained[name][~trained]
        seeds.append({name: torch.stack([never[name], always[name]], dim=1).cpu().numpy() for name in start})
        curves.append(np.hstack([before, after]))
    fits = {name: np.stack([one[name] for one in seeds], axis=1).astype(np.float16) for name in seeds[0]}
    fits |= {"sources": block.sources, "similarity": block.similarity}
    fits |= {"curve": np.stack(curves, axis=1), "trained": trained[:, None]}
    return [{name: values[number] for name, values in fits.items()} for number in range(count)]


def parent_changes(fit: Arrays, series: Series, row: int, origins: np.ndarray) -> np.ndarray:
    """(seeds, parents, origins, leads) changes in the well's unit: without transfer, then with it.

    On the processor. One well is too little work for a GPU, whose rounding would also tip the gate's trees.
    """
    names, shape = ("local", "shared", "dense", "output"), fit["output"].shape[:2]
    weights = {name: torch.tensor(fit[name]).float().flatten(0, 1) for name in names}
    windows = torch.tensor(series.inputs[row, (origins[:, None] - series.lags).clip(0)])
    changes = forward(weights, windows.expand(len(weights["output"]), -1, -1, -1)).unflatten(0, shape)
    if not fit["trained"][0]:
        changes[:, 0] = torch.nan
    return changes.numpy().astype(float)


class _Examples:
    """The forecasts that start at or after one step, and end before another. They are cut on the device."""

    def __init__(self, series: Series, start: int, before: int, horizon: int, device: torch.device) -> None:
        self.picker, self.device = Picker(series.usable(start, before, horizon)), device
        read = np.pad(series.observed[:, :before], ((0, 0), (0, horizon)), constant_values=np.nan)
        read[self.picker.counts == 0] = np.nan
        self.inputs, self.levels, self.unit, self.read, self.lags = (
            torch.tensor(values, device=device)
            for values in (series.inputs, series.levels, series.unit, read, series.lags)
        )
        self.leads = torch.arange(1, horizon + 1, device=device)
        # Changes grow about as the root of the lead. Each lead gets the same say in the loss.
        self.spread = (self.leads / (3 * series.month)).sqrt().clamp(max=1.5)

    def batches(self, pools: np.ndarray, seed: int) -> Batches:
        """Every network draws from its own row of (networks, wells) `pools`."""
        random = np.random.default_rng(seed)

        def draw() -> tuple[np.ndarray, ...]:
            rows = pools[:, random.integers(pools.shape[1], size=BATCH)]
            return rows, self.picker.at(rows, random.random(BATCH))

        return Batches(draw, self._loss)

    def held_out(self, rows: np.ndarray) -> Loss:
        """The loss at origins spread evenly over each row's own."""
        origins = self.picker.at(rows, (np.arange(MOST_HELD_OUT) + 0.5) / MOST_HELD_OUT)
        places = [torch.tensor(index, device=self.device) for index in (rows, origins)]
        return lambda weights: self._loss(weights, *places)

    def _loss(self, weights: Weights, rows: Tensor, origins: Tensor) -> Tensor:
        row, origin = rows[..., None], origins[..., None]
        change = (self.read[row, origin + self.leads] - self.levels[row, origin]) / self.unit[row, origin]
        wanted = change.clamp(-LARGEST_CHANGE, LARGEST_CHANGE).float()
        windows = self.inputs[row, (origin - self.lags).clamp(min=0)]
        errors = (forward(weights, windows) - wanted.nan_to_num()) / self.spread
        losses = torch.nn.functional.huber_loss(errors, torch.zeros_like(errors), reduction="none", delta=2)
        return mean_loss(losses, wanted.isfinite())
