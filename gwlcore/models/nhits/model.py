"""N-HiTS (Challu et al., 2023) over all wells, on neuralforecast's network."""

from __future__ import annotations

import logging
from dataclasses import replace
from typing import ClassVar

import torch
from neuralforecast.losses.pytorch import MQLoss
from neuralforecast.models import NHITS
from pytorch_lightning.utilities.seed import isolate_rng
from torch import nn

from gwlcore.models.networks.inputs import WindowLayout
from gwlcore.models.networks.model import GlobalModel
from gwlcore.models.networks.network import OUTPUTS, Network, static_width, stretched
from gwlcore.models.networks.training import NetworkSizes
from gwlcore.models.networks.windows import GAP, Windows
from gwlcore.models.nhits import FACTS
from gwlcore.settings import Effort

FUTURE_SERIES = 6
STATIC_SUMMARY = 16

# The library announces its seed whenever a network is built.
logging.getLogger("lightning_fabric.utilities.seed").setLevel(logging.WARNING)


class Basis(nn.Module):
    """The library's split of a block's output into backcast and knots, interpolated by `stretched`."""

    def __init__(self, layout: WindowLayout) -> None:
        super().__init__()
        self.look_back, self.horizon = layout.look_back, layout.horizon

    def forward(self, theta: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        knots = theta[:, self.look_back :].unflatten(1, (OUTPUTS, -1))
        return theta[:, : self.look_back], stretched(knots, self.horizon, align_corners=False).mT


class NHitsNetwork(Network):
    """The library flattens every exogenous series over the whole window, which would give it thousands of
    inputs to overfit. It gets the drivers' fading means at the origin, and a few blends of their future."""

    def __init__(self, layout: WindowLayout, sizes: NetworkSizes, seed: int) -> None:
        super().__init__(layout)
        columns = len(layout.columns)
        self.blends = nn.Linear(columns, FUTURE_SERIES)
        self.summary = nn.Linear(static_width(layout), STATIC_SUMMARY)
        with isolate_rng():
            self.core = NHITS(
                layout.horizon,
                layout.look_back,
                futr_exog_list=[f"future {number}" for number in range(FUTURE_SERIES)],
                stat_exog_list=[f"static {number}" for number in range(STATIC_SUMMARY + 2 * columns)],
                mlp_units=[[sizes.hidden, sizes.hidden]],
                n_pool_kernel_size=[8, 4, 1],
                pooling_mode="AvgPool1d",
                dropout_prob_theta=sizes.dropout,
                activation="SELU",
                # The loss is not used, but sets the number of outputs.
                loss=MQLoss(quantiles=[(number + 1) / (OUTPUTS + 1) for number in range(OUTPUTS)]),
                random_seed=seed,
            )
        for block in self.core.blocks:
            block.basis = Basis(layout)

    def outputs(self, windows: Windows) -> torch.Tensor:
        past = windows.past
        origin, future = self.weighed(replace(windows, past=past[:, -1:]))
        batch = {
            "insample_y": past[..., :1],
            "insample_mask": 1 - past[..., GAP, None],
            "hist_exog": None,
            "futr_exog": nn.functional.pad(self.blends(future), (0, 0, past.shape[1], 0)),
            "stat_exog": torch.cat([self.summary(windows.static), origin[:, 0], future[:, -1]], dim=1),
        }
        return self.core(batch)


class NHits(GlobalModel):
    facts = FACTS
    SIZES: ClassVar[dict[Effort, NetworkSizes]] = {
        "quick": NetworkSizes(
            seeds=3, hidden=96, batch=128, epochs=6, steps=(60, 900), learning_rate=1.5e-2, weight_decay=0.15
        ),
        "standard": NetworkSizes(
            seeds=4,
            hidden=128,
            batch=256,
            epochs=15,
            steps=(300, 2100),
            learning_rate=8e-3,
            weight_decay=0.15,
        ),
        "paper": NetworkSizes(
            seeds=10,
            hidden=512,
            batch=1024,
            epochs=10,
            steps=(1000, 50_000),
            learning_rate=2e-3,
            weight_decay=0.2,
            dropout=0.2,
        ),
    }

    def build(self, sizes: NetworkSizes, seed: int) -> Network:
        return NHitsNetwork(self.layout_, sizes, seed)
