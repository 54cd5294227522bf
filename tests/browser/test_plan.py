"""The Plan page, as a manager uses it."""

import pytest

from gwlcore.report.story import Story
from gwlcore.scenario.planning.files import read_plan
from gwlcore.scenario.planning.thresholds import saved_edits
from tests.report.awkward import WELLS, awkward_run


@pytest.fixture(scope="module")
def told(tmp_path_factory):
    return Story(awkward_run(tmp_path_factory, warned=True))


def finding(dashboard):
    return dashboard.settle().page.locator("h1").inner_text()


def test_edited_thresholds_and_a_saved_plan_outlast_the_tab(dashboard, serve, told, tmp_path):
    url, first = serve(told.run.folder), told.planning
    page = dashboard.open(f"{url}/plan").page
    assert finding(dashboard) == first.finding()
    dashboard.click_well(WELLS[0])
    assert first.course_title(WELLS[0])[1] in dashboard.text

    dashboard.open(f"{url}/plan?confidence=0.8")
    cautious = finding(dashboard)
    page.get_by_role("button", name="Save").click()
    page.get_by_label("Name", exact=True).fill("Ours")
    page.get_by_role("button", name="Save with the run").click()
    page.wait_for_url("**saved=Ours**")

    dashboard.open(f"{url}/plan")
    dashboard.choose("Quotas", "Ours")
    assert finding(dashboard) == cautious != first.finding()
    grid = page.get_by_test_id("stDataFrame").first
    page.evaluate("delete window.showSaveFilePicker")
    with page.expect_download() as download:
        # The button can be pointed at only while the grid is hovered over, which any shift of the page ends.
        grid.get_by_role("button", name="Download as CSV").dispatch_event("click")
    download.value.save_as(tmp_path / "quotas.csv")
    assert any(share < 100 for _, share in read_plan(tmp_path / "quotas.csv").plan)

    dashboard.open(f"{url}/plan")
    page.get_by_role("button", name="Thresholds").click()
    dashboard.settle()
    page.get_by_role("dialog").locator(".dvn-scroller").click(position={"x": 10, "y": 52})
    for key in ("ArrowRight", "Enter"):
        page.keyboard.press(key, delay=200)
    page.locator(".gdg-input").fill("99")
    page.keyboard.press("Enter")
    dashboard.settle()
    page.get_by_role("button", name="Apply").click()
    page.get_by_role("button", name="Thresholds (edited)").wait_for()
    assert [list(levels.values()) for levels in saved_edits(told.run.folder).values()] == [[99]]
    dashboard.open(f"{url}/plan")
    assert finding(dashboard) == told.planning.finding()
    assert told.planning.finding().endswith("for 1, no cut is enough")
