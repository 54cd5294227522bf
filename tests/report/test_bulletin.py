"""The bulletin's numbers, and the round that writes it."""

import shutil

import numpy as np
import pandas as pd
import pytest

from gwlcore.cli import main
from gwlcore.run.folder import Run
from gwlcore.views.bulletin import ALL, Bulletin
from tests.simulated import write_study


@pytest.fixture(scope="module")
def done(small_run, tmp_path_factory):
    """A round in which the forest's wells fall by 0.3 m, the others rise by 0.1 m, and one is mistyped."""
    folder = tmp_path_factory.mktemp("round")
    run, forest = (
        Run(shutil.copytree(small_run.folder, folder / "run")),
        small_run.study.wells["land_use"] == "forest",
    )
    levels = run.status()["level_m"] + np.where(forest, -0.3, 0.1) + 40 * (forest.index == "W00")
    write_study(folder / "new", {"levels": levels.reset_index().assign(date="2014-01-01")})
    outputs = ["--bulletin", folder / "b.html", "--by", "Land_use", "--outlook", folder / "o.csv"]
    command = [str(part) for part in ("update", run.folder, folder / "new", *outputs)]
    assert main(command) == 0
    return run, command


def test_one_command_does_the_round_and_can_be_repeated(done, small_run):
    run, command = done
    text, outlook = (
        (run.folder.parent / "b.html").read_text("utf-8"),
        pd.read_csv(run.folder.parent / "o.csv"),
    )
    np.testing.assert_allclose(outlook["level_m"], run.outlook()["level_m"])
    first = small_run.outlook(lead=1).set_index("well_id")["level_m"]
    off = (run.status()["level_m"] - first).drop("W00").abs().mean()
    for said in (
        "groundwater bulletin, January 2014",
        f"was off by {off:.2f} m",
        "A large jump that awaits",
        "forest",
    ):
        assert said in text
    assert main(command) == 0
    assert len(run.issues()) == 2


@pytest.mark.parametrize("option", [["--by", "colour"], ["--bulletin", "b.pdf"], ["--outlook", "o.txt"]])
def test_a_bad_option_is_refused_before_the_run_is_changed(done, small_run, tmp_path, option):
    run = Run(shutil.copytree(small_run.folder, tmp_path / "run"))
    assert main(["update", str(run.folder), *done[1][2:], *option]) == 2
    assert not run.has_newer_records()


def test_the_groups_add_up_and_show_what_changed(done):
    bulletin = Bulletin(done[0], "land_use")
    now, ahead = bulletin.status_table(), bulletin.outlook_table()
    assert now["Median change (m)"].drop(ALL).round(6).to_dict() == {"forest": -0.3, "field": 0.1}
    assert (
        now.loc[ALL, "Low now"]
        == now["Low now"].drop(ALL).sum()
        == done[0].status()["status"].str.endswith("low").sum()
    )
    assert "of 11 wells read again" in bulletin.change()
    assert ahead.filter(like="Low").T[ALL].is_monotonic_decreasing
    assert (ahead.filter(like="Index").diff(axis=1).iloc[:, 1:] >= 0).all(axis=None)
    assert ahead.at[ALL, "Index, dry case"] < ahead.at[ALL, "Index, wet case"]


def test_a_quantity_is_cut_into_groups(done, monkeypatch):
    monkeypatch.setattr("gwlcore.views.bulletin.MOST_VALUES", 6)
    counts = Bulletin(done[0], "ground_elevation_m").groups.value_counts()
    assert counts.to_dict() == {"30 to 32": 3, "33 to 35": 3, "36 to 38": 3, "39 to 41": 3}
