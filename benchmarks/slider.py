"""Time from a move of the Diversion slider, or of the rain slider on Network, to the repainted map, in Chromium.

    python -m benchmarks.slider RUN [--rain]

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


def time_slider(watch: Stopwatch, moves: int, key: str = "share", most_ms: float = np.inf) -> list[Timing]:
    """Drag a slider of the open page through values that it has not had, or as many as fit in `most_ms`."""
    page = watch.dashboard.page
    (track := page.locator(f".st-key-{key} input")).scroll_into_view_if_needed()
    box = track.bounding_box()
    middle, timings = box["y"] + box["height"] / 2, []
    page.mouse.move(box["x"] + 4, middle)
    page.mouse.down()
    watch.dashboard.settle()
    shares = np.linspace(0.05, 0.95, WARM_UP + moves)
    if key == "rain":
        # From side to side, since a small move may change no well's class, and so repaint nothing.
        shares = shares[np.argsort(np.arange(len(shares)) % -(-len(shares) // 2), kind="stable")]
    for share in shares:
        page.wait_for_timeout(PAUSE_MS)
        timings.append(
            watch.time(partial(page.mouse.move, box["x"] + share * box["width"], middle), settle=False)
        )
        if len(timings) > WARM_UP and sum(timing.ms for timing in timings) > most_ms:
            break
    page.mouse.up()
    return timings[WARM_UP:]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("run", type=Path, help="a trained run with pumping")
    parser.add_argument("--moves", type=int, default=40)
    parser.add_argument("--rain", action="store_true", help="the rain slider of Network")
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        sync_playwright() as playwright,
        Server(arguments.run, Path(scratch)) as server,
    ):
        watch = Stopwatch(Dashboard(launch_chromium(playwright)), server)
        watch.dashboard.open(f"{server.url}/{'?lead=6&rain=99' if arguments.rain else 'diversion'}")
        timings = time_slider(watch, arguments.moves, "rain" if arguments.rain else "share")
        best, slow = np.percentile([timing.ms for timing in timings], [0, 90])
        print(f"Slider to repainted map, median {Timing.median(timings)}")
        print(
            f"Best {best:.0f} ms, 90th percentile {slow:.0f} ms; dashboard {gigabytes(server.process):.2f} GB"
        )
        print(f"{len(timings)} moves, {psutil.cpu_count()} cores, load average {psutil.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
