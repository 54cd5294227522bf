"""Bayesian optimisation of each well's network. One trial of many wells is trained at once."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import optuna
import torch
from optuna.distributions import IntDistribution
from torch import Tensor

from gwlcore.files.arrays import Arrays
from gwlcore.metrics import score
from gwlcore.models.batched_training import Batches, Picker, Schedule, Weights, mean_loss, train_together
from gwlcore.models.cnn.network import DROPOUT, Shape, head, pooled, starting_weights, trimmed

EXAMPLES_PER_EPOCH = 384
MOST_JUDGED = 72
SETTINGS = ("window", "filters", "dense", "batch_size")


@dataclass(frozen=True)
class CnnSizes:
    trials: int
    epochs: int
    patience: int
    rate: float
    largest: Shape
    batch_powers: tuple[int, int]
    """The least and the greatest batch size, as powers of two."""


@dataclass(frozen=True)
class Examples:
    """For several wells: (wells, steps, months, channels) windows and (wells, steps) levels, standardised."""

    windows: Tensor
    levels: Tensor
    validation_from: int


def search(examples: Examples, sizes: CnnSizes, seeds: list[int], seed: int) -> list[Arrays]:
    """Each well's best network, with its `settings`, its training `curve` and every trial's `objectives`."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    largest, studies = sizes.largest, []
    space = {
        "window": IntDistribution(2, largest.window, step=2),
        "filters": IntDistribution(4, largest.filters, log=True),
        "dense": IntDistribution(4, largest.dense, log=True),
        "batch_power": IntDistribution(*sizes.batch_powers),
    }
    for well_seed in seeds:
        sampler = optuna.samplers.TPESampler(n_startup_trials=max(2, sizes.trials // 3), seed=well_seed)
        studies.append(optuna.create_study(direction="maximize", sampler=sampler))
        # The search starts from a network of middling size, with the paper's longest window and with ours.
        middling = {"filters": min(largest.filters, 32), "dense": min(largest.dense, 32), "batch_power": 5}
        for window in (12, largest.window):
            studies[-1].enqueue_trial(middling | {"window": window})
    best: list[Arrays] = [{} for _ in seeds]
    objectives = np.empty((len(seeds), sizes.trials))
    for number in range(sizes.trials):
        trials = [study.ask(dict(space)) for study in studies]
        shapes = [Shape(*(trial.params[name] for name in SETTINGS[:3])) for trial in trials]
        batches = np.array([2 ** trial.params["batch_power"] for trial in trials])
        for batch in np.unique(batches).tolist():
            rows = np.flatnonzero(batches == batch)
            group = _Trial(examples, rows, [shapes[row] for row in rows], largest)
            fits, objectives[rows, number] = group.run(sizes, batch, seed + number)
            for row, fit in zip(rows, fits, strict=True):
                studies[row].tell(trials[row], objectives[row, number])
                if objectives[row, : number + 1].argmax() == number:
                    best[row] = fit
    return [fit | {"objectives": row} for fit, row in zip(best, objectives, strict=True)]


class _Trial:
    """Wells that share a batch size, each with its own shape."""

    def __init__(self, examples: Examples, rows: np.ndarray, shapes: list[Shape], largest: Shape) -> None:
        self.examples, self.shapes, self.largest = examples, shapes, largest
        self.device = examples.windows.device
        self.rows = torch.tensor(rows, device=self.device)
        within = np.arange(largest.window) < np.array([shape.window for shape in shapes])[:, None]
        self.within = torch.tensor(within[:, None, :, None], dtype=torch.float32, device=self.device)

    def run(self, sizes: CnnSizes, batch: int, seed: int) -> tuple[list[Arrays], np.ndarray]:
        cut, steps = self.examples.validation_from, self.examples.levels.shape[1]
        held_out = torch.tensor(
            np.linspace(cut, steps - 1, min(MOST_JUDGED, steps - cut)).astype(int), device=self.device
        )
        stopping, judged = self._at(held_out[: len(held_out) // 2]), self._at(held_out)

        def held_out_loss(weights: Weights) -> Tensor:
            windows, levels = stopping
            return mean_loss(
                (self._levels(weights, windows) - levels.nan_to_num()).square(), levels.isfinite()
            )

        starts = [starting_weights(shape, self.largest, judged[0].shape[-1], seed) for shape in self.shapes]
        start = {
            name: torch.tensor(np.array([one[name] for one in starts]), device=self.device)
            for name in starts[0]
        }
        schedule = Schedule(sizes.epochs, max(EXAMPLES_PER_EPOCH // batch, 1), sizes.rate, sizes.patience)
        weights, curves = train_together(start, self._batches(batch, seed), held_out_loss, schedule)
        scores = score(judged[1].cpu().numpy(), self._levels(weights, judged[0]).cpu().numpy())
        learned = {name: weight.cpu().numpy() for name, weight in weights.items()}
        fits = [
            trimmed({name: weight[number] for name, weight in learned.items()}, shape)
            | {
                "curve": curves[number].copy(),
                "settings": np.array([shape.window, shape.filters, shape.dense, batch]),
            }
            for number, shape in enumerate(self.shapes)
        ]
        # Without readings to judge by, all trials tie and the first is kept.
        return fits, np.nan_to_num(scores["nse"]) + np.nan_to_num(scores["r2"])

    def _batches(self, size: int, seed: int) -> Batches:
        known = self.examples.levels[self.rows, : self.examples.validation_from].isfinite().cpu().numpy()
        picker, own, random = Picker(known), np.arange(len(known))[:, None], np.random.default_rng(seed)

        def draw() -> tuple[np.ndarray, ...]:
            steps = picker.at(own, random.random(size))
            return steps, random.random((size, self.largest.window // 2, self.largest.filters)) > DROPOUT

        def loss(weights: Weights, steps: Tensor, kept: Tensor) -> Tensor:
            windows, levels = self._at(steps)
            return (self._levels(weights, windows, kept / (1 - DROPOUT)) - levels).square().mean(dim=1)

        return Batches(draw, loss)

    def _at(self, steps: Tensor) -> tuple[Tensor, Tensor]:
        index = (self.rows[:, None], steps)
        return self.examples.windows[index] * self.within, self.examples.levels[index]

    def _levels(self, weights: Weights, windows: Tensor, dropout: Tensor | None = None) -> Tensor:
        features = pooled(weights, windows)
        # Past its own window a network sees nothing, not even the filters' biases.
        weights = weights | {"dense": weights["dense"] * self.within[:, 0, ::2, :, None]}
        return head(weights, features if dropout is None else features * dropout)
