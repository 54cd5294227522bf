"""What makes a map of thousands of wells fast, checked without a clock."""

import geopandas as gpd
import numpy as np
import pytest
import shapely
from streamlit.testing.v1 import AppTest

from gwlcore.run.training import train
from tests.simulated import simulated_tables

WELLS = 2000
CORNER = "corner"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Two round zones of many vertices, one well apart from the crowd, and some that end before the test."""
    names = [f"W{number:04}" for number in range(WELLS - 1)]
    tables = simulated_tables(names=[*names, CORNER], years=8, weather=False)
    wells, levels = tables["wells"], tables["levels"]
    wells[["lon", "lat"]] = np.random.default_rng(0).uniform([10, 50], [11, 50.5], (WELLS, 2))
    wells.loc[wells["well_id"] == CORNER, ["lon", "lat"]] = 10.5, 50.65
    tables["levels"] = levels[
        ~levels["well_id"].isin(names[::9]) | (levels["date"] < levels["date"].median())
    ]
    study = tmp_path_factory.mktemp("large")
    for name, table in tables.items():
        table.to_parquet(study / f"{name}.parquet")
    circles = shapely.buffer(shapely.points([10.25, 10.75], 50.25), 0.24, quad_segs=500)
    gpd.GeoDataFrame({"name": ["West", "East"]}, geometry=circles, crs=4326).to_file(study / "zones.geojson")
    return train(study, tmp_path_factory.mktemp("large-run"), models="seasonal", horizon=4)


@pytest.fixture(scope="module")
def url(serve, run):
    return serve(run.folder)


def test_a_control_sends_no_geometry_and_a_click_repaints_nothing(dashboard, url, run):
    page, files, messages = dashboard.page, [], []
    page.on("request", lambda request: f"{url}/media/" in request.url and files.append(request.url))
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: messages.append(frame)))
    dashboard.open(f"{url}/skill?lead=1&metric=nse")
    live = dashboard.maps.first.evaluate_handle("map => map.liveMap")
    places, colours = live.evaluate("map => [map.data.wells.places, map.data.wells.codes]")
    assert dashboard.drawn_wells() > WELLS / 2
    assert not live.evaluate(
        "map => map.deck.layerManager.getLayers().some(l => l.constructor.layerName == 'PathLayer')"
    )

    files.clear(), messages.clear()
    page.get_by_role("slider").press("ArrowRight")
    dashboard.settle()
    assert live.evaluate("map => map.data.wells.codes") != colours
    assert not files
    (message,) = [message for message in messages if b'"codes"' in message and places.encode() in message]
    # After the component's own code come a byte for each well, in base64, and the layers' styles.
    assert len(message[message.index(b'{"layers"') :]) < 4 / 3 * WELLS + 6000

    live.evaluate("map => { map.draw = () => (map.repainted = true); }")
    dashboard.click_well(CORNER)
    assert (
        f"NSE: {run.skill('ensemble', 'unknown', 2, CORNER)['nse'].item():.2f}".rstrip("0").replace("-", "−")
        in page.locator(".tip").inner_text()
    )
    assert f"{CORNER}: forecasts made 2 months ahead" in dashboard.text
    assert not live.evaluate("map => map.repainted")

    page.get_by_role("slider").press("ArrowRight")
    assert dashboard.settle().page.locator(".tip").is_hidden(), "it holds the last lead's numbers"


def test_the_next_page_takes_over_the_map_with_its_files_and_any_chosen_view(dashboard, url):
    files = []
    dashboard.page.on("request", lambda request: files.append(request.url))
    live = dashboard.open(url).maps.first.evaluate_handle("map => map.liveMap")
    dashboard.go("Skill")
    assert dashboard.maps.first.evaluate("(map, live) => map.liveMap === live", live)
    assert "Gain over baseline" in dashboard.maps.first.inner_text() and dashboard.drawn_wells() > WELLS / 2
    assert files.count(f"{url}/{live.evaluate('map => map.data.wells.places')}") == 1

    zoom = lambda: live.evaluate("map => map.view.zoom")  # noqa: E731
    wide = zoom()
    dashboard.go("Well")
    assert zoom() < wide, "the narrower map must still show all wells"
    dashboard.point_at(CORNER)
    dashboard.page.mouse.wheel(0, -400)
    dashboard.settle()
    chosen = zoom()
    dashboard.go("Network")
    assert zoom() == chosen != wide


@pytest.mark.parametrize(
    ("typed", "well", "said"),
    [
        ("W7", "W7", None),
        (" w12345 ", "W12345", None),
        ("W123", "W123", None),
        ("999", None, "38 wells"),
        ("(", None, "No well"),
    ],
)
def test_among_too_many_wells_to_list_an_id_is_typed(typed, well, said):
    def search():
        import pandas as pd

        from pages.parts.frame import shell

        shell._search(pd.Index([f"W{number}" for number in range(20_000)]))

    app = AppTest.from_function(search, default_timeout=60).run()
    app.text_input[0].input(typed).run()
    assert app.session_state["shared view"] == {"well": well} if well else app.toast[0].value.startswith(said)
    assert not app.text_input[0].value


def test_a_filtered_map_downloads_as_a_layer_with_the_runs_scores(dashboard, url, run, tmp_path):
    page = dashboard.open(f"{url}/skill?lead=3&metric=coverage80&only_zone=East").page
    page.get_by_role("button", name="More").first.click()
    with page.expect_download() as download:
        page.get_by_role("button", name="GeoPackage").click()
    download.value.save_as(tmp_path / "skill.gpkg")
    layer = gpd.read_file(tmp_path / "skill.gpkg").set_index("well_id")

    east = run.study.wells.query("zone == 'East'")
    scores = run.skill("ensemble", "unknown", 3).set_index("well_id").reindex(east.index)
    assert layer.index.tolist() == east.index.tolist() and 0 < scores["n"].count() < len(east)
    np.testing.assert_allclose(layer.iloc[:, 0], scores["coverage80"])
    np.testing.assert_allclose(layer.geometry.x, east["lon"])
    assert layer[["model", "weather", "lead"]].drop_duplicates().to_numpy().tolist() == [
        ["ensemble", "unknown", 3]
    ]
