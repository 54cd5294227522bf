"""How fast the dashboard answers in Chromium, beside a plain Streamlit page.

    python -m benchmarks.pages RUN [--pages Network Skill]

Every time runs from the input event to the repainted page, map or hydrograph. A control is moved on to
values that it has not had. One with two values returns to the first, so there the slowest time is the uncached one.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from unittest.mock import patch

import psutil
from playwright.sync_api import Browser, Locator, sync_playwright

from benchmarks import slider
from benchmarks.stopwatch import CANVAS, HYDROGRAPH, PAGE, Stopwatch, Timing
from gwlcore.run.folder import Run
from tests.browser.driver import Dashboard, Server, launch_chromium

CONTROLS = {
    "Skill": [
        *("lead", "weather", "metric", "model"),
        *("Density/bandwidth", "Density/densest", "Density/density", "Density/areas"),
        "Filter/only_zone",
    ],
    "Network": ["lead-or-now", "Model/model", "rain", "future", "show", "Filter/only_zone"],
    "Well": [],
    "Skill drivers": ["feature", "lead", "weather", "metric", "model"],
    "Models": ["lead", "weather", "metric"],
    "Explain": ["lead", "input"],
    "Present": [],
    "Data": [],
    "Diversion": ["share", "pumps", "share", "dates", "layer", "aquifer", "relief"],
    "Plan": ["pumps", "show", "goal", "confidence", "phase", "within"],
}
"""Each page's map controls, by their names in the address bar, behind their menu if they are in one. The order
matters: a plan within one year leaves `phase` a single choice."""
DRAGGED = ("share", "rain", "dates")
CLICKED = ("Network", "Skill")
CHANGES = 3
SLIDER_MOVES = 12
SLOW_MS = 4000
"""An action is not repeated if that would take longer than this in all, to bound the benchmark's time."""
CALM_MS = 120
IDLE_PERCENT = 2
PLAIN_PAGE = Path(__file__).with_name("plain_page.py")


def measure_pages(run: Path, pages: Sequence[str] = tuple(CONTROLS)) -> None:
    """Prints the figures. A page that shows an error, or a control that repaints nothing, raises."""
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        plain = plain_page(browser, run, Path(scratch))
        started = time.perf_counter()
        with Server(run, Path(scratch)) as server:
            watch = Stopwatch(Dashboard(browser, calm_ms=CALM_MS), server)
            watch.dashboard.page.goto(server.url)
            watch.dashboard.page.locator(".map[data-drawn]").wait_for()
            print(f"{'Launch to first map':<34}{1000 * (time.perf_counter() - started):7,.0f} ms")
            while server.process.cpu_percent(0.3) > IDLE_PERCENT:
                pass
            print(f"{'Launch to an idle server':<34}{1000 * (time.perf_counter() - started):7,.0f} ms")
            for title in pages:
                if title != "Network":
                    visit(watch, title, "first visit")
            for title in pages:
                visit(watch, title, "later visit")
                use(watch, title, plain)
            print(f"Dashboard memory after all pages: {resident(server):.2f} GB")
            assert not watch.dashboard.faults, watch.dashboard.faults


def plain_page(browser: Browser, run: Path, scratch: Path) -> list[float]:
    """The milliseconds of a slider step with the wells alone and then, if the run has any, with the pumps too."""
    queries, times = {"wells": "", "wells and pumps": "?pumps=1"}, []
    options = ["--server.headless=true", "--server.address=127.0.0.1", "--browser.serverAddress=127.0.0.1"]
    command = ["-m", "streamlit", "run", str(PLAIN_PAGE), *options, "--browser.gatherUsageStats=false"]
    with (
        patch.dict(os.environ, GWL_RUN=str(run)),
        Server(None, scratch, command=[*command, "--server.port"]) as server,
    ):
        for drawn, query in list(queries.items())[: 2 if Run(run).study.pumping else 1]:
            watch = Stopwatch(Dashboard(browser, calm_ms=CALM_MS), server)
            watch.dashboard.page.goto(server.url + query)
            watch.dashboard.page.locator(".stDeckGlJsonChart canvas").wait_for()
            steps = changes(watch.dashboard.settle().page.locator(".st-key-view-lead"))
            timings = repeated(watch, steps, until=CANVAS, on=".stDeckGlJsonChart canvas")
            times.append(report(f"Plain page, {drawn}", timings))
            watch.dashboard.page.context.close()
    return times


def resident(server: Server) -> float:
    """In GB, with the libraries and the parts of the run's files that are mapped."""
    return server.process.memory_info().rss / 1e9


def visit(watch: Stopwatch, title: str, label: str) -> None:
    link = watch.dashboard.link(title)
    if link.get_attribute("aria-current"):
        watch.dashboard.go("Well" if title != "Well" else "Network")
    timing = watch.time(link.click, PAGE, ".stApp")
    print(f"{f'{title}, {label}':<34}{timing}  {resident(watch.server):.2f} GB", flush=True)


