"""What the two networks have in common: their outputs, and how a well's traits weigh its inputs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cache

import torch
from torch import nn

from gwlcore.models.networks.inputs import WindowLayout
from gwlcore.models.networks.windows import Windows

QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
OUTPUTS = len(QUANTILES) + 1
"""For each lead: the quantiles if the given future comes true, and the spread if it is only expected."""


class Network(nn.Module, ABC):
    """Maps `Windows` to the (windows, leads, `QUANTILES`) change in level, in each well's own unit."""

    def __init__(self, layout: WindowLayout) -> None:
        super().__init__()
        self.gains = nn.Linear(static_width(layout), 2 * len(layout.columns))
        for parameter in self.gains.parameters():
            nn.init.zeros_(parameter)

    @abstractmethod
    def outputs(self, windows: Windows) -> torch.Tensor:
        """(windows, leads, `OUTPUTS`)."""

    def forward(self, windows: Windows) -> torch.Tensor:
        quantiles, spread = self.outputs(windows).split(len(QUANTILES), dim=-1)
        # Unknown futures teach only the spread. A level learned from them would be learned by heart, as all
        # wells share the same few decades of weather.
        centre = quantiles.mean(dim=-1, keepdim=True).detach()
        around = nn.functional.softplus(spread) * torch.special.ndtri(_quantiles(quantiles.device))
        return torch.where(windows.known, quantiles, centre + around)

    def weighed(self, windows: Windows) -> tuple[torch.Tensor, torch.Tensor]:
        """The past and the future, each column times a gain that follows from the well's static inputs.

        A well's response is its sensitivity times the recharge, and layers that only add learn a product slowly.
        """
        past, future = (1 + self.gains(windows.static))[:, None].chunk(2, dim=-1)
        return windows.past * past, windows.future * future


def static_width(layout: WindowLayout) -> int:
    return max(len(layout.static), 1)


def stretched(values: torch.Tensor, size: int, align_corners: bool) -> torch.Tensor:
    """Linear interpolation of the last axis, as a matrix product.

    On a GPU, torch's own goes through the rows one by one, and its gradient differs from run to run.
    """
    return values @ _stretching(values.shape[-1], size, align_corners, values.device)


def quantile_loss(forecast: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    """The mean pinball loss over the targets that are not NaN."""
    quantiles, read = _quantiles(forecast.device), target.isfinite()
    error = target.nan_to_num()[..., None] - forecast
    losses = torch.maximum(quantiles * error, (quantiles - 1) * error).mean(dim=-1)
    return (losses * read).sum() / read.sum()


@cache
def _quantiles(device: torch.device) -> torch.Tensor:
    return torch.tensor(QUANTILES, device=device)


@cache
def _stretching(points: int, size: int, align_corners: bool, device: torch.device) -> torch.Tensor:
    units = torch.eye(points)[None]
    return nn.functional.interpolate(units, size, mode="linear", align_corners=align_corners)[0].to(device)
