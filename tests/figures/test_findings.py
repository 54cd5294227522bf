"""The numbers and sentences of the Network, Skill and Well pages."""

import html

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gwlcore.evaluation.counts import DRAW_COLUMNS, DRAWS
from gwlcore.evaluation.status import well_status
from gwlcore.figures.status import class_numbers
from gwlcore.figures.text import plotly_text
from gwlcore.report.tables import as_text
from gwlcore.study.load import load_study
from gwlcore.views import skill, status
from gwlcore.views.comparison import drought_bias_finding
from gwlcore.views.density import area_medians, areas_finding
from gwlcore.views.network import Network
from gwlcore.views.reliability import reliability_finding, reliability_table
from gwlcore.views.skill import simulation_sentence
from gwlcore.views.text import number, share_of_wells
from tests.simulated import write_study


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Twelve years of a falling, a rising, an abandoned and a young well. `falling` has a gap and a spike."""
    dates = pd.date_range("2000-01-01", periods=144, freq="MS")
    ramp = pd.Series(np.arange(144) / 100, dates)
    falling = (-ramp).drop(dates[130])
    falling[dates[40]] = 500
    wells = {"falling": falling, "rising": ramp, "abandoned": -ramp[:100], "young": ramp[-30:]}
    levels = pd.concat(wells, names=["well_id", "date"]).rename("level_m").reset_index()
    return load_study(write_study(tmp_path_factory.mktemp("findings"), {"levels": levels}))


def test_stale_and_young_wells_are_not_counted(study):
    table = status.standing(well_status(study))
    assert table["status"].dropna().to_dict() == {"falling": "Very low", "rising": "Very high"}
    assert status.status_finding(table) == "1 of 2 wells is low for the time of year"
    caveats = status.status_caveats(table, "status", "month")
    assert "1 well not counted: not read for over a year" in caveats
    assert "1 well not counted: under five years of readings in this season" in caveats


def test_thresholds_from_percentiles_are_called_statistical(study):
    table = status.standing(well_status(study))
    assert status.class_counts(table, "threshold").tolist() == [1, 0, 2]
    assert "3 wells judged by statistical thresholds" in status.status_caveats(table, "threshold", "month")


def test_counts_ahead_add_up_chances_where_every_central_forecast_is_normal(small_run):
    chances = dict(zip(status.CHANCE_COLUMNS, (0.1, 0.28, 0.42, 0.1, 0.1, 0.1, 0.5), strict=True))
    outlook, now = small_run.outlook().assign(status="normal", **chances), small_run.status()
    now.loc[now.index[:2], "stale"] = True
    table = status.standing(now, outlook[outlook["lead"] == 2].set_index("well_id"))
    assert status.status_finding(table, "status", "2 months").startswith("In 2 months, about 4 of 10 wells")
    for colouring, counts in {"status": [1, 3, 4, 1, 1], "threshold": [1, 4, 5]}.items():
        assert status.expected_counts(table, colouring).tolist() == counts
        assert status.counts_by_lead(now, outlook, colouring).loc[2].tolist() == counts


def test_tiles_count_the_map_while_the_headline_gives_the_expected_count_with_its_range(small_run):
    chances = dict(zip(status.CHANCE_COLUMNS, (0.1, 0.3, 0.4, 0.1, 0.1, 0.1, 0.5), strict=True))
    outlook, now = small_run.outlook(lead=2).assign(status="normal", **chances), small_run.status()
    table = status.standing(now, outlook.set_index("well_id"))
    draws = outlook[["well_id", "lead"]].assign(**dict(zip(DRAW_COLUMNS, range(DRAWS), strict=True)))
    shown = Network(small_run.study, table, now["as_of"].iloc[0], lead=2, draws=draws)
    # Wells that share all their weather are low all together, or not at all.
    assert shown.finding().startswith("In 2 months, about 5 of 12 wells (0 to 12) are expected to be low")
    by_lead = status.counts_by_lead(now, outlook, "status", draws)
    assert by_lead.loc[2, ["low_from", "low_to"]].tolist() == [0, 12]
    assert shown.map_title() == "Central forecast for February 2014: none of 12 wells low"
    assert [tile[0] for tile in class_numbers(table)] == ["0", "0", "12", "0", "0"]


def test_many_high_wells_are_the_main_finding_with_the_shortness_of_their_records(small_run):
    now = small_run.status().assign(status=["low"] + ["normal"] * 4 + ["very high"] * 7, provisional=True)
    assert status.status_finding(status.standing(now)) == (
        "7 of 12 wells are high for the time of year, and 1 low, on under ten years of record"
    )
    assert status.status_finding(status.standing(now.assign(stale=now["status"] != "low"))) == (
        "The one well is low for the time of year; 11 others cannot be judged"
    )


def test_an_areas_count_and_median_are_of_the_same_wells():
    members, nse = pd.Series([1, 1, 1, 2], list("abcd")), pd.DataFrame({"own": [0.2, 0.4, 0.9]}, list("abz"))
    assert area_medians(members, nse).reset_index().to_numpy().tolist() == [[1, 2, pytest.approx(0.3)]]
    assert areas_finding(members, nse["own"]).endswith("at 2 wells in 1 dense area, and 0.90 at 1 elsewhere")


def test_the_drought_title_gives_the_ends_of_its_bars():
    table = pd.DataFrame({"drought_bias_m": [0.43, 0.36, 0.8]})
    assert drought_bias_finding(table).endswith("every model runs too high, by 0.36 to 0.80 m")
    assert drought_bias_finding(table - 0.4).endswith("from −0.04 m to +0.40 m")


def test_honest_chances_lie_on_the_diagonal_and_timid_ones_are_named():
    random = np.random.default_rng(0)
    chances = random.random(20_000)
    happened = random.random(len(chances)) < chances
    assert reliability_finding(reliability_table(chances, happened)).startswith(
        "Wells were low about as often as forecast"
    )
    assert reliability_finding(reliability_table(chances / 2, happened)) == (
        "Where the chance of being low was put at 40%, wells were low 80% of the time"
    )


def test_counts_and_years_are_written_as_such():
    assert as_text(pd.Series([224, 1980, np.nan], name="Readings")) == ["224", "1980", ""]
    assert as_text(pd.Series([3.0], name="Level (m)")) == ["3.00"] and share_of_wells(0, 1) == "no well"


def test_groups_are_ranked_by_their_share_of_low_wells(study):
    zones = pd.Series({"falling": "south", "rising": "north", "abandoned": "west", "young": ""}, name="zone")
    counts = status.counts_by_group(status.standing(well_status(study)), zones)
    assert status.low_wells(counts).to_dict() == {"south": 1, "north": 0} and counts.index[0] == "south"


def scores(nse, n=(10, 30, 10)):
    columns = {"nse": nse, "rmse_m": 0.5, "n": n, "coverage80": [1, 0.5, 1], "coverage95": 1.0}
    return pd.DataFrame(columns, ["a", "b", "c"])


def test_models_are_compared_on_the_same_wells_and_coverage_counts_readings():
    both = {"response": scores([0.9, 0.7, -5]), "seasonal": scores([0.2, 0.4, np.nan])}
    assert skill.trust_sentence(both, "1 week") == (
        "Backtest 1 week ahead, weather unknown: median NSE 0.80 at 2 wells (seasonal baseline 0.30). "
        "The 80% and 95% bands held 70% and 100% of readings."
    )


def test_an_undefined_nse_says_so():
    both = {"response": scores(np.nan), "seasonal": scores(np.nan)}
    assert "NSE not defined; median RMSE 0.50 m" in skill.trust_sentence(both, "1 week")
    assert number(np.nan) == "not defined" and number(-0.001) == "0.00"


@given(st.text("<>&%{}$ab;#沧"))
def test_escaped_text_reads_back_as_typed_and_holds_no_markup(text):
    escaped = plotly_text(text)
    assert html.unescape(escaped) == text and not any(sign in escaped for sign in ("<", "%{", "$"))


def test_a_simulation_stands_beside_its_measured_coverage():
    rows = pd.DataFrame({"observed_m": [0, 0, 0, 4, None], "level_m": 0.0, "low95_m": -1.0, "high95_m": 1.0})
    assert simulation_sentence(rows) == "The simulation's RMSE is 2.00 m. Its 95% band held 75% of readings."
