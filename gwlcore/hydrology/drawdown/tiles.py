"""Which wells are fitted together: neighbours, with a pumped water table apart from the aquifers below it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gwlcore.hydrology.drawdown.kernel import trial_shapes
from gwlcore.hydrology.drawdown.noise import usual_noise
from gwlcore.hydrology.drawdown.rings import Gathering, Rings
from gwlcore.hydrology.drawdown.sample import Sample, sample_tile
from gwlcore.study.aquifers import UNNAMED, aquifer_of
from gwlcore.study.positions import Plane
from gwlcore.study.study import Study

TILE_WELLS = 200
FEWEST_PLACES = 10
"""Of wells, and of pumps. A water table shows pumping in how its wells differ, which takes several of each."""
WEATHER_OVER_PUMPING, LEAST_WEATHER = 4, 0.2
"""Of the misfit that leaving each out adds. In simulated plains the ratio is over 8 in water tables, and up to
1.1 in confined aquifers."""
SAMPLED_WELLS = 30
TRIED_DAYS, TRIED_METRES = (30, 300), (3000, 10_000)


def sampled_tiles(
    study: Study, read: np.ndarray, rings: Rings, gathering: Gathering
) -> tuple[int, Iterator[list[Sample]]]:
    """How many tiles the `usable_readings` make, and each one's water table, if it has one, and other wells."""
    parts, unconfined = (
        _tiles(study, np.flatnonzero(read.any(axis=1))),
        _water_tables(study, read, rings, gathering),
    )

    def samples(wells: np.ndarray) -> list[Sample]:
        above = unconfined[wells] & (unconfined[wells].sum() >= FEWEST_PLACES)
        return [
            sample_tile(study, own, read[own], rings, gathering, water_table, leaked=bool(above.any()))
            for own, water_table in ((wells[above], True), (wells[~above], False))
            if len(own)
        ]

    return len(parts), map(samples, parts)


def _tiles(study: Study, usable: np.ndarray) -> list[np.ndarray]:
    """Split the wells along their longer side until each part is small: cost then grows with their number."""
    xy = Plane(study.wells).metres(study.wells)
    done, waiting = [], [usable] if len(usable) else []
    while waiting:
        wells = waiting.pop()
        if len(wells) <= TILE_WELLS:
            done.append(np.sort(wells))
        else:
            side = np.ptp(np.nan_to_num(xy[wells]), axis=0).argmax()
            waiting += np.array_split(wells[np.argsort(xy[wells, side], kind="stable")], 2)
    return done


def _water_tables(study: Study, read: np.ndarray, rings: Rings, gathering: Gathering) -> np.ndarray:
    """(wells,) True in aquifers that are pumped at many places, and yet follow the rain more than the pumps."""
    assert study.pumping is not None
    found, aquifers, pumps = np.zeros(len(read), bool), aquifer_of(study), study.pumping.pumps
    if "precipitation_mm" not in study.drivers:
        return found
    pumped = (
        pumps.reindex(columns=["aquifer"])["aquifer"].astype(object).fillna(UNNAMED)[pumps["lon"].notna()]
    )
    usable = read.any(axis=1) & study.wells["lon"].notna().to_numpy()
    for aquifer in np.unique(aquifers[usable]):
        wells = np.flatnonzero(usable & (aquifers == aquifer))
        own_pumps = len(pumped) if aquifer == UNNAMED else pumped.isin([aquifer, UNNAMED]).sum()
        if min(len(wells), own_pumps) >= FEWEST_PLACES:
            some = wells[:: -(-len(wells) // SAMPLED_WELLS)]
            found[wells] = _follows_rain(sample_tile(study, some, read[some], rings, gathering, leaked=True))
    return found


def _follows_rain(sample: Sample) -> bool:
    """Whether leaving out the weather costs the typical well's fit far more than leaving out pumping.
    Irrigation follows the weather too, so each must be judged beside the other."""
    noise, weather = (
        usual_noise(sample.gaps, sample.read),
        np.array([c.fading_days > 0 for c in sample.causes]),
    )
    drawdowns = sample.tried(trial_shapes(sample.rings, TRIED_DAYS, TRIED_METRES))
    levels = noise.whiten(sample.levels[:, None])

    def misfit(columns: np.ndarray) -> np.ndarray:
        whitened = noise.whiten(columns)
        return np.square(levels - levels @ np.linalg.pinv(whitened, rcond=1e-6) @ whitened).sum(axis=(1, 2))

    both, without_weather, without_pumping = (
        misfit(np.concatenate(columns, axis=1)) + 1e-12
        for columns in ([sample.others, drawdowns], [sample.others[:, ~weather], drawdowns], [sample.others])
    )
    by_weather, by_pumping = (np.median(misfits / both) - 1 for misfits in (without_weather, without_pumping))
    return bool(by_weather > max(WEATHER_OVER_PUMPING * by_pumping, LEAST_WEATHER))
