"""Times an action in Chromium, from its input event to what it repaints. The page benchmarks share this."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import psutil

from tests.browser.driver import PATIENCE_S, Dashboard, Server

# Each of these is given an element and `stop`, and calls `stop` once the element shows something new.
MAP = """({ liveMap: map }, stop) => {
    const before = map.drawn, { onAfterRender } = map.deck.props;
    map.deck.setProps({ onAfterRender: ({ gl }) => {
        onAfterRender();
        if (map.drawn === before || !map.deck.props.layers.every((layer) => !layer || layer.isLoaded)) return;
        // Reading a pixel waits until the drawing has really been done.
        gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(4));
        map.deck.setProps({ onAfterRender });
        stop();
    } });
}"""
HYDROGRAPH = """(main, stop) => {
    const readings = () => main.querySelector(".st-key-chart-hydrograph .js-plotly-plot")
        ?._fullData?.find((trace) => trace.name === "Readings")?.y.join();
    const before = readings();
    const look = () => ((readings() ?? before) === before ? requestAnimationFrame(look) : setTimeout(stop));
    look();
}"""
PYDECK_CHART = """(canvas, stop) => {
    let fiber = canvas[Object.keys(canvas).find((key) => key.startsWith("__reactFiber"))];
    const held = (hook) => hook && (hook.memoizedState?.current?.layerManager ? hook.memoizedState.current : held(hook.next));
    while (!held(fiber.memoizedState)) fiber = fiber.return;
    const deck = held(fiber.memoizedState), gl = canvas.getContext("webgl2"), draw = deck._drawLayers;
    const before = deck.props.layers.at(-1).props.data;
    deck._drawLayers = (...reasons) => {
        draw.apply(deck, reasons);
        if (deck.layerManager.getLayers().at(-1).props.data === before) return;
        gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(4));
        deck._drawLayers = draw;
        stop();
    };
}"""
_ARM = """(element) => {
    // The last of these before the repaint is the one that made the change: a key, a click or a drag.
    let started;
    const listening = new AbortController();
    for (const kind of ["keydown", "pointerup", "input"])
        addEventListener(kind, (event) => (started = event.timeStamp), { capture: true, signal: listening.signal });
    performance.clearResourceTimings();
    window.repainted = new Promise((done, fail) => {
        setTimeout(() => fail(new Error("Nothing was repainted")), %d);
        (%s)(element, () => done(performance.now() - started));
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
        page.locator(on).first.evaluate(_ARM % (1000 * PATIENCE_S, until))
        before = self.spent()
        act()
        ms = page.evaluate("window.repainted")
        if settle:
            self.dashboard.settle()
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
