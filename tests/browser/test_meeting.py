"""The Diversion, Plan and Present pages and the report, as a manager and a presenter use them."""

import io
import re
from dataclasses import replace

import pandas as pd
import pytest
import rasterio

from gwlcore.figures.maps import PUMP_COLOUR, pump_shapes
from gwlcore.figures.plan import plan_map
from gwlcore.report.document import write_report
from gwlcore.report.pins import pin
from gwlcore.report.story import LONGEST_CAPTION, Story
from gwlcore.scenario.saved import save_scenario, saved_scenarios
from gwlcore.scenario.scenario import Scenario
from tests.browser.driver import Dashboard
from tests.report.awkward import EAST, WELLS, WEST, awkward_run

OVERFLOW = """() => {
    const main = document.querySelector('[data-testid=stMain]');
    const parts = `.st-key-slide :is(.gwl-headline, .gwl-caption, .gwl-numbers, .gwl-note, .gwl-table,
        .stPlotlyChart, .stBidiComponent)`;
    const boxes = [...document.querySelectorAll(parts)].map((part) => part.getBoundingClientRect());
    const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 2
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2;
    return {
        scrolls: main.scrollHeight > main.clientHeight + 1 || main.scrollWidth > main.clientWidth + 1,
        clipped: boxes.some((box) => box.bottom > innerHeight || box.right > innerWidth),
        overlaps: boxes.some((a, at) => boxes.slice(0, at).some((b) => overlap(a, b))),
    };
}"""


@pytest.fixture(scope="module")
def told(tmp_path_factory):
    return Story(awkward_run(tmp_path_factory))


@pytest.fixture(scope="module")
def url(serve, told):
    return serve(told.run.folder)


def downloaded(dashboard, name):
    with dashboard.page.expect_download() as download:
        dashboard.button(name).click()
    return download.value.path().read_bytes()


def test_the_map_follows_a_held_slider_and_the_exports_agree(dashboard, url, told):
    page = dashboard.open(f"{url}/diversion").page
    slider, before = page.locator(".st-key-share input"), dashboard.maps.first.get_attribute("data-drawn")
    box = slider.bounding_box()
    page.mouse.move(box["x"] + 5, box["y"] + 10)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.8 * box["width"], box["y"] + 10, steps=6)
    share = int(slider.input_value())
    dashboard.headline(told.basin.compare(Scenario(diversion=share)).finding(), exact=True)
    page.locator(f".map:not([data-drawn='{before}'])").wait_for()
    assert share > 100 and "diversion=" not in page.url
    page.mouse.up()
    page.wait_for_url(f"**diversion={share}")

    slider.press("ArrowLeft")
    page.wait_for_url(f"**diversion={share - 1}")
    shown = told.basin.compare(Scenario(diversion=share - 1))
    assert re.search(
        "reruns the response model on the [CG]PU", dashboard.settle().page.locator(".stMain").text_content()
    )
    dashboard.button("Export").click()
    table = pd.read_csv(io.BytesIO(downloaded(dashboard, "Every well and date")))
    assert table.groupby("date")["effect_m"].mean().iloc[-1] == pytest.approx(shown.mean[0], abs=1e-3)
    with rasterio.open(io.BytesIO(downloaded(dashboard, "GeoTIFF"))) as image:
        assert image.read(3)[::-1] == pytest.approx(shown.grids().effect, abs=1e-4, nan_ok=True)


def test_play_runs_from_the_start_where_nothing_has_happened_yet(dashboard, url):
    page = dashboard.open(f"{url}/diversion").page
    dashboard.button("Play").click()
    page.get_by_role("heading", name="Without the diversion, levels would be the same", exact=True).wait_for()
    dashboard.button("Pause").click()
    page.wait_for_url("**date=-*")


@pytest.mark.parametrize("name", ["diversion", "plan"])
def test_the_pumps_leave_the_map_when_switched_off(dashboard, url, told, name):
    page = dashboard.open(f"{url}/{name}").page
    key = dashboard.maps.first.get_by_text(f"{len(told.run.study.pumping.pumps)} pumps")
    key.wait_for()
    page.locator(".st-key-view-pumps label").click()
    key.wait_for(state="detached")
    assert dashboard.settle().drawn_wells() and "pumps=" in page.url


def test_a_pin_and_a_scenario_join_the_story_and_every_step_fits(dashboard, url, told):
    page = dashboard.open(f"{url}/diversion?diversion=40").page
    dashboard.button("More").click()
    dashboard.button("Pin to the story").click()
    page.get_by_text("Pinned.").wait_for()
    page.keyboard.press("Escape")
    dashboard.button("Save").click()
    page.get_by_label("Name", exact=True).fill(WELLS[0])
    dashboard.button("Save with the run").click()
    page.get_by_text("Saved “").wait_for()
    assert saved_scenarios(told.run.folder) == {WELLS[0]: Scenario(diversion=40)}

    dashboard.open(f"{url}/present")
    dashboard.button("Edit the story").click()
    page.get_by_label("Caption").last.fill("**Look** here")
    page.keyboard.press("Enter")
    dashboard.settle().page.get_by_role("button", name="Up", exact=True).last.click()
    dashboard.settle()
    assert told.entries()[-2].pinned and told.entries()[-2].caption == "**Look** here"

    for entry in told.entries():
        told.edit(entry.key, caption=("A long caption. " * 20)[:LONGEST_CAPTION])
    dashboard.open(f"{url}/present")
    entries = told.shown()
    for size, key, order in (((1366, 768), "PageDown", entries), ((1920, 1080), "ArrowLeft", entries[::-1])):
        page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
        for entry in order:
            page.locator(".gwl-topic").get_by_text(entry.topic, exact=True).wait_for()
            dashboard.headline(told.step(entry).title, exact=True)
            assert not any(page.evaluate(OVERFLOW).values()), (entry.key, size, page.evaluate(OVERFLOW))
            assert dashboard.drawn_wells() and dashboard.maps.first.bounding_box()["height"] > 0.4 * size[1]
            page.keyboard.press(key)


