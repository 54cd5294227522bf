"""The density layer, Skill drivers and Models, on a study with awkward names and on one with next to nothing."""

from urllib.parse import parse_qs, quote, urlsplit

import numpy as np
import pytest

from gwlcore.run.statistics import analyses
from gwlcore.run.training import train
from tests.simulated import simulated_tables, write_study

TAG = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Thirty wells around four pumps. Those in the category `**a**` are drowned in noise."""
    tables = simulated_tables(wells=30)
    wells, levels = tables["wells"], tables["levels"]
    wells[TAG], wells["nse"] = np.where(wells.index % 3, "@@#x", "**a**"), wells.index % 7
    noisy = levels["well_id"].isin(wells["well_id"][::3])
    levels["level_m"] += noisy * np.random.default_rng(0).normal(0, 4, len(levels))
    study = write_study(tmp_path_factory.mktemp("planted") / "study", tables)
    return train(study, study.parent / "run", horizon=3, effort="quick")


@pytest.fixture(scope="module")
def url(serve, run):
    return serve(run.folder)


def test_the_skill_page_shows_the_areas_that_are_exported(dashboard, url, run):
    areas = analyses.areas(run, share=0.9)
    assert (
        len(areas) == 4 and "in 4 dense areas" in dashboard.open(f"{url}/skill?densest=90&density=True").text
    )
    assert "Spearman's ρ" in dashboard.text and "Wells per 1,000 km²" in dashboard.maps.first.inner_text()


def test_a_planted_driver_is_named_as_typed_and_a_dot_selects_its_well(dashboard, url):
    dashboard.open(f"{url}/drivers?feature={quote(TAG)}")
    assert f"NSE by “{TAG}”" in dashboard.text and "**a** (10)" in dashboard.text
    assert "clearly tell which wells are forecast well" in dashboard.text

    dashboard.open(f"{url}/drivers?feature=ground_elevation_m")
    dots = dashboard.page.locator(".scatterlayer .point")
    dots.nth(29).hover(force=True)
    dashboard.page.locator(".hovertext").wait_for()
    dots.nth(29).click(force=True)
    assert "W29: forecasts made" in dashboard.settle().text
    assert parse_qs(urlsplit(dashboard.page.url).query)["well"] == ["W29"]


def test_every_view_of_the_models_page_states_its_finding(dashboard, url, run):
    best = analyses.leaderboard(run, lead=3).iloc[0]
    assert (
        f"seasonal baseline: NSE {best['nse']:.2f} against" in dashboard.open(f"{url}/models?well=W01").text
    )
    for view, words in {"Droughts": "misses least", "The blend": "At W01", "One model": "are within"}.items():
        dashboard.page.get_by_role("radio", name=view).click()
        assert words in dashboard.settle().text
    assert "Train it" in dashboard.choose("Model", "Stack of six learners").text


def test_five_wells_without_positions_or_an_nse_get_plain_answers(dashboard, serve, tmp_path):
    levels = simulated_tables(wells=5, years=3)["levels"]
    url = serve(
        train(
            write_study(tmp_path / "study", {"levels": levels}),
            tmp_path / "run",
            horizon=2,
            test_from="2002-07-01",
        ).folder
    )
    pages = {
        "drivers": "Too few wells have a score",
        "drivers?metric=rmse_m": "A test needs 8 wells",
        "models": "so this ranks by RMSE",
        "models?show=droughts": "too little drought",
        "models?show=blend": "No well has a position",
    }
    for address, words in pages.items():
        assert words in dashboard.open(f"{url}/{address}").text
