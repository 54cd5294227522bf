"""The two-encoder LSTM of Wu et al. (2026). Written out, as `torch.nn.LSTM` runs only one network at a time."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from gwlcore.files.arrays import Arrays
from gwlcore.models.batched_training import Weights, layer
from gwlcore.models.transfer.series import LOCAL

HIDDEN = 12
DENSE = 32


def starting_weights(columns: int, horizon: int, seed: int) -> Arrays:
    random, joined = np.random.default_rng(seed), 2 * HIDDEN + columns + 1
    return {
        "local": layer(random, HIDDEN, 4 * HIDDEN, len(LOCAL) + HIDDEN + 1),
        "shared": layer(random, HIDDEN, 4 * HIDDEN, columns - len(LOCAL) + HIDDEN + 1),
        "dense": layer(random, joined, DENSE, joined),
        # An untrained network forecasts no change.
        "output": np.zeros((horizon, DENSE + joined), np.float32),
    }


def forward(weights: Weights, windows: Tensor) -> Tensor:
    """(networks, origins, leads) changes from (networks, origins, months, columns) windows."""
    months = windows.permute(2, 0, 3, 1)
    one = torch.ones_like(months[0, :, :1])
    local = encode(weights["local"], months[:, :, : len(LOCAL)], one)
    shared = encode(weights["shared"], months[:, :, len(LOCAL) :], one)
    joined = torch.cat([local, shared, months[-1], one], dim=1)
    hidden = torch.nn.functional.silu(weights["dense"] @ joined)
    return (weights["output"] @ torch.cat([hidden, joined], dim=1)).mT


def encode(weight: Tensor, months: Tensor, one: Tensor) -> Tensor:
    """An LSTM's last state. Its weights take the month's inputs, the state before, and a one for the bias."""
    state = cell = torch.zeros_like(one).expand(-1, HIDDEN, -1)
    for month in months:
        opened, kept, shown, new = (weight @ torch.cat([month, state, one], dim=1)).chunk(4, dim=1)
        cell = kept.sigmoid() * cell + opened.sigmoid() * new.tanh()
        state = shown.sigmoid() * cell.tanh()
    return state
