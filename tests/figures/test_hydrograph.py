"""The Well page's chart and sentences."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gwlcore.api.plot import well_figure
from gwlcore.evaluation.status import well_status
from gwlcore.figures.hydrograph import hydrograph_chart
from gwlcore.figures.well import well_numbers
from gwlcore.study.load import load_study
from gwlcore.views.display import Display
from gwlcore.views.hydrograph import Hydrograph
from tests.simulated import write_study

OUTLOOK = pd.DataFrame(
    {"lead": [1, 2], "level_m": [1.5, 1.93], "low80_m": [1.4, 1.8], "high80_m": [1.6, 2.1]}
)


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    """Twelve years of four wells under ground at 5 m. `falling` has a gap and a spike."""
    dates = pd.date_range("2000-01-01", periods=144, freq="MS")
    ramp = pd.Series(np.arange(144) / 100, dates)
    falling = (-ramp).drop(dates[130])
    falling[dates[40]] = 500
    wells = {"falling": falling, "rising": ramp, "late": ramp[:-2], "dry": (-ramp).clip(lower=-1.3)}
    levels = pd.concat(wells, names=["well_id", "date"]).rename("level_m").reset_index()
    tables = {"levels": levels, "wells": pd.DataFrame({"well_id": list(wells), "ground_elevation_m": 5.0})}
    study = load_study(write_study(tmp_path_factory.mktemp("hydrograph"), tables))
    return {well: Hydrograph(study, status) for well, status in well_status(study).iterrows()}


def test_it_shows_what_cleaning_did_without_losing_its_scale(shown):
    figure = hydrograph_chart(shown["falling"], "all")
    traces = {trace.name: trace for trace in figure.data}
    assert "2010-11-01" in traces["Gap filled"].x and list(traces["Set aside"].x) == ["2003-05-01"]
    assert traces["Set aside"].text[0].startswith("500")
    assert traces["Set aside"].y[0] < figure.layout.yaxis.range[1] < 1
    assert "Warning −1.07 m (statistical)" in traces
    assert shown["falling"].cleaning()["action"].value_counts().to_dict() == {"filled": 2, "dropped": 1}


def test_a_change_is_called_only_when_its_band_excludes_none(shown):
    rising = replace(shown["rising"], outlook=OUTLOOK)
    assert rising.finding(1).endswith("no clear change expected in 1 month")
    assert rising.finding(2).endswith("should rise 0.50 m in 2 months")
    drier = OUTLOOK.assign(level_m=OUTLOOK["level_m"] - 0.2, date=pd.Timestamp("2012-02"))
    edited = replace(rising, outlook=drier, unedited=OUTLOOK, edits="With less rain")
    assert edited.finding(2) == "With less rain, rising would be 0.20 m lower than otherwise in February 2012"


def test_a_well_that_was_read_earlier_names_its_dates(shown):
    outlook = OUTLOOK.assign(origin=pd.Timestamp("2011-12-01"), date=pd.to_datetime(["2012-01", "2012-02"]))
    assert replace(shown["late"], outlook=outlook).finding(2) == (
        "late was very high for the time of year in October 2011, and should rise 0.52 m by February 2012"
    )
    untested = replace(shown["late"], outlook=outlook.assign(low80_m=np.nan, high80_m=np.nan))
    assert untested.finding(2).endswith("has no tested outlook for February 2012")


def test_a_dry_well_gets_no_class_and_no_promise(shown):
    assert replace(shown["dry"], outlook=OUTLOOK).finding(2).startswith("dry looks dry")
    assert well_numbers(shown["dry"], 2)[1][0] == "Dry?"


def test_depth_in_feet_reaches_the_tiles_and_turns_the_axis(shown):
    with Display(depth=True, feet=True).applied():
        axis, tiles = hydrograph_chart(shown["rising"], "all").layout.yaxis, well_numbers(shown["rising"], 1)
    assert tiles[0][0] == f"{(5 - 1.43) / 0.3048:.2f} ft deep" and tiles[2] == (
        "0.39 ft",
        "Rise a year, over the record",
    )
    assert axis.title.text.startswith("Depth") and axis.range[0] > 5 > 3.57 > axis.range[1]


def test_python_gets_the_pages_figure(small_run):
    figure = well_figure(small_run, "W03", lead=2)
    traces = {trace.name: trace for trace in figure.data}
    assert np.allclose(traces["Outlook"].y[1:], small_run.outlook(well="W03")["level_m"])
    assert "Backtest, 2 months ahead" in traces and figure.layout.title.text.startswith("W03 is ")
