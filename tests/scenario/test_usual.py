"""Plans under the default, statistical thresholds, on simulated aquifers whose need is known."""

from dataclasses import replace

import numpy as np
import pytest

from gwlcore.evaluation.status import well_status
from gwlcore.hydrology.drawdown.model import fit_drawdown
from gwlcore.scenario.plan import make_plan
from gwlcore.scenario.planning.warning import LEVELS, read_thresholds, well_warnings
from gwlcore.scenario.pumping.engine import ResponseWhatIf
from tests.aquifer import aquifer

YEARS = 12
MONTHS = np.arange(12 * YEARS)


def basin(folder, growth=1.0, season_m=2.0):
    """Pumping varies by month, but each year's total is on a straight line."""
    months = np.random.default_rng(0).lognormal(0, 0.3, (6, YEARS, 12))
    rates = 3000 * months / months.mean(axis=-1, keepdims=True) * np.linspace(1, growth, YEARS)[:, None]
    study = aquifer(wells=8, years=YEARS, rates=rates.reshape(6, -1)).study(folder)
    study = replace(study, observed=study.observed + season_m * np.sin(np.pi * MONTHS / 6))
    return ResponseWhatIf(study, fit_drawdown(study), "cpu")


def default_plan(whatif, **options):
    return make_plan(whatif, well_status(whatif.study), **options)


@pytest.fixture(scope="module")
def growing(tmp_path_factory):
    return basin(tmp_path_factory.mktemp("growing"), growth=2)


def test_a_stable_seasonal_aquifer_needs_no_cut(tmp_path):
    whatif = basin(tmp_path)
    plan = default_plan(whatif)
    assert plan.zones["pumping_pct"].tolist() == [100, 100]
    assert (plan.wells["colour"] == "green").all()
    assert "statistical, not regulatory" in plan.notes[-1]
    quartiles = np.percentile(whatif.study.observed, [25, 10], axis=1).T
    np.testing.assert_allclose(plan.wells[LEVELS], quartiles)
    # The same levels, set by the user, must hold in the dry season too.
    assert (well_warnings(whatif, plan.scenario, well_status(whatif.study)[LEVELS])["colour"] == "red").all()


def test_a_declining_aquifer_goes_back_to_the_pumping_of_its_low_years(growing):
    # A quarter of the years pumped more than 1.75, and the last one pumped 2.
    assert default_plan(growing, confidence=0.5).cut == pytest.approx(1 - 1.75 / 2, abs=0.04)
    assert default_plan(growing, confidence=0.99).cut > default_plan(growing, confidence=0.5).cut
    assert 0 < default_plan(growing, level="critical").cut < default_plan(growing).cut


def test_the_size_of_the_season_does_not_change_the_cut(growing, tmp_path):
    flat = basin(tmp_path, growth=2, season_m=0)
    assert default_plan(flat).cut == pytest.approx(default_plan(growing).cut, abs=0.02)


def test_a_replay_meets_the_yearly_means_that_the_plan_names(growing):
    plan = default_plan(growing, confidence=0.95)
    wells = plan.wells.set_index("well_id")
    means = growing.table(plan.scenario).query("date.dt.year == 2017").groupby("well_id").mean()
    assert set(wells["outcome"]) == {"met"} and set(wells["judged"]) == {"yearly mean"}
    assert (means["baseline_m"] + means["effect_low_m"] > wells["threshold_m"] - 1e-5).all()
    assert (means["scenario_m"] >= wells["threshold_m"]).all()
    assert (means["baseline_m"] < wells["threshold_m"]).any()
    assert (wells["mean_m"] - wells["threshold_m"]).min() < 0.005, "no smaller cut would do"


def test_a_file_of_percentiles_gives_the_default_plan(growing, tmp_path):
    rows = "".join(f"{well},25,10\n" for well in growing.study.wells.index)
    (tmp_path / "limits.csv").write_text(f"well_id,warning_percentile,critical_percentile\n{rows}")
    plan = make_plan(growing, read_thresholds(tmp_path / "limits.csv", growing.study))
    assert plan.wells.equals(default_plan(growing).wells)
