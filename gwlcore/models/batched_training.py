"""Train many small networks of one shape as a single tensor program.

Every weight has the network as its first axis. Adam treats each number on its own and all networks share
one stream of random draws, so a network's result does not depend on which others are trained beside it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gwlcore.device import repeated
from gwlcore.settings import Effort

Weights = dict[str, Tensor]
Loss = Callable[[Weights], Tensor]
"""One number for each network."""


@dataclass(frozen=True)
class Batches:
    draw: Callable[[], tuple[np.ndarray, ...]]
    """The random part of the next batch, drawn on the host so that every device trains on the same ones."""
    loss: Callable[..., Tensor]
    """One number for each network, from the weights and what was drawn."""


@dataclass(frozen=True)
class Schedule:
    epochs: int
    steps_per_epoch: int
    rate: float
    patience: int
    tolerance: float = 0.0
    """A later epoch is preferred while its held-out loss is within this share of the lowest."""
    decay: float = 0.1


def train_together(
    start: Weights, batches: Batches, held_out_loss: Loss, schedule: Schedule
) -> tuple[Weights, np.ndarray]:
    """Each network as it was at its best epoch, and (networks, epochs, 2) training and held-out losses.

    A network with nothing held out has a loss of zero there, and so keeps its last weights.
    """
    weights = {name: weight.detach().clone().requires_grad_() for name, weight in start.items()}
    # Judged and kept is the running mean of the weights, which small batches do not shake.
    mean, best = ({name: weight.detach().clone() for name, weight in start.items()} for _ in range(2))
    lowest = torch.full_like(next(iter(best.values())).flatten(1)[:, 0], torch.inf)
    waited, curve = torch.zeros_like(lowest), np.full((len(lowest), schedule.epochs, 2), np.nan, np.float32)
    optimiser = torch.optim.AdamW(
        weights.values(), schedule.rate, weight_decay=schedule.decay, fused=True, capturable=lowest.is_cuda
    )

    def learn(*drawn: Tensor) -> Tensor:
        optimiser.zero_grad()
        loss = batches.loss(weights, *drawn)
        loss.sum().backward()
        optimiser.step()
        for name, weight in weights.items():
            mean[name].lerp_(weight.detach(), 1 / (1 + schedule.steps_per_epoch))
        return loss.detach()

    step = repeated(learn, lowest.device)
    for epoch in range(schedule.epochs):
        total = torch.zeros_like(lowest)
        for _ in range(schedule.steps_per_epoch):
            total += step(*batches.draw())
        held_out, running = held_out_loss(mean), waited < schedule.patience
        better = running & ~(held_out > lowest * (1 + schedule.tolerance))
        for name in best:
            best[name][better] = mean[name][better]
        lowest, waited = torch.minimum(held_out, lowest), torch.where(better, 0, waited + 1)
        losses = torch.stack([total / schedule.steps_per_epoch, held_out], dim=1)
        curve[:, epoch] = torch.where(running[:, None], losses, torch.nan).cpu().numpy()
        if (waited >= schedule.patience).all():
            break
    return best, curve


def repays_cores(blocks: int, effort: Effort, device: str) -> bool:
    """Whether to start a process per core. Each has to import torch, and a GPU is best left to one."""
    return device == "cpu" and blocks > (4 if effort == "quick" else 1)


class Picker:
    """Draws from each row's own set of usable steps."""

    def __init__(self, usable: np.ndarray) -> None:
        self.steps, self.counts = np.argsort(~usable, axis=1, kind="stable"), usable.sum(axis=1)

    def at(self, rows: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """The step that lies this share of the way through each row's usable ones."""
        return self.steps[rows, (shares * self.counts[rows]).astype(int)]


def layer(random: np.random.Generator, inputs: int, *shape: int) -> np.ndarray:
    """Starting weights for units with this many inputs."""
    return (random.uniform(-1, 1, shape) / np.sqrt(inputs)).astype(np.float32)


def mean_loss(errors: Tensor, known: Tensor) -> Tensor:
    """Each network's mean over the errors that are known; zero if none is."""
    return (errors * known).flatten(1).sum(dim=1) / known.flatten(1).sum(dim=1).clamp(min=1)


def curve_table(curves: np.ndarray, seed: int) -> pd.DataFrame:
    """The median network's losses by epoch. One that has stopped counts with its last."""
    training, held_out = (pd.DataFrame(curves[..., part].T).ffill() for part in range(2))
    return pd.DataFrame(
        {
            "seed": seed,
            "step": np.arange(1, curves.shape[1] + 1),
            "training_loss": training.median(axis=1),
            "validation_loss": held_out.where(held_out > 0).median(axis=1),
        }
    )
