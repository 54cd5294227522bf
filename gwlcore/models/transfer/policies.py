"""The five ways to choose between a well's two parents. Each comes down to a weight on transfer."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xgboost
from safetensors.numpy import load_file

from gwlcore.files.arrays import save_arrays
from gwlcore.models.transfer import FACTS

POLICIES = tuple(FACTS.members)
GATE = {"eta": 0.08, "max_depth": 3, "subsample": 0.7, "colsample_bynode": 0.5, "max_bin": 32}
GATE_ROUNDS = 40
SMALLEST_LEAF_SHARE = 0.03


@dataclass(frozen=True)
class Cases:
    """One seed's forecasts in the calibration period, a row for each well and origin."""

    wells: np.ndarray
    context: np.ndarray
    apart: np.ndarray
    """The squared difference between the parents, summed over the leads that have a reading."""
    pull: np.ndarray
    """That difference times the error without transfer. `pull / apart` is the best weight in hindsight."""

    @staticmethod
    def sums(parents: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`apart` and `pull` from (parents, origins, leads) changes and the changes that were read."""
        difference = np.where(np.isfinite(wanted), parents[1] - parents[0], np.nan)
        return np.nansum(difference**2, axis=-1), np.nansum(difference * (wanted - parents[0]), axis=-1)


@dataclass(frozen=True)
class Selector:
    """One seed's calibrated policies."""

    blend: float
    by_well: np.ndarray
    gate: xgboost.Booster

    @classmethod
    def fit(cls, cases: Cases, wells: int, seed: int) -> Selector:
        used = cases.apart > 1e-12
        apart, pull = cases.apart[used], cases.pull[used]
        blend = float(np.clip(pull.sum() / apart.sum(), 0, 1)) if used.any() else 0.5
        # Transfer has the smaller squared error exactly where the best weight is above a half.
        gain = np.bincount(cases.wells[used], 2 * pull - apart, wells)
        by_well = np.where(gain == 0, blend > 0.5, gain > 0)
        table = xgboost.DMatrix(
            cases.context[used], (pull / apart).clip(0, 1), weight=apart / apart.sum() * len(apart)
        )
        settings = GATE | {"min_child_weight": max(SMALLEST_LEAF_SHARE * len(apart), 20), "seed": seed}
        return cls(
            blend, by_well, xgboost.train(settings | {"verbosity": 0}, table, GATE_ROUNDS * bool(used.any()))
        )

    def gate_weight(self, context: np.ndarray) -> np.ndarray:
        return self.gate.inplace_predict(context).clip(0, 1)

    def weights(self, well: int, context: np.ndarray) -> np.ndarray:
        """(policies, origins) weight on the transferred parent."""
        return np.array(
            np.broadcast_arrays(0.0, 1.0, self.blend, self.gate_weight(context), self.by_well[well])
        )

    def save(self, stem: Path) -> None:
        save_arrays(
            {"blend": np.array([self.blend]), "by_well": self.by_well}, stem.with_suffix(".safetensors")
        )
        stem.with_suffix(".ubj").write_bytes(self.gate.save_raw("ubj"))

    @classmethod
    def load(cls, stem: Path) -> Selector:
        state = load_file(stem.with_suffix(".safetensors"))
        return cls(
            float(state["blend"][0]), state["by_well"], xgboost.Booster(model_file=stem.with_suffix(".ubj"))
        )