def test_the_slider_stays_live_in_full_screen_and_keys_still_turn(dashboard, url, told):
    page = dashboard.open(f"{url}/present?step=6").page
    page.keyboard.press("f")
    page.get_by_test_id("stSidebar").wait_for(state="hidden")
    page.locator("input[type=range]").click()
    share = int(page.locator("[type=range]").input_value())
    dashboard.headline(told.basin.compare(Scenario(diversion=share)).finding(), exact=True)
    assert not any(page.evaluate(OVERFLOW).values())
    page.keyboard.press("ArrowRight")
    dashboard.headline(told.planning.finding(), exact=True)
    page.keyboard.press("f")
    dashboard.button("Report").click()
    assert b"Data, method and limits" in downloaded(dashboard, "The whole story")


@pytest.mark.parametrize("time_zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_the_report_opens_from_disk_and_prints_a_step_to_a_page(browser, told, tmp_path, time_zone):
    save_scenario(told.run.folder, EAST, Scenario(pumping=50, zones=(WEST,), years=2))
    write_report(told.run, tmp_path / "report.html")
    reader, requests = Dashboard(browser, timezone_id=time_zone), []
    page = reader.page
    page.on("request", lambda request: request.url.startswith("data:") or requests.append(request.url))
    page.on("console", lambda message: message.type == "error" and reader.faults.append(message.text))
    page.goto((tmp_path / "report.html").as_uri())
    page.locator("body[data-drawn]").wait_for()

    assert page.locator(".step h2").all_inner_texts() == [told.step(entry).title for entry in told.shown()]
    assert [area.locator(".well").count() for area in page.locator(".map").all()] == [12] * len(told.shown())
    assert page.get_by_text(f"Scenario: {EAST}", exact=True).count() == 2
    assert page.get_by_role("cell", name=WEST, exact=True).count() == 1
    sheets = len(re.findall(rb"/Type\s*/Page\b", page.pdf(prefer_css_page_size=True)))
    assert sheets == page.locator("section").count() == len(told.shown()) + 2

    wells, dots = told.run.study.wells.index, page.locator(".map").first.locator(".well")
    for name in WELLS[:1] + WELLS[-2:]:
        dots.nth(wells.get_loc(name)).dispatch_event("click")
        popup = page.locator(".leaflet-popup").filter(has=page.get_by_text(name, exact=True))
        readings = popup.locator(".js-plotly-plot").evaluate("chart => chart.data[0]")
        status = told.run.status().loc[name]
        assert (readings["x"][-1], readings["y"][-1]) == (
            "2013-12-01",
            pytest.approx(status["level_m"], abs=0.0051),
        )
        assert "Date: 2013-12-01" in popup.inner_text()
    assert not reader.faults and len(requests) == 1
    page.context.close()


@pytest.mark.parametrize("subject", [{"well": WELLS[0]}, {"zone": WEST}])
def test_a_sheet_is_one_page(dashboard, told, tmp_path, subject):
    write_report(told.run, tmp_path / "sheet.html", **subject)
    dashboard.page.goto((tmp_path / "sheet.html").as_uri())
    dashboard.page.locator("body[data-drawn]").wait_for()
    assert next(iter(subject.values())) in dashboard.page.locator("h2").inner_text()
    assert len(re.findall(rb"/Type\s*/Page\b", dashboard.page.pdf(prefer_css_page_size=True))) == 1


def test_a_pinned_maps_pumps_have_their_legends_colour_in_the_report(dashboard, tmp_path_factory, tmp_path):
    run = awkward_run(tmp_path_factory)
    pumps = run.study.pumping.pumps
    pin(run, "Pumps", "", replace(plan_map(Story(run).planning, False), shapes=[pump_shapes(pumps)]))
    write_report(run, tmp_path / "report.html")
    dashboard.page.set_content((tmp_path / "report.html").read_text("utf-8"))
    dashboard.page.locator("body[data-drawn]").wait_for()
    assert dashboard.page.locator(f".map path[fill='{PUMP_COLOUR}']").count() == len(pumps)


def test_a_visitor_moves_the_slider_but_cannot_save_pin_or_edit(dashboard, serve, told):
    page = dashboard.open(f"{serve(told.run.folder, '--host', '0.0.0.0')}/diversion").page
    page.locator(".st-key-share input").press("End")
    dashboard.headline(told.basin.compare(Scenario(diversion=200)).finding(), exact=True)
    dashboard.button("More").click()
    dashboard.button("CSV").wait_for()
    writes = page.get_by_role("button", name=re.compile("Save|Pin|Edit"))
    assert not writes.count()
    page.keyboard.press("Escape")
    dashboard.go("Present").button("Report").wait_for()
    assert not writes.count()
