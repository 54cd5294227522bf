"""The six members. Each learns from standardised rows in random order, and runs in its own library.

They learn on the processor, since their batches are too small for a GPU to gain. Those in torch forecast on
the device that they are given.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
import xgboost
from sklearn.base import RegressorMixin
from sklearn.ensemble import RandomForestRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR
from torch import nn

from gwlcore.device import own_randomness
from gwlcore.models.storage import load_estimators, load_network, save_estimators, save_network

ROWS_AT_ONCE = {"cpu": 2048, "cuda": 131_072}


@dataclass(frozen=True)
class StackSizes:
    """Caps that keep the cost of fitting, and of one forecast, the same on a network of any size."""

    rows: int
    folds: int
    neighbour_rows: int
    kernel_rows: int
    trees: int
    boosting_rounds: int
    network_steps: int
    shap_rounds: int


SIZES = {
    "quick": StackSizes(
        rows=16_000,
        folds=2,
        neighbour_rows=2_000,
        kernel_rows=1_200,
        trees=20,
        boosting_rounds=80,
        network_steps=300,
        shap_rounds=1,
    ),
    "standard": StackSizes(
        rows=40_000,
        folds=3,
        neighbour_rows=4_000,
        kernel_rows=2_500,
        trees=40,
        boosting_rounds=200,
        network_steps=800,
        shap_rounds=2,
    ),
    "paper": StackSizes(
        rows=200_000,
        folds=5,
        neighbour_rows=20_000,
        kernel_rows=10_000,
        trees=200,
        boosting_rounds=600,
        network_steps=4_000,
        shap_rounds=5,
    ),
}


class Member(Protocol):
    def fit(self, rows: np.ndarray, target: np.ndarray) -> None: ...
    def predict(self, rows: np.ndarray, device: torch.device) -> np.ndarray: ...
    def save(self, stem: Path) -> None: ...
    def load(self, stem: Path) -> None: ...


class Estimator:
    """A scikit-learn regressor that learns from the first `most_rows` rows."""

    def __init__(self, regressor: RegressorMixin, most_rows: int) -> None:
        self.regressor, self.most_rows = regressor, most_rows

    def fit(self, rows: np.ndarray, target: np.ndarray) -> None:
        self.regressor.fit(rows[: self.most_rows], target[: self.most_rows])

    def predict(self, rows: np.ndarray, device: torch.device) -> np.ndarray:
        return self.regressor.predict(rows)

    def save(self, stem: Path) -> None:
        save_estimators(self.regressor, stem.with_suffix(".skops"))

    def load(self, stem: Path) -> None:
        loaded = load_estimators(stem.with_suffix(".skops"))
        if type(loaded) is not type(self.regressor):
            raise TypeError(f"{stem.name} is not a {type(self.regressor).__name__}")
        self.regressor = loaded


class Neighbours(Estimator):
    def fit(self, rows: np.ndarray, target: np.ndarray) -> None:
        self.regressor.set_params(n_neighbors=min(15, len(rows)))
        super().fit(rows, target)


class SupportVectors(Estimator):
    def predict(self, rows: np.ndarray, device: torch.device) -> np.ndarray:
        """The fitted kernel sum as matrix products: libsvm's loop gives the same, several times slower."""
        svr = self.regressor
        vectors, weights = (
            torch.tensor(part, device=device) for part in (svr.support_vectors_, svr.dual_coef_[0])
        )
        weights *= torch.exp(-svr.gamma * vectors.square().sum(dim=1))
        sums = [
            (2 * svr.gamma * batch @ vectors.T).exp_()
            @ weights
            * torch.exp(-svr.gamma * batch.square().sum(1))
            for batch in torch.tensor(rows, device=device).split(ROWS_AT_ONCE[device.type] // 16)
        ]
        return torch.cat(sums).cpu().numpy() + svr.intercept_[0]


class Boosting:
    def __init__(self, rounds: int, seed: int) -> None:
        self.rounds, self.seed = rounds, seed

    def fit(self, rows: np.ndarray, target: np.ndarray) -> None:
        settings = {"eta": 8 / self.rounds, "max_depth": 5, "min_child_weight": 20, "max_bin": 64}
        settings |= {"subsample": 0.7, "colsample_bynode": 0.5, "seed": self.seed}
        self.booster = xgboost.train(settings, xgboost.DMatrix(rows, target), self.rounds)

    def predict(self, rows: np.ndarray, device: torch.device) -> np.ndarray:
        return self.booster.predict(xgboost.DMatrix(rows))

    def save(self, stem: Path) -> None:
        stem.with_suffix(".ubj").write_bytes(self.booster.save_raw("ubj"))

    def load(self, stem: Path) -> None:
        self.booster = xgboost.Booster(model_file=stem.with_suffix(".ubj"))


class Network:
    def __init__(self, layers: nn.Module, steps: int, seed: int) -> None:
        self.layers, self.steps, self.seed = layers, steps, seed

    def fit(self, rows: np.ndarray, target: np.ndarray) -> None:
        inputs, wanted = (torch.tensor(values, dtype=torch.float32) for values in (rows, target))
        optimiser = torch.optim.AdamW(self.layers.parameters(), weight_decay=0.3, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=self.steps)
        batches = np.random.default_rng(self.seed).integers(len(rows), size=(self.steps, 128))
        for batch in torch.tensor(batches):
            optimiser.zero_grad()
            nn.functional.huber_loss(self.layers(inputs[batch])[:, 0], wanted[batch]).backward()
            optimiser.step()
            schedule.step()

    @torch.no_grad()
    def predict(self, rows: np.ndarray, device: torch.device) -> np.ndarray:
        self.layers.to(device)
        batches = torch.tensor(rows, dtype=torch.float32, device=device).split(ROWS_AT_ONCE[device.type])
        return torch.cat([self.layers(batch)[:, 0] for batch in batches]).cpu().numpy()

    def save(self, stem: Path) -> None:
        save_network(self.layers, stem.with_suffix(".safetensors"))

    def load(self, stem: Path) -> None:
        load_network(self.layers, stem.with_suffix(".safetensors"))


def make_members(columns: int, sizes: StackSizes, seed: int) -> dict[str, Member]:
    with own_randomness(seed, torch.device("cpu")):
        mlp = nn.Sequential(nn.Linear(columns, 64), nn.SiLU(), nn.Linear(64, 32), nn.SiLU(), nn.Linear(32, 1))
        cnn = nn.Sequential(
            *(nn.Unflatten(1, (1, columns)), nn.Conv1d(1, 8, 3, padding=1), nn.SiLU(), nn.AvgPool1d(2)),
            *(nn.Flatten(), nn.Linear(8 * (columns // 2), 32), nn.SiLU(), nn.Linear(32, 1)),
        )
    forest = RandomForestRegressor(sizes.trees, min_samples_leaf=8, max_features=0.33, random_state=seed)
    return {
        "knn": Neighbours(KNeighborsRegressor(algorithm="brute"), sizes.neighbour_rows),
        "mlp": Network(mlp, sizes.network_steps, seed),
        "cnn": Network(cnn, sizes.network_steps, seed),
        "forest": Estimator(forest, sizes.rows // 3),
        "xgboost": Boosting(sizes.boosting_rounds, seed),
        "svr": SupportVectors(SVR(gamma=0.05, epsilon=0.3), sizes.kernel_rows),
    }
