"""Fit a tile's responses in the form that its readings ask for, with an ensemble that allows for the others."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from gwlcore.hydrology.drawdown.causes import CALENDAR
from gwlcore.hydrology.drawdown.compaction import Clay
from gwlcore.hydrology.drawdown.estimate import (
    PILOT_ROUNDS,
    ROUNDS,
    Estimate,
    from_pilot,
    with_given,
    with_trend,
    without_trend,
)
from gwlcore.hydrology.drawdown.kernel import PARAMETERS, YEAR_DAYS, column, elastic_days, step_responses
from gwlcore.hydrology.drawdown.levels import LevelModel
from gwlcore.hydrology.drawdown.responding import responding
from gwlcore.hydrology.drawdown.rings import Rings
from gwlcore.hydrology.drawdown.sample import Sample

MEMBERS = 100
TREND_EVIDENCE = 4
"""Deviance that a trend must save: two for each spread that is tuned to it."""
ROUGH_FORM_EVIDENCE = 0.01
"""Deviance per reading that a trend can save merely by making up for a rough form, as that of compaction or of
a water table is."""
COMPACTION_EVIDENCE = 0.05
"""Deviance per reading that compaction must save. Its four unknowns can mend other faults of a fit a little."""
NEW_LOWS = 0.5
"""How far heads must fall below their first year's low, over their spread, for the record to test compaction."""
RATIO_FACTOR = 1.8
"""By which a fitted inelastic storage may be off, either way."""
UNTESTED_RATIO, TESTED_RATIO = 5.0, 1.0
"""The most inelastic storage, over the elastic, that the band allows for where none shows: if the record never
went to new lows, and if it did."""
PILOT_WELLS, PILOT_FIELD_TERMS = 40, 8
"""In a large network, so many of a tile's wells choose its form and its start, which is most of a fit's work."""
LEAKING = {"across_gain": -2.0, "across_offset": PARAMETERS["across_offset"], "across_delay": np.log(1000)}
"""How the pumps of a typical water table act on the aquifer below."""
LEAKING_YEARS = 5
"""After which a confined aquifer is made to agree with the water table above it."""


@dataclass(frozen=True)
class TileFit:
    parameters: np.ndarray
    """(wells, parameters)."""
    earlier: np.ndarray
    """(wells, periods) multiple of the first recorded year's pumping that went before it."""
    departures: np.ndarray
    """(members, wells, parameters) draws from the posterior, less `parameters`."""
    clay: Clay
    responds: np.ndarray
    mean_effect: np.ndarray
    """(wells,) at the readings."""
    water_table: bool


def fit_tile(samples: list[Sample], seed: int, piloted: bool = False) -> list[TileFit]:
    """`samples` are a tile's water table, its other wells, or both in that order. Each of the two tells the other
    how its pumps act, since they are too small a part of the other's drawdown for its own readings to show."""
    first, last = samples[0], samples[-1]
    trendless = _piloted if piloted else _trendless
    if len(samples) == 1 or not first.rings.across:
        return [_finished(trendless(LevelModel(sample)), seed) for sample in samples]
    below = trendless(LevelModel(last, given=LEAKING))
    confined = below.model.parameters(below.pooled.values)
    confined = confined[below.responds] if below.responds.any() else confined
    given = {
        "across_response_time": float(np.median(np.log(elastic_days(confined)))),
        "across_leakage_factor": float(np.median(confined[:, column("leakage_factor")])),
    }
    above = _finished(trendless(LevelModel(first, given=given)), seed)
    return [above, _finished(with_given(below, _leaking(above.parameters, confined, first.rings)), seed)]


def _piloted(model: LevelModel) -> Estimate:
    """As `_trendless`, with the form chosen by a few of the wells."""
    sample = model.sample
    if len(sample.wells) < 1.5 * PILOT_WELLS:
        return _trendless(model)
    # Evenly through the tile, aquifer by aquifer.
    order = np.lexsort((sample.xy[:, 0], sample.groups))
    rows = np.sort(order[np.linspace(0, len(order) - 1, PILOT_WELLS).round().astype(int)])
    pilot = _trendless(
        replace(model, sample=sample.thinned(rows), field_terms=PILOT_FIELD_TERMS), PILOT_ROUNDS
    )
    return from_pilot(sample, pilot)


