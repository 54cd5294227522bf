"""The tables that describe a Bayesian model average."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd

from gwlcore.files.arrays import Arrays
from gwlcore.models.base import Options
from gwlcore.models.bma.mixture import MEMBERS, interval
from gwlcore.models.per_well import quarter_lead
from gwlcore.study.study import Study

SETTINGS = ("elm_hidden_units", "svr_c", "svr_gamma_times_inputs", "forest_input_share")
MEASURES = ("containing_ratio", "band_width_m", "deviation_m")


def fit_tables(study: Study, fits: dict[int, Arrays], inputs: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """`inputs` has the `input` and `lag` of each column that the members read."""
    ids = study.wells.index[list(fits)]
    weights, variances, slopes, intercepts, settings, importance = (
        np.array([fit[name] for fit in fits.values()])
        for name in ("weights", "variances", "slope", "intercept_m", "settings", "importance")
    )
    leads = range(1, weights.shape[-1] + 1)
    index = pd.MultiIndex.from_product([ids, MEMBERS, leads], names=["well_id", "member", "lead"])
    posterior = {"weight": weights, "variance_m2": variances}
    posterior |= {
        "slope": slopes.repeat(len(MEMBERS), axis=0),
        "intercept_m": intercepts.repeat(len(MEMBERS), axis=0),
    }
    by_input = pd.DataFrame(importance.T, pd.MultiIndex.from_frame(inputs), ids).groupby(
        list(inputs), sort=False
    )
    return {
        "bma_weights": pd.DataFrame({name: v.ravel() for name, v in posterior.items()}, index).reset_index(),
        "bma_settings": pd.DataFrame(settings, ids, SETTINGS).reset_index(),
        "bma_importance": by_input.sum().stack().rename("importance").reset_index(),
    }


def interval_tables(
    study: Study,
    tested: Iterable[tuple[int, Arrays, np.ndarray, np.ndarray]],
    origins: np.ndarray,
    test_from: int,
    options: Options,
) -> dict[str, pd.DataFrame]:
    """The paper's three measures of the 95% interval at every lead, and the interval itself at three months.

    `tested` gives each well's row, its fit, its (members, origins, leads) levels and the readings.
    """
    measures, bands = [], []
    for well, fit, levels, readings in tested:
        well_id = study.wells.index[well]
        for at, lead in enumerate(range(1, options.horizon + 1)):
            scored = np.isfinite(levels[0, :, at] + readings[:, at]) & (origins + lead >= test_from)
            if not scored.any():
                continue
            members, read, weights = levels[:, scored, at], readings[scored, at], fit["weights"][:, at]
            low, high = interval(members, weights, fit["variances"][:, at], options.seed)
            parts = [(low <= read) & (read <= high), high - low, np.abs((low + high) / 2 - read)]
            measures.append((well_id, lead, len(read), *np.mean(parts, axis=1)))
            if lead == quarter_lead(study.timeline, options.horizon):
                band = {"well_id": well_id, "lead": lead, "date": study.dates[origins[scored] + lead]}
                band |= {"observed_m": read, "level_m": weights @ members, "low95_m": low, "high95_m": high}
                bands.append(pd.DataFrame(band))
    table = pd.DataFrame(measures, columns=["well_id", "lead", "n", *MEASURES])
    return ({"bma_interval": table} if measures else {}) | ({"bma_band": pd.concat(bands)} if bands else {})
