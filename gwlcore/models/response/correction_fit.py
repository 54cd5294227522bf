"""Fit the `Correction` of some wells: each one's evidence, then its coefficients under the network's priors."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np

from gwlcore.models.response.correction import LAGS, Correction, Terms, fullness
from gwlcore.models.response.pooling import Evidence, Prior
from gwlcore.models.response.simulation_fit import thinned
from gwlcore.study.timeline import Timeline

FEWEST_CHANGES = 8
MOST_CHANGES = 700
"""Forecasts from neighbouring origins are nearly the same, so a long record is thinned to about this many."""
GAIN_COLUMN, LAG_COLUMN, CYCLE_COLUMN = 4.0, 1.2, 3.0
"""The sizes of these columns against the others, which set how wide the priors on them are."""
FIRST_GAIN = 0.8
"""Before any evidence, this share of the simulation's change is believed."""
OVERLAP, SHORT_YEARS = 0.55, 12
"""Forecasts from neighbouring origins share this much of their error over the lead. A record of the second's
length counts half: wells share their few seasons, so pooling them does not cure a short one."""
WIDEST_GAP_DAYS = 21
"""Between fitted leads. The seasons turn too far in more for the leads between to be interpolated."""


@dataclass(frozen=True)
class Lead:
    """One well's evidence at one lead."""

    evidence: Evidence
    size: float
    """Of the changes, which the regression's target is divided by."""
    years: float


def fitted_leads(horizon: int, timeline: Timeline) -> list[int]:
    """Coefficients change ever more slowly with the lead, so each fitted lead is about half again the last."""
    leads, widest = [1], timeline.steps(WIDEST_GAP_DAYS)
    while leads[-1] < horizon:
        leads.append(min(leads[-1] + max(min(leads[-1] // 2, widest), 1), horizon))
    return leads


def gather_evidence(
    terms: Terms,
    horizon: int,
    observed: np.ndarray,
    level: np.ndarray,
    simulated: np.ndarray,
    stresses: np.ndarray,
) -> dict[int, Lead]:
    """By lead, from one well's standardised (steps,) series and (stresses, steps)."""
    steps, level, simulated = np.arange(len(level)), level.astype(np.float32), simulated.astype(np.float32)
    started, prompt = np.flatnonzero(np.isfinite(level)), stresses[terms.prompt]
    if len(started) < FEWEST_CHANGES:
        return {}
    past = terms.past(level[None], simulated[None], prompt[None], steps[None, started[0] :])[0]
    cycle, full, leads = terms.cycle((level - simulated)[None]), fullness(level), {}
    sums = np.cumsum(prompt.T, axis=0, dtype=float).astype(np.float32)
    for lead in fitted_leads(horizon, terms.timeline):
        change = observed[lead:] - level[:-lead]
        origins, stride = thinned(np.flatnonzero(np.isfinite(change)), MOST_CHANGES)
        target = change[origins]
        size = float(np.sqrt(target @ target / len(target))) if len(origins) >= FEWEST_CHANGES else 0
        if size < 1e-6:
            continue
        dates, edges = origins + lead, _edges(lead)
        moved = (GAIN_COLUMN / size * (simulated[dates] - simulated[origins]))[:, None]
        repeated = CYCLE_COLUMN / size * terms.repeated(cycle, origins, np.array(lead))[0].T
        totals = sums.take(dates[:, None] - edges, axis=0).reshape(len(dates), len(edges) * len(prompt))
        lagged = totals[:, : totals.shape[1] - len(prompt)] - totals[:, len(prompt) :]
        lagged *= _lag_sizes(lead).repeat(len(prompt))
        gains = moved * (1 - full[origins, None]), moved * full[origins, None]
        known = past.take(origins - started[0], axis=0), terms.waves.take(dates, axis=0), repeated
        columns = np.concatenate([*known, *gains, lagged], axis=1, dtype=np.float32)
        years = (origins[0] - origins[-1]) / terms.timeline.per_year
        overlap = OVERLAP * (1 + SHORT_YEARS / max(years, 0.5)) * max((lead + 1) / stride, 1)
        leads[lead] = Lead(Evidence.of(columns, (target / size).astype(np.float32), overlap), size, years)
    return leads


def network_priors(terms: Terms, horizon: int, wells: list[dict[int, Lead]]) -> dict[int, Prior]:
    return {lead: _network_prior(terms, lead, wells) for lead in fitted_leads(horizon, terms.timeline)}


def _network_prior(terms: Terms, lead: int, wells: list[dict[int, Lead]]) -> Prior:
    known = len(terms.kinds) + terms.waves.shape[1] + 1
    first = np.zeros(known + 2 + len(_lag_sizes(lead)) * len(terms.prompt))
    first[known : known + 2] = FIRST_GAIN / GAIN_COLUMN
    return Prior.of([well[lead].evidence for well in wells if lead in well], first)


def fit_correction(terms: Terms, wells: list[dict[int, Lead]], priors: dict[int, Prior]) -> Correction:
    """Outside the leads that it has evidence for, a well follows its simulation, and its variances are NaN."""
    shape, past, prompt = (len(wells), max(priors)), len(terms.kinds), len(terms.prompt)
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
    for lead, prior in priors.items():
        sizes = _lag_sizes(lead)[:, None]
        bounded = np.r_[np.zeros(known), 1, 1, np.tile(raises, len(sizes))].astype(bool)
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
            lagged = found[known + 2 :].reshape(len(sizes), prompt)
            fitted.lagged[cell][: len(sizes)] = own.size * sizes * lagged
            # The simulation was fitted to the same readings, which flatters a short record most.
            fitted.variance[cell] = own.size**2 * own.evidence.variance * (1 + 1 / max(own.years, 1))
            fitted.weather_variance[cell] = own.size**2 * own.evidence.unforeseen(found, known)
    _interpolate(fitted, np.array([[lead in well for lead in range(1, shape[1] + 1)] for well in wells]))
    return fitted


def _interpolate(fitted: Correction, known: np.ndarray) -> None:
    """Fill the (wells, leads) that are not `known` from the nearest on both sides that are."""
    leads = np.arange(known.shape[1])
    before = np.maximum.accumulate(np.where(known, leads, -1), axis=1)
    after = np.minimum.accumulate(np.where(known, leads, len(leads))[:, ::-1], axis=1)[:, ::-1]
    well, lead = np.nonzero(~known & (before >= 0) & (after < len(leads)))
    before, after = before[well, lead], after[well, lead]
    share = (lead - before) / (after - before)
    for values in vars(fitted).values():
        values[well, lead] = (values[well, before].T * (1 - share) + values[well, after].T * share).T


@cache
def _edges(lead: int) -> np.ndarray:
    """Of the bins of lags."""
    return np.array([*(lag for lag in LAGS if lag < lead), lead])


@cache
def _lag_sizes(lead: int) -> np.ndarray:
    """What each bin's sum is multiplied by, so that noise has the same size in all."""
    return (LAG_COLUMN / np.sqrt(np.diff(_edges(lead)))).astype(np.float32)
