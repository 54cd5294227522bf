import geopandas as gpd
import openpyxl
import pandas as pd
import pytest

from gwlcore.cli import main
from gwlcore.errors import InputError
from gwlcore.files import writing
from gwlcore.run.statistics.summary import headline_scores

BANDS = ["low80_m", "high80_m", "low95_m", "high95_m"]
COLUMNS = {
    "backtest": ["model", "weather", "well_id", "origin", "lead", "date", "observed_m", "level_m", *BANDS],
    "skill": [
        "model",
        "weather",
        "well_id",
        "lead",
        "n",
        "nse",
        "rmse_m",
        "mae_m",
        "coverage80",
        "coverage95",
    ],
    "outlook": ["model", "weather", "well_id", "origin", "lead", "date", "level_m", *BANDS, "status"],
    "simulation": ["model", "well_id", "date", "observed_m", "level_m", "low95_m", "high95_m"],
    "shap": ["model", "well_id", "origin", "lead", "feature", "value_m", "base_m", "level_m"],
    "levels": ["well_id", "date", "level_m", "filled"],
    "status": ["well_id", "date", "level_m", "status"],
}


def export(run, table, out, *options):
    return main(["export", str(run.folder), table, "--out", str(out), *options])


@pytest.mark.parametrize("table", COLUMNS)
def test_tables_have_their_columns_and_can_be_narrowed(small_run, tmp_path, table):
    assert export(small_run, table, tmp_path / "t.csv", "--well", "W03", "--lead", "2") == 0
    rows = pd.read_csv(tmp_path / "t.csv")
    assert list(rows.columns[: len(COLUMNS[table])]) == COLUMNS[table]
    assert set(rows["well_id"]) == {"W03"}
    assert set(rows.get("lead", [2])) == {2}


def test_a_layer_can_be_narrowed_to_one_point_per_well(small_run, tmp_path, capsys):
    out = tmp_path / "skill.gpkg"
    assert export(small_run, "skill", out) == 0
    assert "several points" in capsys.readouterr().out
    assert export(small_run, "skill", out, "--model=ensemble", "--lead=2", "--weather=observed") == 0
    assert "several points" not in capsys.readouterr().out
    expected = small_run.skill(weather="observed", lead=2)
    assert gpd.read_file(out)["nse"].tolist() == pytest.approx(expected["nse"].tolist())
    assert export(small_run, "wells", out, "--weather=observed") == 2


@pytest.mark.parametrize(
    ("ending", "read"),
    [
        ("csv", pd.read_csv),
        ("parquet", pd.read_parquet),
        ("xlsx", pd.read_excel),
        ("gpkg", gpd.read_file),
        ("geojson", gpd.read_file),
    ],
)
def test_every_format_holds_the_same_numbers(small_run, tmp_path, ending, read):
    assert export(small_run, "outlook", tmp_path / f"t.{ending}", "--model", "ensemble") == 0
    rows, expected = read(tmp_path / f"t.{ending}"), small_run.outlook()
    assert rows["level_m"].tolist() == pytest.approx(expected["level_m"].tolist())
    assert list(pd.to_datetime(rows["date"])) == list(expected["date"])
    if "geometry" in rows:
        assert rows.geometry.x.tolist() == pytest.approx(
            small_run.study.wells["lon"][rows["well_id"]].tolist()
        )


def test_names_stay_text_in_excel(tmp_path):
    names = ["=1+1", "{=1+1}", "0071", "沧州", "https://example.org", "@@#x"]
    writing.write_table(pd.DataFrame({"well_id": names}), tmp_path / "t.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "t.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in cells] == [
        (name, "s", None) for name in names
    ]


def test_a_table_too_long_for_excel_is_refused_and_the_old_file_stays(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "EXCEL_ROWS", 2)
    (tmp_path / "t.xlsx").write_text("old")
    with pytest.raises(InputError, match="takes 2 rows"):
        writing.write_table(pd.DataFrame({"a": [1, 2, 3]}), tmp_path / "t.xlsx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nothing"], "no 'nothing' table"),
        (["attention"], "Train tft"),
        (["skill", "--well", "X"], "no well 'X'"),
        (["skill", "--model", "tft"], "no model 'tft'"),
        (["skill", "--lead", "7"], "1 to 6 steps"),
    ],
)
def test_bad_requests_end_with_status_2_and_a_remedy(small_run, tmp_path, capsys, arguments, message):
    assert export(small_run, arguments[0], tmp_path / "t.csv", *arguments[1:]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_summary_counts_the_wells_that_have_an_nse_when_some_have_none(small_run, monkeypatch):
    assert "wells_with_nse" not in headline_scores(small_run)[1]
    skill, flat = small_run.skill, small_run.study.wells.index[:2]

    def without_two(model, lead):
        table = skill(model, lead=lead)
        return table.assign(nse=table["nse"].mask(table["well_id"].isin(flat)))

    monkeypatch.setattr(small_run, "skill", without_two)
    table = headline_scores(small_run)[1]
    assert (table["wells"] - table["wells_with_nse"] == 2).all()
