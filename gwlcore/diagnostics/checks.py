"""Named checks of a well's model, and the verdict that follows from them (after Pastas's `check` module)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

SOUND, WITH_CARE, UNRELIABLE = "sound", "use with care", "not reliable"
VERDICTS = (SOUND, WITH_CARE, UNRELIABLE)


@dataclass(frozen=True)
class Check:
    title: str
    measure: str
    """The column of the sheet that it judges. Where that is NaN, the check does not apply."""
    least: float = -np.inf
    most: float = np.inf
    decisive: bool = False
    """A model that fails this check is not reliable, and one that cannot take it is not sound."""

    def passed(self, sheets: pd.DataFrame) -> pd.Series:
        values = sheets[self.measure]
        return values.between(self.least, self.most).astype("boolean").mask(values.isna())


CHECKS = {
    # 70% is the usual bar for a transfer function model of heads.
    "fit": Check("Explains the readings", "explained", least=0.7, decisive=True),
    "test": Check("Holds in the test years", "explained_in_test", least=0.5, decisive=True),
    "trend": Check("No trend is left over", "trend_left", most=1),
    "independence": Check("Errors do not last a year", "error_correlation", most=0.5),
    "memory": Check("The record outlasts the response", "response_share", most=0.5),
    "gain": Check("The gains are well known", "gain_error", most=0.5),
    "readings": Check("No suspect step, drift or flat stretch", "lasting_suspects", most=0),
}


def with_verdicts(sheets: pd.DataFrame) -> pd.DataFrame:
    """The table with a column `passes_NAME` for each check, and the `verdict`."""
    passes = pd.DataFrame({name: check.passed(sheets) for name, check in CHECKS.items()})
    decisive = passes[[name for name, check in CHECKS.items() if check.decisive]]
    verdict = np.select(
        [
            ~decisive.all(axis=1).to_numpy(bool),
            (~passes.all(axis=1) | decisive.isna().any(axis=1)).to_numpy(bool),
        ],
        [UNRELIABLE, WITH_CARE],
        SOUND,
    )
    return sheets.join(passes.add_prefix("passes_")).assign(verdict=verdict)
