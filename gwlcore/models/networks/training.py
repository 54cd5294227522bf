"""The training loop: quantile loss, Ranger, weight averaging and early stopping, for all seeds in step."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import cycle, islice

import numpy as np
import pandas as pd
import torch
from pytorch_optimizer import Ranger
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from gwlcore.device import own_randomness, repeated
from gwlcore.models.networks.network import Network, quantile_loss
from gwlcore.models.networks.windows import Series, Windows
from gwlcore.parallel import parallel_map

ROUNDS = 10
PATIENCE_ROUNDS = 4
VALIDATION_WINDOWS = 2048
LOOKAHEAD_STEPS = 6
AVERAGED_SHARE = 1 / 8
UNKNOWN_SHARE = 0.15
"""These windows hide the drivers after the origin, so that one network serves both weather modes."""
HALF_LIFE_YEARS = 20
SHORT_RECORD_YEARS = 10
WINDOWS_FOR_CORES = 40_000
"""A seed that trains on this many repays a process of its own."""

HeldOut = list[tuple[Windows, torch.Tensor]]


@dataclass(frozen=True)
class NetworkSizes:
    """One network at one effort."""

    seeds: int
    hidden: int
    batch: int
    epochs: float
    steps: tuple[int, int]
    """The fewest and the most, whatever the epochs come to."""
    learning_rate: float
    weight_decay: float
    dropout: float = 0.0

    def steps_for(self, examples: int) -> int:
        """Steps in a round. Each round ends just after Ranger's slow weights have caught up."""
        steps = np.clip(self.epochs * examples / self.batch, *self.steps)
        return LOOKAHEAD_STEPS * math.ceil(steps / ROUNDS / LOOKAHEAD_STEPS)


class Learner:
    """One seed. `best` is the average of its weights at the round with the lowest validation loss."""

    def __init__(self, network: Network, seed: int, sizes: NetworkSizes, total_steps: int) -> None:
        self.network, self.seed, self.sizes, self.total_steps = network.train(), seed, sizes, total_steps
        self.random = np.random.default_rng(seed)
        # Only the optimiser's state travels between rounds, since pickling loses Ranger's settings.
        self.momentum = self._optimiser().state_dict()
        kept = max(1 - LOOKAHEAD_STEPS / (AVERAGED_SHARE * total_steps), 0)
        device = network.gains.weight.device
        self.average = AveragedModel(network, device, multi_avg_fn=get_ema_multi_avg_fn(kept)).eval()
        self.best = deepcopy(network.state_dict())
        self.step, self.lowest, self.rounds_without_gain = 0, math.inf, 0
        self.curve: list[tuple[int, int, float, float]] = []

    def train(self, series: Series, validation_from: int, steps: int) -> float:
        """Take some steps, and give their mean loss."""
        optimiser = self._optimiser()
        optimiser.load_state_dict(self.momentum)

        def gradients(*batch: torch.Tensor) -> torch.Tensor:
            rows, origins, known, noise, targets = batch
            forecast = self.network(series.blurred(series.windows(rows, origins, known), noise))
            loss = quantile_loss(forecast, targets)
            optimiser.zero_grad()
            loss.backward()
            return loss.detach()

        step, losses = repeated(gradients, series.device), []
        for batch in islice(self._batches(series, validation_from), steps):
            self.step += 1
            share = min(1, 0.1 + 2.2 * (1 - self.step / self.total_steps))
            optimiser.param_groups[0]["lr"] = share * self.sizes.learning_rate
            losses.append(step(*batch))
            optimiser.step()
            if self.step % LOOKAHEAD_STEPS == 0:
                self.average.update_parameters(self.network)
        self.momentum = optimiser.state_dict()
        return float(torch.stack(losses).mean())

    def _optimiser(self) -> Ranger:
        # Ranger's default second moment would spend the whole of a short training warming up.
        return Ranger(
            self.network.parameters(),
            self.sizes.learning_rate,
            betas=(0.9, 0.99),
            k=LOOKAHEAD_STEPS,
            weight_decay=self.sizes.weight_decay,
            use_gc=False,
        )

    def _batches(self, series: Series, validation_from: int) -> Iterator[tuple[np.ndarray, ...]]:
        """Drawn on the host, so that every device trains on the same ones."""
        rows, origins = series.examples(0, validation_from)
        layout, size = series.layout, min(self.sizes.batch, len(rows))
        # Aquifers and their use change, so recent years are drawn more often.
        cumulative = np.cumsum(0.5 ** ((origins.max() - origins) / (HALF_LIFE_YEARS * layout.per_year)))
        blur = min(1, (SHORT_RECORD_YEARS * layout.per_year * len(series.start) / len(rows)) ** 2)
        while True:
            place, mode = self.random.random((2, size))
            picks = cumulative.searchsorted(place * cumulative[-1])
            row, origin = rows[picks], origins[picks]
            noise = blur * self.random.standard_normal((size, 1, len(layout.columns)), np.float32)
            yield row, origin, mode > UNKNOWN_SHARE, noise, series.targets(row, origin, validation_from)

    @torch.no_grad()
    def validate(self, held_out: HeldOut) -> float:
        """The averaged weights' loss. Without held-out windows it is NaN, and the latest weights are kept."""
        loss = math.nan
        if held_out:
            forecast = torch.cat([self.average(windows) for windows, _ in held_out])
            loss = float(quantile_loss(forecast, torch.cat([target for _, target in held_out])))
        self.rounds_without_gain += 1
        if loss < self.lowest or not held_out:
            self.best, self.lowest, self.rounds_without_gain = (
                deepcopy(self.average.module.state_dict()),
                loss,
                0,
            )
        return loss


