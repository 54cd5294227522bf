"""From files as they come to a forecast, without leaving the browser."""

from dataclasses import replace

import geopandas as gpd
import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

from gwlcore.importing.fetch import DATA_SETS
from gwlcore.paths import DASHBOARD
from gwlcore.run.jobs.background import cancel_training
from pages.parts.data import upload  # noqa: F401  Imported before `view_only` is patched.
from tests.browser.driver import free_port
from tests.simulated import simulated_tables

ODD_NAME = "<img src=x onerror=alert(1)> **沧州**"


def agency_files(folder):
    """A German export of depths in centimetres, and a projected shapefile."""
    tables = simulated_tables()
    levels, wells = tables["levels"], tables["wells"]
    export = {
        "Messstelle": levels["well_id"],
        "Datum": levels["date"].dt.strftime("%d.%m.%Y"),
        ODD_NAME: ((100 - levels["level_m"]) * 100).round(1),
    }
    text = "Export\n\n" + pd.DataFrame(export).to_csv(sep=";", decimal=",", index=False)
    (folder / "export.csv").write_text(text, encoding="utf-8")
    points = gpd.points_from_xy(wells["lon"], wells["lat"], crs=4326)
    layer = gpd.GeoDataFrame({"KENNUNG": wells["well_id"], "GOK_m": 100.0}, geometry=points)
    layer.to_crs(3857).to_file(folder / "pegel.shp")
    return sorted(folder.iterdir()), levels


def test_from_upload_to_a_forecast(serve, small_run, dashboard, tmp_path):
    files, levels = agency_files(tmp_path)
    well, url, page = levels["well_id"].iloc[0], serve(small_run.folder), dashboard.page

    def press(name):
        page.get_by_role("button", name=name).last.click()

    dashboard.open(url + "/data?stage=add")
    page.locator("input[type=file]").first.set_input_files(files)
    for answer in ("day-first", "Depth", "Centimetres"):
        page.get_by_test_id("stMain").get_by_text(answer, exact=True).click()
    page.get_by_text("Do these look right?").wait_for()
    assert f"column {ODD_NAME}" in dashboard.settle().text
    assert dashboard.drawn_wells() == 12
    press("Save and check")
    page.get_by_text("12 of 12 wells can be forecast").wait_for()

    page.get_by_role("button", name="Train", exact=True).click()
    press("Cancel")
    page.get_by_text("Training was stopped").wait_for()
    page.get_by_role("button", name="Resume", exact=True).click()
    page.get_by_text("You may close this tab").wait_for()
    address = page.url
    page.goto("about:blank")
    dashboard.open(address)
    page.get_by_role("button", name="See the forecasts").wait_for()
    page.get_by_role("button", name="Cancel").wait_for(state="detached")
    press("See the forecasts")
    dashboard.maps.first.wait_for()
    dashboard.settle().click_well(well).go("Well")

    assert well in dashboard.text
    chart = page.locator(".js-plotly-plot").first
    outlook = chart.evaluate("chart => [...chart._fullData.find(trace => trace.name == 'Outlook').y]")
    # It starts at the last reading, which went in as a depth in centimetres, and runs twelve months on.
    assert outlook[0] == pytest.approx(levels["level_m"][levels["well_id"] == well].iloc[-1], abs=0.01)
    assert len(outlook) == 13

    dashboard.go("Data")
    page.get_by_text("Runs", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Zip").first.click()
    download.value.save_as(tmp_path / "sent.zip")
    page.locator("input[type=file]").set_input_files(tmp_path / "sent.zip")
    page.wait_for_url("**/*sent-*")
    assert "My wells" in dashboard.settle().text


@pytest.fixture
def app(monkeypatch, tmp_path):
    """The page without a browser."""
    monkeypatch.setenv("GWL_HOME", str(tmp_path / "home"))
    monkeypatch.setattr("pages.parts.frame.page.settle_streamlit", lambda: False)
    monkeypatch.setattr("pages.parts.frame.access.view_only", lambda: False)
    yield AppTest.from_file(DASHBOARD / "pages/data.py", default_timeout=60)
    # With no run to open, the page starts to train the demo.
    for run in tmp_path.glob("home/runs/*"):
        cancel_training(run)


def shown(app):
    return " ".join(html.proto.body for html in app.get("html"))


def press(app, label):
    next(button for button in app.button if button.label == label).click().run()


def test_a_folder_is_saved_as_it_is_now_and_another_file_of_one_name_is_asked_again(app, tmp_path):
    export = tmp_path / "in" / "export.csv"
    export.parent.mkdir()
    rows = "".join(
        f"A,{year}-0{month}-01,{month}.5\n" for year in range(2000, 2020) for month in range(1, 10)
    )
    export.write_text("Well,Date,Level (m)\n" + rows)
    app.query_params["stage"] = "add"
    app.run().text_input(key="folder 0").set_value(str(export.parent)).run()
    app.pills[0].set_value("depth").run()
    assert "a head (up is positive)" not in shown(app)
    export.write_text("Well,Date,Level (m)\n" + rows.replace("A,", "B,"))
    assert "a head (up is positive)" in shown(app.run())
    app.pills[0].set_value("head").run()
    press(app, "Save and check")
    study = tmp_path / "home/studies/My wells"
    assert pd.read_csv(study / "levels.csv").iloc[0].to_dict() == {
        "well_id": "B",
        "date": "2000-01-01",
        "level_m": 1.5,
    }

    app.selectbox(key="study step").set_value("quarter").run()
    assert "one step is a quarter" in shown(app)
    press(app, "Undo")
    assert "one step is a month" in shown(app)
    app.text_input(key="remove first").set_value("2019-01-01")
    press(app, "Remove these")
    assert len(pd.read_csv(study / "levels.csv")) == 171
    press(app, "Remove the whole study")
    assert not study.exists()
    press(app, "Bring back My wells")
    assert (study / "levels.csv").exists()


def test_fetching_without_a_network_says_so(app, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setitem(
        DATA_SETS, "seppe", replace(DATA_SETS["seppe"], url=f"http://127.0.0.1:{free_port()}")
    )
    app.run().button(key="fetch seppe").click().run()
    assert any("no network" in html.proto.body for html in app.get("html"))


def test_the_page_is_inert_when_the_dashboard_is_shared(app, monkeypatch):
    monkeypatch.setattr("pages.parts.frame.access.view_only", lambda: True)
    app.run()
    assert "view only" in app.get("html")[0].proto.body
    assert not (app.button or app.text_input or app.get("file_uploader"))
