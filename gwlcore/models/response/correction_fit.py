"""Fit the `Correction` of some wells: each one's evidence, then its coefficients under the network's priors."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gwlcore.models.response.correction import LAGS, Correction, Terms, fullness
from gwlcore.models.response.pooling import Evidence, Prior
from gwlcore.models.response.simulation_fit import thinned

FEWEST_CHANGES = 8
MOST_CHANGES = 800
"""Forecasts from neighbouring origins are nearly the same, so a long record is thinned to about this many."""
GAIN_COLUMN, LAG_COLUMN, CYCLE_COLUMN = 4.0, 1.2, 3.0
"""The sizes of these columns against the others, which set how wide the priors on them are."""
FIRST_GAIN = 0.8
"""Before any evidence, this share of the simulation's change is believed."""
OVERLAP, SHORT_YEARS = 0.55, 12


@dataclass(frozen=True)
class Lead:
    """One well's evidence at one lead."""

    evidence: Evidence
    size: float
    """Of the changes, which the regression's target is divided by."""
    years: float


def gather_evidence(
    terms: Terms,
    horizon: int,
    observed: np.ndarray,
    level: np.ndarray,
    simulated: np.ndarray,
    stresses: np.ndarray,
) -> dict[int, Lead]:
    """By lead, from one well's standardised (steps,) series and (stresses, steps)."""
    past = terms.past(level[None], simulated[None], stresses[:, None])[:, 0].T.copy()
    sums, full, leads = np.cumsum(stresses[terms.prompt].T, axis=0, dtype=float), fullness(level), {}
    cycle = terms.cycle((level - simulated)[None])[0]
    for lead in range(1, min(horizon + 1, len(level))):
        change = observed[lead:] - level[:-lead]
        origins, stride = thinned(np.flatnonzero(np.isfinite(change)), MOST_CHANGES)
        size = float(np.sqrt(np.mean(change[origins] ** 2))) if len(origins) >= FEWEST_CHANGES else 0
        if size < 1e-9:
            continue
        dates = origins + lead
        moved = GAIN_COLUMN / size * (simulated[dates] - simulated[origins])
        lagged = [
            (sums[dates - near] - sums[dates - far]) * (LAG_COLUMN / np.sqrt(far - near))
            for near, far in _bins(lead)
        ]
        gains = moved * (1 - full[origins]), moved * full[origins]
        columns = np.column_stack(
            [
                past[origins],
                terms.waves[dates],
                CYCLE_COLUMN / size * terms.repeated(cycle, origins, lead),
                *gains,
                *lagged,
            ]
        )
        # Forecasts from neighbouring origins share most of their error.
        years = np.ptp(origins) / terms.timeline.per_year
        overlap = OVERLAP * (1 + SHORT_YEARS / max(years, 0.5)) * max((lead + 1) / stride, 1)
        leads[lead] = Lead(Evidence.of(columns, change[origins] / size, overlap), size, years)
    return leads


def network_prior(terms: Terms, lead: int, wells: list[dict[int, Lead]]) -> Prior:
    known = len(terms.kinds) + terms.waves.shape[1] + 1
    first = np.zeros(known + 2 + len(_bins(lead)) * len(terms.prompt))
    first[known : known + 2] = FIRST_GAIN / GAIN_COLUMN
    return Prior.of([well[lead].evidence for well in wells if lead in well], first)


def fit_correction(terms: Terms, wells: list[dict[int, Lead]], priors: list[Prior]) -> Correction:
    """At a lead without evidence, a well follows its simulation, and its variances are NaN."""
    shape, past, prompt = (len(wells), len(priors)), len(terms.kinds), len(terms.prompt)
    fitted = Correction(
        past=np.zeros((*shape, past), np.float32),
        waves=np.zeros((*shape, terms.waves.shape[1]), np.float32),
        cycle=np.zeros(shape, np.float32),
        gains=np.ones((*shape, 2), np.float32),
        lagged=np.zeros((*shape, len(LAGS), prompt), np.float32),
        variance=np.full(shape, np.nan, np.float32),
        weather_variance=np.full(shape, np.nan, np.float32),
    )
    known, raises = (
        past + terms.waves.shape[1] + 1,
        [terms.stresses[number].raises for number in terms.prompt],
    )
    for lead, prior in enumerate(priors, 1):
        widths = np.diff(_bins(lead))
        bounded = np.r_[np.zeros(known), 1, 1, np.tile(raises, len(widths))].astype(bool)
        for number, well in enumerate(wells):
            if (own := well.get(lead)) is None:
                continue
            found, cell = prior.coefficients(own.evidence, bounded), (number, lead - 1)
            fitted.past[cell], fitted.waves[cell] = (
                own.size * found[:past],
                own.size * found[past : known - 1],
            )
            fitted.cycle[cell] = CYCLE_COLUMN * found[known - 1]
            fitted.gains[cell] = GAIN_COLUMN * found[known : known + 2]
            lagged = found[known + 2 :].reshape(len(widths), prompt)
            fitted.lagged[cell][: len(widths)] = own.size * LAG_COLUMN / np.sqrt(widths) * lagged
            # The simulation was fitted to the same readings, which flatters a short record most.
            fitted.variance[cell] = own.size**2 * own.evidence.variance * (1 + 1 / max(own.years, 1))
            fitted.weather_variance[cell] = own.size**2 * own.evidence.unforeseen(found, known)
    return fitted


def _bins(lead: int) -> list[tuple[int, int]]:
    """The first lag of each bin, and the one after its last."""
    return list(pairwise([*(lag for lag in LAGS if lag < lead), lead]))
