import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gwlcore.figures import shap as figures
from gwlcore.views import explanation
from gwlcore.views.display import Gauge

ODD = "<img src=x>"
TABLE = pd.DataFrame(
    {
        "well_id": ["A"] * 4 + [ODD] * 2,
        "origin": pd.to_datetime(["2020-01-01"] * 2 + ["2021-01-01"] * 4),
        "period": ["backtest"] * 2 + ["outlook"] * 4,
        "feature": ["Rain", ODD] * 3,
        "value_m": [5.0, -1, 0.5, -2, 3, 0],
        "input_value": [9.0, 1, 1, 2, 4, 0],
        "input_unit": "",
        "base_m": 10.0,
        "level_m": np.repeat([14, 8.5, 13], 2),
    }
)


def test_the_leading_input_is_the_largest_part_of_the_outlook_in_either_direction():
    assert explanation.leading_inputs(explanation.outlook_parts(TABLE)).to_dict() == {"A": ODD, ODD: "Rain"}


def test_an_input_that_a_later_fit_left_out_counts_as_zero_there():
    table = TABLE[(TABLE["feature"] != "Rain") | (TABLE["period"] == "backtest")]
    assert not explanation.outlook_parts(table)["Rain"].any()
    assert explanation.importance(table)["Rain"] == 5 / 3


def test_findings_state_size_and_direction():
    assert explanation.shap_finding(explanation.importance(TABLE), "3 months").endswith(
        "“Rain” moves the forecasts most: 2.83 m from the usual"
    )
    assert "the more" in explanation.dependence_finding(pd.concat([TABLE] * 3), "Rain")
    assert "the less" in explanation.dependence_finding(pd.concat([TABLE] * 3), ODD)
    assert "the more" not in explanation.dependence_finding(TABLE, "Rain"), (
        "three forecasts show no direction"
    )
    assert explanation.waterfall_finding(TABLE[2:4]).endswith(
        f"{ODD}” matters most: it lowers the level by 2.00 m"
    )


def test_the_waterfall_runs_from_the_base_to_the_forecast():
    bars = figures.waterfall_chart(TABLE[2:4], Gauge()).data[1]
    assert (list(bars.base), list(bars.x)) == ([10, 8], [-2, 0.5])


@pytest.mark.parametrize(
    "draw",
    [
        figures.beeswarm_chart,
        lambda table: figures.dependence_chart(table, ODD, ODD),
        lambda table: figures.waterfall_chart(table, Gauge()),
    ],
)
def test_names_stay_text(draw):
    assert ODD not in str(draw(TABLE).to_dict())


@given(st.lists(st.floats(-5, 5), min_size=1, max_size=200))
def test_swarm_dots_stay_in_their_row_and_equal_ones_never_coincide(values):
    offsets = figures.swarm_offsets(pd.Series(values), 0.1)
    assert np.abs(offsets).max() <= 0.4
    assert len(set(zip(values, offsets, strict=True))) == len(values)
