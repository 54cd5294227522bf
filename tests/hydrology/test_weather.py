"""Snow, soil, evaporation and reservoirs, against published values, Pastas and their own balances."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from gwlcore.hydrology.evaporation import LATENT_HEAT_MJ_PER_KG, potential_evaporation
from gwlcore.hydrology.reservoirs import routed
from gwlcore.hydrology.snow import MELT_MM_PER_DEGREE_DAY, rain_and_melt
from gwlcore.hydrology.soil import soil_water
from gwlcore.study.timeline import Timeline

amounts = arrays(np.float32, (40, 1), elements=st.floats(0, 150, width=32))
temperatures = arrays(np.float32, (40, 1), elements=st.floats(-15, 25, width=32))


def evaporation(day, latitude, temperature):
    return potential_evaporation(
        np.array([[temperature]]), np.array([latitude]), Timeline("day", day, 1)
    ).item()


def test_radiation_is_that_of_the_fao_example():
    """Example 8 of Allen et al. (1998): 32.2 MJ/m² at 20° S on 3 September, when the sun's distance counts 0.985."""
    assert evaporation("2001-09-03", -20, 95.0) * LATENT_HEAT_MJ_PER_KG * 0.985 == pytest.approx(
        32.2, abs=0.1
    )


@pytest.mark.parametrize(
    ("day", "latitude", "temperature", "expected"),
    [
        ("2001-04-15", 52, 9.0, 1.738),
        ("2001-07-01", 47, 18.0, 3.892),
        ("2001-01-10", -34, 22.0, 4.819),
        ("2001-10-01", 14, 28.0, 4.785),
    ],
)
def test_evaporation_is_near_that_of_pyet(day, latitude, temperature, expected):
    """`oudin` of pyet 1.5 in mm a day, which also varies the sun's distance and the latent heat."""
    assert evaporation(day, latitude, temperature) == pytest.approx(expected, rel=0.05)


def test_nothing_evaporates_in_frost_or_the_polar_night():
    assert evaporation("2001-06-21", 50, -6.0) == evaporation("2001-12-21", 80, 5.0) == 0


def test_snow_lies_through_the_frost_and_melts_by_degree_days():
    water, pack = rain_and_melt(
        np.array([[30.0], [0], [0], [4], [0]]), np.array([[-8.0], [-8], [4], [6], [9]]), 1
    )
    np.testing.assert_allclose(pack[:, 0], [30, 30, 20, 5, 0])
    np.testing.assert_allclose(water[:, 0], [0, 0, 10, 19, 5])


def test_snow_agrees_with_pastas_away_from_freezing():
    """Pastas rounds off the last of the melt, by a tenth of a millimetre."""
    recharge = pytest.importorskip("pastas.recharge")
    random = np.random.default_rng(0)
    rain, warmth = random.gamma(0.5, 8, 300), random.choice([-9.0, -4, -2, 2, 5], 300)
    balance = recharge.FlexModel.get_snow_balance
    pack, _, _ = getattr(balance, "py_func", balance)(rain, warmth, tt=0.0, k=MELT_MM_PER_DEGREE_DAY)
    np.testing.assert_allclose(
        rain_and_melt(rain[:, None], warmth[:, None], 1)[1][:-1, 0], pack[1:], atol=0.15
    )


def test_a_soil_dries_as_in_thornthwaite_and_mather_and_spills_when_full():
    drained, held = soil_water(np.array([[-50.0], [-50], [500], [20]]), 100, np.array([100.0]))
    np.testing.assert_allclose(held[:, 0], [60.65, 36.79, 100, 100], atol=0.01)
    np.testing.assert_allclose(drained[:, 0], [0, 0, 436.79, 20], atol=0.01)
    assert soil_water(np.array([[16.0]]), 100)[0].item() == 1


@given(amounts, temperatures)
def test_snow_and_soil_lose_no_water(rain, warmth):
    water, pack = rain_and_melt(rain, warmth, 7)
    drained, held = soil_water(water, 90)
    assert drained.sum() + held[-1] + pack[-1] == pytest.approx(rain.sum() + 45, abs=0.01)


@given(amounts, amounts, amounts, temperatures, st.sampled_from([30, 400]))
def test_more_rain_never_lessens_what_drains_or_is_held(rain, more, loss, warmth, capacity):
    dry, wet = (
        soil_water(rain_and_melt(fall, warmth, 7)[0] - loss, capacity) for fall in (rain, rain + more)
    )
    assert (np.array(wet) >= np.array(dry) - 1e-3).all()


def test_reservoirs_have_the_exponential_and_gamma_responses_of_pastas():
    pastas = pytest.importorskip("pastas")
    once = routed(np.ones((400, 1)), np.array([60.0]))
    np.testing.assert_allclose(once[:, 0], pastas.Exponential().step(np.array([1.0, 60]))[:400], atol=1e-5)
    twice = routed(once, np.array([60.0]))
    np.testing.assert_allclose(twice[:, 0], pastas.Gamma().step(np.array([1.0, 2, 60]))[:400], atol=0.004)


def test_a_run_in_two_parts_is_the_whole_run():
    rain, warmth = np.random.default_rng(0).gamma(1, 20, (2, 30, 3)).astype(np.float32)
    water, pack = rain_and_melt(rain, warmth - 20, 7)
    drained, held = soil_water(water - 10, 90)
    np.testing.assert_array_equal(rain_and_melt(rain[9:], warmth[9:] - 20, 7, pack[8])[0], water[9:])
    np.testing.assert_array_equal(soil_water(water[9:] - 10, 90, held[8])[0], drained[9:])
