"""A view says what it holds, keeps the reader's place and work, and fits a room's screens."""

import io
import re

import pandas as pd
import pytest

from gwlcore.report import pins
from gwlcore.report.story import Story
from tests.browser.driver import Dashboard
from tests.report.awkward import awkward_run

CUT_OFF = "table => table.scrollWidth > table.clientWidth + 1"
RUN_TOGETHER = "tiles => tiles.some(tile => tile.firstChild.scrollWidth > tile.clientWidth + 1)"


@pytest.fixture(scope="module")
def told(tmp_path_factory):
    return Story(awkward_run(tmp_path_factory, warned=True))


@pytest.fixture(scope="module")
def url(serve, told):
    return serve(told.run.folder)


def menu(dashboard, key):
    dashboard.page.locator(f".st-key-panel-{key}").get_by_role("button", name="More").click()


def test_tiles_count_the_maps_download_and_the_readers_place_is_kept(dashboard, url):
    page = dashboard.open(f"{url}/?lead=5&show=threshold&well=W1&weather=observed").page
    menu(dashboard, "status")
    with page.expect_download() as download:
        dashboard.button("CSV").click()
    page.keyboard.press("Escape")
    rows = pd.read_csv(io.BytesIO(download.value.path().read_bytes()))
    tiles = dict(text.split("\n")[::-1] for text in page.locator(".gwl-numbers div").all_inner_texts())
    assert tiles == {label: str((rows["Threshold"] == label).sum()) for label in tiles} and len(tiles) == 3
    assert rows[["model", "weather", "lead"]].drop_duplicates().to_numpy().tolist() == [
        ["ensemble", "unknown", 5]
    ]

    finding = page.locator("h1").inner_text()
    page.get_by_role("link", name="Open this well").click()
    page.get_by_role("heading", level=1, name=re.compile("^W1 .* 5 months")).wait_for()
    assert dashboard.settle().go("Network").page.locator("h1").inner_text() == finding
    page.set_viewport_size({"width": 360, "height": 740})
    dashboard.open(f"{url}/skill?unit=ft")
    name, search = (page.locator(part).bounding_box() for part in (".gwl-study", ".st-key-search"))
    assert name["y"] + name["height"] <= search["y"]
    assert not page.locator(".gwl-numbers div").evaluate_all(RUN_TOGETHER)


def test_a_pin_holds_its_own_view_once_and_two_editors_keep_their_captions(dashboard, browser, url, told):
    page = dashboard.open(f"{url}/models?model=persistence&lead=2").page
    menu(dashboard, "leaderboard")
    dashboard.button("Pin to the story").dblclick(delay=150)
    page.get_by_text("Pinned.").first.wait_for()
    dashboard.settle()
    (key,) = pins.pin_keys(told.run)
    step = pins.pinned_step(told.run, key)
    assert "2 months ahead, weather unknown." in step.note and "No-change" not in step.note
    assert step.panels[0].view["Inside the 80% band"].str.fullmatch(r"\d+%").all()

    other = Dashboard(browser)
    for editor in (dashboard, other):
        editor.open(f"{url}/present?step=99").button("Edit the story").click()
        editor.page.get_by_label("Caption").first.wait_for()
    for editor, row, caption in ((dashboard, 0, "Mine"), (other, 1, "Theirs")):
        editor.page.get_by_label("Caption").nth(row).fill(caption)
        editor.page.keyboard.press("Escape")
        editor.button("Done").click()
        editor.page.get_by_role("dialog").wait_for(state="detached")
    other.page.context.close()
    assert [entry.caption for entry in told.entries()[:2]] == ["Mine", "Theirs"]


def test_in_full_screen_tables_fit_and_a_well_is_found_shown_as_depth_and_cleared(dashboard, url, told):
    at = [entry.key for entry in told.shown()].index("plan") + 1
    page = dashboard.open(f"{url}/present?step={at}&levels=depth&unit=ft").page
    for width, height in ((1400, 1050), (1280, 1024), (1024, 768)):
        page.set_viewport_size({"width": width, "height": height})
        assert not dashboard.settle().page.locator(".gwl-table").evaluate(CUT_OFF)
    page.keyboard.press("f")
    page.get_by_test_id("stSidebar").wait_for(state="hidden")
    page.keyboard.press("Home")
    page.wait_for_url("**step=1*")
    dashboard.settle()
    page.keyboard.press("/")
    page.keyboard.type("W3")
    page.get_by_role("option", name="W3").click()
    clear = dashboard.button("Clear W3")
    clear.wait_for()
    axis = dashboard.settle().page.locator(".js-plotly-plot").evaluate("chart => chart.layout.yaxis")
    assert axis["title"]["text"] == "Depth below ground (ft)" and axis["range"][0] > axis["range"][1]
    page.keyboard.press("c")
    clear.wait_for(state="hidden")
    page.keyboard.press("/")
    page.keyboard.press("PageDown")
    page.wait_for_url("**step=2*")
