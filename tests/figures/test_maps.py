import json

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from gwlcore.figures import deck
from gwlcore.figures.basemap import base_map
from gwlcore.figures.maps import Shapes, Surface, WellMap, pump_shapes, round_levels
from gwlcore.figures.scales import Classes, Ramp
from gwlcore.figures.theme import MUTED

GREYS = Ramp("Grey", 0, 10, ("#000000", "#ffffff"))


def test_a_ramp_mixes_its_stops_and_holds_its_ends():
    colours = GREYS.colours(np.array([-5, 0, 5, 10, np.inf, np.nan]))
    assert list(colours) == ["#000000", "#000000", "#808080", "#ffffff", "#ffffff", MUTED]


@given(st.lists(st.floats(-1e6, 1e6), min_size=1))
def test_a_larger_value_never_gets_an_earlier_colour(values):
    codes = Ramp.of("", np.array(values)).codes(np.sort(values)).astype(int)
    assert codes.min() >= 1 and (np.diff(codes) >= 0).all()


def test_classes_colour_by_label_and_escape_their_legend():
    scale = Classes("<b>", {"<img src=x>": "#111111", "low": "#222222"})
    assert list(scale.colours(pd.Series(["low", None, "other", "<img src=x>"]))) == [
        "#222222",
        MUTED,
        MUTED,
        "#111111",
    ]
    assert (
        "&lt;img src=x&gt;" in scale.legend() and "<img" not in scale.legend() and "<b>" not in scale.legend()
    )


def test_a_surface_has_north_at_the_top_and_is_clear_where_it_has_no_value():
    surface = Surface(np.array([[0, 0], [10, np.nan]]), np.array([1.0, 2.0]), np.array([50.0, 52.0]), GREYS)
    pixels = surface.pixels()
    assert (
        pixels[0, 0].tolist() == [255] * 4
        and pixels[1, 0].tolist() == [0, 0, 0, 255]
        and pixels[0, 1, 3] == 0
    )
    assert surface.bounds == (0.5, 49, 2.5, 53)


def test_a_national_surface_is_drawn_at_its_own_latitudes():
    lat = np.linspace(40.1, 59.9, 100)
    north_of_50 = np.column_stack([10.0 * (lat > 50)] * 2)
    white = Surface(north_of_50, np.array([1.0, 2.0]), lat, GREYS).pixels()[:, 0, 0] == 255
    # In Mercator 40°, 50° and 60° lie at 0.763, 1.011 and 1.317.
    assert white.mean() == pytest.approx((1.317 - 1.011) / (1.317 - 0.763), abs=0.01)


def test_the_contours_of_a_cone_are_circles_at_their_labels():
    axis = np.linspace(-1, 1, 81)
    cone = np.hypot(*np.meshgrid(axis, axis))
    lines = Surface(cone, axis, axis, GREYS, contours=3).contour_lines().table
    assert set(lines["level"]) == {"0.5", "1"}
    for level, line in lines.itertuples(index=False):
        np.testing.assert_allclose(np.hypot(*shapely.get_coordinates(line).T), float(level), atol=0.01)


@given(st.floats(-1e4, 1e4), st.floats(1e-3, 1e4), st.integers(1, 20))
def test_round_levels_are_few_and_lie_within_the_values(low, span, count):
    levels = round_levels(np.array([low, low + span]), count)
    assert len(levels) <= count + 1 and (np.abs(levels - low - span / 2) <= span / 2 + 1e-9).all()


@pytest.mark.parametrize(
    ("bounds", "town", "sea", "land"),
    [
        ((4, 51.5, 6, 53), "Amsterdam", (3, 53), (6, 52)),
        ((100, 13, 101, 14.2), "Bangkok", (100.5, 13), (100.5, 14)),
        ((177, -19, 179, -16), "Suva", (178, -19.9), (178, -17.8)),
    ],
)
def test_the_base_map_knows_coasts_and_towns(bounds, town, sea, land):
    base = base_map(bounds)
    water = shapely.get_parts(base.outlines["water"])
    assert shapely.contains_xy(water, *sea).any() and not shapely.contains_xy(water, *land).any()
    assert town in set(base.towns["name"])


def columns_in(file):
    header, _, numbers = file.partition(b"\0")
    header = json.loads(header)
    return {
        name: [value if texts is None else [*texts, None][int(value)] for value in values]
        for (name, texts), values in zip(header, np.frombuffer(numbers).reshape(len(header), -1), strict=True)
    }


def test_a_table_reaches_the_browser_with_its_texts_dates_and_gaps():
    table = pd.DataFrame(
        {
            "沧\0州": ["a\0b", None, "a\0b"],
            "date": pd.to_datetime(["2020-02-29", None, "1999-01-01"]),
            "class": pd.Categorical([None, "Low", "High"]),
            "volume": [123_456_789_012, 0, -1],
        }
    )
    assert columns_in(deck.table_file(table)) == {
        "沧\0州": ["a\0b", None, "a\0b"],
        "date": ["2020-02-29", None, "1999-01-01"],
        "class": [None, "Low", "High"],
        "volume": [123_456_789_012, 0, -1],
    }


def test_outlines_are_written_once_and_again_when_their_names_or_fills_change():
    wells, box = pd.DataFrame({"lon": [10.0], "lat": [50.0]}, ["a"]), shapely.box(10, 50, 11, 51)

    def files(name, value):
        served, table = {}, pd.DataFrame({"name": [name], "value": [value], "geometry": [box]})
        shapes = [Shapes(table, "name", fill="value", scale=GREYS)]
        deck.live_map(
            WellMap(wells, wells["lon"], GREYS, shapes=shapes), lambda *file: served.update([file[:2]]) or ""
        )
        return served["shapes-0"], served["labels-0"]

    outlines, names = files("North", 0)
    assert files("North", 0)[0] is outlines
    assert files("North", 10)[0] != outlines and files("South", 0)[1] != names


def test_the_live_map_keeps_names_out_of_its_layers_and_fetches_nothing_from_outside():
    wells = pd.DataFrame({"lon": [10, np.nan, 10.1], "lat": [50, np.nan, 50.1]}, ["@@#x", "unplaced", "0071"])
    area = Shapes(pd.DataFrame({"name": ["@@=y"], "geometry": [shapely.box(10, 50, 11, 51)]}), "name")
    view = WellMap(wells, pd.Series({"0071": 10.0, "unplaced": 0.0}), GREYS, shapes=[area])
    files = {}
    sent = json.dumps(
        deck.live_map(view, lambda name, content, kind: files.update({name: content}) or f"media/{name}")
    )
    assert "@@#x" not in sent and "@@=y" not in sent and "://" not in sent
    assert columns_in(files["places"]) == {"id": ["@@#x", "0071"], "lon": [10, 10.1], "lat": [50, 50.1]}
    np.testing.assert_equal(columns_in(files["details"]), {"Grey": [np.nan, 10]})
    assert len(view.table()) == 3


def test_only_pumps_with_a_position_are_drawn_and_counted():
    pumps = pd.DataFrame({"lon": [10.0, np.nan, 11.0], "lat": [50.0, 51.0, 52.0]})
    shapes = pump_shapes(pumps)
    assert shapely.get_coordinates(shapes.table["geometry"]).tolist() == [[10, 50], [11, 52]]
    assert "2 pumps" in shapes.scale.legend()
    assert pump_shapes(pumps.iloc[[1]]) is None