def use(watch: Stopwatch, title: str, plain: list[float]) -> None:
    """Time the open page's controls, and clicks on its map."""

    dashboard, page = watch.dashboard, watch.dashboard.page
    if not dashboard.maps.count():
        return
    for turn, name in enumerate(CONTROLS[title]):
        if name in DRAGGED and page.locator(f".st-key-{name} input").count():
            # Another number of moves stops at other values, which no cache holds.
            timings = slider.time_slider(watch, SLIDER_MOVES + turn, name, SLOW_MS)
            drawn = dashboard.settle().page.locator(".st-key-view-pumps input:checked").count()
            report(f"  {name} slider{', pumps drawn' * drawn}", timings, plain)
            continue

        menu, _, key = name.rpartition("/")
        if menu and (opener := page.locator(f".st-key-{menu.lower()} button:visible")).count():
            opener.click()
            dashboard.settle()
        control = page.locator(f".st-key-view-{key}:visible")
        if control.count() and not control.locator(":disabled").count():
            report(f"  {name}", repeated(watch, changes(control)), plain)
        else:
            print(f"  {name:<32}not offered for this run")
        page.locator(".gwl-study").click()
        page.get_by_test_id("stPopoverBody").wait_for(state="hidden")
    if title in CLICKED:
        report("  click to hydrograph", repeated(watch, clicks(dashboard), until=HYDROGRAPH, on=".stMain"))
        page.get_by_role("button", name="Clear").last.click()
        dashboard.settle()


def report(label: str, timings: list[Timing], plain: Sequence[float] = ()) -> float:
    """Prints the median, the slowest, and how many times faster the median is than each plain page."""
    median, slowest = Timing.median(timings), max(timings).ms
    ratios = " and ".join(f"{ms / median.ms:.1f}" for ms in plain)
    print(
        f"{label:<34}{median}  slowest {slowest:5,.0f} ms",
        ratios and f" {ratios} times as fast as plain",
        flush=True,
    )
    return median.ms


def repeated(watch: Stopwatch, actions: Iterator[Callable[[], object]], **until: str) -> list[Timing]:
    """An odd number of them, so that a control with two values ends on the one that it did not start with."""
    timings = [watch.time(next(actions), **until)]
    while len(timings) < CHANGES and timings[0].ms < SLOW_MS / CHANGES:
        timings.append(watch.time(next(actions), **until))
    return timings


def changes(control: Locator) -> Iterator[Callable[[], object]]:
    """Endless actions that each give a Streamlit widget another value. Any list is opened beforehand."""
    page, handle = control.page, control.get_by_role("slider")
    if handle.count():
        low, value, high = handle.evaluate("input => [+input.min, +input.value, +input.max]")
        key = "ArrowLeft" if value - low > high - value else "ArrowRight"
        for turn in range(CHANGES):
            handle.focus()
            back = turn % 2 and high - low < 2 * CHANGES
            yield partial(
                page.keyboard.press, {"ArrowLeft": "ArrowRight"}.get(key, "ArrowLeft") if back else key
            )
    for turn in range(1, CHANGES + 1):
        if control.get_by_role("combobox").count():
            if control.get_by_role("combobox").get_attribute("aria-expanded") != "true":
                control.get_by_role("combobox").click()
            options = page.get_by_role("option").filter(has_not_text="Select all")
            options = options.and_(page.locator(":not([aria-selected=true])"))
        elif control.get_by_role("radio").count():
            options = control.get_by_role("radio", checked=False)
        else:
            options = control.locator("label")
        options.first.wait_for()
        yield options.nth((turn - 1) % options.count()).click


def clicks(dashboard: Dashboard) -> Iterator[Callable[[], object]]:
    """Clicks on the westmost, eastmost and southmost wells, which lie well apart."""
    extremes = """({ liveMap: { order, places: { id, lon, lat } } }) => [[lon, 1], [lon, -1], [lat, 1]].map(
        ([axis, way]) => id[order.reduce((one, other) => (way * axis[one] < way * axis[other] ? one : other))])"""
    for well in dashboard.maps.first.evaluate(extremes):
        dashboard.point_at(well)
        dashboard.page.locator(".tip:visible").wait_for()
        yield lambda: (dashboard.page.mouse.down(), dashboard.page.mouse.up())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("run", type=Path)
    parser.add_argument("--pages", nargs="+", choices=CONTROLS, default=list(CONTROLS))
    arguments = parser.parse_args()
    print(f"{psutil.cpu_count()} cores, load average {psutil.getloadavg()[0]:.1f}")
    measure_pages(arguments.run, arguments.pages)


if __name__ == "__main__":
    main()
