"""Fit a tile's responses in the form that its readings ask for, with an ensemble that allows for the others."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from gwlcore.hydrology.drawdown.causes import CALENDAR
from gwlcore.hydrology.drawdown.compaction import Clay
from gwlcore.hydrology.drawdown.estimate import Estimate, with_trend, without_trend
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
UNTESTED_RATIO, TESTED_RATIO = 8.0, 1.0
"""The most inelastic storage, over the elastic, that the band allows for where none shows: if the record never
went to new lows, and if it did."""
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


def fit_tile(sample: Sample, rng: np.random.Generator, above: TileFit | None = None) -> TileFit:
    """`above` is the fit of the water table over these wells, if they have one.

    A regional trend and a slow response to pumping can stand in for each other. So the tile is fitted without a
    trend and then with one, and the trend is kept only as far as the readings favour it.
    """
    leaking = above is not None and above.responds.any() and sample.rings.across
    steady = without_trend(LevelModel(sample, given=_leaking(above, None, sample.rings) if leaking else {}))
    readings, tested = sample.read[steady.responds].sum(), _new_lows(steady) > NEW_LOWS * sample.size
    if leaking:
        given = _leaking(above, steady.model.parameters(steady.pooled.values), sample.rings)
        steady = replace(steady, model=replace(steady.model, given=given))
    if not sample.water_table and tested[steady.responds].sum() >= max(steady.responds.sum() / 4, 1):
        compacting = without_trend(replace(steady.model, compacts=True), steady.responds)
        if steady.deviance - compacting.deviance > COMPACTION_EVIDENCE * readings:
            steady = compacting

    model, trending = steady.model, with_trend(steady)
    saved = steady.deviance - trending.deviance - TREND_EVIDENCE
    share = float(saved > 0)
    if share and (model.compacts or sample.water_table):
        share = saved / (saved + ROUGH_FORM_EVIDENCE * readings)
    best = trending if share > 0.5 else steady
    values = steady.pooled.values + share * (trending.pooled.values - steady.pooled.values)
    draws = best.posterior().draws(MEMBERS, rng)
    between = np.sqrt(share * (1 - share)) * rng.standard_normal((MEMBERS, 1, 1))
    draws += between * (trending.pooled.values - steady.pooled.values)
    departures = np.vecmat(draws[..., : len(model.priors)], model.slopes(model.parameters, values))
    responds = best.responds & responding(model, best.pooled, best.noise)
    mean = model.effects(values)[:, 0].mean(axis=1, where=sample.read)
    clay = _clay(model, values, tested)
    return TileFit(
        model.parameters(values),
        model.earlier(values),
        departures,
        clay,
        responds,
        mean * responds,
        sample.water_table,
    )


def _new_lows(estimate: Estimate) -> np.ndarray:
    """(wells,) metres by which the fitted heads go below the low of their first year."""
    sample = estimate.model.sample
    heads = np.where(sample.read, sample.levels - estimate.residuals, np.inf)
    first_year = sample.days < sample.days[:, :1] + YEAR_DAYS
    return heads.min(axis=1, where=first_year, initial=np.inf) - heads.min(axis=1)


def _leaking(above: TileFit | None, below: np.ndarray | None, rings: Rings) -> dict[str, float]:
    """How the pumps in a water table reach the confined aquifer under it. They lower it by what they lower the
    water table, which is too small a part of its drawdown for its own readings to show. `below` are its
    parameters so far."""
    assert above is not None
    given = {name: PARAMETERS[name] for name in ("across_gain", "across_offset")}
    given["across_delay"] = float(np.median(above.parameters[above.responds, column("response_time")]))
    if below is None:
        return given
    # A ring's area grows with the square of its radius.
    areas, days = rings.distances**2, np.array([LEAKING_YEARS * YEAR_DAYS])
    wanted, found = (
        step_responses(parameters, rings, np.tile(areas * pumped, (len(parameters), 1)), days)[:, 0].mean()
        for parameters, pumped in ((above.parameters[above.responds], ~rings.other), (below, rings.other))
    )
    return given | {"across_gain": min(given["across_gain"] + np.log(wanted / found), 0.0)}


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
