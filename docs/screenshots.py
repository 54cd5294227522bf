"""The manual's pictures of the dashboard: python -m docs.screenshots FOLDER [PICTURE ...]

FOLDER holds the runs that the manual's examples make. The pictures of germany-run need positions in its study.
"""

import sys
import tempfile
from io import BytesIO
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from tests.browser.driver import Dashboard, Server, launch_chromium

# By run, each picture's address.
PICTURES = {
    "my-run": {"network": "", "diversion": "diversion"},
    "seppe-run": {
        "well": "well?well=B49F0232_5",
        "well-sheet": "well?well=B49F0232_5&tab=causes",
        "less-pumping": 'diversion?changes=[{"pumping_pct":80}]&years=5&pumping=100',
        "plan": "plan?goal=2002&phase=3",
        "present": "present",
        "shared": "",
    },
    "round": {"monthly-round": "data"},
    "germany-run": {"skill": "skill", "drought": "?future=driest&lead=12"},
    "china-run": {"basin": "diversion?area=130000"},
}


def main(folder: Path, wanted: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        dashboard = Dashboard(launch_chromium(playwright), 1280, 800)
        for run, views in PICTURES.items():
            if not (names := [name for name in views if name in (wanted or views)]):
                continue
            with Server(folder / run, Path(scratch)) as server:
                for name in names:
                    dashboard.page.goto(f"{server.url}/{views[name]}")
                    dashboard.page.get_by_role("heading").first.wait_for()
                    picture = Image.open(BytesIO(dashboard.settle().page.screenshot())).convert("RGB")
                    small = picture.quantize(
                        256, Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE
                    )
                    small.save(Path(__file__).with_name("images") / f"{name}.png", optimize=True)
                    print(name, dashboard.text, sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
