"""Damaged and carelessly joined files: each gives the right readings or a message. Fuzzing found most."""

import json
import re
from contextlib import suppress

import geopandas as gpd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import box

from gwlcore.errors import InputError
from gwlcore.importing.options import Options
from gwlcore.importing.plan import import_files
from gwlcore.study.tables.folder import read_records

READINGS = {(well, f"2020-0{month}-15", month + 0.25) for well in ("A1", "B2") for month in range(1, 5)}
LONG = "well_id,date,level_m\n" + "".join(f"{well},{day},{level}\n" for well, day, level in sorted(READINGS))
DAYS = [f"2020-0{month}-15" for month in range(1, 5)]
LAYOUTS = [
    LONG,
    "Messstelle;Datum;Wasserstand\n"
    + "".join(f"{well};15.{day[5:7]}.2020;{level:.0f},25\n" for well, day, level in sorted(READINGS)),
    "Date,A1,B2\n" + "".join(f"{day},{day[6]}.25,{day[6]}.25\n" for day in DAYS),
]
LOGGER = "station_no;{}\nunit;{}\n\nTimestamp;Value\n" + "".join(f"{day};1.5\n" for day in DAYS)
JUNK = [
    "",
    '"',
    ",",
    ";",
    "\t",
    "\0",
    "#",
    "nan",
    "1e999",
    "9" * 30,
    "2020",
    "1,5",
    "沧",
    "²",
    "date",
    "Total",
]


def imported(folder, content, **options):
    """The saved readings, and the notes."""
    path = folder / "f.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    plan = import_files([path], folder / "study", Options(**{"meaning": "head"} | options))
    rows = read_records(folder / "study").levels
    readings = zip(rows["well_id"], rows["date"].dt.strftime("%Y-%m-%d"), rows["level_m"], strict=True)
    return set(readings), " ".join(plan.parts[path][0].notes)


@settings(max_examples=60)
@given(
    st.sampled_from(LAYOUTS), st.integers(1, 4), st.integers(0, 20), st.integers(0, 3), st.sampled_from(JUNK)
)
def test_damage_to_one_line_spares_the_others(tmp_path_factory, text, line, at, lost, junk):
    lines = text.splitlines(keepends=True)
    whole = lines[line][:-1]
    lines[line] = f"{whole[:at]}{junk}{whole[at + lost :]}\n"
    with suppress(InputError):
        readings, _ = imported(tmp_path_factory.mktemp("fuzz"), "".join(lines), unit="m")
        assert {day for _, day, _ in READINGS - readings} <= {DAYS[line - 1]}
        assert len(readings - READINGS) <= len(READINGS) // (len(lines) - 1)


@pytest.mark.parametrize("text", LAYOUTS)
def test_the_undamaged_layouts_give_the_readings(tmp_path, text):
    assert imported(tmp_path, text, unit="m") == (READINGS, "")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LONG + "well_id,date,depth_m\nC,2020-01-15,3.5\n", "line 10 starts a second table"),
        ("well,date,Head\n,,m\nA,2020-01-15,1.5\nwell,date,Head\n,,cm\nC,2020-01-15,350\n", "line 4 starts"),
        (
            "date,101,102\n2020-01-15,1.5,2.5\n2020-02-15,1.5,2.5\n2020-02-16,1.5,2.5\ndate,103,104\n2020-03-15,7.5,8.5\n",
            "line 5 starts",
        ),
        (LOGGER.format(1, "m") + LOGGER.format(2, "cm"), "line 10 changes the unit"),
        (LONG + "C;2020-01-15;1,5\n", "line 10 has ';' between its cells"),
        (
            "well_id,date,level_m\n" + "".join(f"A,2020{week:02},1.5\n" for week in range(1, 53)),
            "'202013' is not",
        ),
        ("well_id,date,level_m\nA,2020-W05,1.5\nA,2020-W06,1.5\n", "Which column holds the dates"),
    ],
    ids=["meaning", "unit row", "wells", "unit line", "separator", "weeks", "iso weeks"],
)
def test_a_file_that_changes_its_ways_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        imported(tmp_path, text)


