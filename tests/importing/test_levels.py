import zipfile

import geopandas as gpd
import pandas as pd
import pytest

from gwlcore.cli import main
from gwlcore.errors import InputError
from gwlcore.evaluation.status import well_status
from gwlcore.files.questions import AmbiguousError
from gwlcore.importing.options import METRES, Options
from gwlcore.importing.plan import import_files
from gwlcore.importing.store import templates
from gwlcore.study.load import load_study
from gwlcore.study.review import set_aside
from gwlcore.study.tables.folder import read_records

HEAD_M = {"meaning": "head", "unit": "m"}
TWO_WELLS = [
    ("A1", "2020-01-01", 1.5),
    ("A1", "2020-02-01", 1.25),
    ("B2", "2020-01-01", 7.5),
    ("B2", "2020-02-01", 7.0),
]


@pytest.fixture
def add(tmp_path):
    def add(text, name="file.csv", overwrite=False, **options):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return import_files([tmp_path / name], tmp_path / "study", Options(**options), overwrite=overwrite)

    return add


def saved(tmp_path, table="levels"):
    rows = pd.read_csv(tmp_path / "study" / f"{table}.csv", dtype={"well_id": str})
    return sorted(rows.itertuples(index=False, name=None))


@pytest.mark.parametrize("row", range(7))
def test_agency_files(shared, tmp_path, row):
    expected = pd.read_csv(shared / "agency-files/expected.csv").iloc[row]
    column = ["--value-column", "Stand (cm t.o.v. NAP)"] if "dino" in expected["file"] else []
    options = ["--meaning", expected["meaning"], "--unit", expected["unit"], *column]
    assert (
        main(["import", str(shared / "agency-files" / expected["file"]), "--out", str(tmp_path), *options])
        == 0
    )
    levels = pd.read_csv(tmp_path / "levels.csv", dtype={"well_id": str}, parse_dates=["date"])
    assert (levels["well_id"].nunique(), len(levels)) == (expected["wells"], expected["readings"])
    levels = levels.sort_values("date", kind="stable")
    for end, reading in (("first", levels.iloc[0]), ("last", levels.iloc[-1])):
        assert reading["date"] == pd.Timestamp(expected[f"{end}_date"])
        value = reading["level_m" if expected["meaning"] == "head" else "depth_m"]
        assert value == pytest.approx(expected[f"{end}_value"] * METRES[expected["unit"]])
    assert len(read_records(tmp_path).wells) == expected["wells"]


@pytest.mark.parametrize(
    "text",
    [
        "Datum;A1;B2\n2020-01-01;1,5;7,5\n2020-02-01;1,25;7\n",
        ",A1,B2\n2020-01-01,1.5,7.5\n2020-02-01,1.25,7\n",
        ",A1,,B2,\nDate,Level,Temp,Level,Temp\n2020-01-01,1.5,9,7.5,9\n2020-02-01,1.25,9,7,9\n",
        "Pozo,ene 2020,feb 2020,mar 2020\nA1,1.5,1.25,seco\nB2,7.5,7,-9999\n",
        "Kút,2020-01-01,2020-02-01\nA1,1.5,1.25\nB2,7.5,7\n",
        "Station,Year,Jan,Feb\nA1,2020,1.5,1.25\nB2,2020,7.5,7\n",
        "井号,年,月,水位\nA1,2020,1,1.5\nA1,2020,2,1.25\nB2,2020,1,7.5\nB2,2020,2,7\n",
        "Putki;Pvm;Korkeus\nA1;20200101;1,5\nA1;20200201;1,25\nB2;20200101;7,5\nB2;20200201;7\n",
        "A1,2020-01-01,1.5\nA1,2020-02-01,1.25\nB2,2020-01-01,7.5\nB2,2020-02-01,7\n",
        "#station_no;A1\n#Date;Value\n2020-01-01;1.5\n2020-02-01;1.25\n#station_no;B2\n#Date;Value\n2020-01-01;7.5\n2020-02-01;7\n",
        "Site,Date,Result,Unit,Status\nA1,2020-01-01,150,cm,\nA1,2020-02-01,1.25,m,pumping\nA1,2020-03-01,0,m,Dry\n"
        "B2,2020-01-01,7.5,m,\nB2,2020-02-01,7,m,\nB2,2020-02-01,11,degC,\n",
        "Code BSS;Date de la mesure;Côte NGF;Qualification\nA1;2020-01-01;1.5;Correcte\nA1;2020-02-01;1.25;Correcte\n"
        "B2;2020-01-01;7.5;Correcte\nB2;2020-02-01;7;Correcte\n",
    ],
)
def test_layouts_give_the_same_readings(tmp_path, add, text):
    add(text, **HEAD_M)
    assert [row[:3] for row in saved(tmp_path) if pd.notna(row[2])] == TWO_WELLS