def _trendless(model: LevelModel, rounds: int = ROUNDS) -> Estimate:
    """Without a trend, and with compaction if the record went to new lows and shows it."""
    sample, elastic = model.sample, without_trend(model, None, rounds)
    tested = _tested(elastic)[elastic.responds]
    if sample.water_table or tested.sum() < max(len(tested) / 4, 1):
        return elastic
    compacting = without_trend(replace(model, compacts=True), elastic.responds, rounds)
    enough = COMPACTION_EVIDENCE * sample.read[elastic.responds].sum()
    return compacting if elastic.deviance - compacting.deviance > enough else elastic


def _finished(trendless: Estimate, seed: int) -> TileFit:
    """A regional trend and a slow response to pumping can stand in for each other. So the trend comes last, and is
    kept only as far as the readings favour it."""
    sample = trendless.model.sample
    rng, readings = np.random.default_rng([seed, sample.wells[0]]), sample.read[trendless.responds].sum()
    model, trending = trendless.model, with_trend(trendless)
    saved = trendless.deviance - trending.deviance - TREND_EVIDENCE
    # The share of the way from the fit without a trend to the fit with one.
    share = float(saved > 0)
    if share and (model.compacts or sample.water_table):
        share = saved / (saved + ROUGH_FORM_EVIDENCE * readings)
    best = trending if share > 0.5 else trendless
    values = trendless.pooled.values + share * (trending.pooled.values - trendless.pooled.values)
    draws = best.posterior().draws(MEMBERS, rng)
    between = np.sqrt(share * (1 - share)) * rng.standard_normal((MEMBERS, 1, 1))
    draws += between * (trending.pooled.values - trendless.pooled.values)
    departures = np.vecmat(draws[..., : len(model.priors)], model.slopes(model.parameters, values))
    responds = best.responds & responding(model, best.pooled, best.noise)
    mean = model.effects(values)[:, 0].mean(axis=1, where=sample.read)
    clay = _clay(model, values, _tested(best))
    return TileFit(
        model.parameters(values),
        model.earlier(values),
        departures,
        clay,
        responds,
        mean * responds,
        sample.water_table,
    )


def _tested(estimate: Estimate) -> np.ndarray:
    """(wells,) whether the fitted heads go far enough below the low of their first year to show compaction."""
    sample = estimate.model.sample
    heads = np.where(sample.read, sample.levels - estimate.residuals, np.inf)
    first_year = sample.days < sample.days[:, :1] + YEAR_DAYS
    return heads.min(axis=1, where=first_year, initial=np.inf) - heads.min(axis=1) > NEW_LOWS * sample.size


def _leaking(above: np.ndarray, below: np.ndarray, rings: Rings) -> dict[str, float]:
    """From the parameters of both: pumps in a water table lower the aquifer under it by what they lower the water
    table, and as slowly."""
    delay = float(np.median(above[:, column("response_time")]))
    below = below.copy()
    below[:, column("across_delay")] = delay
    # A ring's area grows with the square of its radius.
    areas, days = rings.distances**2, np.array([LEAKING_YEARS * YEAR_DAYS])
    wanted, found = (
        step_responses(parameters, rings, np.tile(areas * pumped, (len(parameters), 1)), days)[:, 0].mean()
        for parameters, pumped in ((above, ~rings.other), (below, rings.other))
    )
    gain = min(LEAKING["across_gain"] + np.log(wanted / found), 0.0)
    return LEAKING | {"across_gain": gain, "across_delay": delay}


def _clay(model: LevelModel, values: np.ndarray, tested: np.ndarray) -> Clay:
    if not model.compacts:
        most = np.where(tested, TESTED_RATIO, UNTESTED_RATIO) * (not model.sample.water_table)
        return Clay.unseen(most, elastic_days(model.parameters(values)))
    clay = model.clay(values)
    return Clay(
        ratios=clay.pop("ratio")[:, None] * [1, 1 / RATIO_FACTOR, RATIO_FACTOR],
        background=values[:, model.columns(CALENDAR)],
        span=np.tile(model.sample.span, (len(values), 1)).astype(float),
        **clay,
    )
