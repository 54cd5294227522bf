"""Names and paths that a spreadsheet, a library or another system would take for something else."""

import csv
import zipfile
from contextlib import suppress
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from gwlcore.errors import InputError
from gwlcore.files import disk
from gwlcore.files.archive import unzip
from gwlcore.files.layers import read_layer
from gwlcore.files.table import read_table, read_tables
from gwlcore.files.writing import write_table
from gwlcore.importing.plan import import_files
from gwlcore.study.tables.folder import read_records

NAMES = ["=1+1", "@@#x", "+A1", "-2+3", "-5", "0071", "沧州", "'s-Hertogenbosch"]


def cells(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@given(st.lists(st.text('=+-@A(é,"', min_size=1, max_size=4), min_size=1, max_size=5))
@example(NAMES)
def test_a_csv_export_runs_nothing_and_reads_back_the_same(tmp_path_factory, names):
    path = tmp_path_factory.mktemp("export") / "t.csv"
    write_table(pd.DataFrame({"well_id": pd.Categorical(names), "=x": -1.5, "date": "2020-01-01"}), path)
    started = {cell for row in cells(path) for cell in row if cell[0] in "=+-@"}
    assert started <= {"-1.5", "-5", "-", "+"}
    table = read_table(path, ["well_id", "date"])
    assert table.text("well_id").tolist() == names
    assert set(table.numbers("=x")) == {-1.5}


@pytest.mark.parametrize(("name", "marked"), [("A1", False), ("沧州", True)])
def test_a_csv_export_is_marked_as_utf8_only_where_excel_needs_it(tmp_path, name, marked):
    write_table(pd.DataFrame({"well_id": [name], "n": 1}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes().startswith(b"\xef\xbb\xbf") == marked


def test_imported_names_run_nothing_and_still_match_the_wells(tmp_path):
    pd.DataFrame({"well_id": NAMES, "date": "2020-01-01", "level_m": -1.5}).to_parquet(tmp_path / "a.parquet")
    for _ in range(2):
        import_files([tmp_path / "a.parquet"], tmp_path / "study")
    written = [row[0] for row in cells(tmp_path / "study/levels.csv")[1:]]
    assert written == ["'=1+1", "'@@#x", "'+A1", "'-2+3", *NAMES[4:]]
    pd.DataFrame({"well_id": NAMES, "lon": 8, "lat": 50}).to_csv(tmp_path / "study/wells.csv", index=False)
    assert read_records(tmp_path / "study").wells["lon"].to_dict() == dict.fromkeys(NAMES, 8)


def test_an_older_encoding_is_named_and_can_be_set(tmp_path):
    (tmp_path / "t.csv").write_bytes("well_id,level_m\nForêt,1.5\n".encode("cp1252"))
    assert "was read as Windows-125" in read_table(tmp_path / "t.csv").notes[0]
    assert read_tables(tmp_path / "t.csv", encoding="Windows-1252")[0].text("well_id").tolist() == ["Forêt"]
    for wrong in ("utf-8", "no such", "hex"):
        with pytest.raises(InputError, match="the right `encoding`"):
            read_tables(tmp_path / "t.csv", encoding=wrong)


@pytest.mark.parametrize("ending", [".gpkg", ".geojson", ".shp"])
def test_layers_open_and_save_under_any_folder_name(tmp_path, ending):
    layer = gpd.GeoDataFrame({"name": ["Süd"]}, geometry=gpd.points_from_xy([9], [50]), crs=4326)
    (tmp_path / "plain").mkdir()
    layer.to_crs(25832).to_file(tmp_path / "plain" / f"wells{ending}")
    folder = (tmp_path / "plain").rename(tmp_path / "new! a;b,c #é 50%")
    read = read_layer(folder / f"wells{ending}")
    assert (read["name"][0], read.geometry.x[0]) == ("Süd", pytest.approx(9))
    if ending != ".shp":
        write_table(read, folder / f"out!{ending}")
        assert read_layer(folder / f"out!{ending}").geometry.y[0] == pytest.approx(50)


def zipped(path, *names):
    with zipfile.ZipFile(path, "w") as archive:
        for name in names:
            archive.writestr(name, name)
    return path


def test_backslashes_in_a_zip_are_folders(tmp_path):
    unzip(zipped(tmp_path / "a.zip", "run\\", "run\\a.csv"), tmp_path / "out", "a.zip")
    assert (tmp_path / "out/run/a.csv").is_file()


@pytest.mark.parametrize("names", [("W1.csv", "w1.csv"), ("/a.csv",), ("C:a.csv",), ("..\\a.csv",)])
def test_a_zip_whose_files_would_overwrite_others_is_refused(tmp_path, names):
    with pytest.raises(InputError, match=r"two files named|lies outside"):
        unzip(zipped(tmp_path / "a.zip", *names), tmp_path / "out", "a.zip")


@pytest.mark.parametrize(("refusals", "kept"), [(3, "new"), (disk.ATTEMPTS, "old")])
def test_a_folder_in_use_is_replaced_late_or_left_whole(tmp_path, monkeypatch, refusals, kept):
    target, replace, left = tmp_path / "model", Path.replace, iter(range(refusals))

    def as_on_windows(source, destination):
        if destination == target and next(left, None) is not None:
            raise PermissionError
        return replace(source, destination)

    (target / "old").mkdir(parents=True)
    monkeypatch.setattr(Path, "replace", as_on_windows)
    monkeypatch.setattr(disk, "PAUSE_S", 0)
    with suppress(PermissionError), disk.landing(target) as draft:
        (draft / "new").mkdir(parents=True)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["model", kept]
