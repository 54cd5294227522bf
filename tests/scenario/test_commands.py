"""`gwl scenario` on an aquifer whose response is known exactly."""

import numpy as np
import pandas as pd
import pytest

from gwlcore.cli import main
from gwlcore.run.training import train
from gwlcore.scenario.opening import scenario_table
from gwlcore.scenario.pumping.stacked import StackEffects
from gwlcore.scenario.scenario import Scenario
from gwlcore.views import scenario_tables as tables
from gwlcore.views.effects import effect_phrase
from gwlcore.views.scenario import Basin
from tests.aquifer import EAST, WEST


def gwl(*words):
    return main([str(word) for word in words])


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_a_plan_file_replays_above_its_thresholds(known, known_run, tmp_path, ending):
    levels, folder = (
        known.tables["levels"].query("date.dt.year == 2008 and well_id != '0003'"),
        known_run.folder,
    )
    wanted = (levels.groupby("well_id")["level_m"].min() + 0.3).rename("critical_level_m")
    wanted.to_csv(tmp_path / "limits.csv")
    plan, out = tmp_path / f"plan.{ending}", tmp_path / "replay.csv"
    assert gwl("plan", folder, "--thresholds", tmp_path / "limits.csv", "--years", 2, "--out", plan) == 0
    assert gwl("scenario", folder, "--plan", plan, "--out", out) == 0
    lowest = pd.read_csv(out, dtype={"well_id": str}).query("date >= '2010'").groupby("well_id").min()
    assert (lowest.loc[wanted.index, "scenario_m"] >= wanted).all()
    assert (lowest.loc[wanted.index, "baseline_m"] < wanted).any()


@pytest.mark.parametrize(
    "options",
    [
        ["--diversion", 250],
        ["--zone", "North"],
        ["--zone", "North", "--pumping", 50],
        ["--model", "stack"],
        ["--plan", "none.csv"],
        ["--rain", 80],
        ["--storage", 0.1],
    ],
)
def test_bad_options_exit_with_two(known_run, tmp_path, options):
    assert gwl("scenario", known_run.folder, *options, "--out", tmp_path / "out.csv") == 2
    assert not list(tmp_path.iterdir())


def test_changes_run_a_year_past_their_start_and_are_never_overwritten(known_run, tmp_path, capsys):
    (file := tmp_path / "changes.csv").write_text(
        text := "lon,lat,from,rate_m3_day\n10.02,0.05,2010-07-01,1000\n"
    )
    assert gwl("scenario", known_run.folder, "--changes", file, "--out", file) == 2
    assert file.read_text() == text
    assert (
        gwl("scenario", known_run.folder, "--changes", file, "--by", "zone", "--out", tmp_path / "out.xlsx")
        == 0
    )
    assert "The change starts on 1 July 2010." in capsys.readouterr().out
    table = pd.read_excel(tmp_path / "out.xlsx")
    assert " ".join(table) == "zone date effect_m effect_low_m effect_high_m volume_m3 basis"
    assert table["date"].max() == pd.Timestamp("2011-12-01")
    assert table.groupby("zone")["volume_m3"].sum().to_dict() == pytest.approx({WEST: 549_000, EAST: 0})
    assert not table.query("date < '2010-07'")["effect_m"].any()
    assert table.query("date > '2010-08'")["effect_high_m"].max() < 0


def test_a_level_is_empty_only_where_an_edited_cause_has_no_number(known_run):
    unedited, edited = (scenario_table(known_run, years=1, pumping=share) for share in (100, 50))
    assert unedited.notna().all(axis=None)
    assert set(edited["well_id"][edited["scenario_m"].isna()]) == {"0003"}
    means = scenario_table(known_run, years=1, pumping=50, by="aquifer")
    np.testing.assert_allclose(means["effect_m"], edited.groupby("date")["effect_m"].mean(), atol=1e-4)
    assert set(means["basis"]) == {"mean of 15 of 16 wells"}


def test_without_pumping_the_supply_table_answers_for_the_aquifer(known, tmp_path):
    known.study(tmp_path / "study", pumps=None, pumping=None)
    run = train(tmp_path / "study", tmp_path / "run", horizon=6, effort="quick")
    wells, means = (scenario_table(run, diversion=0, by=by) for by in (None, "aquifer"))
    assert wells["scenario_m"].isna().all() and wells["baseline_m"].notna().all()
    assert "--by aquifer" in wells.attrs["notes"][-1]
    assert means["volume_m3"].sum() == pytest.approx(known.tables["supply"]["diverted_m3"].sum())
    assert "yearly totals" in means["basis"].iloc[0] and "balance_m" in means


@pytest.mark.parametrize(("sign", "impossible"), [(-1, False), (1, True)])
def test_the_stacks_answer_is_simulated_minus_simulated_and_called_out_if_impossible(
    whatif, sign, impossible
):
    def rerun(study, wells):
        return np.tile(7 + sign * study.pumping.values.sum(axis=0), (len(wells), 1))

    stack, cut = (
        StackEffects(whatif.study, rerun),
        Scenario(pumping=50).pumping_changes(whatif.study.timeline),
    )
    effect = stack.effect(cut, np.array([0]), np.arange(96))
    np.testing.assert_allclose(
        effect.value[0], -sign * whatif.study.pumping.values.sum(axis=0) / 2, rtol=1e-5
    )
    assert np.isnan(effect.low).all()
    assert ("less pumping lower levels" in stack.cautions(cut, 96)[0]) == impossible


def test_zone_totals_add_the_diverted_volume_and_flags_follow_the_setting(whatif):
    basin = Basin(whatif)
    shown = basin.compare(Scenario(diversion=0))
    totals = tables.zone_totals(shown)
    assert totals["wells"].sum() == 15
    assert totals["scenario_m3"].sum() / totals["baseline_m3"].sum() == pytest.approx(1.5, rel=0.02)
    assert "15 of the 16 wells" in shown.context() and "backdated to 1 January 2004" in shown.context()
    assert shown.implied.extrapolation and not shown.extreme
    assert basin.compare(Scenario(pumping=900)).extreme
    assert not basin.compare(Scenario(pumping=101)).implied.extrapolation


def test_a_sentence_never_sets_a_number_against_itself_or_hides_a_band_across_zero(whatif):
    shown = Basin(whatif).compare(Scenario(pumping=99.999))
    assert "would stay" in tables.cone_title(shown, shown.surface.cone(shown.scenario), "depth_m")
    assert effect_phrase(-0.1, -0.3, 0.05) == "0.10 m lower (0.30 m lower to 0.05 m higher)"