def train(
    networks: dict[int, Network],
    sizes: NetworkSizes,
    blocks: list[np.ndarray],
    series_of: Callable[[np.ndarray], Series],
    validation_from: int,
    report: Callable[[float], None],
) -> pd.DataFrame:
    """Train a network for each seed, in place, and give `seed, step, training_loss, validation_loss`.

    Only one of the `blocks` of wells is in memory at a time, and each round takes the next. A task is one
    round of one seed, so it carries that block alone, and a lost node costs no more than a round.
    """
    series = series_of(blocks[0])
    steps = sizes.steps_for(len(blocks) * len(series.examples(0, validation_from)[0]))
    held_out = list(_held_out(series, validation_from))
    learners = {seed: Learner(network, seed, sizes, ROUNDS * steps) for seed, network in networks.items()}
    cores = series.device.type == "cpu" and ROUNDS * steps * sizes.batch >= WINDOWS_FOR_CORES
    for number, wells in zip(range(ROUNDS), cycle(blocks)):
        if number and len(blocks) > 1:
            del series
            series = series_of(wells)
        active = [one for one in learners.values() if one.rounds_without_gain < PATIENCE_ROUNDS]
        rounds = parallel_map(
            _round, [(one, series, held_out, validation_from, steps) for one in active], cores
        )
        for done, learner in enumerate(rounds, 1):
            learners[learner.seed] = learner
            report((number + done / len(active)) / ROUNDS)
        if all(one.rounds_without_gain >= PATIENCE_ROUNDS for one in learners.values()):
            break
    report(1)
    for seed, network in networks.items():
        network.load_state_dict(learners[seed].best)
        network.eval()
    curve = [row for learner in learners.values() for row in learner.curve]
    return pd.DataFrame(curve, columns=["seed", "step", "training_loss", "validation_loss"])


def _round(learner: Learner, series: Series, held_out: HeldOut, validation_from: int, steps: int) -> Learner:
    with own_randomness(int(learner.random.integers(2**32)), series.device):
        loss = learner.train(series, validation_from, steps)
    learner.curve.append((learner.seed, learner.step, loss, learner.validate(held_out)))
    return learner


def _held_out(series: Series, validation_from: int) -> Iterator[tuple[Windows, torch.Tensor]]:
    """A fixed sample of the validation period, every other window with its weather known."""
    end = series.start.shape[1]
    rows, origins = series.examples(validation_from - 1, end)
    picks = np.random.default_rng(0).permutation(len(rows))[:VALIDATION_WINDOWS]
    for start in range(0, len(picks), series.batch):
        row, origin = (index[picks[start : start + series.batch]] for index in (rows, origins))
        # The study holds no drivers past its end.
        known = (np.arange(len(row)) % 2 == 0) & (origin + series.layout.horizon < end)
        windows = series.windows(row, origin, known)
        # Each of two views would travel with all the memory that they share.
        windows = replace(windows, past=windows.past.clone(), future=windows.future.clone())
        yield windows, torch.tensor(series.targets(row, origin, end), device=series.device)