@pytest.mark.parametrize("cells", ["dry,", "Trocken,", ",Dry", "0,well dry", ",à sec"])
def test_a_dry_well_is_kept_as_that_and_is_very_low(tmp_path, add, cells):
    months = pd.date_range("2010", periods=84, freq="MS")
    rows = [f"{well},{date:%F},{10 + at % 5}," for well in "AB" for at, date in enumerate(months)]
    rows[83] = f"A,2016-12-01,{cells}"
    plan = add("\n".join(["well,date,level,remark", *rows, ""]), **HEAD_M)
    assert "dry, and kept as that: A (on 2016-12-01)" in plan.each_part()[0][1].notes[0]
    add("well,date,level\nB,2017-01-01,11\n", "later.csv", **HEAD_M)
    study = load_study(tmp_path / "study")
    assert set_aside(study) == [
        "Found dry at 1 visit, with no level for the models to learn from: A (on 2016-12-01)."
    ]
    assert well_status(study).loc["A", ["status", "level_m"]].tolist() == ["very low", 12]
    add("well,date,level\nA,2016-12-01,12\n", "later.csv", overwrite=True, **HEAD_M)
    assert not set_aside(load_study(tmp_path / "study"))


def test_a_logger_s_other_channels_are_not_wells(tmp_path, add):
    header = 'Location:\nMW1\n"#",Date,"Baro (S/N 1023)","Other (S/N 1023)","Level, m (S/N 1023)"\n'
    add(header + "1,2020-01-01,100.5,3,1.5\n2,2020-01-02,100.1,4,1.25\n", meaning="head")
    assert saved(tmp_path) == [("MW1", "2020-01-01", 1.5), ("MW1", "2020-01-02", 1.25)]


def test_numbered_wells_and_screens(tmp_path, add):
    add("date,101,102\n2020-01-01,1.5,7.5\n2020-02-01,1.25,7\n", **HEAD_M)
    add("Well,Screen,Date,Time,Level\nW,001,2020-01-01,9:30,1\nW,002,2020-01-01,,2\n", **HEAD_M)
    assert saved(tmp_path)[3:] == [
        ("102", "2020-02-01 00:00:00", 7),
        ("W_001", "2020-01-01 09:30:00", 1),
        ("W_002", "2020-01-01 00:00:00", 2),
    ]


def test_a_sheet_or_a_file_per_well(tmp_path):
    rows = pd.DataFrame(TWO_WELLS, columns=["well", "Date", "Level"]).astype({"Date": "M8[s]"})
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book, zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        pd.DataFrame(["Some words"]).to_excel(book, sheet_name="About", index=False, header=False)
        archive.writestr("README.txt", "Some words")
        for well, readings in rows.groupby("well"):
            readings[["Date", "Level"]].to_excel(book, sheet_name=well, index=False, startrow=2, startcol=1)
            archive.writestr(f"export/{well}.txt", readings[["Date", "Level"]].to_csv())
    for name in ("book.xlsx", "a.zip"):
        import_files([tmp_path / name], tmp_path / "study", Options(**HEAD_M))
        assert saved(tmp_path) == TWO_WELLS


