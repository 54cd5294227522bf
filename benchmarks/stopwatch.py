"""Times an action in Chromium, from its input event to what it repaints. The page benchmarks share this."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import psutil

from tests.browser.driver import Dashboard, Server

PATIENCE_MS = 60_000

# Each of these is given an element and `stop`, and calls `stop` once the element shows something new.
MAP = """(map, stop) => {
    const before = map.dataset.drawn, { gl } = map.liveMap.deck.device;
    const watch = new MutationObserver(() => {
        if (map.dataset.drawn === before) return;
        watch.disconnect();
        // Reading a pixel waits until the drawing has really been done.
        gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(4));
        stop();
    });
    watch.observe(map, { attributeFilter: ["data-drawn"] });
}"""
HYDROGRAPH = """(main, stop) => {
    const readings = () => main.querySelector(".st-key-chart-hydrograph .js-plotly-plot")
        ?._fullData?.find((trace) => trace.name === "Readings")?.y.join();
    const before = readings();
    const look = () => ((readings() ?? before) === before ? requestAnimationFrame(look) : setTimeout(stop));
    look();
}"""
PAGE = """(app, stop) => {
    const before = location.pathname, all = (selector) => [...app.querySelectorAll(selector)];
    const drawn = (holder) =>
        [...holder.querySelectorAll("div")].some((div) => div.shadowRoot?.querySelector("[data-drawn]"));
    let since;
    const look = () => {
        const ready = location.pathname !== before && app.dataset.testScriptState === "notRunning"
            && !all(".stSkeleton, [data-stale=true]").length
            && all(".stElementContainer[class*=st-key-map-]").every((map) => !map.checkVisibility() || drawn(map))
            && all(".stPlotlyChart").every((chart) => chart.querySelector(".main-svg"));
        since = ready ? (since ?? performance.now()) : undefined;
        if (performance.now() - since > 150) stop(since);
        else setTimeout(look, 20);
    };
    look();
}"""
CANVAS = """(canvas, stop) => {
    const gl = canvas.getContext("webgl2"), draw = gl.drawArraysInstanced;
    const picture = () => {
        const pixels = new Uint32Array(canvas.width * canvas.height);
        gl.readPixels(0, 0, canvas.width, canvas.height, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(pixels.buffer));
        return pixels.reduce((sum, pixel) => sum + pixel, 0);
    };
    const before = picture();
    let looking = false;
    const look = () => {
        looking = false;
        if (picture() === before) return;
        gl.drawArraysInstanced = draw;
        stop();
    };
    gl.drawArraysInstanced = (...how) => {
        draw.apply(gl, how);
        if (!looking) queueMicrotask(look);
        looking = true;
    };
}"""
_ARM = """(element) => {
    // The last of these before the repaint is the one that made the change: a key, a click or a drag.
    let started;
    const listening = new AbortController();
    for (const kind of ["keydown", "pointerup", "input"])
        addEventListener(kind, (event) => (started = event.timeStamp), { capture: true, signal: listening.signal });
    performance.clearResourceTimings();
    window.repainted = new Promise((done) => {
        setTimeout(() => done(null), %d);
        (%s)(element, (at = performance.now()) => done(at - started));
    }).finally(() => listening.abort());
}"""
_FETCHED = "performance.getEntriesByType('resource').reduce((sum, file) => sum + file.transferSize, 0)"


class Timing(NamedTuple):
    """CPU times and bytes hold on a busy machine too. They cover all that the action redraws."""

    ms: float
    server_cpu_ms: float
    browser_cpu_ms: float
    kilobytes: float

    @classmethod
    def median(cls, timings: Sequence["Timing"]) -> "Timing":
        return cls(*np.median(timings, axis=0))

    def __str__(self) -> str:
        return "{:7,.0f} ms  (CPU: server {:5,.0f}, browser {:5,.0f} ms; {:6,.0f} kB)".format(*self)


class Stopwatch:
    """Make it before the dashboard is opened, so that it sees what the server sends."""

    def __init__(self, dashboard: Dashboard, server: Server) -> None:
        self.dashboard, self.server, self.received = dashboard, server, 0
        dashboard.page.on("websocket", lambda socket: socket.on("framereceived", self._count))

    def _count(self, frame: bytes) -> None:
        self.received += len(frame)

    def time(
        self, act: Callable[[], object], until: str = MAP, on: str = ".map", settle: bool = True
    ) -> Timing:
        """`until` watches the first element that matches `on`. Without `settle`, as amid a drag, it ends there."""
        page = self.dashboard.page
        page.locator(on).first.evaluate(_ARM % (PATIENCE_MS, until))
        before = self.spent()
        act()
        ms = page.evaluate("window.repainted")
        if settle or ms is None:
            self.dashboard.settle()
        assert ms is not None, f"Nothing was repainted on {page.url}"
        server, browser, kilobytes = self.spent() - before
        return Timing(ms, server, browser, kilobytes + page.evaluate(_FETCHED) / 1000)

    def spent(self) -> np.ndarray:
        """So far: the server's and the browser's CPU milliseconds, and the kilobytes of the server's messages."""
        chromium = 0.0
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                chromium += sum(child.cpu_times()[:2]) if "chrom" in child.name() else 0
        return np.array(
            [1000 * sum(self.server.process.cpu_times()[:2]), 1000 * chromium, self.received / 1000]
        )


def gigabytes(process: psutil.Process) -> float:
    """The memory of a process and its children, with shared pages counted once."""
    total = 0
    with suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            memory = member.memory_full_info()
            total += getattr(memory, "pss", memory.rss)
    return total / 1e9
