"""Plans on an aquifer whose response is known, and replayed in plains that are of no fitted form."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.plans import KINDS, held
from gwlcore.cli import main
from gwlcore.errors import InputError
from gwlcore.files.writing import write_table
from gwlcore.run.training import train
from gwlcore.scenario.opening import open_response
from gwlcore.scenario.plan import Planner, make_plan
from gwlcore.scenario.planning.files import read_plan, read_thresholds
from gwlcore.scenario.planning.findings import WARNING
from gwlcore.scenario.planning.floors import LOWERED, Goal
from gwlcore.scenario.planning.last_year import LastYear
from gwlcore.scenario.planning.saved import save_plan, saved_goal, saved_plans
from gwlcore.scenario.planning.thresholds import (
    edited,
    run_thresholds,
    save_edits,
    set_thresholds,
    with_changes,
)
from gwlcore.scenario.scenario import Scenario
from gwlcore.views.plan import Planning
from tests.aquifer import EAST, WEST

YEARS, WELLS, DEAF = 3, 16, 3


@pytest.fixture(scope="module")
def run(known_run):
    return known_run


@pytest.fixture(scope="module")
def year(whatif):
    return LastYear(whatif, YEARS)


def assured(year, west=100, east=100, confidence=0.9):
    scenario = Scenario(plan=((WEST, west), (EAST, east)), years=YEARS)
    return year.lows(scenario, confidence, np.arange(WELLS)).assured


def thresholds(year, warning, critical=np.nan):
    return pd.DataFrame(
        {"warning_level_m": warning, "critical_level_m": critical}, year.whatif.study.wells.index
    )


def planning(year, *levels, **goal):
    limits = set_thresholds(year.whatif.study, thresholds(year, *levels))
    return Planning(Planner(year, limits, Goal(years=YEARS, **goal)))


def in_west(year):
    return (year.whatif.study.wells["zone"] == WEST).to_numpy()


@settings(max_examples=8)
@given(st.integers(0, 1000), st.sampled_from([0.5, 0.9, 0.99]), st.integers(1, YEARS))
def test_a_replayed_plan_meets_its_floors_in_every_month_that_it_names(year, seed, confidence, phase_in):
    wanted = assured(year) + np.random.default_rng(seed).uniform(-1, 1.5, WELLS)
    plan = planning(year, wanted, confidence=confidence, phase_in=phase_in).plan
    met = (plan.wells["outcome"] == "met").to_numpy()
    table = year.whatif.table(plan.scenario)
    lowest = table.query("date.dt.year == 2011").groupby("well_id")["scenario_m"].min()
    assert met.any()
    assert "throughout 2011" in plan.notes[0]
    np.testing.assert_allclose(plan.wells["expected_m"][met], lowest[met], atol=1e-4)
    assert (lowest.to_numpy() >= plan.wells["assured_m"] - 1e-4)[met].all()
    assert (plan.wells["assured_m"] >= wanted)[met].all()
    assert (plan.wells["colour"][met] == "green").all()


def test_a_plan_of_one_year_judges_its_january_too(year):
    whatif = year.whatif
    stopped = Scenario(plan=((WEST, 0), (EAST, 0)), years=1)
    january = whatif.table(stopped).query("date.dt.year == 2009 and date.dt.month == 1")["scenario_m"]
    plan = make_plan(whatif, thresholds(year, january.to_numpy() + 0.01), years=1)
    assert set(plan.wells["outcome"]) == {"out of reach", "not assessed"}


def test_no_smaller_cut_will_do(year):
    wanted = np.where(np.arange(WELLS) == DEAF, -100, assured(year, 62, 83) - 1e-3)
    plan = planning(year, wanted).plan
    volume = (plan.zones["pumping_m3"] + plan.zones["extra_diversion_m3"]).to_numpy()
    assert volume.sum() == pytest.approx(year.whatif.study.pumping.values[:, -12:].sum(), rel=1e-5)
    grid = product(range(56, 70, 2), range(79, 89, 2))
    best = max(volume @ shares / 100 for shares in grid if (assured(year, *shares) >= wanted).all())
    assert plan.zones["pumping_m3"].sum() >= 0.997 * best


def test_a_phased_cut_must_go_deeper_and_comes_in_by_equal_parts(year):
    at_once, phased = (planning(year, assured(year, 70, 70), phase_in=years).plan for years in (1, YEARS))
    assert at_once.cut < phased.cut
    assert f"over {YEARS} years" in phased.notes[0]
    before, after = year.whatif.pumping.schedule.volumes(
        phased.scenario.pumping_changes(year.whatif.study.timeline), year.whatif.length(YEARS)
    )
    cut = (before - after).to_numpy()[:, -36:].sum(axis=0).reshape(YEARS, 12).sum(axis=1)
    np.testing.assert_allclose(
        cut, phased.zones["extra_diversion_m3"].sum() * np.array([1, 2, 3]) / 3, rtol=1e-2
    )


def test_lowering_a_threshold_never_deepens_the_cut(year):
    study, cuts = year.whatif.study, []
    for rise in (0.6, 0.3, 0, -3):
        limits = edited(set_thresholds(study), {"0001": {"warning_level_m": assured(year)[1] + rise}})
        plan = Planner(year, limits, Goal(years=YEARS)).least()
        assert (plan.wells["assured_m"] >= plan.wells["threshold_m"])[plan.wells["outcome"] == "met"].all()
        assert plan.wells["floor"].str.startswith("lowest on record").sum() == WELLS - 1
        cuts.append(plan.cut)
    assert cuts == sorted(cuts, reverse=True)
    assert cuts[0] > cuts[-1]


def test_the_three_goals(run, year):
    whatif, observed = year.whatif, year.whatif.study.observed
    lowest = make_plan(whatif, years=YEARS).wells
    np.testing.assert_allclose(lowest["record_low_m"], observed.min(axis=1))
    assert (lowest["threshold_m"] <= lowest["record_low_m"]).all()
    assert ((lowest["floor"] == LOWERED) == (lowest["threshold_m"] < lowest["record_low_m"])).all()
    assert make_plan(whatif, run.status(), YEARS).wells.equals(lowest)
    assert (
        make_plan(whatif, thresholds(year, 100), YEARS, goal="lowest")
        .wells["threshold_m"]
        .equals(lowest["threshold_m"])
    )
    back = make_plan(whatif, years=YEARS, goal=2003).wells
    np.testing.assert_allclose(back["threshold_m"], observed[:, 24:36].min(axis=1))
    with pytest.raises(InputError, match="no well was read in that year"):
        make_plan(whatif, goal=1990)


def test_the_chosen_threshold_goes_before_the_other_and_that_before_the_record(year):
    table = thresholds(year, [5, np.nan, 5] + [5] * 13, [4, 4, 4] + [4] * 13)
    table = table.assign(
        warning_statistical=np.arange(WELLS) == 2, critical_statistical=np.arange(WELLS) == 2
    )
    for level, first in (("warning", 5), ("critical", 4)):
        wells = make_plan(year.whatif, table, YEARS, level=level).wells
        assert wells["threshold_m"][:2].tolist() == [first, 4]
        assert wells["floor"][2].startswith("lowest on record")


def test_colours_and_reasons(year):
    level = assured(year)
    warning, critical = level - 1, level - 2
    warning[[0, 1, DEAF]], critical[0], warning[2], critical[2] = (
        level[[0, 1, DEAF]] + 1,
        level[0] + 0.5,
        np.nan,
        np.nan,
    )
    made = planning(year, warning, critical)
    assert made.today["colour"].tolist() == ["red", "yellow", "grey", "grey"] + ["green"] * 12
    assert made.zone_counts(False)["colour"][made.today["zone"][0]] == "red"
    assert made.map_title(False) == "Without a cut, 2 of 14 assessed wells may fall below the warning level"
    assert "14 of 16 wells could be assessed" in made.context()
    assert "0002: this well has no threshold. 0003: this well shows no response" in " ".join(made.details())
    assert any(note.startswith("No quota protects 0003") for note in made.warnings())


def test_a_hopeless_zone_gets_no_quota_and_cuts_only_for_its_neighbours(year):
    plan = planning(year, np.where(in_west(year), 100, -100)).plan
    np.testing.assert_equal(plan.zones["pumping_pct"].to_numpy(), [np.nan, 100])
    assert any(f"No quota is given for {WEST}" in note and note.weight == WARNING for note in plan.notes)
    zones = planning(year, np.where(in_west(year), 100, assured(year, 50, 0) - 1e-3)).plan.zones
    assert zones["pumping_pct"][0] == pytest.approx(50, abs=2)
    assert zones["feasible"].tolist() == [False, True]
    assert planning(year, 100).finding().startswith("No cut is enough to keep any of the 15 assessed wells")


def test_a_zone_that_its_neighbour_lifts_is_not_called_fine(year):
    table = planning(year, np.where(in_west(year), assured(year, 50), assured(year, 90)) - 1e-3).quota_table()
    assert table[["Zone", "Enough?"]].to_numpy().tolist() == [[WEST, "Yes"], [EAST, "If others cut"]]


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_each_download_of_the_quotas_replays(year, tmp_path, ending):
    for wanted in (assured(year, 70, 90), np.where(in_west(year), 100, -100)):
        made = planning(year, wanted, phase_in=2)
        write_table(made.about(True).labelled(made.plan.zones), tmp_path / f"plan.{ending}")
        assert read_plan(tmp_path / f"plan.{ending}") == made.plan.scenario
        made.quota_table().to_csv(tmp_path / "grid.csv", index=False)
        shown = read_plan(tmp_path / "grid.csv")
        assert (dict(shown.plan), shown.phase_in) == (dict(made.plan.scenario.plan), 2)


def test_a_saved_plan_shows_its_quotas_again_and_is_judged_anew(year, tmp_path):
    made = planning(year, assured(year, 70, 90, 0.8), confidence=0.8)
    save_plan(tmp_path, "Ours", made.plan.scenario, made.goal)
    saved = saved_plans(tmp_path)["Ours"]
    assert saved_goal(tmp_path, "Ours", saved) == made.goal
    assert Planning(made.planner, saved).quota_table().equals(made.quota_table())
    stricter = Planning(planning(year, assured(year, 70, 90, 0.8), confidence=0.99).planner, saved)
    assert "missed" in set(stricter.plan.wells["outcome"])
    assert "No" in set(stricter.quota_table()["Enough?"])


def test_edits_are_kept_with_the_run_and_do_not_erase_each_other(run, year, tmp_path, capsys):
    own = set_thresholds(run.study)
    first, second = (
        edited(own, {well: {"warning_level_m": assured(year)[int(well)] + 0.5}}) for well in ("0001", "0002")
    )
    edits = with_changes(with_changes({}, own, own, first), own, own, second)
    assert list(edits) == ["0001", "0002"]
    assert list(with_changes(edits, own, first, own)) == ["0002"]
    save_edits(run.folder, edits)
    try:
        out = ["--out", str(tmp_path / "plan.csv"), "--wells-out", str(tmp_path / "wells.csv")]
        assert main(["plan", str(run.folder), "--years", "3", *out]) == 0
        assert make_plan(year.whatif, years=YEARS).scenario == read_plan(tmp_path / "plan.csv")
        write_table(run_thresholds(run.folder, run.study).reset_index(), tmp_path / "download.csv")
    finally:
        save_edits(run.folder, {})
    assert "2 wells are as edited" in capsys.readouterr().out
    again = make_plan(year.whatif, read_thresholds(tmp_path / "download.csv", run.study), YEARS)
    assert again.cut > 0
    assert again.scenario == read_plan(tmp_path / "plan.csv")
    floors = read_thresholds(tmp_path / "wells.csv", run.study)["warning_level_m"]
    np.testing.assert_allclose(floors, again.wells["threshold_m"], atol=1e-3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("well_id,warning_level_m,critcal_level_m\n0001,3,2\n", "unknown column 'critcal_level_m'"),
        ("well_id,warning_level_m\n", "needs rows"),
        ("well_id,warning_level_m\n0001,3 m\n0002,-9999\n", "line 3.*-9999"),
        ("well_id,warning_level_m\n0001,3\n1,3\n", "line 3: well '1' is not in the study"),
        ("well_id,warning_level_m\n0001,3\n0002,low\n", "line 3.*not a number"),
        ("well_id,warning_level_m,critical_level_m\n0001,3,4\n", "line 2.*above its warning"),
        ("well_id,or_lowest\n0001,maybe\n", "line 2.*neither true nor false"),
    ],
)
def test_bad_thresholds_name_the_line(run, tmp_path, text, message):
    (tmp_path / "limits.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_thresholds(tmp_path / "limits.csv", run.study)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("zone,pumping_pct\nNorth,80.5%\nNorth,70\n", "line 3"),
        ("zone,pumping_pct,months\nNorth,80,4-6\n", "unknown column 'months'"),
        ("zone,pumping_pct,years\nNorth,80,5\nSouth,80,10\n", "line 3: years must be one whole number"),
    ],
)
def test_a_bad_plan_names_the_line(tmp_path, text, message):
    (tmp_path / "plan.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_plan(tmp_path / "plan.csv")


@pytest.mark.parametrize(
    "options",
    [
        ["--thresholds", "OUT"],
        ["--wells-out", "OUT"],
        ["--goal", "median"],
        ["--phase-in", "6"],
        ["--confidence", "0.2"],
    ],
)
def test_bad_options_write_nothing(run, tmp_path, options):
    (out := tmp_path / "limits.csv").write_text(text := "well_id,warning_level_m\n0001,3\n")
    assert (
        main(
            ["plan", str(run.folder), "--out", str(out), *(word.replace("OUT", str(out)) for word in options)]
        )
        == 2
    )
    assert out.read_text() == text


def simulated(plain, folder):
    return open_response(train(plain.write(folder / "study"), folder / "run", effort="quick"), "cpu")


def test_steady_pumping_in_a_steady_aquifer_asks_for_no_cut(tmp_path):
    whatif = simulated(KINDS["steady, short record"], tmp_path)
    for confidence in (0.5, 0.9, 99.9):
        plan = make_plan(whatif, confidence=confidence)
        assert plan.zones["pumping_pct"].tolist() == [100, 100]
    assert "99.9% confidence" in plan.notes[0]
    green, pale = (plan.wells[plan.wells["colour"] == colour] for colour in ("green", "pale"))
    assert set(pale["floor"]) == {LOWERED} and (green["assured_m"] >= green["record_low_m"]).all()


def test_a_plan_keeps_its_confidence_in_a_plain_that_compacts(tmp_path):
    plain = replace(KINDS["growing"], years=12)
    whatif = simulated(plain, tmp_path)
    last_low = pd.Series(whatif.study.observed[:, -12:].min(axis=1), whatif.study.wells.index)
    plan = make_plan(whatif, last_low[1::2].to_frame("warning_level_m") + 0.5)
    shares = held(plain, plan, 40)
    assert plan.cut > 0.05
    assert len(shares) >= 6
    assert shares["floor"].mean() >= 0.9
    assert held(plain, replace(plan, scenario=Scenario(years=5)), 40)["floor"].mean() < 0.7
