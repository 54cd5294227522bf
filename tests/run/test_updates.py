"""A run is its models and a list of issues, which is only ever added to."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gwlcore.cli import main
from gwlcore.errors import InputError
from gwlcore.run.folder import Run
from gwlcore.run.issues.explaining import outlook_shap
from gwlcore.run.issues.learning import widening
from gwlcore.run.issues.record import issued_blocks
from gwlcore.run.issues.remarks import doubts_of, remarks_on
from gwlcore.run.issues.renewal import reasons_to_train
from gwlcore.run.jobs import preparing
from gwlcore.run.training import train
from gwlcore.run.updating import NothingNewError, correct, update, withdraw
from gwlcore.study.cleaning.listing import SPIKE
from gwlcore.study.keeping.changes import Changes
from gwlcore.study.load import prepare_study
from gwlcore.study.storage import study_hash
from gwlcore.study.tables.frames import records_from_frames
from gwlcore.study.tables.records import typed_set_aside
from gwlcore.views.hydrograph import Hydrograph
from gwlcore.views.issued import EarlierOutlooks, LiveRecord
from gwlcore.views.network import Network
from gwlcore.views.status import standing
from tests.simulated import simulated_tables, write_study

TABLES = simulated_tables(wells=4, years=12)
DIE_AT_RENAME = """
import os, pathlib, sys
from gwlcore.run.updating import update
rename = pathlib.Path.replace
pathlib.Path.replace = lambda draft, to: os._exit(9) if to.parent.name == "issues" else rename(draft, to)
update(sys.argv[1], sys.argv[2])
"""


def part(folder, rows):
    dated = {name: table.query(rows) for name, table in TABLES.items() if "date" in table}
    return write_study(folder, dated)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("monthly")
    part(write_study(folder / "study", TABLES), "date < '2011'")
    for month in (1, 2, 3, 4):
        part(folder / str(month), f"date.eq('2011-0{month}-01')")
    train(folder / "study", folder / "run", horizon=3, effort="quick")
    return folder


@pytest.fixture
def run(trained, tmp_path):
    return Run(shutil.copytree(trained / "run", tmp_path / "run"))


@pytest.fixture(scope="module")
def in_march(trained):
    """The run after one update with the whole record to March."""
    run = Run(shutil.copytree(trained / "run", trained / "march"))
    update(run, part(trained / "whole", "date < '2011-04'"))
    return run


def assert_same(run, other):
    assert study_hash(Run(run.folder).current_study()) == study_hash(other.current_study())
    pd.testing.assert_frame_equal(run.outlook(), other.outlook())


def test_month_by_month_gives_the_outlook_of_the_whole_record(run, trained, in_march):
    scores, first = run.skill(), run.outlook()
    for month in "123":
        issue = update(str(run.folder), trained / month)
    assert_same(run, in_march)
    assert "4 readings at 4 wells, on 2011-03-01." in issue.remarks["Added"]
    assert [issue.issued for issue in run.issues()] == [
        "2010-12-01",
        "2011-01-01",
        "2011-02-01",
        "2011-03-01",
    ]
    march = TABLES["levels"].query("date.eq('2011-03-01')")["level_m"].tolist()
    assert run.outlook("persistence", lead=3)["level_m"].tolist() == run.status()["level_m"].tolist() == march
    pd.testing.assert_frame_equal(run.skill(), scores)
    pd.testing.assert_frame_equal(
        pd.read_parquet(run.issues()[0].outlook_path(run.folder, "ensemble")), first
    )
    with pytest.raises(NothingNewError, match="nothing that"):
        update(run, trained / "whole")


def test_the_command_says_what_it_added_changed_and_doubted_and_still_lands(run, tmp_path, capsys):
    levels = TABLES["levels"].query("date.eq('2011-01-01') or date.eq('2001-05-01') and well_id == 'W01'")
    levels = levels.assign(level_m=levels["level_m"] + [-10, 0.25, 0, 0, 0])
    assert main(["update", str(run.folder), str(write_study(tmp_path / "new", {"levels": levels}))]) == 0
    printed = capsys.readouterr().out
    for said in (
        "4 readings at 4 wells",
        "W01 on 2001-05-01 from",
        "awaits the next readings: W00 on 2011-01-01",
    ):
        assert said in printed
    assert abs(run.outlook(well="W00", lead=1)["level_m"].item() - 20) < 2


def test_deleting_earlier_issues_loses_no_reading_and_no_later_issue(run, trained, in_march):
    for month in "12":
        update(run, trained / month)
    for issue in run.issues()[:-1]:
        shutil.rmtree(issue.folder(run.folder))
    assert update(run, trained / "3").number == 4
    assert_same(run, in_march)


def test_a_withdrawal_takes_back_that_issue_alone_and_can_be_undone(run, trained, in_march, tmp_path):
    wrong = TABLES["levels"].query("date.eq('2005-01-01')").assign(level_m=21.5)
    mistake = update(run, write_study(tmp_path / "wrong", {"levels": wrong}))
    update(run, part(tmp_path / "new", "'2011' <= date < '2011-04'"))
    withdrawal = withdraw(run, mistake.number)
    assert_same(run, in_march)
    assert [issue.withdrawn for issue in run.issues()] == [False, True, False, False]
    with pytest.raises(InputError, match="already withdrawn"):
        withdraw(run, mistake.number)
    withdraw(run, withdrawal.number)
    assert run.current_study().observed[0, 60] == 21.5
    assert withdraw(run).issued == "2010-12-01"


def test_training_after_an_update_issues_from_the_newest_readings(trained, in_march, tmp_path):
    run = train(trained / "study", tmp_path / "run", horizon=3, effort="quick", models="seasonal")
    update(run, trained / "whole")
    train(run, run, models="response")
    assert_same(run, in_march)
    assert [issue.reason for issue in run.issues()] == ["training", "update", "training"]
    assert update(run, trained / "4").issued == "2011-04-01"


def test_a_lost_model_is_named_with_its_remedy(run, trained):
    shutil.rmtree(run.model_folder("response"))
    with pytest.raises(InputError, match=r"response is missing\. Run: gwl train"):
        update(run, trained / "1")


def test_a_killed_update_changes_nothing_and_simultaneous_ones_all_land(run, trained, in_march):
    before = run.outlook()
    assert subprocess.run([sys.executable, "-c", DIE_AT_RENAME, run.folder, trained / "4"]).returncode == 9
    pd.testing.assert_frame_equal(Run(run.folder).outlook(), before)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda month: update(run.folder, trained / month), "123"))
    assert_same(run, in_march)
    assert not list(run.folder.rglob(".partial*"))


def test_corrections_apply_to_later_readings_too_and_can_be_undone(run, trained, in_march):
    rows = {
        "well_id": ["W00", "W01"],
        "from": "2010-06-01",
        "to": [None, "2010-07-01"],
        "offset_m": [0.5, None],
    }
    correct(run, pd.DataFrame(rows))
    update(run, trained / "whole")
    difference = run.current_study().observed - in_march.current_study().observed
    np.testing.assert_allclose(difference[0], np.r_[np.zeros(125), np.full(10, 0.5)])
    assert np.flatnonzero(np.isnan(difference[1])).tolist() == [125, 126]
    correct(run, run.corrections().iloc[:0])
    assert_same(run, in_march)


def test_a_new_training_takes_the_newest_records_and_keeps_the_issues_and_what_was_saved(in_march, tmp_path):
    old = Run(shutil.copytree(in_march.folder, tmp_path / "old"))
    write_study(old.folder / "story", {"kept": pd.DataFrame({"a": [1]})})
    new = train(old, tmp_path / "new", models="seasonal")
    np.testing.assert_array_equal(new.study.observed, old.current_study().observed)
    assert new.study.split.test_end > old.study.split.test_end
    assert [issue.reason for issue in new.issues()] == ["training", "update", "training"]
    assert (new.folder / "story" / "kept.csv").exists()
    assert not new.has_newer_records()


def test_issued_outlooks_stay_as_they_were_and_are_scored_as_readings_arrive(run, trained):
    first = run.outlook()
    for month in "12":
        update(run, trained / month)
    mistake = update(run, trained / "4")
    withdraw(run)
    issued = pd.concat(issued_blocks(run, "ensemble"), ignore_index=True)
    assert mistake.number not in set(issued["issue"])
    pd.testing.assert_frame_equal(issued[issued["issued"] == "2010-12-01"][first.columns], first)
    came = issued.merge(TABLES["levels"].query("date < '2011-03'"), "left", ["well_id", "date"])
    np.testing.assert_array_equal(issued["observed_m"], came["level_m_y"])

    record, errors = LiveRecord.of(run), (issued["level_m"] - issued["observed_m"]).abs()
    assert record.by_lead["n"].to_dict() == {1: 8, 2: 4}
    assert record.by_lead.loc[2, "mae_m"] == pytest.approx(errors[issued["lead"] == 2].mean())
    december, february = (
        TABLES["levels"].query(f"date.eq('{day}')")["level_m"] for day in ("2010-12", "2011-02")
    )
    assert record.by_lead.loc[2, "persistence"] == pytest.approx(
        np.abs(february.to_numpy() - december).mean()
    )
    assert record.nearest(3) == 2
    assert f"{errors[issued['well_id'] == 'W01'].mean():.2f} m" in EarlierOutlooks.of(run, "W01").finding()


def test_training_again_is_advised_once_there_is_something_to_gain(run, trained, tmp_path):
    update(run, trained / "1")
    assert not reasons_to_train(run)
    stage = TABLES["drivers"].rename(columns={"temperature_c": "stage_m"}).drop(columns="precipitation_mm")
    issue = update(run, write_study(tmp_path / "stage", {"drivers": stage}))
    assert "stage_m" in issue.remarks["Kept for a new training"][0]
    assert "only a new training can use" in reasons_to_train(run)[0]
    assert "stage_m" in train(run, tmp_path / "new", models="seasonal").study.drivers


def test_a_new_well_joins_with_a_forecast_and_moves_no_other(run, trained, in_march, tmp_path):
    twin = {
        name: TABLES[name].query("well_id == 'W02'").assign(well_id="A1")
        for name in ("levels", "drivers", "wells")
    }
    twin["levels"] = twin["levels"].query("'2004' <= date < '2011-04'")
    update(run, trained / "whole")
    assert "1 new well: A1." in update(run, write_study(tmp_path / "twin", twin)).remarks["Added"]
    outlook, known = run.outlook(), in_march.outlook()
    pd.testing.assert_frame_equal(outlook[outlook["well_id"] != "A1"], known)
    new, old = (outlook[outlook["well_id"] == well].reset_index() for well in ("A1", "W02"))
    assert new["date"].equals(old["date"])
    assert new["level_m"].between(old["low80_m"], old["high80_m"]).all()
    assert ((new["high80_m"] - new["low80_m"]) / (old["high80_m"] - old["low80_m"])).between(0.6, 2).all()
    assert "A1" in set(run.draws(1)["well_id"])
    assert set(outlook_shap(run, "response", 2)["origin"]) == {pd.Timestamp("2011-03-01")}
    explained = outlook_shap(run, "response", 2, "W01")["level_m"]
    np.testing.assert_allclose(explained, run.outlook("response", 2, "W01")["level_m"].item())


def test_bands_widen_once_the_readings_keep_missing_them(run, trained):
    study = prepare_study(records_from_frames(**TABLES), {})
    noise = np.random.default_rng(0).normal(0, 4, study.observed.shape) * (study.dates >= "2011")
    noisy = replace(study, observed=study.observed + noise, levels=study.levels + noise)
    model, results = run.load_model("response"), run.results("response")
    assert (widening(model, results, run.study) == 1).all()
    assert widening(model, results, study) == pytest.approx(1, abs=0.2)
    assert (widening(model, results, noisy) > 1.2).all()


def test_files_as_they_come_are_read_as_the_study_s_were(tmp_path, capsys):
    def export(well, name, rows):
        table = TABLES["levels"].query(f"well_id == '{well}' and {rows}")
        table = pd.DataFrame(
            {"Date": table["date"].dt.strftime("%Y-%m-%d"), "Value": (100 * table["level_m"]).round(1)}
        )
        table.to_csv(tmp_path / name, index=False)
        return str(tmp_path / name)

    study, run, wells = str(tmp_path / "study"), str(tmp_path / "run"), ("W00", "W01")
    first = [export(well, f"{well}.csv", "date < '2011'") for well in wells]
    assert main(["import", *first, "--meaning=head", "--unit=cm", "--out", study]) == 0
    train(study, run, horizon=3, models="seasonal")
    shutil.rmtree(study)
    assert (
        main(["update", run, *(export(well, f"{well}_2011-01.csv", "date.eq('2011-01')") for well in wells)])
        == 0
    )
    january = TABLES["levels"].query("date.eq('2011-01')").set_index("well_id")["level_m"]
    assert Run(run).status()["level_m"].to_dict() == pytest.approx(january[list(wells)].to_dict())


def test_a_forecast_alone_moves_the_outlook(run, tmp_path):
    before = run.outlook(lead=1)
    dry = pd.DataFrame({"date": pd.date_range("2011-01-01", "2011-01-31"), "precipitation_mm": 0.0})
    issue = update(run, write_study(tmp_path / "dry", {"forecast": dry}))
    assert issue.issued == "2010-12-01"
    assert "A weather forecast" in issue.remarks["Added"][0]
    assert (run.outlook(lead=1)["level_m"] < before["level_m"] - 0.01).all()


def test_a_well_that_is_found_dry_is_named_and_counts_as_very_low(run, tmp_path):
    well = run.study.wells.index[0]
    (tmp_path / "visit.csv").write_text(f"well_id,date,level_m\n{well},2011-01-01,dry\nW02,2010-12-15,0\n")
    issue = update(run, tmp_path / "visit.csv")
    assert f"Not used, the well was dry: {well} on 2011-01-01." in issue.remarks["Doubted"]
    assert standing(run.status()).loc[well, ["status", "remark"]].tolist() == [
        "Very low",
        "Dry at its latest visit",
    ]
    assert Network.of(run, 1).table[["status"]].dropna().index.tolist() == run.study.wells.index[1:].tolist()
    assert Hydrograph.of(run, well).finding() == f"{well} was dry at its latest visit, in January 2011"


def test_a_large_run_s_pages_are_prepared_after_an_update(run, trained, monkeypatch):
    monkeypatch.setattr(preparing, "MOST_CHECKED", 3)
    monkeypatch.setattr(preparing, "start_python", (started := []).append)
    preparing.start_preparing(run)
    update(run, trained / "1")
    preparing.start_preparing(run)
    assert started == [["gwlcore.run.jobs.preparing", str(run.folder)]]
    preparing.prepare(run)
    preparing.start_preparing(run)
    assert len(started) == 1 and len(list(run.folder.glob("cache/shap-response/*/shap.parquet"))) == 1


def test_spikes_that_the_run_already_had_are_no_new_doubts(run):
    study = run.study
    values = ["500.0", str(study.observed[0, 21]), "600.0"]
    rows = {"table": "levels", "id": "W00", "date": study.dates[20:23], "value": values, "reason": SPIKE}
    after = replace(study, dropped=typed_set_aside(pd.DataFrame(rows)))
    before = replace(study, dropped=after.dropped.head(1).assign(reason="as an earlier release put it"))
    doubts = doubts_of(before, after, None)
    assert doubts["level_m"][~doubts["used"]].tolist() == [600]
    (changed,) = remarks_on(Changes(), study, before, after, doubts)["Changed"]
    assert changed == f"Cleaning now sets aside 1 older reading: W00 on {study.dates[21]:%Y-%m-%d}."
