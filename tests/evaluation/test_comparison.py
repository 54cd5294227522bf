import shutil

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gwlcore.evaluation import comparison
from gwlcore.evaluation.duel import Duel
from gwlcore.run.export import ANALYSES, export
from gwlcore.run.fitting.scoring import score_results
from gwlcore.run.folder import Run
from gwlcore.run.statistics import analyses, residuals
from gwlcore.run.statistics.scorebook import Scorebook
from gwlcore.run.storage import sample
from gwlcore.run.storage.checksums import CHECKSUMS, seal
from gwlcore.run.storage.results import Results
from gwlcore.run.storage.scores import ScoreGrid
from gwlcore.views.comparison import ranking_finding
from gwlcore.views.skill import Skill
from gwlcore.views.text import share_of_wells


@pytest.fixture(scope="module")
def patchy_run(small_run, tmp_path_factory):
    """`response` has no forecast at one well, and none from half of the test origins at three more."""
    run = Run(shutil.copytree(small_run.folder, tmp_path_factory.mktemp("patchy") / "run"))
    results = Results(run.model_folder("response"), run.study)
    change = np.load(results.folder / "change-unknown.npy", mmap_mode="r+")
    change[0], change[1:4, -16:] = np.nan, np.nan
    change.flush()
    score_results(results, "response", run.settings.horizon)
    (results.folder / CHECKSUMS).unlink()
    seal(results.folder)
    return run


def test_the_leaderboard_scores_every_model_on_the_forecasts_that_all_made(patchy_run):
    tables = {name: patchy_run.backtest(name, "unknown", 3).dropna() for name in patchy_run.models()}
    shared = tables["response"][["well_id", "date"]]
    board = analyses.leaderboard(patchy_run, lead=3).query("weather == 'unknown'").set_index("model")

    assert len(shared) < len(tables["seasonal"]) and board["nse"].is_monotonic_decreasing
    for name, table in tables.items():
        rows = table.merge(shared)
        mse = ((rows["level_m"] - rows["observed_m"]) ** 2).groupby(rows["well_id"]).mean()
        nse = 1 - mse / rows.groupby("well_id")["observed_m"].var(ddof=0)
        inside = rows["observed_m"].between(rows["low80_m"], rows["high80_m"]).mean()
        found = board.loc[name, ["wells", "forecasts", "nse", "rmse_m", "coverage80"]].tolist()
        assert found == pytest.approx([11, len(shared), nse.median(), np.sqrt(mse).median(), inside])


def test_a_duel_and_the_gain_use_only_the_forecasts_that_both_models_made(patchy_run):
    own, other = (patchy_run.backtest(name, "unknown", 3).dropna() for name in ("response", "seasonal"))
    rows = own.merge(other, on=["well_id", "date", "observed_m"])
    squared = rows[["level_m_x", "level_m_y"]].sub(rows["observed_m"], axis=0) ** 2
    rmse = np.sqrt(squared.groupby(rows["well_id"]).mean()).to_numpy()
    skill = Skill(Scorebook(patchy_run), "response", "unknown", 3)
    assert skill.rival == "seasonal" and skill.own("gain").to_numpy() == pytest.approx(
        1 - rmse[:, 0] / rmse[:, 1]
    )
    assert f"useful at {share_of_wells((rmse[:, 0] < rmse[:, 1]).sum(), 11)}" in skill.finding()
    assert skill.left_out("gain").tolist() == ["this model made no forecast there"]


def test_a_large_networks_stored_sample_gives_the_errors_of_the_whole_backtest(
    small_run, tmp_path, monkeypatch
):
    monkeypatch.setattr(sample, "SAMPLED_WELLS", 4)
    results = Results(
        shutil.copytree(small_run.model_folder("response"), tmp_path / "model"), small_run.study
    )
    rows = sample.sampled_wells(small_run.study)
    expected = sample.tested_changes(results, "observed", rows[1:], 2).copy()
    sample.store_sample(results)
    (results.folder / "change-observed.npy").write_bytes(b"")
    (results.folder / "skill.parquet").write_bytes(b"")
    nse = (
        small_run.skill("response", "observed", 2)
        .set_index("well_id")["nse"]
        .reindex(results.study.wells.index)
    )
    np.testing.assert_array_equal(ScoreGrid(results).at("observed", "nse", np.array([2]))[0], nse)
    assert len(rows) == 4 and np.isfinite(expected).any()
    np.testing.assert_array_equal(sample.tested_changes(results, "observed", rows[1:], 2), expected)


