"""Starts the dashboard and drives it in Chromium. The benchmarks and screenshots use this too."""

import os
import shutil
import socket
import subprocess
import sys
import time
from urllib.parse import urlsplit

import psutil

PATIENCE_S = 120
# No name but loopback resolves, so a faulty page cannot reach out either.
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE *.localhost, EXCLUDE 127.0.0.1",
    "--enable-unsafe-swiftshader",
]
# Calm is counted in ticks of the page's own loop, since a starved browser lets the clock run without drawing.
# Charts and tables go on changing the page after the script has ended, so any such change starts the count again.
CALM = """async ([calm, patience]) => {
    const tick = 50, deadline = performance.now() + patience;
    let quiet = 0;
    const changes = new MutationObserver(() => (quiet = 0));
    changes.observe(document.body, {childList: true, characterData: true, subtree: true});
    for (; quiet * tick <= calm; quiet += 1) {
        if (performance.now() > deadline) throw new Error("The page does not settle.");
        await new Promise((resolve) => setTimeout(resolve, tick));
        if (document.querySelector(".stApp:not([data-test-script-state=notRunning]), .stSkeleton")) quiet = 0;
    }
    changes.disconnect();
}"""


def launch_chromium(playwright):
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    """`gwl app FOLDER`, with `scratch` for its log and the user's data directory."""

    def __init__(self, folder, scratch, *options, command=None):
        port = free_port()
        self.url, self.log = f"http://127.0.0.1:{port}", scratch / "server.log"
        arguments = [*([str(folder)] if folder else []), "--no-browser", *options]
        command = command or ["-m", "gwlcore", "app", *arguments, "--port"]
        with self.log.open("w") as log:
            self.process = psutil.Popen(
                [sys.executable, *command, str(port)],
                env={**os.environ, "GWL_HOME": str(scratch)},
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        deadline = time.monotonic() + PATIENCE_S
        while self.process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    return
            time.sleep(0.05)
        self.stop()
        raise RuntimeError(f"The dashboard did not start:\n{self.log.read_text()}")

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()

    def stop(self):
        """Ends the server, and any training that it started."""
        if self.process.poll() is None:
            for process in [*self.process.children(recursive=True), self.process]:
                process.kill()
            self.process.wait()


class Dashboard:
    """`page` is Playwright's. `faults` lists script errors and requests beyond loopback.

    A page counts as settled once it has been idle for `calm_ms`.
    """

    def __init__(self, browser, width=1366, height=768, calm_ms=400, **context):
        self.calm_ms = calm_ms
        self.page = browser.new_context(viewport={"width": width, "height": height}, **context).new_page()
        self.page.set_default_timeout(PATIENCE_S * 1000)
        self.faults = []
        self.page.on("pageerror", lambda error: self.faults.append(f"script error: {error}"))
        self.page.on(
            "dialog", lambda dialog: (self.faults.append(f"dialog: {dialog.message}"), dialog.dismiss())
        )
        self.page.on("request", self._check_request)

    def _check_request(self, request):
        if (urlsplit(request.url).hostname or "localhost").removeprefix("atlas.") not in (
            "127.0.0.1",
            "localhost",
        ):
            self.faults.append(f"outside request: {request.url}")

    def open(self, url):
        self.page.goto(url)
        self.page.locator(".gwl-study").wait_for()
        return self.settle()

    def link(self, title):
        links = self.page.get_by_test_id("stSidebarNav").get_by_role("link")
        return links.filter(has=self.page.get_by_text(title, exact=True))

    def go(self, title):
        """Follow the navigation to another page."""
        link = self.link(title)
        link.click()
        link.and_(self.page.locator("[aria-current=page]")).wait_for()
        return self.settle()

    def settle(self):
        """Wait until the script has ended and every map and chart is drawn. Fails if the page shows an error."""
        self.page.evaluate(CALM, [self.calm_ms, PATIENCE_S * 1000])
        for holder in self.page.locator(".stElementContainer[class*=st-key-map-]").all():
            if holder.evaluate("holder => holder.checkVisibility()"):
                holder.locator(".map[data-drawn]").wait_for()
        errors = self.page.locator("[data-testid=stException], .gwl-fault")
        assert not errors.count(), errors.all_inner_texts()
        return self

    def headline(self, text, exact=False):
        """Wait for the page's finding, and then for the rest of the page, which follows it."""
        self.page.get_by_role("heading", level=1, name=text, exact=exact).wait_for()
        return self.settle()

    def button(self, name, exact=False):
        return self.page.get_by_role("button", name=name, exact=exact).first

    @property
    def maps(self):
        return self.page.locator(".map")

    @property
    def text(self):
        return self.page.get_by_test_id("stMain").inner_text()

    def drawn_wells(self, map_number=0):
        """How many wells a map has really painted, read back from its pixels."""
        return self.maps.nth(map_number).evaluate(
            """async ({liveMap: {deck}}) =>
                (await deck.pickObjectsAsync({x: 0, y: 0, width: deck.width, height: deck.height})).length"""
        )

    def point_at(self, well, map_number=0):
        """Move the pointer to where a map draws a well."""
        live_map = self.maps.nth(map_number)
        live_map.scroll_into_view_if_needed()
        x, y = live_map.evaluate("(map, well) => map.liveMap.pixelOf(well)", well)
        box = live_map.locator(".stage").bounding_box()
        self.page.mouse.move(box["x"] + x, box["y"] + y)

    def click_well(self, well, map_number=0):
        self.point_at(well, map_number)
        self.page.mouse.down()
        self.page.mouse.up()
        return self.settle()

    def choose(self, label, option):
        """Pick an option of a selectbox."""
        self.page.get_by_role("combobox", name=label).click()
        self.page.get_by_role("option", name=option, exact=True).click()
        return self.settle()
