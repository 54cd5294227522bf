"""The dashboard as a user meets it: started by `gwl app`, and used in Chromium."""

import re
import shutil
from urllib.parse import parse_qs, quote, urlsplit

import geopandas as gpd
import numpy as np
import openpyxl
import pytest
import shapely

from gwlcore.paths import APP, DEMO
from gwlcore.run.training import train
from tests.browser.driver import Server
from tests.simulated import simulated_tables, write_study

AWKWARD = [
    "<img src=x onerror=alert(1)>",
    "**a**",
    "@@#x",
    "=1+1",
    "0071",
    "沧州",
    "%{y} $x$ :smile: a&amp;b",
]
NEST = ["shallow", "deep"]


@pytest.fixture(scope="module")
def awkward_run(tmp_path_factory):
    """Awkward names for wells, zones and a driver, and two screens at one position."""
    tables = simulated_tables(names=[*AWKWARD, *NEST, "W1", "W2", "W3"])
    wells = tables["wells"]
    wells["lon"], wells["lat"] = 10 + 0.05 * (wells.index % 4), 50 + 0.04 * (wells.index // 4)
    wells.loc[wells["well_id"].isin(NEST), ["lon", "lat"]] = 10.12, 50.13
    tables["drivers"][AWKWARD[0]] = tables["drivers"]["temperature_c"] ** 2
    study = write_study(tmp_path_factory.mktemp("awkward") / "study", tables)
    halves = [shapely.box(9.95, 49.95, 10.08, 50.2), shapely.box(10.08, 49.95, 10.3, 50.2)]
    gpd.GeoDataFrame({"name": [AWKWARD[0], AWKWARD[2]]}, geometry=halves, crs=4326).to_file(
        study / "zones.geojson"
    )
    return train(study, study.parent / "run", horizon=6, effort="quick")


@pytest.fixture(scope="module")
def url(serve, awkward_run):
    return serve(awkward_run.folder)


def address(dashboard):
    return {name: values[0] for name, values in parse_qs(urlsplit(dashboard.page.url).query).items()}


def plotted(dashboard, name):
    """The values of a trace in the page's first chart, as Plotly holds them."""
    chart = dashboard.page.locator(".js-plotly-plot").first
    return chart.evaluate("(chart, name) => [...chart._fullData.find(trace => trace.name === name).y]", name)


def controls_that_write(dashboard):
    buttons = dashboard.page.get_by_role(
        "button", name=re.compile(r"\b(train|save|upload|pin|delete)\b", re.I)
    )
    return buttons.count() + dashboard.page.locator("input[type=file]").count()


def visit_every_page(dashboard):
    links = dashboard.page.get_by_test_id("stSidebarNavLink").get_by_test_id("stMarkdownContainer")
    titles = links.all_inner_texts()
    assert {"Network", "Skill", "Well"} <= set(titles)
    for title in titles:
        dashboard.go(title)
        assert dashboard.page.locator("h1, .gwl-notice").count(), f"{title} is empty"
        assert not dashboard.page.get_by_test_id("stMain").locator("img[src=x]").count(), title
        assert all(dashboard.drawn_wells(number) for number in range(dashboard.maps.count())), (
            f"{title}: blank map"
        )
        yield title


def test_a_map_click_shows_the_hydrograph_and_the_well_follows_to_other_pages(dashboard, url, awkward_run):
    dashboard.open(url)
    for well in NEST:
        dashboard.click_well(well)
        assert address(dashboard)["well"] == well
        np.testing.assert_allclose(
            plotted(dashboard, "Outlook")[1:], awkward_run.outlook(well=well)["level_m"]
        )
    dashboard.go("Well")
    assert dashboard.page.locator("h1").inner_text().startswith("deep ")
    assert address(dashboard)["well"] == "deep"


def test_controls_set_the_address_and_the_scores_are_the_runs(dashboard, url, awkward_run):
    dashboard.open(f"{url}/skill?lead=2&metric=nonsense")
    dashboard.page.get_by_role("radio", name="Observed").click()
    dashboard.settle().choose("Model", "Aquifer response")
    assert address(dashboard).items() >= {"lead": "2", "weather": "observed", "model": "response"}.items()

    dashboard.open(dashboard.page.url)
    shown = dashboard.page.locator(".gwl-numbers b").all_inner_texts()[:3]
    for text, model in zip(shown, ["response", "seasonal", "persistence"], strict=True):
        median = awkward_run.skill(model, "observed", 2)["rmse_m"].median()
        assert float(text.removesuffix(" m")) == pytest.approx(median, abs=0.005)


def test_awkward_names_appear_as_typed(dashboard, url, tmp_path):
    page = dashboard.open(url).page
    assert set(page.locator(".ytick").all_text_contents()) >= {AWKWARD[0], AWKWARD[2]}
    for name in AWKWARD:
        dashboard.click_well(name)
        assert page.locator(".tip div").first.inner_text() == name
        assert f"{name} is " in dashboard.text

    page.get_by_role("button", name="More").first.click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Excel").click()
    download.value.save_as(tmp_path / "map.xlsx")
    ids = openpyxl.load_workbook(tmp_path / "map.xlsx").active["A"]
    assert {cell.value for cell in ids if cell.data_type == "s"} >= set(AWKWARD)


def test_every_page_opens_on_a_trained_study(dashboard, url):
    dashboard.open(f"{url}/?well={quote(AWKWARD[0])}")
    seen = {
        title: (dashboard.maps.count(), controls_that_write(dashboard))
        for title in visit_every_page(dashboard)
    }
    assert seen["Network"][0] and seen["Skill"][0] and seen["Well"][0] and seen["Data"][1]


def test_every_page_opens_on_the_demo_and_says_that_it_is_simulated(dashboard, serve, tmp_path):
    dashboard.open(serve(train(DEMO, tmp_path, models="response").folder))
    maps = {}
    for title in visit_every_page(dashboard):
        assert title == "Data" or "Simulated data" in dashboard.text, title
        maps[title] = dashboard.maps.count()
    assert all(maps[title] for title in ("Network", "Skill", "Diversion", "Plan", "Present"))


def test_a_study_with_levels_only_trains_at_launch_and_every_page_opens(dashboard, serve, tmp_path):
    study = write_study(tmp_path / "study", {"levels": simulated_tables(wells=3, years=8)["levels"]})
    (study / "study.toml").write_text("simulated = true")
    dashboard.open(serve(study))
    dashboard.page.get_by_text("expected in").wait_for()
    dashboard.page.get_by_text("Still training").wait_for(state="detached")
    assert "No well has a position" in dashboard.settle().text
    for title in visit_every_page(dashboard):
        assert title == "Data" or "Simulated data" in dashboard.text, title


def test_a_deep_link_is_the_first_request_to_plain_streamlit(dashboard, awkward_run, tmp_path, monkeypatch):
    monkeypatch.setenv("GWL_RUN", str(awkward_run.folder))
    server = Server(None, tmp_path, command=["-m", "streamlit", "run", str(APP), "--server.port"])
    try:
        dashboard.open(f"{server.url}/well?well=0071&lead=4")
        assert dashboard.page.locator("h1").inner_text().startswith("0071 ")
        assert "Backtest 4 months ahead" in dashboard.text
        assert "Hydrogeologist" in dashboard.page.get_by_test_id("stSidebarNav").inner_text()
        assert {link.laddr.ip for link in server.process.net_connections()} == {"127.0.0.1"}
    finally:
        server.stop()


def test_a_shared_dashboard_is_view_only(dashboard, serve, awkward_run, small_run, tmp_path):
    run = shutil.copytree(awkward_run.folder, tmp_path / "run")
    shared_url = serve(run, "--host", "0.0.0.0")
    dashboard.open(f"{shared_url}/?run={quote(str(small_run.folder))}")
    assert "View only" in dashboard.text
    # The link to another folder on the disk is ignored.
    dashboard.click_well("0071")
    assert not [title for title in visit_every_page(dashboard) if controls_that_write(dashboard)]
    assert not controls_that_write(dashboard.open(f"{shared_url}/data"))
