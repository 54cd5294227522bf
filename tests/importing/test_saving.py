"""An import is checked first, lands whole or not at all, can be undone, and is remembered."""

import json
import zipfile
from concurrent.futures import ThreadPoolExecutor

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

from gwlcore.cli import main
from gwlcore.errors import InputError
from gwlcore.files import journal
from gwlcore.importing.editing import remove, set_step
from gwlcore.importing.memory import MEMORY, well_named
from gwlcore.importing.options import Options
from gwlcore.importing.plan import import_files, plan_import, read_files
from gwlcore.importing.store import templates
from gwlcore.study.load import load_study
from gwlcore.study.tables.folder import read_records

MONTHS = pd.date_range("2010", periods=60, freq="MS")
LEVELS = pd.DataFrame({"well_id": "A", "date": MONTHS, "level_m": np.round(np.sin(np.arange(60)), 2)})
PUMPING = pd.DataFrame({"pump_id": "P", "date": MONTHS, "volume_m3": np.arange(60) % 7 + 10})


def test_contradicting_volumes_are_refused_and_a_corrected_file_mends_a_broken_study(desk):
    desk.add(LEVELS)
    before, twice = desk.contents(), pd.concat([PUMPING, PUMPING.assign(volume_m3=99)])
    with pytest.raises(InputError, match="P has two values of volume_m3 for 2010-01-01"):
        desk.add(twice, doubts="keep")
    assert desk.contents() == before
    twice.to_csv(desk.study / "pumping.csv", index=False)
    desk.add(PUMPING, overwrite=True)
    assert read_records(desk.study).pumping["volume_m3"].tolist() == PUMPING["volume_m3"].tolist()


def test_what_would_keep_a_study_from_opening_is_not_saved(desk):
    desk.add(LEVELS)
    before = desk.contents()
    with pytest.raises(InputError, match="Nothing was saved"):
        desk.add({"study.toml": "horizon = 0\n", "more.csv": LEVELS.assign(well_id="B")})
    assert desk.contents() == before


def test_revised_rain_is_a_conflict_or_replaces_the_old(desk):
    rain, evaporation = (
        pd.DataFrame({"date": MONTHS, name: 50.0}) for name in ("precipitation_mm", "evaporation_mm")
    )
    desk.add({"rain.csv": rain, "evaporation.csv": evaporation})
    revised = {"rain.csv": rain[10:40:12].assign(precipitation_mm=60.0)}
    with pytest.raises(InputError, match=r"would change from 50\.0 to 60\.0"):
        desk.add(revised)
    desk.add(revised, overwrite=True)
    saved = desk.saved("drivers")
    assert (len(saved), saved["precipitation_mm"].sum(), saved["evaporation_mm"].sum()) == (60, 3030, 3000)


def test_imports_at_once_all_land(desk):
    desk.add(LEVELS)
    files = desk.write({f"{well}.csv": LEVELS.assign(well_id=well) for well in "BCD"})
    plans = [plan_import([path], desk.study, lambda _: Options()) for path in files]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda plan: plan.save(), plans))
    assert desk.saved("levels")["well_id"].value_counts().to_dict() == dict.fromkeys("ABCD", 60)


def test_each_change_is_undone_to_the_byte(desk):
    desk.study.mkdir()
    LEVELS.to_excel(desk.study / "levels.xlsx", index=False)
    states = [desk.contents()]
    for change in (
        lambda: desk.add({"b.csv": LEVELS.assign(well_id="B"), "p.csv": PUMPING}),
        lambda: desk.add(LEVELS.assign(well_id="C")),
        lambda: remove(desk.study, wells=["C"]),
        lambda: main(["remove", str(desk.study), "--well", "A", "--date", "2010-02-01"]),
        lambda: remove(desk.study, "pumping"),
        lambda: set_step(desk.study, "quarter"),
    ):
        change()
        states.append(desk.contents())
    study = load_study(desk.study)
    assert (study.timeline.step, study.pumping) == ("quarter", None)
    assert desk.saved("levels")["well_id"].value_counts().to_dict() == {"A": 59, "B": 60}
    for state in states[-2::-1]:
        journal.undo(desk.study)
        assert desk.contents() == state
    assert main(["undo", str(desk.study)]) == main(["remove", str(desk.study), "--well", "Z"]) == 2


