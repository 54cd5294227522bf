"""The weather control, new sites, the table of changes and saved scenarios, as a manager uses them."""

import shutil

import pytest

from gwlcore.forcing.pumping import Change
from gwlcore.run.folder import Run
from gwlcore.scenario.saved import save_scenario, saved_scenarios
from gwlcore.scenario.scenario import Scenario
from gwlcore.views.scenario import Basin


@pytest.fixture(scope="module")
def run(small_run, tmp_path_factory):
    return Run(shutil.copytree(small_run.folder, tmp_path_factory.mktemp("whatifs") / "run"))


@pytest.fixture(scope="module")
def url(serve, run):
    return serve(run.folder)


@pytest.fixture(scope="module")
def basin(run):
    return Basin.of(run)


def test_the_network_map_follows_the_held_rain_slider_and_the_well_keeps_the_weather(dashboard, url):
    page = dashboard.open(f"{url}/?lead=6").page
    box, drawn = (
        page.locator(".st-key-rain input").bounding_box(),
        dashboard.maps.first.get_attribute("data-drawn"),
    )
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"], box["y"] + box["height"] / 2, steps=4)
    page.get_by_role("heading", name="all 12 wells low").wait_for()
    page.locator(f".map:not([data-drawn='{drawn}'])").wait_for()
    assert "rain=" not in page.url
    page.mouse.up()
    page.wait_for_url("**rain=0*")
    dashboard.settle().choose("Weather ahead", "As in 2004")
    assert "2004" in page.locator(".gwl-headline").inner_text()
    assert "2004" in dashboard.go("Well").text
    assert page.locator(".st-key-rain input").input_value() == "0"


def test_a_well_is_placed_on_the_map_dragged_and_combined_with_a_cut_from_a_file(
    dashboard, url, basin, tmp_path
):
    page = dashboard.open(f"{url}/diversion").page
    assert "backdated to 1 January 2000" in page.locator(".gwl-headline").inner_text()
    page.locator(".st-key-placing").get_by_text("Well").click()
    page.get_by_role("heading", name="Click the map").wait_for()
    dashboard.settle().click_well("W00")
    dashboard.headline("With a new well of 200 m³ a day")
    assert "starts on 1 January 2014" in page.locator(".gwl-headline").inner_text()
    page.locator("[data-testid=glide-cell-0-0]").filter(has_text="W00").first.wait_for(state="attached")
    page.locator(".st-key-share input").press("ArrowRight")
    page.wait_for_url("**250.0*")
    dashboard.headline("With a new well of 250 m³ a day")

    (file := tmp_path / "cut.csv").write_text("months;pumping_pct\n4-6;40\n")
    page.get_by_text("Changes by place and date").click()
    page.locator("input[type=file]").set_input_files(file)
    page.get_by_text("cut.csv").wait_for()
    dashboard.settle()
    dashboard.button("Apply", exact=True).click()
    cut = Scenario(years=5, changes=(Change(months=(4, 5, 6), pumping_pct=40),))
    dashboard.headline(basin.compare(cut).finding())


def test_the_date_stays_when_the_years_change(dashboard, url):
    page = dashboard.open(f"{url}/diversion?years=3&date=-18").page
    assert "June 2012" in page.locator(".gwl-headline").inner_text()
    page.get_by_role("button", name="Scenario").first.click()
    page.get_by_role("slider", name="Years past the record").press("Home")
    page.wait_for_url("**years=0*")
    assert "June 2012" in dashboard.settle().page.locator(".gwl-headline").inner_text()


def test_a_saved_scenario_is_shown_deleted_and_restored(dashboard, url, run, basin):
    dry = Scenario(pumping=80, years=2, weather=2004, warming=1.5)
    save_scenario(run.folder, "Dry", dry)
    page = dashboard.open(f"{url}/diversion").page
    page.get_by_text("Compare with saved scenarios").click()
    dashboard.button("Show on the map", exact=True).click()
    dashboard.headline(basin.compare(dry).finding())
    dashboard.button("Delete", exact=True).click()
    restore = page.get_by_role("button", name="Restore")
    restore.wait_for()
    assert not saved_scenarios(run.folder)
    restore.click()
    dashboard.button("Delete", exact=True).wait_for()
    assert saved_scenarios(run.folder) == {"Dry": dry}
