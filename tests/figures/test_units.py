"""The reader's display, and what a view says it is about."""

import numpy as np
import pandas as pd
import pytest

from gwlcore.figures import theme
from gwlcore.figures.maps import WellMap
from gwlcore.figures.scales import Ramp
from gwlcore.figures.units import in_units, on_gauge, with_depths
from gwlcore.report.tables import written
from gwlcore.views.about import About
from gwlcore.views.display import Display, Gauge, amount

FEET = Display(feet=True)


def levels_chart():
    figure = theme.blank_chart("Weeks ahead", "Level (m)").add_hline(7)
    figure.add_scatter(x=[1, 2], y=[3.048, np.nan], customdata=[6.096, 1.0], hovertemplate="%{y:.2f} m")
    return figure.update_yaxes(range=[0, 9])


def test_feet_reach_every_number_on_an_axis_in_metres_and_no_other():
    figure = levels_chart()
    with FEET.applied():
        shown = in_units(in_units(figure))
    (trace,) = shown.data
    assert (trace.y[0], trace.customdata[0], trace.x[0]) == pytest.approx((10, 20, 1))
    assert (shown.layout.yaxis.title.text, trace.hovertemplate) == ("Level (ft)", "%{y:.2f} ft")
    assert (shown.layout.shapes[0].y0, shown.layout.yaxis.range[1]) == pytest.approx(
        (22.966, 29.528), abs=1e-3
    )
    assert figure.data[0].y[0] == 3.048 and in_units(figure) is figure


def test_depth_grows_downwards():
    shown = on_gauge(levels_chart(), Gauge(10))
    assert shown.data[0].y[0] == pytest.approx(6.952) and shown.layout.shapes[0].y0 == 3
    assert shown.layout.yaxis.range == (10, 1) and shown.layout.yaxis.title.text == "Depth below ground (m)"
    assert on_gauge(theme.blank_chart(), Gauge(10)).layout.yaxis.autorange == "reversed"
    assert Gauge(10).span(6, 7) == "3.00 to 4.00 m deep" and Gauge().span(6, 7) == "6.00 to 7.00 m"


def test_maps_and_tables_in_feet_and_as_depth(small_run):
    study = small_run.study
    rows = pd.DataFrame({"Level (m)": 3.048, "Trend (m a year)": 0.3048, "Rain (mm)": 5.0}, study.wells.index)
    with Display(depth=True, feet=True).applied():
        table = in_units(with_depths(rows, study, ["Level (m)"])).iloc[0]
        shown = in_units(WellMap(study.wells, rows["Level (m)"], Ramp("Level (m)", 0, 6.096), rows))
        text = Gauge.of(study, study.wells.index[0]).text(3.048)
    depth = study.wells["ground_elevation_m"].iloc[0] / 0.3048 - 10
    expected = {"Depth below ground (ft)": depth, "Level (ft)": 10, "Trend (ft a year)": 1, "Rain (mm)": 5}
    assert table.to_dict() == pytest.approx(expected) and text == f"{depth:.2f} ft deep"
    assert shown.scale.high == pytest.approx(20) and shown.table()["Level (ft)"].iloc[0] == pytest.approx(10)
    assert amount(3.048) == "3.05 m"


def test_a_download_says_what_it_holds_without_overwriting_its_own_columns():
    about = About(
        "month", "W1", dates=(pd.Timestamp("2020-03"),), model="response", weather="observed", lead=3
    )
    rows = about.labelled(pd.DataFrame({"model": ["seasonal"]}))
    assert rows.iloc[0].tolist() == ["seasonal", "W1", "observed", 3, "month", pd.Timestamp("2020-03")]
    assert about.sentence() == "Well W1, March 2020, “Aquifer response”, 3 months ahead, weather observed."
    assert about.titled("Readings") == "W1: Readings" and about.titled("At W1") == "At W1"


@pytest.mark.parametrize(
    ("form", "text"), [("%.0f%%", "1980%"), ("%d", "1980"), ("%,.3f", "1,980.200"), ("%+.1f m", "+1980.2 m")]
)
def test_a_pinned_table_keeps_its_formats(form, text):
    assert written(pd.Series([1980.2, np.nan]), form) == [text, ""]
