"""A seed ensemble of one kind of network over all wells, behind the model interface."""

from __future__ import annotations

import json
from abc import abstractmethod
from collections.abc import Callable, Collection
from dataclasses import asdict
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import pandas as pd
import torch
from safetensors.numpy import load_file
from torch import nn

from gwlcore.device import own_randomness, pick_device
from gwlcore.errors import UnsupportedError
from gwlcore.explain.shapley import shap_table, shapley_values
from gwlcore.files.arrays import save_arrays
from gwlcore.metrics import score
from gwlcore.models.base import WEATHER_MODES, Forecast, Model, Request
from gwlcore.models.networks.inputs import LEAD, LOOK_BACK, WindowLayout, driver_decays, driving
from gwlcore.models.networks.network import Network
from gwlcore.models.networks.training import NetworkSizes, train
from gwlcore.models.networks.wells import FEWEST_READINGS, Wells, learn_wells
from gwlcore.models.networks.windows import ATTRIBUTES, Series, Windows
from gwlcore.models.signals import LEVELS, SEASON
from gwlcore.models.storage import load_network, save_network
from gwlcore.parallel import task_device
from gwlcore.settings import Effort
from gwlcore.study.study import Study

BLOCK_VALUES = 30_000_000
"""Inputs held at once: wells times steps times columns."""
SAMPLED_WELLS, SAMPLED_ORIGINS = 200, 40
NORMAL_DEVIATIONS_IN_80_PERCENT = 2.563

Reading = Callable[[Network, Windows], torch.Tensor]


