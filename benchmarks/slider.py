"""Time from a move of the Diversion slider to the repainted map, in Chromium.

    python -m benchmarks.slider RUN

The clock starts at the slider's input event, with the mouse held down, and stops once deck.gl has drawn
every layer of the new map. CPU times stand beside it, since they hold on a busy machine too.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import sync_playwright

from benchmarks.stopwatch import Stopwatch, Timing, gigabytes
from tests.browser.driver import Dashboard, Server, launch_chromium

WARM_UP = 2
PAUSE_MS = 100


def time_slider(watch: Stopwatch, moves: int) -> list[Timing]:
    """Drag the slider of the open Diversion page from left to right, through values that it has not had."""
    page = watch.dashboard.page
    box = page.locator(".st-key-share input").bounding_box()
    middle, timings = box["y"] + box["height"] / 2, []
    page.mouse.move(box["x"] + 4, middle)
    page.mouse.down()
    for share in np.linspace(0.05, 0.95, WARM_UP + moves):
        page.wait_for_timeout(PAUSE_MS)
        timings.append(
            watch.time(partial(page.mouse.move, box["x"] + share * box["width"], middle), settle=False)
        )
    page.mouse.up()
    return timings[WARM_UP:]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("run", type=Path, help="a trained run with pumping")
    parser.add_argument("--moves", type=int, default=40)
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        sync_playwright() as playwright,
        Server(arguments.run, Path(scratch)) as server,
    ):
        watch = Stopwatch(Dashboard(launch_chromium(playwright)), server)
        watch.dashboard.open(f"{server.url}/diversion")
        timings = time_slider(watch, arguments.moves)
        best, slow = np.percentile([timing.ms for timing in timings], [0, 90])
        print(f"Slider to repainted map, median {Timing.median(timings)}")
        print(
            f"Best {best:.0f} ms, 90th percentile {slow:.0f} ms; dashboard {gigabytes(server.process):.2f} GB"
        )
        print(f"{len(timings)} moves, {psutil.cpu_count()} cores, load average {psutil.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
