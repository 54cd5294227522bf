"""How the policies did in the test period."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gwlcore.files.arrays import Arrays
from gwlcore.models.transfer.outcomes import judge, outcome
from gwlcore.models.transfer.policies import POLICIES, Selector
from gwlcore.study.study import Study

PERMUTATIONS = 8
MOST_PERMUTED = 20_000
GATE = POLICIES.index("gate")


class Backtest:
    """Gathers each well's test-period errors at one lead, seed by seed."""

    def __init__(self, study: Study, origins: np.ndarray, lead: int, seed: int) -> None:
        self.study, self.origins, self.lead, self.seed = study, origins, lead, seed
        self.stride = max(len(origins) * len(study.modelled) // MOST_PERMUTED, 1)
        self.wells: list[Arrays] = []

    def add(
        self, well: int, levels: np.ndarray, weights: np.ndarray, unit: np.ndarray, context: np.ndarray
    ) -> None:
        """`levels` and `weights` are (seeds, policies, origins)."""
        errors = levels - self.study.observed[well, self.origins + self.lead]
        scored = np.isfinite(errors).all(axis=(0, 1))
        if scored.any():
            errors = errors[..., scored]
            self.wells.append(
                {
                    "row": np.array(well),
                    "n": scored.sum(),
                    "rmse": np.sqrt((errors.mean(axis=0) ** 2).mean(axis=-1)),
                    "seed_rmse": np.sqrt((errors**2).mean(axis=-1)),
                    "scaled_squares": ((errors / unit[scored, 0]) ** 2).sum(axis=-1),
                    "weight": weights[..., scored].mean(axis=-1),
                    "gate": np.where(scored, weights[:, GATE].mean(axis=0), np.nan),
                    "context": context[:, scored][:, :: self.stride].copy(),
                }
            )

    def tables(self, selectors: list[Selector], context_names: list[str]) -> dict[str, pd.DataFrame]:
        if not self.wells:
            return {}
        ids, gate = self.study.wells.index[self._of("row")], self._of("gate")
        weights = {
            "well_id": ids.repeat(gate.shape[1]),
            "origin": np.tile(self.study.dates[self.origins], len(ids)),
        }
        return {
            "transfer_wells": self._by_well(ids),
            "transfer_seeds": self._by_seed(),
            "gate_weights": pd.DataFrame(weights | {"weight": gate.ravel()}).dropna(),
            "gate_sensitivity": self._sensitivity(selectors, np.array(context_names)),
        }

    def _of(self, name: str) -> np.ndarray:
        return np.array([well[name] for well in self.wells])

    def _by_well(self, ids: pd.Index) -> pd.DataFrame:
        """The seeds' mean forecast, which is the one that is scored; and in how many seeds each outcome recurs."""
        rmse, each = self._of("rmse"), self._of("seed_rmse")
        read = np.isfinite(self.study.levels[self._of("row"), : self.origins[0] + 1]).sum(axis=1)
        columns = {
            "well_id": ids.to_numpy()[:, None],
            "policy": np.array(POLICIES),
            "lead": self.lead,
            "record_years": read[:, None] / self.study.timeline.per_year,
            "n": self._of("n")[:, None],
            "weight": self._of("weight").mean(axis=1),
            "rmse_m": rmse,
            "never_rmse_m": rmse[:, :1],
            "always_rmse_m": rmse[:, 1:2],
            "outcome": outcome(rmse, rmse[:, :1], rmse[:, 1:2]),
            **judge(rmse, rmse[:, :1], rmse[:, 1:2]),
            "seeds": each.shape[1],
            **{
                f"seeds_{name}": flags.sum(axis=1)
                for name, flags in judge(each, each[..., :1], each[..., 1:2]).items()
            },
        }
        return pd.DataFrame(
            {name: np.broadcast_to(values, rmse.shape).ravel() for name, values in columns.items()}
        )

    def _by_seed(self) -> pd.DataFrame:
        """The RMSE is pooled over wells, each in units of its usual three-month change."""
        each = self._of("seed_rmse")
        columns = {
            "scaled_rmse": np.sqrt(self._of("scaled_squares").sum(axis=0) / self._of("n").sum()),
            "weight": self._of("weight").mean(axis=0),
            **{name: flags.sum(axis=0) for name, flags in judge(each, each[..., :1], each[..., 1:2]).items()},
        }
        index = pd.MultiIndex.from_product(
            [self.seed + np.arange(each.shape[1]), POLICIES], names=["seed", "policy"]
        )
        table = pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index)
        return table.reset_index().assign(lead=self.lead, wells=len(each))

    def _sensitivity(self, selectors: list[Selector], names: np.ndarray) -> pd.DataFrame:
        """The mean change in the gate's weight when one group of its inputs is shuffled."""
        contexts = np.concatenate([well["context"] for well in self.wells], axis=1)
        random, rows = np.random.default_rng(self.seed), []
        for number, (selector, context) in enumerate(zip(selectors, contexts, strict=True)):
            weight = selector.gate_weight(context)
            for group in dict.fromkeys(names.tolist()):
                shuffled = (
                    np.where(names == group, random.permutation(context), context)
                    for _ in range(PERMUTATIONS)
                )
                change = np.mean([np.abs(selector.gate_weight(other) - weight) for other in shuffled])
                rows.append((self.seed + number, group, float(change)))
        return pd.DataFrame(rows, columns=["seed", "input", "weight_change"])
