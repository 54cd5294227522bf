"""Records that are short, late, or read once a year."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gwlcore.models.base import Options, Request
from gwlcore.models.response.model import Response
from gwlcore.run.statistics.summary import headline_scores
from gwlcore.run.training import train
from gwlcore.study.load import load_study
from tests.simulated import simulated_tables, write_study


def trained(folder, tables, **options):
    return train(write_study(folder / "study", tables), folder / "run", **options)


def test_wells_read_each_january_are_scored_a_year_ahead_and_get_no_band_for_july(tmp_path):
    dates, random = (
        pd.date_range("1990-01-15", periods=31, freq=pd.DateOffset(years=1)),
        np.random.default_rng(0),
    )
    levels = pd.DataFrame(
        {
            "well_id": np.repeat(["A", "B"], 31),
            "date": np.tile(dates, 2),
            "level_m": random.normal(10, 0.25, 62),
        }
    )
    run = trained(tmp_path, {"levels": levels})
    lead, scores = headline_scores(run)
    assert (run.study.timeline.step, lead) == ("quarter", 4) and scores["rmse_m"].between(0.1, 0.6).all()
    outlook = run.outlook()
    january = outlook["date"].dt.month == 1
    assert outlook.loc[~january, ["low80_m", "high95_m", "p_below_warning"]].isna().all(axis=None)
    assert (outlook["high80_m"] - outlook["low80_m"])[january].between(0.3, 2).all()


@pytest.fixture(scope="module")
def uneven(tmp_path_factory):
    """W00 is read in summer only, W01 only from the test period on, and the weather is recorded for six years."""
    tables = simulated_tables(wells=8, pumping=False)
    levels, drivers = tables["levels"], tables["drivers"]
    winter = (levels["well_id"] == "W00") & ~levels["date"].dt.month.isin([6, 7, 8])
    early = (levels["well_id"] == "W01") & (levels["date"] < "2011-03-01")
    tables |= {"levels": levels[~winter & ~early], "drivers": drivers[drivers["date"] >= "2008"]}
    return trained(tmp_path_factory.mktemp("uneven"), tables, test_from="2011-01-01", horizon=8)


def test_a_season_that_only_other_wells_were_read_in_gets_a_wide_band(uneven):
    rows = uneven.outlook(well="W00").set_index("date")
    width = rows["high80_m"] - rows["low80_m"]
    whole_year = simulated_tables(wells=8, pumping=False)["levels"].query("well_id == 'W00'")["level_m"]
    assert width["2014-02-01"] > whole_year.quantile(0.9) - whole_year.quantile(0.1)
    assert width["2014-02-01"] > width["2014-07-01"]


def test_a_well_that_starts_late_responds_like_its_neighbours(uneven):
    def error(model, weather):
        return uneven.skill(model, weather, 3, "W01")["rmse_m"].item()

    assert error("response", "observed") < error("response", "unknown") < error("persistence", "unknown")


def test_a_short_weather_record_still_gives_bands_that_hold(uneven):
    skill = uneven.skill("response", "unknown")
    assert np.average(skill["coverage80"], weights=skill["n"]) == pytest.approx(0.8, abs=0.1)


def test_the_default_test_period_can_score_the_horizon(tmp_path):
    folder = write_study(tmp_path, simulated_tables(wells=2, years=6, pumping=False))
    assert load_study(folder).split.in_test(12)[:, -1].sum() >= 10


def test_weather_that_a_well_never_had_does_not_move_it_when_it_comes(tmp_path):
    tables = simulated_tables(wells=3, years=8, pumping=False)
    whole = load_study(write_study(tmp_path / "whole", tables))
    tables["drivers"] = tables["drivers"].query("well_id != 'W00'")
    study, request = (
        load_study(write_study(tmp_path / "part", tables)),
        Request(np.arange(1), np.array([[70]]), "observed"),
    )
    model = Response(Options(3)).fit(study, len(study.dates))
    assert model.projection(study, np.arange(3)).responds.tolist() == [False, True, True]
    np.testing.assert_allclose(model.predict(whole, request).level, model.predict(study, request).level)
    # With no well to learn from, there is no forecast, and no error.
    assert np.isnan(
        Response(Options(3)).fit(study, 5).predict(study, replace(request, weather="unknown")).level
    ).all()
