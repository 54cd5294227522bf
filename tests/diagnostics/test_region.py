from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gwlcore.diagnostics.index import regional_index
from gwlcore.diagnostics.region import parse_specific_yield, region_tables, with_storage
from gwlcore.diagnostics.thiessen import area_shares
from gwlcore.errors import InputError
from gwlcore.study.aquifers import aquifer_of
from gwlcore.study.load import load_study
from gwlcore.study.study import Driver
from gwlcore.views.region import Region

ALL = np.arange(36)
STEPS = np.arange(192)
COURSE = np.sin(STEPS / 2) - STEPS / 40


def width(table):
    return table["change_high_m"] - table["change_low_m"]


@given(st.integers(0, 1000), st.floats(0.2, 1))
def test_wells_that_move_as_one_give_that_course_however_they_come_and_go(network, seed, share_read):
    random = np.random.default_rng(seed)
    start = random.integers(-60, 150, (36, 1))
    read = (start <= STEPS) & (start + 100 > STEPS) & (random.random((36, 192)) < share_read)
    read[0] = True
    study = replace(network, observed=np.where(read, COURSE + 50 * random.random((36, 1)), np.nan))
    index = regional_index(study, ALL)
    assert np.allclose(index.change_m, COURSE - COURSE[0], atol=1e-3)
    assert (index.wells == read.sum(axis=0)).all()


def test_a_cluster_counts_as_the_ground_that_it_covers(network):
    """One corner falls by 10 m. Eleven more wells there would take a plain mean from -0.4 to -3.3 m."""
    wells, levels = network.wells.copy(), np.tile(COURSE, (36, 1))
    corner, grid = np.r_[0, 25:36], np.arange(25)
    wells.iloc[grid, :2] = np.column_stack([10 + grid % 5 / 10, grid // 5 / 10])
    wells.iloc[25:, :2] = np.array([10, 0]) + np.random.default_rng(0).uniform(0, 0.004, (11, 2))
    levels[corner] -= 10 * STEPS / 191
    study = replace(network, wells=wells, observed=levels)
    even, clustered = (regional_index(study, rows).change_m[-1] - COURSE[-1] for rows in (grid, ALL))
    assert -0.45 < even < -0.15 and clustered == pytest.approx(even, abs=0.06)
    assert area_shares(study, ALL)[corner].sum() == pytest.approx(-clustered / 10, abs=1e-3)


def test_the_band_opens_where_few_wells_link_two_networks(network):
    levels = network.observed.copy()
    levels[2::2, 96:], levels[3::2, :96] = np.nan, np.nan
    weak, whole = (
        width(regional_index(replace(network, observed=x), ALL).table()) for x in (levels, network.observed)
    )
    assert weak[97] > 1.5 * weak[94] and whole[97] < 1.3 * whole[94]


def test_two_networks_that_never_overlap_are_not_joined_by_their_levels(network):
    levels = np.tile(COURSE, (36, 1))
    levels[::2, 96:], levels[1::2, :96] = np.nan, np.nan
    levels[1::2] += 30
    table = regional_index(replace(network, observed=levels), ALL).table()
    assert abs(table["change_m"][96] - table["change_m"][95]) < 0.01
    assert table["change_low_m"][96] < COURSE[96] < table["change_high_m"][96]


def test_storage_is_the_change_times_the_specific_yield_and_the_area(network):
    satellite = Driver(2.0 * COURSE[None], np.zeros((1, 12)), STEPS[None] < 0)
    wells, levels = network.wells.assign(specific_yield=0.2), np.tile(COURSE, (36, 1))
    study = replace(network, wells=wells, observed=levels, drivers={"lwe_thickness_cm": satellite})
    steps, years = region_tables(study)
    last = with_storage(steps).iloc[-1]
    # Half a degree is 55.5 km at the equator, and the rim adds a twentieth on each side.
    assert last["area_km2"] == pytest.approx((1.1 * 55.5) ** 2, rel=0.04)
    assert last["storage_mm"] == pytest.approx(200 * COURSE[-1], abs=0.1)
    assert last["storage_m3"] == pytest.approx(0.2 * COURSE[-1] * last["area_km2"] * 1e6, rel=1e-3)
    assert last["satellite_mm"] == pytest.approx(20 * COURSE[-1])
    assert with_storage(steps, 0.1)["storage_mm"].iloc[-1] == pytest.approx(100 * COURSE[-1], abs=0.1)

    region = Region(with_storage(years), satellite="lwe_thickness_cm")
    assert region.finding().startswith("Levels fell 4.") and region.finding().endswith("from 2000 to 2015")
    assert "Storage fell from 2000 to 2015 by 9" in region.storage_finding()
    assert region.satellite_line()[1].mean() == pytest.approx(region.rows["storage_mm"].mean())


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        (["0.1"], "several aquifers"),
        (["upper=0.1"], "'upper'"),
        (["deep=10"], "fraction"),
        (["much"], "fraction"),
    ],
)
def test_a_specific_yield_that_cannot_be_right_is_refused(typed, said):
    table = pd.DataFrame({"aquifer": ["deep", "shallow"], "change_m": 1.0})
    with pytest.raises(InputError, match=said):
        with_storage(table, parse_specific_yield(typed))


def test_a_fall_and_a_recovery_are_told_though_they_cancel(network):
    study = replace(network, observed=np.tile(np.abs(STEPS - 101.5) / 12, (36, 1)))
    finding = Region(region_tables(study)[1]).finding()
    assert finding.startswith("Levels fell 7.") and "from 2000 to 2008, then rose 6." in finding


def test_on_the_plain_the_index_survives_a_change_of_network(shared):
    study = load_study(shared / "basins" / "plain" / "study")
    deep, steps = np.flatnonzero(aquifer_of(study) == "deep"), len(study.timeline)
    levels = study.observed - np.arange(steps) / 24
    order, half = deep[np.nanmean(levels[deep], axis=1).argsort()], steps - 108
    parted = levels.copy()
    parted[order[::2], half:], parted[order[1::2], : half - 24] = np.nan, np.nan
    whole, after = (regional_index(replace(study, observed=x), deep).change_m[-1] for x in (levels, parted))
    assert abs(after - whole) < 2
