"""The temporal fusion transformer (Lim et al., 2021) over all wells, on pytorch-forecasting's network."""

from __future__ import annotations

import warnings
from itertools import groupby
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import torch
from pytorch_forecasting import TemporalFusionTransformer
from pytorch_forecasting.models.temporal_fusion_transformer.sub_modules import (
    ResampleNorm,
    ScaledDotProductAttention,
)
from torch import nn

from gwlcore.models.base import Request
from gwlcore.models.networks.inputs import LEAD, WindowLayout
from gwlcore.models.networks.model import GlobalModel
from gwlcore.models.networks.network import OUTPUTS, Network, stretched
from gwlcore.models.networks.training import NetworkSizes
from gwlcore.models.networks.windows import Windows
from gwlcore.models.signals import LEVELS
from gwlcore.models.tft import FACTS
from gwlcore.settings import Effort
from gwlcore.study.study import Study

UNITS_PER_HEAD = 16


class Variables(nn.Module):
    """Splits the inputs into the variables that the network selects among.

    A variable is all the columns of one input, such as precipitation with its soil drainage and fading
    means. The library would give each column a gated network of its own, at ten times the cost.
    """

    def __init__(self, layout: WindowLayout) -> None:
        super().__init__()
        self.layout = layout
        # Keys are numbered, since a user's column name may not be a valid name for a torch module.
        self.varying, self.static = _runs("varying", layout.columns.tolist()), _runs("static", layout.static)

    def forward(self, inputs: torch.Tensor) -> dict[str, torch.Tensor]:
        """From the static columns followed by the flattened window."""
        static, window = inputs.tensor_split([len(self.layout.static)], dim=1)
        varying = window.unflatten(1, (-1, len(self.layout.columns)))
        found: dict[str, torch.Tensor] = {}
        for values, runs in ((varying, self.varying), (static[:, None], self.static)):
            if runs:
                found |= zip(runs, values.split([width for _, width in runs.values()], dim=-1), strict=True)
        return found


class WholeWindowLstm(nn.LSTM):
    """All windows have one length, so packing them, which bypasses the fast kernel, is not needed."""

    def forward(self, values: torch.Tensor, state: Any, **lengths: Any) -> Any:  # type: ignore[override]
        return super().forward(values, state)