@pytest.mark.parametrize(
    ("text", "given", "option"),
    [
        ("Date,Level (m)\n2020-01-01,1\n", {}, "meaning"),
        ("Date,Depth (m)\n2020-01-01,1\n", {}, "meaning"),
        ("Date,Depth to water\n2020-01-01,1\n", {}, "unit"),
        ("Date,Level\n01/02/2020,1\n", HEAD_M, "dates"),
        ("Date,Head,Depth\n2020-01-01,1,2\n", HEAD_M, "value_column"),
        ("Date,Level\n2020-01-01,1\n", {"value_column": "x"}, "value_column"),
        (
            "Kút,Date,Level\n" + "".join(f"{'ab'[n % 2]},2020-01-{n + 10},{n % 2 * 9}.5\n" for n in range(8)),
            HEAD_M,
            "well_column",
        ),
        ("Well,X,Y\nA,183600,373020\n", {}, "crs"),
    ],
)
def test_what_is_open_is_asked(tmp_path, add, text, given, option):
    with pytest.raises(AmbiguousError, match="--" + option.replace("_", "-")):
        add(text, **given)
    assert not (tmp_path / "study").exists()


def test_one_unit_is_not_forced_on_a_file_that_states_another(tmp_path):
    (tmp_path / "a.csv").write_text("Date,Level\n2020-01-01,1\n")
    (tmp_path / "b.csv").write_text("Date,Level (cm)\n2020-01-01,100\n")
    with pytest.raises(InputError, match=r"b\.csv.*says cm"):
        import_files([tmp_path], tmp_path / "study", Options(**HEAD_M))


def test_importing_again_doubles_and_overwrites_nothing(tmp_path, add):
    first = "Well,Date,Level\n0071,2020-01-01,1\n0071,2020-01-01,1\n"
    add(first, meaning="head", unit="ft")
    add(first + "0071,2020-02-01,2\n", meaning="head", unit="ft")
    before = [("0071", "2020-01-01", 0.3048)] * 2 + [("0071", "2020-02-01", 0.6096)]
    assert saved(tmp_path) == before
    assert not (tmp_path / "study/replaced").exists()
    for other in (HEAD_M, {"meaning": "depth", "unit": "ft"}):
        with pytest.raises(InputError, match="`overwrite`"):
            add(first, **other)
    assert saved(tmp_path) == before
    add(first, overwrite=True, **HEAD_M)
    assert [row[2] for row in saved(tmp_path)] == [1, 1, 0.6096]
    assert "0.3048" in next((tmp_path / "study/replaced").rglob("levels.csv")).read_text()


def test_an_export_and_a_shapefile_make_a_study(tmp_path):
    (tmp_path / "export.csv").write_text(
        "Messstelle;Datum;Abstich [cm]\n0071;31.01.2020;250\n0072;31.01.2020;100\n"
    )
    fields = {"ID": [1, 2], "KENNUNG": ["0071", "0072"], "GOK_m": [12.5, 20.0], "Nutzung": ["Wald", "Acker"]}
    wells = gpd.GeoDataFrame(fields, geometry=gpd.points_from_xy([9, 9.5], [52, 53]), crs=4326)
    wells.to_crs(25832).to_file(tmp_path / "pegel.shp")
    for _ in range(2):
        import_files(sorted(tmp_path.glob("*.*")), tmp_path / "study")
    records = read_records(tmp_path / "study")
    assert records.levels["level_m"].tolist() == [10, 19]
    assert records.wells.loc["0072", ["lon", "lat", "Nutzung"]].tolist() == [9.5, 53, "Acker"]


def test_coordinates_as_people_write_them(tmp_path, add):
    add("Well;Latitude;Longitude\nA;27°30'00\"S;78°15'W\n")
    add("Well,X,Y\nB,155000,463000\n", crs="EPSG:28992")
    (_, *first), (_, *second) = saved(tmp_path, "wells")
    assert first == [-78.25, -27.5]
    assert second == pytest.approx([5.3872, 52.1552], abs=1e-4)


def test_a_date_among_a_well_s_attributes_is_only_text(tmp_path, add):
    for _ in range(2):
        add("well_id,lon,lat,date\nA,5,52,spring 1970\n", table="wells")
    assert saved(tmp_path, "wells") == [("A", 5, 52, "spring 1970")]


def test_heads_and_depths_in_the_study_s_own_columns_stay_apart(tmp_path, add):
    add("well_id,date,level_m,depth_m\nA,2020-01-01,8,\nB,2020-01-01,,3\n", **HEAD_M)
    assert read_records(tmp_path / "study").levels["level_m"].tolist() == [8, -3]


