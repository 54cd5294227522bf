"""What the weather half of `response` is made of: by cause over the record, and by input in a forecast."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gwlcore.explain.shapley import plain_name
from gwlcore.models.base import Request
from gwlcore.models.features import smoothed
from gwlcore.models.response.correction import fullness
from gwlcore.models.response.history import History
from gwlcore.models.response.simulation import Simulation
from gwlcore.models.response.state import State
from gwlcore.models.response.stresses import stresses_of
from gwlcore.models.response.weather import WeatherResponse
from gwlcore.models.signals import LEVELS, SEASON
from gwlcore.study.study import WEATHER, Study

LATELY_DAYS = 175


def components(model: WeatherResponse, study: Study, wells: np.ndarray) -> dict[str, np.ndarray]:
    """(wells, steps) metres that add up to the simulation. `weather` has the yearly cycle, if there is weather."""
    steps, fitted, timeline = np.arange(len(study.timeline)), model.simulation.rows(wells), study.timeline
    (whole, weather), trend = np.zeros((2, len(wells), len(steps))), fitted.drift(timeline, steps).T
    raises = [stress.raises for stress in stresses_of(study)]
    for rows, history in model.histories(study, wells):
        whole[rows] = history.simulated - trend[rows]
        if any(raises) and all(raises):
            weather[rows] = whole[rows]
        elif any(raises):
            own = _only(history.simulation, raises)
            weather[rows] = (
                own.over_record(own.reservoirs(history.stresses, timeline)[0], timeline) - trend[rows]
            )
    size, read = fitted.deviation[:, None], np.isfinite(study.observed[wells])
    parts = {"weather": size * weather, "other": size * (whole - weather), "trend": size * trend}
    means = {
        name: (part * read).sum(1, keepdims=True) / read.sum(1, keepdims=True).clip(1)
        for name, part in parts.items()
    }
    base = np.where(model.own[wells], fitted.mean, np.nan)[:, None] + sum(means.values())
    return {"base": np.broadcast_to(base, whole.shape)} | {name: parts[name] - means[name] for name in parts}


def forecast_parts(
    model: WeatherResponse, study: Study, request: Request
) -> tuple[np.ndarray, dict[str, np.ndarray], dict[str, np.ndarray]]:
    """A base and one part per input that add up to the forecast, and a number that sums up each input.

    The regression is a sum of terms in the levels, the season and the drivers. A driver's part is what it has put
    in store by the origin. The weather to come is the same for any record, and counts as the time of year.
    """
    names, horizon = (
        list(dict.fromkeys(stress.driver for stress in stresses_of(study))),
        model.correction.past.shape[1],
    )
    base, states = np.zeros((*request.origins.shape, horizon)), []
    parts = {name: np.zeros(base.shape) for name in (LEVELS, *map(plain_name, names))}
    inputs = {name: np.zeros((*request.origins.shape, 1)) for name in parts}
    for rows, history in model.histories(study, request.wells):
        origins, fitted = request.origins[rows], model.correction.rows(request.wells[rows])
        states.append(state := history.state(fitted, origins))
        size, full = history.simulation.deviation[:, None, None], fullness(state.level)[..., None]
        past, kinds = history.past(origins), history.terms.kinds
        terms = {kind: size * ((past * (kinds == kind)) @ fitted.past.mT) for kind in ("constant", *names)}
        base[rows] = history.simulation.mean[:, None, None] + terms["constant"]
        inputs[LEVELS][rows] = size * state.level[..., None]
        parts[LEVELS][rows] = inputs[LEVELS][rows] + size * state.known - sum(terms.values())
        gain = fitted.gains[:, None, :, 0] * (1 - full) + fitted.gains[:, None, :, 1] * full
        for name in names:
            moved, lately = _stored(history, name, origins, horizon)
            parts[plain_name(name)][rows] = terms[name] + size * gain * moved
            inputs[plain_name(name)][rows] = lately[..., None]
    parts[SEASON] = model.forecast(study, request, State.joined(states)).level - base - sum(parts.values())
    phase = study.timeline.resized(int(request.origins.max()) + horizon + 1).phase
    return base, parts, inputs | {SEASON: 12 * phase[request.targets(horizon)] + 0.5}


def _stored(
    history: History, driver: str, origins: np.ndarray, horizon: int
) -> tuple[np.ndarray, np.ndarray]:
    """(wells, origins, leads) how the level moves as one driver's reservoirs run down; and (wells, origins) that
    driver's mean over about the last half year, in standard deviations of such means."""
    timeline, wells = history.terms.timeline, np.arange(len(origins))[:, None]
    mine = [stress.driver == driver for stress in history.terms.stresses]
    own = _only(history.simulation, mine)
    lower, upper = (
        np.moveaxis(part[origins, :, wells], -1, 0) for part in own.reservoirs(history.stresses, timeline)
    )
    ahead = own.reservoirs(
        np.zeros((horizon, len(mine), *origins.shape), np.float32), timeline, (lower, upper)
    )[0]
    moved = np.moveaxis(ahead.sum(axis=1) - lower.sum(axis=0), 0, -1) * own.mean_slope[:, None, None]
    memory = LATELY_DAYS / timeline.step_days
    sign = -1 if driver in WEATHER[1:] else 1
    lately = (
        sign
        * smoothed(history.stresses[:, mine.index(True)].T, np.exp(-1 / memory))
        * np.sqrt(2 * max(memory, 0.5))
    )
    return moved, lately[wells, origins]


def _only(simulation: Simulation, stresses: list[bool]) -> Simulation:
    return replace(simulation, weights=simulation.weights * np.array(stresses, np.float32))
