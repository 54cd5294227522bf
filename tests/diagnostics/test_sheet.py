import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from gwlcore.diagnostics.checks import CHECKS, with_verdicts
from gwlcore.diagnostics.rain import rain_responses
from gwlcore.diagnostics.responses import DAYS, StepResponses
from gwlcore.diagnostics.sheet import PARTS, component_table
from gwlcore.run.export import table_blocks
from gwlcore.run.folder import Run
from gwlcore.run.storage.diagnostics import SHEETS, diagnostics_table, is_stored, trained_response
from gwlcore.views.movers import MEASURES, Movers
from gwlcore.views.sheet import WellSheet, duration


def test_a_linear_reservoir_takes_three_time_scales():
    found = StepResponses.of(-2 * np.expm1(-DAYS / 100)[None, None])
    assert found.gains()[0] == pytest.approx(2) and found.times()[0] == pytest.approx(
        100 * np.log(20), rel=0.01
    )


@pytest.mark.parametrize("months", [2, 6, 18])
def test_a_planted_response_to_rain_is_found_beside_a_trend_and_noise(network, months):
    wells, kept, days = np.arange(8), np.exp(-1 / months), network.timeline.days
    rain = network.drivers["precipitation_mm"].at(wells) / days
    levels = lfilter([0.7 * (1 - kept)], [1, -kept], rain - rain.mean(axis=1, keepdims=True))
    levels += 0.2 * levels.std() * np.random.default_rng(0).normal(size=levels.shape) + np.arange(192) / 100
    levels[:, 60:75] = np.nan
    found = StepResponses.of(rain_responses(replace(network.of_wells(wells), observed=levels)))
    for (best, low, high), truth in ((found.times(), months * 30.44 * np.log(20)), (found.gains(), 0.7)):
        assert np.median(np.abs(best / truth - 1)) < 0.15
        assert ((low < truth) & (truth < high)).mean() >= 0.75


def test_a_well_that_ignores_the_rain_gets_no_clear_gain(network):
    levels = np.random.default_rng(0).normal(size=(20, 192)).cumsum(axis=1)
    _, low, _ = StepResponses.of(
        rain_responses(replace(network.of_wells(slice(20)), observed=levels))
    ).gains()
    assert (low > 0).mean() <= 0.25


def test_the_verdict_follows_the_checks():
    sound = dict.fromkeys((check.measure for check in CHECKS.values()), 0.0) | {
        "explained": 0.9,
        "explained_in_test": 0.8,
    }
    changes = [
        {},
        {"gain_error": np.nan},
        {"lasting_suspects": 1},
        {"explained_in_test": np.nan},
        {"explained": 0.6},
    ]
    verdicts = with_verdicts(pd.DataFrame([sound | change for change in changes]))["verdict"]
    assert verdicts.tolist() == ["sound", "sound", "use with care", "use with care", "not reliable"]


def test_the_components_add_up_to_the_models_simulation(small_run):
    table, study = pd.concat(table_blocks(small_run, "components")), small_run.study
    columns = ["well_id", "date", "observed_m", "simulated_m", "base_m", "weather_m", "pumping_m", "other_m"]
    assert list(table)[:8] == columns and len(table) == study.observed.size
    simulated = trained_response(small_run).simulate(study, study.modelled).ravel()
    assert np.allclose(table[columns[4:]].sum(axis=1), simulated, atol=1e-4)
    assert np.allclose(table["simulated_m"], simulated, atol=1e-4) and (table["pumping_m"] <= 0).all()


def test_without_its_pumping_a_water_table_would_still_be_below_the_ground(small_run):
    model, study = trained_response(small_run), small_run.study
    free = component_table(
        model, replace(study, wells=study.wells.assign(ground_elevation_m=np.nan)), study.modelled
    )
    ground = study.observed.max(axis=1) + 0.1
    held = component_table(
        model, replace(study, wells=study.wells.assign(ground_elevation_m=ground)), study.modelled
    )
    lowered = (free["base_m"] - held["base_m"]).groupby(free["well_id"]).first().to_numpy()
    assert (lowered >= 0).all() and lowered.max() > 0.5 and (held["pumping_m"] <= 0).all()
    assert np.allclose(held["simulated_m"], free["simulated_m"])


def test_a_wells_sheet_is_its_row_of_the_networks_table(small_run):
    assert is_stored(small_run, SHEETS)
    table = diagnostics_table(small_run, SHEETS).set_index("well_id")
    sheet = WellSheet.of(small_run, "W05", trained_response(small_run))
    numbers = table.select_dtypes("number").columns
    assert np.allclose(
        sheet.figures[numbers].astype(float), table.loc["W05", numbers].astype(float), 1e-3, 1e-6, True
    )
    assert np.allclose(table[[f"{part}_share" for part in PARTS]].sum(axis=1), 1)
    read = sheet.components["observed_m"].dropna()
    slope = np.polyfit(np.arange(len(read)) / 12, read, 1)[0]
    assert sum(sheet.figures[f"{part}_trend_m_per_year"] for part in PARTS) == pytest.approx(slope, abs=1e-6)
    assert (sheet.checks()["Result"] == "Fails").sum() == (
        ~table.loc[["W05"]].filter(like="passes_")
    ).sum().sum()


def test_each_figure_can_be_mapped_and_says_its_median(small_run):
    movers = Movers.of(small_run)
    assert {"cause", "verdict", "rain_time", "pumping_gain"} <= set(movers.offered) <= set(MEASURES)
    assert all(movers.finding(measure) and len(movers.details(measure)) == 12 for measure in movers.offered)
    assert movers.finding("rain_time").endswith(duration(movers.sheets["rain_t95_days"].median()))
    falling = movers.sheets.assign(trend_m_per_year=-1.0, weather_trend_m_per_year=-0.25)
    assert (
        replace(movers, sheets=falling).finding("weather_decline").endswith("accounts for 25% of the decline")
    )


def test_a_damaged_table_is_worked_out_again(small_run, tmp_path):
    run = Run(shutil.copytree(small_run.folder, tmp_path / "run"))
    (path,) = run.folder.glob("cache/region/*/region.parquet")
    path.write_bytes(b"lost")
    again, stored = (diagnostics_table(each, "region") for each in (run, small_run))
    pd.testing.assert_frame_equal(again, stored, check_dtype=False)
    assert is_stored(run, "region")