def test_undo_spares_what_was_edited_since_and_stays_in_its_folder(desk):
    desk.add(LEVELS)
    with (desk.study / "levels.csv").open("a") as file:
        file.write("A,2015-01-01,1\n")
    with pytest.raises(InputError, match="edited since"):
        journal.undo(desk.study)
    change = {"when": "now", "what": "", "files": {"../file.csv": {"after": None}}}
    (desk.study / journal.HISTORY).write_text(json.dumps([change]))
    with pytest.raises(InputError, match="outside the folder"):
        journal.undo(desk.study)
    assert len(read_records(desk.study).levels) == 61


@pytest.mark.parametrize("moves", range(4))
def test_an_import_that_is_killed_half_way_leaves_the_study_as_it_was(desk, monkeypatch, moves):
    desk.add({"a.csv": LEVELS, "p.csv": PUMPING})
    before, done, move = desk.contents(), iter(range(99)), journal.move

    def dying(source, target):
        if next(done) == moves:
            # Nothing is cleared up either.
            monkeypatch.setattr(journal, "_roll_back", lambda _: None)
            raise KeyboardInterrupt
        move(source, target)

    monkeypatch.setattr(journal, "move", dying)
    with pytest.raises(KeyboardInterrupt):
        desk.add({"b.csv": LEVELS.assign(well_id="B"), "p.csv": PUMPING.assign(volume_m3=5)}, overwrite=True)
    monkeypatch.undo()
    read_records(desk.study)
    assert desk.contents() == before


def test_next_month_s_files_are_read_alike_but_another_sort_is_asked_about(desk):
    dips = "Datum;Stand\n{}\n"
    desk.add({"W12_2015-10.csv": dips.format("13/10/2015;250")}, meaning="depth", unit="cm")
    desk.add({"W12_2015-11.csv": dips.format("02/11/2015;260")})
    assert desk.saved("levels").to_numpy().tolist() == [
        ["W12", "2015-10-13", 2.5],
        ["W12", "2015-11-02", 2.6],
    ]
    desk.asked({"export.csv": dips.format("13/10/2015;48,1")}, "meaning")
    desk.asked({"W12_2015-12.csv": "Datum;Stand (m)\n13/12/2015;2,7\n"}, "meaning")
    known = read_records(desk.study).wells.assign(ground_elevation_m=10.0)
    files = desk.write(
        {"W12 Dec 2015.csv": dips.format("01/12/2015;270"), "W13_2015-12.csv": dips.format("01/12/2015;100")}
    )
    levels = read_files(files, known, desk.study / MEMORY).levels
    assert levels[["well_id", "level_m"]].to_numpy().tolist() == [["W12", 7.3], ["W13", -1]]


@pytest.mark.parametrize(
    ("name", "well"),
    [
        ("W12_20151130", "W12"),
        ("export W12 (2)", "W12"),
        ("2015-11_W12", "W12"),
        ("W12_2", "W12_2"),
        ("W120_2015-11", "W120"),
        ("B_2015", "B_2015"),
    ],
)
def test_a_file_s_name_without_its_date_is_the_well_s(name, well):
    assert well_named(name, pd.Index(["W1", "W12"])) == well


def test_templates_that_are_not_filled_in_are_skipped(desk):
    empty = {name: content.decode() for name, content in templates().items()}
    with pytest.raises(InputError, match="no rows to add"):
        desk.add(empty)
    desk.add(empty | {"levels.csv": LEVELS})
    assert set(desk.contents()) == {"levels.csv", MEMORY}


def test_a_file_that_is_no_table_or_is_not_whole_is_refused_with_its_cause(desk, tmp_path):
    zipfile.ZipFile(tmp_path / "empty.zip", "w").close()
    (tmp_path / "report.pdf").write_bytes(b"%PDF-1.4\n\xe2\xe3")
    wells = gpd.GeoDataFrame({"well_id": ["A"]}, geometry=gpd.points_from_xy([5], [52]), crs=4326)
    for name in ("w.shp", "w.gpkg"):
        wells.to_file(tmp_path / name)
    (tmp_path / "w.dbf").unlink()
    (tmp_path / "w.gpkg").write_bytes((tmp_path / "w.gpkg").read_bytes()[:30_000])
    for name, cause in {
        "empty.zip": "empty zip",
        "report.pdf": "is a PDF",
        "w.shp": "lacks w.dbf",
        "w.gpkg": "cut off",
    }.items():
        with pytest.raises(InputError, match=cause):
            import_files([tmp_path / name], desk.study)