def test_forecast_pairs_are_those_of_the_backtest(small_run):
    columns = ["date", "observed_m", "level_m"]
    expected = small_run.backtest("response", "observed", 4, "W03").dropna()[columns].reset_index(drop=True)
    pd.testing.assert_frame_equal(
        residuals.forecast_pairs(small_run, "response", "observed", 4, "W03")[columns], expected
    )
    boxes = residuals.errors_by_lead(small_run, "response", "observed", "W03")
    assert boxes.loc[4, "p50_m"] == pytest.approx((expected["level_m"] - expected["observed_m"]).median())


def test_a_model_with_few_forecasts_does_not_shrink_the_ranking():
    full, most, few = (np.arange(100).reshape(10, 10) < count for count in (100, 80, 20))
    kept, shared = comparison.shared_forecasts({"few": few, "most": most, "full": full})
    assert kept == ["most", "full"] and (shared == most).all()


def test_the_paired_test_sees_a_small_steady_gain_that_mann_whitney_misses():
    random = np.random.default_rng(0)
    base = random.uniform(0.2, 2, 80)
    rmse = pd.DataFrame({"better": base - random.normal(0.02, 0.02, 80), "base": base, "twin": base + 1e-9})

    tests = comparison.pair_tests(rmse, "rmse_m").set_index(["model", "other"])

    row = tests.loc["better", "base"]
    assert row["wilcoxon_p"] == pytest.approx(stats.wilcoxon(rmse["better"], base).pvalue)
    assert row["mann_whitney_p"] == pytest.approx(stats.mannwhitneyu(rmse["better"], base).pvalue)
    assert (
        row["wilcoxon_p_adjusted"] < 0.05
        and row["mann_whitney_p"] > 0.5
        and row["wilcoxon_p_adjusted"] > row["wilcoxon_p"]
    )
    assert row["median_gain"] == pytest.approx(0.02, abs=0.006) and row["rank_biserial"] > 0.5
    back = tests.loc["base", "better"]
    assert (back["worse_at"], back["gain_low"]) == (row["better_at"], -row["gain_high"])
    assert tests.loc["base", "twin"][["better_at", "worse_at", "wilcoxon_p"]].tolist() == [0, 0, 1]


@pytest.mark.parametrize(("metric", "winner"), [("nse", "c"), ("rmse_m", "a"), ("coverage80", "b")])
def test_the_winner_follows_the_direction_of_the_score(metric, winner):
    values = pd.DataFrame({"a": [0.5], "b": [0.82], "c": [0.99]})
    assert comparison.winners(values, metric)["winner"].tolist() == [winner]


def test_drought_scores_use_only_wells_that_had_a_drought():
    wells = {"drought_n": [5, 0], "rmse_m": [1, 9], "bias_m": [0, 9], "drought_bias_m": [0.5, np.nan]}
    scores = {
        name: pd.DataFrame(wells | {"drought_rmse_m": [dry, np.nan]}) for name, dry in (("a", 3), ("b", 2))
    }
    table = comparison.drought_scores(scores)[["model", "drought_rmse_m", "rmse_m", "wells", "drought_n"]]
    assert table.to_numpy().tolist() == [["b", 2, 1, 1, 5], ["a", 3, 1, 1, 5]]
    assert comparison.drought_scores({name: rows.iloc[1:] for name, rows in scores.items()}).empty


def test_an_exported_area_has_the_median_nse_of_the_wells_inside_it(small_run, tmp_path):
    export(small_run, "areas", tmp_path / "areas.gpkg", model="response", lead=2)
    areas, wells = gpd.read_file(tmp_path / "areas.gpkg"), small_run.study.wells
    nse = small_run.skill("response", "unknown", 2).set_index("well_id")["nse"]
    assert len(areas) and list(areas)[:3] == ["area", "wells", "median_nse"]
    for area in areas.itertuples():
        inside = wells.index[gpd.points_from_xy(wells["lon"], wells["lat"]).within(area.geometry)]
        assert (area.wells, area.median_nse) == pytest.approx((len(inside), nse[inside].median()))


@pytest.mark.parametrize("table", [name for name, path in ANALYSES.items() if ".analyses:" in path])
def test_every_analysis_exports(small_run, tmp_path, table):
    rows = export(small_run, table, tmp_path / "table.parquet")
    assert 0 < rows == len(pd.read_parquet(tmp_path / "table.parquet"))


def test_a_winning_baseline_is_said_plainly():
    board = pd.DataFrame({"model": ["seasonal", "ensemble"], "nse": [0.56, 0.54]})
    said = ranking_finding(board, "nse", "12 weeks", Duel.of(np.ones(3), np.full(3, 2), np.full(4, 0.5)))
    assert said == "12 weeks ahead, no model beats the seasonal baseline: NSE 0.56 against 0.54"
