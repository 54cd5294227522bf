"""Many viewers of one dashboard, which has one what-if for them all."""

from gwlcore.scenario.scenario import Scenario
from gwlcore.views.scenario import Basin
from tests.browser.driver import Dashboard
from tests.report.awkward import awkward_run

SHARES = (0, 15, 30, 45, 60, 75, 125, 150, 175, 190)


def test_ten_viewers_at_once_each_see_their_own_scenario(browser, serve, tmp_path_factory):
    run = awkward_run(tmp_path_factory)
    url, basin = serve(run.folder), Basin.of(run)
    viewers = {share: Dashboard(browser, 900, 600, calm_ms=100) for share in SHARES}

    def assert_each_sees(offset):
        for share, viewer in viewers.items():
            shown = basin.compare(Scenario(diversion=share + offset))
            figures = (
                viewer.headline(shown.finding(), exact=True).page.locator(".gwl-numbers b").all_inner_texts()
            )
            assert figures == [figure for figure, *_ in shown.numbers()]
            assert not viewer.faults

    try:
        # Nothing waits for the server until all have asked, so their scripts overlap, from a cold start.
        for share, viewer in viewers.items():
            viewer.page.goto(f"{url}/diversion?diversion={share}", wait_until="commit")
        assert_each_sees(0)
        for share, viewer in viewers.items():
            viewer.page.locator(".st-key-share input").fill(str(share + 10))
        assert_each_sees(10)
    finally:
        for viewer in viewers.values():
            viewer.page.context.close()
