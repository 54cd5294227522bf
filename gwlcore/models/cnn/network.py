"""The network of Gomez et al. (2024): convolution, max pooling, dropout and a dense layer."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from gwlcore.files.arrays import Arrays
from gwlcore.models.batched_training import Weights, layer

KERNEL = 3
DROPOUT = 0.5
DRAWS = 32


@dataclass(frozen=True)
class Shape:
    window: int
    """Months of weather, an even number."""
    filters: int
    dense: int

    def sizes(self, channels: int) -> dict[str, tuple[int, ...]]:
        return {
            "kernel": (KERNEL, channels, self.filters),
            "filter_bias": (self.filters,),
            "dense": (self.window // 2, self.filters, self.dense),
            "dense_bias": (self.dense,),
            "output": (self.dense,),
            "output_bias": (1,),
        }


def starting_weights(shape: Shape, largest: Shape, channels: int, seed: int) -> Arrays:
    """Padded with zeros to the `largest` shape. Padded units give nothing and so never learn."""
    random, padded = np.random.default_rng(seed), largest.sizes(channels)
    inputs = {"kernel": KERNEL * channels, "dense": shape.window // 2 * shape.filters, "output": shape.dense}
    weights = {name: np.zeros(size, np.float32) for name, size in padded.items()}
    for name, count in inputs.items():
        size = shape.sizes(channels)[name]
        weights[name][tuple(map(slice, size))] = layer(random, count, *size)
    return weights


def trimmed(weights: Arrays, shape: Shape) -> Arrays:
    sizes = shape.sizes(weights["kernel"].shape[1])
    return {name: weights[name][tuple(map(slice, size))].copy() for name, size in sizes.items()}


def pooled(weights: Weights, windows: Tensor) -> Tensor:
    """(networks, rows, months / 2, filters) from (networks, rows, months, channels), latest month first."""
    patches = pad(windows, (0, 0, 1, 1)).unfold(2, KERNEL, 1).transpose(-1, -2)
    kernel, bias = weights["kernel"].flatten(1, 2), weights["filter_bias"][:, None]
    # Convolving the odd and even months apart turns the pooling into one elementwise maximum.
    odd, even = (torch.baddbmm(bias, patches[:, :, at::2].flatten(3).flatten(1, 2), kernel) for at in (0, 1))
    return torch.where(odd > even, odd, even).relu().unflatten(1, (windows.shape[1], -1))


def head(weights: Weights, features: Tensor) -> Tensor:
    """(networks, rows) standardised levels."""
    hidden = torch.baddbmm(
        weights["dense_bias"][:, None], features.flatten(2), weights["dense"].flatten(1, 2)
    )
    return (hidden.relu() @ weights["output"][..., None])[..., 0] + weights["output_bias"]


def monte_carlo(
    fit: Arrays, windows: np.ndarray, seed: int, device: torch.device
) -> tuple[np.ndarray, np.ndarray]:
    """One network's mean and deviation over `DRAWS` dropout masks, for (rows, months, channels) windows.

    Every row meets the same masks, so a forecast is repeatable. Each mask is paired with its opposite,
    which cancels most of the sampling error of the mean.
    """
    names = Shape(2, 1, 1).sizes(1)
    weights = {name: torch.tensor(fit[name], device=device)[None] for name in names}
    kept = np.random.default_rng(seed).random((DRAWS // 2, *fit["dense"].shape[:2], 1)) > DROPOUT
    masks = torch.tensor(np.concatenate([kept, ~kept]), device=device) / (1 - DROPOUT)
    thinned = {name: weight.expand(DRAWS, *weight.shape[1:]) for name, weight in weights.items()}
    thinned["dense"] = weights["dense"] * masks
    draws = [
        head(thinned, pooled(weights, rows[None]).expand(DRAWS, -1, -1, -1))
        for rows in torch.tensor(windows, device=device).split(512)
    ]
    deviation, mean = torch.std_mean(torch.cat(draws, dim=1), dim=0)
    return mean.cpu().numpy(), deviation.cpu().numpy()
