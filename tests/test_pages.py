"""Network, Skill and Well on odd wells and views, run without a browser."""

import html
import re
import time

import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

from gwlcore.paths import APP
from gwlcore.run.jobs import background
from gwlcore.run.training import train
from gwlcore.run.updating import update
from gwlcore.views.explanation import Explanation
from tests.simulated import simulated_tables, write_study


@pytest.fixture(scope="module")
def odd_run(tmp_path_factory):
    """Wells that are constant, read once, never read, abandoned and new, in a run that has been updated."""
    folder = tmp_path_factory.mktemp("odd")
    tables = simulated_tables(names=["plain", "constant", "once", "never", "abandoned", "new"], pumping=False)
    levels = tables["levels"]
    well, year = levels["well_id"], levels["date"].dt.year
    levels.loc[well == "constant", "level_m"] = 7.0
    left_out = (well == "once") & (levels["date"] != "2012-06-01") | (well == "abandoned") & (year > 2005)
    levels = levels[~(left_out | (well == "never") | (well == "new") & (year < 2013))]
    older = tables | {"levels": levels[levels["date"] < pd.Timestamp("2013")]}
    run = train(write_study(folder / "older", older), folder / "run", horizon=3, effort="quick")
    update(run, write_study(folder / "newer", tables | {"levels": levels}))
    return run


@pytest.fixture
def read(odd_run, monkeypatch):
    """The words on a page, opened with this view in the address."""
    monkeypatch.setenv("GWL_RUN", str(odd_run.folder))

    def read(page, **view):
        app = AppTest.from_file(APP, default_timeout=120).switch_page(f"pages/{page}.py")
        app.query_params.update(view)
        markup = " ".join(element.proto.body for element in app.run().get("html"))
        assert not app.exception and "gwl-fault" not in markup
        return html.unescape(re.sub("<.*?>", " ", markup))

    return read


@pytest.mark.parametrize(
    ("well", "said"),
    [
        ("plain", "Read December 2013"),
        ("constant", "no forecast: a level that never changes"),
        ("once", "no forecast: a single reading"),
        ("abandoned", "has not been read since December 2005"),
        ("new", "too short a record"),
        ("missing", "no well “missing”"),
    ],
)
def test_an_odd_well_says_what_is_odd(read, well, said):
    assert said in read("well", well=well)
    assert "as of December 2013" in read("network", well=well, lead="2")
    assert "Tested from" in read("skill", well=well)


def test_wells_that_are_left_out_get_their_own_reasons(read):
    said = read("skill")
    assert "No score at 5 wells." in said and "No reading in the test period: 1 well." in said
    assert "A level that never changes: 1 well." in said
    assert "1 well not counted: no forecast, for a level that never changes" in read("network", lead="2")


def test_explain_shows_the_outlook_of_the_other_pages_after_an_update_too(small_run, odd_run):
    for run, well in ((small_run, "W03"), (odd_run, "plain")):
        why, outlook = Explanation.of(run, "response", 3), run.outlook(lead=3, well=well).iloc[0]
        rows = why.forecasts(well)["outlook"]
        assert rows["origin"].iloc[0] == outlook["origin"] and not why.outdated
        assert rows["base_m"].iloc[0] + rows["value_m"].sum() == pytest.approx(outlook["level_m"], abs=1e-3)
    assert "abandoned" not in why.parts.index and why.typical_well != "abandoned"


@pytest.mark.parametrize("page", ["network", "skill", "drivers", "models", "explain", "present"])
def test_a_page_in_feet_says_nothing_in_metres(read, page):
    said = read(page, unit="ft", levels="depth", well="plain", lead="2", metric="rmse_m", step="4")
    assert not re.search(r"\d m\b|\(m\b", said) and (page in ("drivers", "network") or " ft" in said)


def test_a_view_that_makes_no_sense_falls_back_to_the_first(read):
    assert read("skill", model="<b>", lead="99", weather="", metric="n") == read("skill")


def test_a_missing_model_is_offered_and_trained(tmp_path, monkeypatch):
    study = write_study(tmp_path / "study", {"levels": simulated_tables(wells=2, years=6)["levels"]})
    run = train(study, tmp_path / "run", models="seasonal", horizon=2)
    monkeypatch.setenv("GWL_RUN", str(run.folder))

    def script():
        from pages.parts.frame import current, training

        training.has_model(current.run(), "cnn")
        training.has_model(current.run(), "response")

    app = AppTest.from_function(script, default_timeout=120).run()
    assert "cnn needs a drivers table" in app.get("html")[0].proto.body
    (offer,) = app.button
    assert "on its way" in offer.click().run().get("html")[1].proto.body
    while background.is_training(run.folder):
        time.sleep(0.1)
    assert "response" in run.models() and not app.run().button


def test_a_filter_narrows_the_counts(read):
    assert "4 of 6 wells" in read("network", by="land_use", only_2="field")
    assert "No well passes" in read("skill", by="ground_elevation_m", only_1_from="33.2", only_1_to="33.8")


@pytest.mark.parametrize("metric", ["rmse_m", "coverage80", "bias_m"])
def test_each_kind_of_score_can_be_mapped(read, metric):
    assert "at each well" in read("skill", metric=metric, model="persistence")