class Resampling(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return stretched(values, self.size, align_corners=True)


class Attention(ScaledDotProductAttention):
    """Scales by a plain number. The library sends one to the GPU at every call, which cannot be recorded."""

    def forward(self, query: torch.Tensor, *others: Any) -> Any:
        return super().forward(query / query.shape[-1] ** 0.5, *others)


class UnscaledTft(TemporalFusionTransformer):
    @property
    def device(self) -> torch.device:
        """Lightning notes its device only when it is moved itself, and not as part of another module."""
        return self.output_layer.weight.device

    def get_attention_mask(
        self, encoder_lengths: torch.Tensor, decoder_lengths: torch.Tensor
    ) -> torch.Tensor:
        """(1, leads, steps) True from each lead's own step on, which it may not attend to."""
        back, leads = int(encoder_lengths[0]), int(decoder_lengths[0])
        return torch.ones(1, leads, back + leads, dtype=torch.bool, device=self.device).triu(back)

    def transform_output(self, prediction: torch.Tensor, **scale: Any) -> torch.Tensor:
        return prediction


class TftNetwork(Network):
    def __init__(self, layout: WindowLayout, sizes: NetworkSizes) -> None:
        super().__init__(layout)
        variables, hidden = Variables(layout), sizes.hidden
        runs = variables.static | variables.varying
        unknown_past = (LEAD,) if layout.with_levels else (LEAD, LEVELS)
        keys = {
            "static": list(variables.static),
            "past": [key for key in variables.varying if runs[key][0] not in unknown_past],
            "future": [key for key in variables.varying if runs[key][0] != LEVELS],
        }
        self.names = {kind: [runs[key][0] for key in among] for kind, among in keys.items()}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Attribute .* is an instance of `nn.Module`")
            # Only variables declared as categorical reach the network as vectors.
            core = UnscaledTft(
                hidden_size=hidden,
                dropout=sizes.dropout,
                output_size=OUTPUTS,
                attention_head_size=max(hidden // UNITS_PER_HEAD, 1),
                static_categoricals=keys["static"],
                time_varying_categoricals_encoder=keys["past"],
                time_varying_categoricals_decoder=keys["future"],
                x_categoricals=list(runs),
                embedding_sizes=dict.fromkeys(runs, (1, hidden)),
            )
        core.input_embeddings = variables
        selections = (
            core.static_variable_selection,
            core.encoder_variable_selection,
            core.decoder_variable_selection,
        )
        for selection in selections:
            for key in selection.input_sizes:
                selection.prescalers[key] = embedding = nn.Linear(runs[key][1], hidden)
                # Layer normalisation follows, and would erase the size of an input that had no offset.
                nn.init.normal_(embedding.bias)
        core.lstm_encoder, core.lstm_decoder = (
            WholeWindowLstm(hidden, hidden, batch_first=True) for _ in range(2)
        )
        core.multihead_attn.attention = Attention(scale=False)
        for module in list(core.modules()):
            if isinstance(module, ResampleNorm):
                module.resample = Resampling(module.output_size)
        self.core = core

    def outputs(self, windows: Windows) -> torch.Tensor:
        return self.details(windows).prediction

    def details(self, windows: Windows) -> Any:
        """The library's outputs, with each window's own attention and selection weights."""
        past, future = self.weighed(windows)
        batch = {
            "encoder_cat": windows.static[:, : len(self.core.input_embeddings.layout.static)],
            "decoder_cat": torch.cat([past, future], dim=1).flatten(1),
            "target_scale": None,
        }
        for side, values in {"encoder": past, "decoder": future}.items():
            batch[f"{side}_cont"] = values.new_zeros((*values.shape[:2], 0))
            # On the host, since the library reads them there.
            batch[f"{side}_lengths"] = torch.tensor([values.shape[1]])
        return self.core(batch)


class Tft(GlobalModel):
    facts = FACTS
    SIZES: ClassVar[dict[Effort, NetworkSizes]] = {
        "quick": NetworkSizes(
            seeds=2, hidden=24, batch=96, epochs=3, steps=(60, 420), learning_rate=2e-2, weight_decay=0.05
        ),
        "standard": NetworkSizes(
            seeds=3, hidden=32, batch=128, epochs=10, steps=(300, 1320), learning_rate=2e-2, weight_decay=0.05
        ),
        "paper": NetworkSizes(
            seeds=10,
            hidden=64,
            batch=4096,
            epochs=10,
            steps=(1000, 50_000),
            learning_rate=1e-2,
            weight_decay=0.05,
            dropout=0.2,
        ),
    }

    def build(self, sizes: NetworkSizes, seed: int) -> Network:
        return TftNetwork(self.layout_, sizes)

    def explain(self, study: Study, request: Request) -> dict[str, pd.DataFrame]:
        """Also `attention`: the share that each lead gives to each past step. Lag 0 is the origin."""
        weights = self.read_out(study, request, _attention).mean(axis=0)
        made = np.isfinite(weights)
        well, origin, lead, lag = np.nonzero(made)
        attention = {
            "well_id": study.wells.index[request.wells[well]],
            "origin": study.dates[request.origins[well, origin]],
            "lead": lead + 1,
            "lag": lag,
            "weight": weights[made],
        }
        return super().explain(study, request) | {"attention": pd.DataFrame(attention)}

    def describe(self, study: Study, test_from: int) -> dict[str, pd.DataFrame]:
        """Also `importance`: each seed's mean selection weights in the test period, with the weather observed."""
        request = Request(*self.test_sample(study, test_from), "observed")
        weights = self.read_out(
            study.resized(len(study.timeline) + self.layout_.horizon), request, _selection
        )
        network = self.networks_[self.options.seed]
        assert isinstance(network, TftNetwork)
        labels = [
            (seed, kind, name)
            for seed in self.networks_
            for kind, names in network.names.items()
            for name in names
        ]
        importance = pd.DataFrame(labels, columns=["seed", "kind", "feature"])
        importance["importance"] = np.nanmean(weights, axis=(1, 2)).ravel()
        return super().describe(study, test_from) | {"importance": importance}


def _attention(network: Any, windows: Windows) -> torch.Tensor:
    """(windows, leads, lags), averaged over the heads. Attention to earlier leads is left out of the total."""
    weights = network.details(windows).encoder_attention.mean(dim=2).flip(-1)
    return nn.functional.normalize(weights, p=1, dim=-1, eps=1e-30)


def _selection(network: Any, windows: Windows) -> torch.Tensor:
    """(windows, variables): the static, then the past, then the future ones, averaged over the steps."""
    outputs = network.details(windows)
    varying = (weights.mean(dim=1) for weights in (outputs.encoder_variables, outputs.decoder_variables))
    return torch.cat([weights.flatten(1) for weights in (outputs.static_variables, *varying)], dim=1)


def _runs(prefix: str, names: list[str]) -> dict[str, tuple[str, int]]:
    """The name and the length of each run of equal names."""
    return {f"{prefix}{number}": (name, len(list(run))) for number, (name, run) in enumerate(groupby(names))}