def test_files_pasted_together_under_one_header_are_read(tmp_path):
    readings, _ = imported(tmp_path, LONG + LONG.replace("A1", "C").replace("B2", "D"))
    assert len(readings) == 2 * len(READINGS)


@pytest.mark.parametrize(
    ("line", "note"),
    [
        ("C,2020-01-15,12.5¹", "not a number: 1 (first on line 10: 12.5¹)"),
        ("C2020-01-15,1.5", "neither a date nor a value: 1 (first on line 10"),
        ("C,1" + " " * 3000 + "2" + " " * 3000 + "x,1.5", "without a date: 1"),
        ("," * 20_000, ""),
    ],
    ids=["footnote", "lost separator", "spaces", "empty cells"],
)
def test_a_broken_line_is_left_out_and_named(tmp_path, line, note):
    readings, notes = imported(tmp_path, f"{LONG}{line}\n")
    assert readings == READINGS and note in notes


def test_a_fraction_is_not_a_year(tmp_path):
    text = "well,year,Jan,Feb\nA,2019,1.5,2.5\nA,2020,1.5,2.5\nB,1.5,2.5\n"
    assert {well for well, _, _ in imported(tmp_path, text, unit="m")[0]} == {"A"}


def test_a_parquet_file_with_impossible_parts(tmp_path):
    days = pa.array([0, 10**13], pa.timestamp("s", "Asia/Tokyo"))
    table = pa.table({"well_id": ["A", "B"], "date": days, "level_m": [1.5, 2.5]})
    pq.write_table(table, tmp_path / "a")
    assert imported(tmp_path, (tmp_path / "a").read_bytes())[0] == {("A", "1970-01-01", 1.5)}
    pq.write_table(table.replace_schema_metadata({"pandas": "{}"}), tmp_path / "a")
    with pytest.raises(InputError, match="cannot be read"):
        imported(tmp_path, (tmp_path / "a").read_bytes())


@pytest.fixture
def zones():
    return gpd.GeoDataFrame(
        {"name": ["West", "East"]}, geometry=[box(8, 50, 9, 51), box(9, 50, 10, 51)], crs=4326
    )


@pytest.mark.parametrize(("ending", "sound"), [(".dbf", b"West"), (".prj", b"WGS")])
def test_a_damaged_shapefile_is_refused(tmp_path, zones, ending, sound):
    zones.to_file(tmp_path / "z.shp")
    part = tmp_path / f"z{ending}"
    part.write_bytes(part.read_bytes().replace(sound, b"\xf4" + sound[1:]))
    with pytest.raises(InputError, match="cannot be read as a GIS layer"):
        import_files([tmp_path / "z.shp"], tmp_path / "study")


@pytest.mark.filterwarnings("ignore:Non closed ring")
def test_no_zone_of_a_file_edited_by_hand_goes_missing(tmp_path, zones):
    content, path = json.loads(zones.to_json()), tmp_path / "z.geojson"
    content["features"][0]["geometry"]["coordinates"][0].pop()
    path.write_text(json.dumps(content))
    import_files([path], tmp_path / "study")
    assert (
        gpd.read_file(tmp_path / "study/zones.geojson")
        .set_index("name")
        .geometry["West"]
        .equals(zones.geometry[0])
    )
    content["features"][1]["type"] = "feature"
    path.write_text(json.dumps(content))
    with pytest.raises(InputError, match='without "type": "Feature"'):
        import_files([path], tmp_path / "study")


def test_a_driver_cannot_take_the_name_of_a_key(tmp_path):
    with pytest.raises(InputError, match="`name` cannot be date"):
        imported(tmp_path, "when,stage\n2020-01-15,1.5\n2020-01-16,1.5\n", name="date")
