"""The physics against values that were worked out elsewhere."""

import numpy as np
import pastas as ps
import pytest
from scipy.special import k0, k1

from gwlcore.hydrology.drawdown.compaction import Clay, Yielding, lifts_and_slopes
from gwlcore.hydrology.drawdown.kernel import PARAMETERS, log_k0, parameter_names, step_responses
from gwlcore.hydrology.drawdown.rings import Rings
from gwlcore.study.timeline import Timeline

RESPONSE_DAYS, LEAKAGE_M = 200.0, 5000.0
# Hantush's (1956) table of W(u, r/B): for each r/B, its values at u = 0 and at `TABLED_U`.
TABLED_U = np.array([0.01, 0.1, 1.0])
TABLED_W = {
    0.1: (4.8541, 3.8150, 1.8050, 0.2190),
    0.5: (1.8488, 1.8486, 1.4422, 0.2103),
    1.0: (0.8420, 0.8420, 0.8190, 0.1855),
}


def share_of_steady(distance, days):
    chosen = {"response_time": np.log(RESPONSE_DAYS), "leakage_factor": np.log(LEAKAGE_M)}
    chosen = PARAMETERS | chosen | dict.fromkeys(["aquitard_storage", "offset", "delay"], -20)
    rings = Rings(np.array([distance]), False, np.ones(1))
    parameters = np.array([[chosen[name] for name in parameter_names(rings)]])
    drawdown = step_responses(parameters, rings, np.ones((1, 1)), np.r_[days, 1e4])[0, 0]
    return drawdown[:-1] / drawdown[-1]


@pytest.mark.parametrize("ratio", TABLED_W)
def test_the_response_is_the_tabled_well_function(ratio):
    steady, *tabled = TABLED_W[ratio]
    days = ratio**2 * RESPONSE_DAYS / (4 * TABLED_U)
    np.testing.assert_allclose(steady * share_of_steady(ratio * LEAKAGE_M, days), tabled, atol=2e-3)


@pytest.mark.parametrize("distance", [300, 3000, 12_000])
def test_the_response_is_that_of_pastas(distance):
    theirs = ps.Hantush(quad=True).step([1, RESPONSE_DAYS, (distance / LEAKAGE_M) ** 2 / 4], dt=20)
    np.testing.assert_allclose(
        share_of_steady(distance, 20 * np.arange(1, len(theirs) + 1)), theirs, atol=1e-3
    )


def test_the_table_of_k0_is_scipys():
    x = np.geomspace(1e-9, 500, 1000)
    value, slope = log_k0(np.log(x))
    np.testing.assert_allclose(value, np.log(k0(x)), atol=1e-10)
    np.testing.assert_allclose(slope, -x * k1(x) / k0(x), atol=1e-7)


def heads_with_clay(elastic, ratio, response_days):
    clay = Clay.unseen(np.zeros(1), np.array([response_days]))
    clay.ratios[:] = ratio
    return elastic + clay.states(elastic[None], Timeline("day", "2001-01-01", len(elastic)), 0)[0, 0]


def test_a_sealed_aquifer_falls_by_its_whole_storage_and_rebounds_by_its_elastic_storage():
    elastic = np.interp(np.arange(800), [400, 500, 600, 700, 799], [0, -10, -6, -10, -15])
    np.testing.assert_allclose(
        heads_with_clay(elastic, 4, 1e12)[[500, 600, 700, 799]], [-2, 2, -2, -3], atol=1e-6
    )


def test_under_new_lows_a_leaky_aquifer_settles_as_one_with_the_larger_storage():
    days = (np.arange(3000) - 399.0).clip(0)
    found = heads_with_clay(10 * np.expm1(-days / 100), 3, 100)
    np.testing.assert_allclose(found, 10 * np.expm1(-days / 400), atol=0.02)


def test_the_derivatives_of_the_lift_match_differences():
    rng = np.random.default_rng(0)
    heads = rng.normal(size=(3, 2, 60)).cumsum(axis=-1)
    settings = np.stack([np.tile([0.5, 0, 0.9, 0.6, 0.3], (3, 1)), rng.normal(size=(3, 5))], axis=1)

    def lifts(heads, settings):
        lift, lowest, *step = np.moveaxis(settings, -1, 0)
        return lifts_and_slopes(heads, lift, lowest, Yielding(*step))

    above, below = (
        lifts(heads[:, :1] + by * heads[:, 1:], settings[:, :1] + by * settings[:, 1:])
        for by in (1e-7, -1e-7)
    )
    np.testing.assert_allclose(lifts(heads, settings)[:, 1:], (above - below) / 2e-7, atol=1e-5)