class GlobalModel(Model):
    """A subclass gives its sizes and builds its network."""

    SIZES: ClassVar[dict[Effort, NetworkSizes]]
    networks_: dict[int, Network]

    @abstractmethod
    def build(self, sizes: NetworkSizes, seed: int) -> Network:
        """An untrained network for `layout_`."""

    def fit(self, study: Study, validation_from: int) -> Self:
        options, timeline = self.options, study.timeline
        wells = self._trainable(study, validation_from)
        decays = driver_decays(timeline.step_days)
        static, self.wells_ = learn_wells(study, validation_from, options.horizon, decays)
        self.layout_ = WindowLayout(
            look_back=LOOK_BACK[timeline.step],
            horizon=options.horizon,
            per_year=timeline.per_year,
            sources=driving(study, wells[:1])[0],
            decays=decays,
            static=[] if "no-statics" in options.variant else static,
            with_levels="no-levels" not in options.variant,
        )
        self.sizes_ = self.SIZES[options.effort]
        wells = np.random.default_rng(options.seed).permutation(wells)
        self._build_all(torch.device(task_device(options.device)))
        self.curve_ = train(
            self.networks_,
            self.sizes_,
            [wells[block] for block in self._blocks(study, len(wells))],
            lambda block: self._series(study, block),
            validation_from,
            options.report,
        )
        self.device_ = pick_device(options.device)
        for network in self.networks_.values():
            network.to(self.device_)
        return self

    def predict(self, study: Study, request: Request) -> Forecast:
        levels, spreads = self._levels(study, request)
        return Forecast(levels.mean(axis=0), np.sqrt((spreads**2).mean(axis=0) + levels.var(axis=0)))

    def explain(self, study: Study, request: Request) -> dict[str, pd.DataFrame]:
        layout, tables = self.layout_, []
        groups = [*dict.fromkeys(layout.columns.tolist()), *[ATTRIBUTES] * bool(layout.static)]
        groups = [group for group in groups if group != LEAD and (layout.with_levels or group != LEVELS)]
        for block in self._blocks(study, len(request.wells)):
            part = Request(request.wells[block], request.origins[block], request.weather)
            tables.append(self._shap(study, part, groups))
        return {"shap": pd.concat(tables, ignore_index=True)}

    def describe(self, study: Study, test_from: int) -> dict[str, pd.DataFrame]:
        """`training_curve`, and `seed_skill`: each seed's median NSE on a sample of the test period."""
        ahead, tables = study.resized(len(study.timeline) + self.layout_.horizon), []
        for weather in WEATHER_MODES:
            request = Request(*self.test_sample(study, test_from), weather)
            read = ahead.observed[request.wells[:, None, None], request.targets(self.layout_.horizon)]
            for seed, levels in zip(self.networks_, self._levels(ahead, request)[0], strict=True):
                medians = pd.DataFrame(score(read, levels, axis=1)["nse"]).median().to_numpy()
                scores = {"lead": np.arange(len(medians)) + 1, "median_nse": medians}
                tables.append(pd.DataFrame({"seed": seed, "weather": weather} | scores))
        return {"training_curve": self.curve_, "seed_skill": pd.concat(tables, ignore_index=True)}

    def save(self, folder: Path) -> None:
        settings = {"layout": asdict(self.layout_), "sizes": asdict(self.sizes_)}
        (folder / "network.json").write_text(json.dumps(settings, indent=2), encoding="utf-8")
        save_arrays(vars(self.wells_), folder / "wells.safetensors")
        save_network(nn.ModuleList(self.networks_.values()), folder / "networks.safetensors")
        self.curve_.to_parquet(folder / "curve.parquet")

    def load(self, folder: Path) -> Self:
        settings = json.loads((folder / "network.json").read_bytes())
        self.layout_, self.sizes_ = WindowLayout(**settings["layout"]), NetworkSizes(**settings["sizes"])
        self.wells_ = Wells(**load_file(folder / "wells.safetensors"))
        self._build_all(pick_device(self.options.device))
        load_network(nn.ModuleList(self.networks_.values()), folder / "networks.safetensors")
        self.curve_ = pd.read_parquet(folder / "curve.parquet")
        return self

    def test_sample(self, study: Study, test_from: int) -> tuple[np.ndarray, np.ndarray]:
        """Wells and their origins, spread evenly over the network and the test period."""
        wells = study.modelled[np.isfinite(self.wells_.mean[study.modelled])]
        wells = wells[:: -(-len(wells) // SAMPLED_WELLS)]
        origins = np.unique(np.linspace(test_from - 1, len(study.timeline) - 2, SAMPLED_ORIGINS).astype(int))
        return wells, np.tile(origins, (len(wells), 1))

    def read_out(self, study: Study, request: Request, reading: Reading) -> np.ndarray:
        """(seeds, wells, origins, ...) what `reading` takes from each network; NaN without a forecast."""
        blocks = [
            self._read(self._series(study, request.wells[block]), request.origins[block], request, reading)
            for block in self._blocks(study, len(request.wells))
        ]
        return np.concatenate(blocks, axis=1)

    @torch.no_grad()
    def _read(
        self,
        series: Series,
        origins: np.ndarray,
        request: Request,
        reading: Reading,
        absent: Collection[str] = (),
    ) -> np.ndarray:
        rows, columns = np.nonzero(np.isfinite(np.take_along_axis(series.start, origins, axis=1)))
        found = None
        # With nothing to forecast, one unused window still gives the result its shape.
        for start in range(0, max(len(rows), 1), series.batch):
            row, column = rows[start : start + series.batch], columns[start : start + series.batch]
            which, when = (row, origins[row, column]) if len(row) else (np.zeros(1, int), np.zeros(1, int))
            windows = series.windows(which, when, request.weather == "observed", absent)
            values = torch.stack([reading(network, windows) for network in self.networks_.values()])
            if found is None:
                found = np.full((len(values), *origins.shape, *values.shape[2:]), np.nan, np.float32)
            found[:, row, column] = values.cpu().numpy()
        assert found is not None
        return found

    def _levels(self, study: Study, request: Request) -> tuple[np.ndarray, np.ndarray]:
        """Each seed's (wells, origins, leads) level and spread, in metres."""
        change, spread = np.moveaxis(self.read_out(study, request, _mean_and_spread), -1, 0)
        start, unit = self.wells_.start_and_unit(study, request.wells, self.layout_.with_levels)
        start = np.take_along_axis(start, request.origins, axis=1)[..., None]
        return start + unit[:, None] * change, unit[:, None] * spread

    def _shap(self, study: Study, request: Request, groups: list[str]) -> pd.DataFrame:
        layout, series = self.layout_, self._series(study, request.wells)
        start = np.take_along_axis(series.start, request.origins, axis=1)[..., None]
        mean = self.wells_.mean[request.wells, None, None]

        def forecast(present: np.ndarray) -> np.ndarray:
            absent = np.array(groups)[~present].tolist()
            change = self._read(series, request.origins, request, _mean_and_spread, absent)[..., 0].mean(
                axis=0
            )
            return (mean if LEVELS in absent else start) + series.unit[:, None] * change

        base, parts = shapley_values(forecast, groups, self.options.seed)
        inputs = {
            LEVELS: start - mean,
            SEASON: 12 * study.timeline.phase[request.targets(layout.horizon)] + 0.5,
        }
        units = {LEVELS: "m above the well's mean", SEASON: "month"}
        units |= dict.fromkeys(layout.sources, "departure from normal in recent months, standardised")
        inputs |= series.summaries(request.origins)
        return shap_table(study, request.wells, request.origins, base, parts, inputs, units=units)

    def _trainable(self, study: Study, validation_from: int) -> np.ndarray:
        read = np.isfinite(study.observed[:, :validation_from])
        # A reading is an example only if a forecast can start shortly before it.
        follows = (read[:, 1:] & np.isfinite(study.levels[:, : validation_from - 1])).any(axis=1)
        wells = study.modelled[(follows & (read.sum(axis=1) >= FEWEST_READINGS))[study.modelled]]
        if not len(wells):
            raise UnsupportedError(
                f"The networks need a well with {FEWEST_READINGS} readings before the validation period, "
                "some of them in a row. Try a longer --step."
            )
        return wells

    def _build_all(self, device: torch.device) -> None:
        self.device_, self.networks_ = device, {}
        for seed in range(self.options.seed, self.options.seed + self.sizes_.seeds):
            with own_randomness(seed, device):
                self.networks_[seed] = self.build(self.sizes_, seed).to(device)

    def _series(self, study: Study, wells: np.ndarray) -> Series:
        return Series(self.layout_, self.wells_, study, wells, self.device_)

    def _blocks(self, study: Study, wells: int) -> list[np.ndarray]:
        count = -(-wells * len(study.timeline) * len(self.layout_.columns) // BLOCK_VALUES)
        return np.array_split(np.arange(wells), min(count, wells))


def _mean_and_spread(network: Network, windows: Windows) -> torch.Tensor:
    """The mean of evenly spaced quantiles is near the expected value, which is what NSE rewards."""
    quantiles = network(windows)
    width = quantiles.amax(dim=-1) - quantiles.amin(dim=-1)
    return torch.stack([quantiles.mean(dim=-1), width / NORMAL_DEVIATIONS_IN_80_PERCENT], dim=-1)
