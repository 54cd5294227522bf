"""The story and the report in Firefox, through Selenium: Playwright drives only its own build of it."""

import shutil

import pytest

from gwlcore.report.document import write_report
from gwlcore.report.story import Story
from tests.browser.driver import PATIENCE_S, Server

webdriver = pytest.importorskip("selenium.webdriver")
WebDriverWait = pytest.importorskip("selenium.webdriver.support.wait").WebDriverWait

# Firefox calls home as it starts. A proxy that is not there stops all but loopback.
PREFERENCES = {
    "network.proxy.type": 1,
    "network.proxy.socks": "127.0.0.1",
    "network.proxy.socks_port": 9,
    "network.proxy.socks_remote_dns": True,
    "network.proxy.failover_direct": False,
    "network.proxy.allow_bypass": False,
    "webgl.force-enabled": True,
}


@pytest.fixture(scope="module")
def firefox():
    binary, driver = shutil.which("firefox") or shutil.which("firefox-esr"), shutil.which("geckodriver")
    if not binary or not driver:
        pytest.skip("needs Firefox and geckodriver on PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = binary
    options.add_argument("--headless")
    for name, value in PREFERENCES.items():
        options.set_preference(name, value)
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        browser.set_window_size(1280, 900)
        yield browser


@pytest.fixture(scope="module")
def titles(small_run):
    story = Story(small_run)
    return [story.step(entry).title for entry in story.entries()]


def wait_until(firefox, condition, *arguments):
    WebDriverWait(firefox, PATIENCE_S).until(
        lambda _: firefox.execute_script(f"return {condition}", *arguments)
    )


def test_the_arrow_key_walks_through_the_story(firefox, small_run, titles, tmp_path):
    with Server(small_run.folder, tmp_path) as server:
        firefox.get(f"{server.url}/present")
        for number, title in enumerate(titles):
            wait_until(firefox, "document.querySelector('h1')?.innerText.includes(arguments[0])", title)
            wait_until(firefox, "!!document.querySelector('.stApp[data-test-script-state=notRunning]')")
            if number == 0:
                wait_until(firefox, "!!document.querySelector('.stBidiComponent')")
            firefox.save_screenshot(tmp_path / f"{number}.png")
            assert not firefox.find_elements("css selector", "[data-testid=stException], .gwl-fault")
            webdriver.ActionChains(firefox).send_keys(webdriver.Keys.ARROW_RIGHT).perform()


def test_the_report_draws_its_maps_and_charts(firefox, small_run, titles, tmp_path):
    write_report(small_run, tmp_path / "report.html")
    firefox.get((tmp_path / "report.html").as_uri())
    for drawn in (".js-plotly-plot .main-svg", ".leaflet-container :is(canvas, svg)"):
        wait_until(firefox, "!!document.querySelector(arguments[0])", drawn)
    text = firefox.find_element("tag name", "body").text
    assert all(title in text for title in titles)