def test_pumping(tmp_path, add):
    with pytest.raises(AmbiguousError, match="What unit"):
        add("Date,Abstraction (m3/shift)\n2020-01-01,5\n", table="pumping")
    for name in ("a.csv", "a (copy).csv"):
        add("Date;Abstraction (m³)\n2020-01-01;1.200.000\n", name, table="pumping")
    assert saved(tmp_path, "pumping") == [("2020-01-01", 1.2e6)]


def test_a_whole_study_comes_through_unchanged(shared, tmp_path):
    source = shared / "data/wood-river"
    for _ in range(2):
        import_files([source], tmp_path)
    before, after = read_records(source), read_records(tmp_path)
    for table in ("levels", "wells", "drivers", "pumps", "pumping", "supply"):
        pd.testing.assert_frame_equal(
            getattr(after, table), getattr(before, table), check_like=True, atol=1e-5
        )
    assert after.zones.geom_equals_exact(before.zones.normalize(), 1e-6).all()
    assert not (tmp_path / "replaced").exists()


def test_templates_are_a_study_once_levels_are_filled_in(tmp_path):
    for name, content in templates().items():
        (tmp_path / name).write_bytes(content + b"A,2020-01-01,1.5\n" * (name == "levels.csv"))
    assert read_records(tmp_path).levels["level_m"].tolist() == [1.5]


def test_workbooks_from_one_template_are_different_wells(tmp_path):
    for day, well in enumerate(("A", "B"), 1):
        with pd.ExcelWriter(tmp_path / f"{well}.xlsx") as book:
            readings = pd.DataFrame({"date": [f"2020-01-0{day}", f"2020-02-0{day}"], "level_m": day + 0.5})
            readings.to_excel(book, sheet_name="Data", index=False)
            pd.DataFrame({"Remarks": ["Read by hand"]}).to_excel(book, sheet_name="Info", index=False)
    import_files([tmp_path / "A.xlsx", tmp_path / "B.xlsx"], tmp_path / "study")
    assert pd.read_csv(tmp_path / "study" / "levels.csv")["well_id"].tolist() == list("AABB")


@pytest.fixture
def namesakes(tmp_path):
    for folder, year in (("north", 2020), ("south", 2021)):
        (tmp_path / "in" / folder).mkdir(parents=True)
        (tmp_path / "in" / folder / "export1.csv").write_text(f"date,level_m\n{year}-01-15,1.5\n")
    return tmp_path / "in"


@pytest.mark.parametrize(
    ("answer", "ids"),
    [
        ("file", ["export1", "export1"]),
        ("folder", ["north", "south"]),
        ("folder+file", ["north_export1", "south_export1"]),
    ],
)
def test_files_of_one_name_in_two_folders_are_asked_about(tmp_path, namesakes, answer, ids):
    with pytest.raises(AmbiguousError, match="2 folders hold a file named 'export1'") as asked:
        import_files([namesakes], tmp_path / "study")
    assert answer in asked.value.choices and not (tmp_path / "study").exists()
    import_files([namesakes], tmp_path / "study", Options(ids_from=answer))
    assert [row[0] for row in saved(tmp_path)] == ids


def test_a_name_in_the_table_of_wells_is_one_well(tmp_path, namesakes):
    (namesakes / "wells.csv").write_text("well_id,lon,lat\nexport1,8,50\n")
    import_files([namesakes], tmp_path / "study")
    assert [row[0] for row in saved(tmp_path)] == ["export1", "export1"]


def test_sheets_of_one_name_in_two_workbooks_are_asked_about(tmp_path):
    for month, well in enumerate("AB", 1):
        with pd.ExcelWriter(tmp_path / f"{well}.xlsx") as book:
            for sheet, year in (("Old", 2010), ("New", 2020)):
                rows = pd.DataFrame({"date": [f"{year}-0{month}-15"], "level_m": [1.5]})
                rows.to_excel(book, sheet_name=sheet, index=False)
    with pytest.raises(AmbiguousError, match="2 workbooks hold a sheet named"):
        import_files([tmp_path / "*.xlsx"], tmp_path / "study")
    import_files([tmp_path / "*.xlsx"], tmp_path / "study", Options(ids_from="file"))
    assert [row[0] for row in saved(tmp_path)] == list("AABB")
