"""The one future of a run: its outlook under recorded, forecast and edited weather."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gwlcore.evaluation.counts import DRAW_COLUMNS, count_range
from gwlcore.evaluation.outlook import outlook_table
from gwlcore.forcing.forcing import Forcing
from gwlcore.models.base import Request
from gwlcore.run.fitting.future import Future
from gwlcore.run.fitting.outlooks import DRAWS, issue_outlooks
from gwlcore.run.training import train
from gwlcore.study.weather_forecast import WeatherForecast
from tests.simulated import simulated_tables, write_study

RAIN, HORIZON, LAST = "precipitation_mm", 6, "2013-04-01"


@pytest.fixture(scope="module")
def tables():
    """Readings up to `LAST`, but for two wells that stop 2 and 20 months earlier. The weather goes on."""
    tables = simulated_tables(wells=6, pumping=False)
    levels = tables["levels"]
    ends = levels["well_id"].map({"W00": "2013-02-01", "W01": "2011-08-01"}).fillna(LAST)
    return tables | {"levels": levels[levels["date"] <= pd.to_datetime(ends)], "truth": levels}


@pytest.fixture(scope="module")
def informed(tables, tmp_path_factory):
    folder, given = tmp_path_factory.mktemp("informed"), ("levels", "wells", "drivers")
    return train(
        write_study(folder / "study", {name: tables[name] for name in given}), folder / "run", horizon=HORIZON
    )


@pytest.fixture(scope="module")
def future(small_run):
    return Future(small_run)


def without_later(study):
    return replace(
        study, drivers={name: replace(d, later=d.later[:, :0]) for name, d in study.drivers.items()}
    )


def test_recorded_weather_ahead_gives_the_observed_weather_forecast(informed):
    study, wells = informed.study, np.array([0, 2, 3])
    request = Request(wells, study.latest[wells, None], "observed")
    expected = (
        informed.load_model("response")
        .predict(study.resized(len(study.dates) + HORIZON), request)
        .level[:, 0]
    )
    outlook = informed.outlook("response").set_index("well_id")["level_m"]
    np.testing.assert_allclose(outlook[["W02", "W03"]], expected[1:].ravel(), atol=1e-5)
    np.testing.assert_allclose(outlook["W00"].iloc[:4], expected[0, 2:], atol=1e-5)


def test_recorded_weather_brings_every_well_to_one_date_and_narrows_its_band(informed, tables):
    outlook, study = informed.outlook(), informed.study
    assert (outlook["origin"] == LAST).all() and (outlook.groupby("lead")["date"].nunique() == 1).all()
    assert len(outlook) == 6 * HORIZON and outlook["last_reading"].nunique() == 3
    blind = issue_outlooks(informed, without_later(study), informed.status())
    truth = outlook[["well_id", "date"]].merge(tables["truth"])["level_m"].to_numpy()
    errors, widths = zip(
        *(
            (np.abs(t["level_m"] - truth).mean(), (t["high80_m"] - t["low80_m"]).mean())
            for t in (outlook, blind["ensemble"])
        ),
        strict=True,
    )
    assert errors[0] < 0.4 * errors[1] and widths[0] < 0.5 * widths[1]
    # The blend takes the whole of what the weather does to `response`, whatever that model's weight.
    moved = [
        informed.outlook(name)["level_m"] - blind[name]["level_m"].to_numpy()
        for name in ("ensemble", "response")
    ]
    np.testing.assert_allclose(*moved, atol=1e-5)


@pytest.mark.parametrize("name", ["informed", "small_run"])
def test_with_no_edits_the_future_is_the_stored_outlook(name, request):
    run = request.getfixturevalue(name)
    future, stored = Future(run), run.outlook()
    rows = outlook_table(run.study, run.status(), future.under(Forcing.outlook(run.study, HORIZON)))
    pd.testing.assert_frame_equal(
        rows, stored.drop(columns=["model", "weather"]), atol=1e-4, check_dtype=False
    )


def test_it_carries_on_for_fifty_years_without_a_step(future, small_run):
    prospect = future.under(Forcing.outlook(future.study, 600), wells=np.arange(4))
    assert np.isfinite(prospect.quantile(0.05)).all()
    steps = np.abs(np.diff(prospect.level))
    assert (steps[:, HORIZON - 1 : 2 * HORIZON].max(axis=1) < 1.5 * steps[:, 24:].max(axis=1)).all()
    observed = small_run.study.observed[:4]
    assert (
        np.abs(prospect.level[:, -12:].mean(axis=1) - observed.mean(axis=1)) < 2 * observed.std(axis=1)
    ).all()
    some = future.under(Forcing.outlook(future.study, 600), np.array([3, 9, 300]), np.array([2]))
    np.testing.assert_allclose(some.level[0], prospect.level[2, [2, 8, 299]], atol=1e-5)


@given(st.floats(0, 200), st.floats(0, 100), st.sampled_from([None, 2003, "driest"]), st.floats(-3, 3))
def test_less_rain_never_raises_a_level(future, rain, more, year, warming):
    forcing = Forcing.outlook(future.study, 30).with_warming(warming)
    forcing = forcing.with_year(year) if year else forcing
    dry, wet = (future.under(forcing.with_rain(share)) for share in (rain, rain + more))
    assert (dry.level <= wet.level + 1e-5).all() and (dry.members <= wet.members + 1e-5).all()


def test_that_is_the_form_of_the_response_and_not_a_clip(small_run, future):
    fitted = small_run.load_model("response").weather_
    assert all((part >= 0).all() for part in (fitted.simulation.weights, fitted.simulation.slopes))
    assert all((part >= 0).all() for part in (fitted.correction.gains, fitted.correction.lagged))
    leads = np.array([1, 6, 9, 60])
    drier, usual = (
        future.under(Forcing.outlook(future.study, 600).with_rain(share), leads).level for share in (80, 100)
    )
    assert (drier < usual - 0.01).all()
    # The simulated wells rise by 1 m for each 33 mm of rain a month, of which they get 67.
    assert (usual - drier)[:, -1].mean() == pytest.approx(0.4, rel=0.25)


def test_bands_are_skewed_like_the_rain_and_wider_in_the_wet_season(small_run):
    rows = small_run.backtest("response", "unknown", lead=1)
    above, below = rows["high95_m"] - rows["level_m"], rows["level_m"] - rows["low95_m"]
    assert above.mean() > 1.1 * below.mean()
    by_month = (above + below).groupby(rows["date"].dt.month).mean()
    assert by_month[[3, 4, 5]].mean() > 1.3 * by_month[[9, 10, 11]].mean()


def test_wells_that_share_their_weather_are_low_together(small_run):
    ranks = small_run.table(DRAWS, lead=HORIZON)[DRAW_COLUMNS].to_numpy()
    low, high = count_range(np.full(len(ranks), 0.5), ranks)
    # Twelve coins would give 4 to 8.
    assert low <= 2 and high >= 10
    assert count_range(np.r_[1, 1, np.nan, np.zeros(9)], ranks) == (2, 2)


def test_a_forecast_of_no_rain_lowers_the_outlook_and_leaves_it_a_band(informed):
    study = without_later(informed.study)
    first = len(study.timeline)
    dry = WeatherForecast(str(study.timeline.edges[first]), first, {RAIN: np.zeros((1, 1, 6))}, np.ones(6))
    usual, told = (
        issue_outlooks(informed, replace(study, forecast=forecast), informed.status())["ensemble"].query(
            "lead == 1"
        )
        for forecast in (None, dry)
    )
    assert (told["level_m"] < usual["level_m"] - 0.05).all()
    assert (told["high95_m"] - told["level_m"] > 0.5 * (usual["high95_m"] - usual["level_m"])).all()


def test_reservoirs_that_leap_arrive_where_they_would_step_by_step(small_run):
    fitted, timeline = small_run.load_model("response").weather_.simulation, small_run.study.timeline
    wells, _, scales, count = fitted.weights.shape
    random, wanted = np.random.default_rng(0), np.array([0, 12, 13, 29])
    stresses, before = random.normal(size=(30, count, wells, 3)), random.normal(size=(2, scales, wells, 3))
    lower, upper = fitted.reservoirs(stresses, timeline, tuple(before))
    storage, after = fitted.storage(stresses, timeline, np.vstack(before).swapaxes(0, 1), wanted)
    np.testing.assert_allclose(storage, lower.sum(axis=1)[wanted], atol=1e-5)
    np.testing.assert_allclose(after.swapaxes(0, 1), np.vstack([lower[-1], upper[-1]]), atol=1e-5)
