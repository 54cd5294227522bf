"""The online map, with a local tile server standing in for OpenStreetMap."""

import io
import math
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import numpy as np
from PIL import Image

from gwlcore.figures.deck import TILES


class GreenTiles(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(tuple(map(int, self.path.removesuffix(".png").split("/")[1:])))
        self.send_response(200)
        self.send_header("Content-Type", "image/png")
        self.send_header("Access-Control-Allow-Origin", "*")
        self.end_headers()
        Image.new("RGB", (256, 256), "lime").save(self.wfile, "PNG")


def green_share(dashboard):
    red, green, _ = np.asarray(
        Image.open(io.BytesIO(dashboard.maps.first.screenshot())).convert("RGB"), int
    ).T
    return (green > red + 20).mean()


def test_tiles_are_fetched_only_when_asked_for_and_lie_under_the_wells(dashboard, serve, small_run):
    with ThreadingHTTPServer(("127.0.0.1", 0), GreenTiles) as tiles:
        tiles.asked, page = [], dashboard.page
        threading.Thread(target=tiles.serve_forever, daemon=True).start()
        local, public = f"http://127.0.0.1:{tiles.server_port}", f"https://{urlsplit(TILES).hostname}"
        page.route(
            f"{public}/**",
            lambda route: route.fulfill(response=route.fetch(url=route.request.url.replace(public, local))),
        )
        dashboard.open(serve(small_run.folder))
        assert not tiles.asked and not dashboard.faults and green_share(dashboard) < 0.1
        with page.expect_response(f"{public}/**"):
            page.get_by_text("Online map").click()
        dashboard.settle().page.wait_for_timeout(2000)
        assert green_share(dashboard) > 0.5
        assert dashboard.drawn_wells() == 12
        assert "OpenStreetMap" in dashboard.maps.first.inner_text()
        page.unroute_all(behavior="wait")
        tiles.shutdown()
    lon, lat = small_run.study.wells[["lon", "lat"]].mean()
    x, y = (lon + 180) / 360, (1 - math.asinh(math.tan(math.radians(lat))) / math.pi) / 2
    assert any((int(x * 2**zoom), int(y * 2**zoom)) == (column, row) for zoom, column, row in tiles.asked)
    dashboard.faults[:] = [fault for fault in dashboard.faults if public not in fault]
