"""A bounded random sample of past forecasts for the stack to learn from."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gwlcore.errors import UnsupportedError
from gwlcore.models.base import WEATHER_MODES, Request, Weather
from gwlcore.models.stack.inputs import Inputs, pick
from gwlcore.models.stack.traits import Traits
from gwlcore.study.study import Study

MOST_WELLS = 2000
MOST_LEADS = 12
ROWS_PER_ORIGIN = 3
FEWEST_ROWS = 10


@dataclass(frozen=True)
class Examples:
    """Rows in random order."""

    inputs: dict[Weather, dict[str, np.ndarray]]
    """(rows, columns) of each input."""
    target: np.ndarray
    """The change of level beyond the seasonal one, in units of the well's usual change."""
    step: np.ndarray
    """The step that each row forecasts."""


def draw_examples(study: Study, levels: np.ndarray, traits: Traits, rows: int, seed: int) -> Examples:
    """Up to `rows` forecasts of `levels`, the training copy, with as many origins from each well."""
    random, horizon = np.random.default_rng(seed), traits.horizon
    wells = np.sort(random.permutation(np.flatnonzero(np.isfinite(traits.scale[:, 0])))[:MOST_WELLS])
    leads = np.unique(np.linspace(1, horizon, MOST_LEADS).round().astype(int))
    inputs = Inputs(traits, study, wells, ahead=horizon)
    levels = np.pad(levels[wells], ((0, 0), (0, horizon)), constant_values=np.nan)
    count = -(-rows // max(1, min(ROWS_PER_ORIGIN, len(leads)) * len(wells)))
    # Random keys, with the steps that have no level sorted last.
    origins = (random.random(levels.shape) + np.isnan(levels))[:, :-horizon].argsort()[:, :count]
    steps = origins[..., None] + leads
    change = pick(levels, steps) - pick(levels, origins[..., None]) - inputs.seasonal_change(origins, leads)
    target = (change / traits.usual_change(wells, leads)).ravel()
    chosen = random.permutation(np.flatnonzero(np.isfinite(target)))[:rows]
    if len(chosen) < FEWEST_ROWS:
        raise UnsupportedError("stack has too few readings to learn from. Choose a later test period.")
    places = np.unravel_index(chosen, steps.shape)
    columns = {
        weather: {
            name: item.at(places, steps.shape)
            for name, item in inputs.build(levels, Request(wells, origins, weather), leads).items()
        }
        for weather in WEATHER_MODES
    }
    return Examples(columns, target[chosen], steps[places])
