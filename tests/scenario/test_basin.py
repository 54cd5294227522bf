"""The basin's answer from `supply` alone."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.basin import scores, shared_basin
from benchmarks.replayed_plains import Plain
from gwlcore.diagnostics.thiessen import Thiessen
from gwlcore.errors import InputError, UnsupportedError
from gwlcore.report.basin_steps import effect_step, needed_step, supply_step
from gwlcore.scenario.basin.reservoirs import Reservoirs
from gwlcore.scenario.basin.whatif import BasinWhatIf
from gwlcore.scenario.scenario import Scenario
from gwlcore.study.load import load_study
from gwlcore.views.basin import BasinAnswer

PLAIN = Plain(course=(1, 1.2, 0.5), earlier=0.6, diverted=0.7, years=12, wells=24)
EFFECTS = ["effect_low_m", "effect_m", "effect_high_m"]


@pytest.fixture(scope="module")
def basin(tmp_path_factory):
    return BasinWhatIf(replace(load_study(PLAIN.write(tmp_path_factory.mktemp("plain"))), pumping=None))


def test_a_reservoir_settles_exponentially_and_more_slowly_once_it_compacts():
    two = Reservoirs(*np.array([[5, 0, 1, 1, 1, 1], [5, 0, 1, 4, 1, 1.0]]).T)
    years = (np.arange(240) + 0.5) / 12
    deeper, recovered = (two.drawdown(np.full(240, rate), 1) for rate in (2.0, 0.0))
    np.testing.assert_allclose(deeper, 2 - np.exp(-years / [[5], [20]]), atol=0.005)
    np.testing.assert_allclose(recovered, np.exp(-years / [[5], [5]]), atol=0.005)


def test_the_range_holds_a_simulated_truth(basin):
    found = scores(basin.study, PLAIN.without_diversion())
    assert found["holds"].all()
    assert found["reach"]["deep"] < 2.5
    assert found["effect_high_m"]["deep"] < 0


@pytest.mark.parametrize("name", ["leaky", "clay", "plain"])
def test_the_range_holds_the_shared_basins(shared, name):
    found = shared_basin(shared / "basins" / name)
    assert found["holds"].all()
    assert (found["reach"].drop("shallow", errors="ignore") <= 2.5).all()


@given(st.integers(0, 200), st.integers(0, 3))
def test_physics(basin, share, years):
    table = basin.table(Scenario(diversion=share, years=years))
    first = basin.study.supply.query("diverted_m3 > 0").index[0]
    assert not table.loc[table["date"].dt.year < first, [*EFFECTS, "volume_m3", "balance_m"]].any(axis=None)
    assert (np.diff(table[EFFECTS]) >= 0).all()
    assert (np.sign(table[[*EFFECTS, "balance_m"]]).isin([0, np.sign(share - 100)])).all(axis=None)


def test_the_volume_is_the_diversion_and_the_balance_is_its_depth(basin):
    table = basin.table(Scenario(diversion=0), storage=0.05, area_km2=4000).query("aquifer == 'deep'")
    diverted = basin.study.supply["diverted_m3"]
    np.testing.assert_allclose(table.groupby(table["date"].dt.year)["volume_m3"].sum(), diverted)
    by_mid_december = diverted.sum() - diverted.iloc[-1] / 24
    assert table["balance_m"].iloc[-1] == pytest.approx(-by_mid_december / 4e9 / 0.05)


def test_levels_that_ignore_the_totals_do_not_rule_out_zero(basin):
    walks = np.random.default_rng(0).normal(0, 0.2, (5, 1, len(basin.study.timeline))).cumsum(axis=-1)
    for walk in walks:
        study = replace(
            basin.study, observed=walk.repeat(24, axis=0), wells=basin.study.wells.drop(columns="aquifer")
        )
        answer = BasinAnswer(BasinWhatIf(study), Scenario(diversion=0))
        assert answer.ranges.index.tolist() == [""]
        assert "levels would be between unchanged and" in answer.finding()


def test_a_short_supply_table_gives_the_volume_and_the_balance_only(basin):
    short = BasinWhatIf(replace(basin.study, supply=basin.study.supply.tail(3)))
    answer = BasinAnswer(short, Scenario(diversion=0))
    assert answer.ranges[EFFECTS].isna().all(axis=None)
    assert (answer.ranges["balance_m"] < 0).all()
    assert answer.finding().endswith("million m³ more would have been pumped")
    assert "it has 3" in answer.notes()[1]
    assert "More years of both" in needed_step(short).panels[0].view["Data"].tolist()
    assert len(effect_step(short, answer.scenario).panels) == 2


def test_the_story_says_what_its_charts_show(basin):
    step = effect_step(basin, Scenario(diversion=0))
    last, ranges = step.panels[0].rows.iloc[-1], step.panels[1].rows.set_index("aquifer")
    near, far = last["change_m"] - last[["scenario_high_m", "scenario_low_m"]]
    assert (
        step.title
        == f"Without the diversion, levels in aquifer “deep” would be {near:.1f} to {far:.1f} m lower"
    )
    assert ranges["effect_low_m"]["deep"] == pytest.approx(-far)
    assert f"{basin.study.supply['diverted_m3'].sum() / 1e6:.3g} million m³" in supply_step(basin).title


def test_refusals_name_their_cause(basin):
    with pytest.raises(UnsupportedError, match="in one place"):
        basin.table(Scenario(pumping=50, zones=("West",)))
    with pytest.raises(InputError, match=r"storage.* is 10"):
        basin.table(Scenario(diversion=0), storage=10)
    with pytest.raises(UnsupportedError, match="supply table"):
        BasinWhatIf(
            replace(basin.study, supply=pd.DataFrame({"extraction_m3": [0.0], "diverted_m3": 1.0}, [2010]))
        )


def test_the_area_leaves_out_the_land_between_clusters_of_wells():
    # Two squares of 22 km, 330 km apart, with a nest of four piezometers at each site.
    lon, lat = np.indices((8, 8)).reshape(2, -1) * 0.2 / 7
    sites = pd.DataFrame({"lon": np.r_[lon, lon + 3], "lat": np.r_[lat, lat + 3], "zone": ""})
    wells = pd.concat([sites.assign(lon=sites["lon"] + 1e-4 * depth) for depth in range(4)])
    area = Thiessen(SimpleNamespace(wells=wells, zones=None), np.arange(len(wells))).area_m2 / 1e6
    assert 2 * 22**2 < area < 2 * 35**2
