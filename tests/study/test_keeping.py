"""However a record is cut into updates, the study is that of the whole."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from gwlcore.errors import InputError
from gwlcore.study.cleaning.listing import SPIKE, UNCONFIRMED
from gwlcore.study.keeping.changes import changes_of
from gwlcore.study.keeping.continuing import NO_DATUM, STRAY, continued_study
from gwlcore.study.keeping.kept import folded, from_records, from_study
from gwlcore.study.load import prepare_study
from gwlcore.study.patches import patched, save_patch
from gwlcore.study.storage import study_hash
from gwlcore.study.tables.frames import records_from_frames
from tests.simulated import simulated_tables

END = pd.Timestamp("2006-01-01")


class Keeper:
    """A run's records without its models."""

    def __init__(self, tables, **options):
        records = records_from_frames(**tables)
        self.study = self.trained = prepare_study(records, options)
        self.kept, self.stepped_until = from_records(records), None

    def update(self, replacing=False, **tables):
        known = self.kept["wells"].assign(below_ground=self.study.wells["below_ground"])
        newer = from_records(records_from_frames(**tables, known=known))
        self.changes = changes_of(newer, self.kept, self.trained, replacing, self.stepped_until)
        self.kept = folded(self.kept, [self.changes.tables])
        self.study = continued_study(self.kept, self.trained)
        return self.study


def before(tables, end=END):
    return {name: table[table["date"] < end] if "date" in table else table for name, table in tables.items()}


def reading(well, date, value, column="level_m"):
    return pd.DataFrame({"well_id": [well], "date": [pd.Timestamp(date)], column: [value]})


@pytest.fixture(scope="module")
def monthly():
    return simulated_tables(wells=4, years=8)


@pytest.fixture(scope="module")
def mixed():
    """Weekly levels with a spike, a lasting fall and a new well; daily weather; monthly pumping."""
    tables = simulated_tables(wells=4, years=7, freq="W-MON")
    levels, days = tables["levels"], pd.date_range("2000-01-01", "2007-01-20")
    levels.loc[(levels["well_id"] == "W00") & (levels["date"] == "2006-03-06"), "level_m"] = 0
    levels.loc[(levels["well_id"] == "W01") & (levels["date"] > "2006-06-01"), "level_m"] -= 90
    tables["levels"] = levels[(levels["well_id"] != "W02") | (levels["date"] > END)]
    tables["wells"] = tables["wells"].query("well_id != 'W02'")
    rain, warmth = np.random.default_rng(0).gamma(1, 2, (2, len(days))).round(1)
    tables["drivers"] = pd.DataFrame({"date": days, "precipitation_mm": rain, "temperature_c": warmth})
    return tables | {"pumping": simulated_tables(wells=1, years=7)["pumping"]}


@settings(max_examples=6, phases=[Phase.generate])
@given(st.integers(0, 2**32 - 1), st.integers(2, 4))
def test_any_division_into_updates_gives_the_study_of_the_whole(mixed, tmp_path_factory, seed, parts):
    random, keeper, folder = (
        np.random.default_rng(seed),
        Keeper(before(mixed)),
        tmp_path_factory.mktemp("patches"),
    )
    whole = continued_study(from_records(records_from_frames(**mixed)), keeper.trained)
    updates = [{} for _ in range(parts)]
    for name, column in (("levels", "level_m"), ("drivers", "precipitation_mm"), ("pumping", "volume_m3")):
        table = mixed[name]
        # New rows come in any order. Some rows, old or new, first come wrong, and some come twice.
        due = np.where(table["date"] < END, -1, random.integers(0, parts, len(table)))
        wrong, again = random.random((2, len(table))) < 0.03
        due[wrong] = random.integers(1, parts, wrong.sum())
        for number, update in enumerate(updates):
            mistyped = table[wrong & (due == number + 1)].assign(**{column: lambda rows: rows[column] + 7})  # noqa: B023
            update[name] = pd.concat([table[(due == number) | (again & (due < number) & ~wrong)], mistyped])
    for number, update in enumerate(updates):
        save_patch(keeper.study, keeper.update(**update), folder / str(number))
    stored = patched(keeper.trained, [folder / str(number) for number in range(parts)])
    assert study_hash(stored) == study_hash(keeper.study) == study_hash(whole)
    pd.testing.assert_frame_equal(stored.dropped, whole.dropped)
    assert list(whole.wells.index) == ["W00", "W01", "W03", "W02"]


def test_the_records_of_the_training_give_the_trained_study(mixed):
    keeper = Keeper(before(mixed))
    assert study_hash(continued_study(keeper.kept, keeper.trained)) == study_hash(keeper.trained)
    keeper.update(**before(mixed))
    assert not keeper.changes.tables


def test_a_patch_follows_a_study_that_shrinks_and_grows(monthly, tmp_path):
    study = prepare_study(records_from_frames(**monthly), {})
    states = [
        study.resized(80),
        study,
        study.of_wells(slice(2)).resized(70),
        replace(study, pumping=None),
        study,
    ]
    for number in range(1, len(states)):
        save_patch(states[number - 1], states[number], tmp_path / str(number))
        chain = [tmp_path / str(earlier) for earlier in range(1, number + 1)]
        assert study_hash(patched(states[0], chain)) == study_hash(states[number])


def test_an_old_correction_beside_new_readings_deletes_nothing(monthly):
    keeper, levels = Keeper(before(monthly)), monthly["levels"]
    study = keeper.update(
        levels=pd.concat([levels[levels["date"] == END], reading("W01", "2001-03-01", 21.25)])
    )
    assert np.isfinite(study.observed).sum(axis=1).tolist() == [73] * 4
    assert study.observed[1, 14] == 21.25
    assert keeper.changes.passed_over.empty


def test_a_week_that_spans_two_files_keeps_its_rain(mixed):
    keeper, drivers = Keeper(before(mixed)), mixed["drivers"]
    keeper.update(levels=mixed["levels"].query("'2006' <= date < '2006-03'"))
    for month in (1, 2):
        study = keeper.update(drivers=drivers[drivers["date"].dt.to_period("M") == f"2006-{month:02d}"])
    week = drivers.query("'2006-01-31' <= date <= '2006-02-06'")["precipitation_mm"].sum()
    assert study.drivers["precipitation_mm"].values[0, study.dates.get_loc("2006-02-06")] == pytest.approx(
        week
    )


def test_a_lasting_fall_counts_once_the_next_month_confirms_it(monthly):
    keeper, last = (
        Keeper(before(monthly)),
        monthly["levels"].query("date.eq('2005-12-01')")["level_m"].iloc[0],
    )
    study = keeper.update(levels=reading("W00", "2006-01-01", last - 30))
    assert study.dropped["reason"].tolist() == [UNCONFIRMED]
    for month in range(2, 6):
        study = keeper.update(levels=reading("W00", f"2006-0{month}-01", last - 30))
    assert study.dropped.empty
    np.testing.assert_allclose(study.observed[0, -5:], last - 30)


def test_a_mistyped_digit_starts_no_forecast_and_is_dropped_when_the_level_returns(monthly):
    keeper, last = (
        Keeper(before(monthly)),
        monthly["levels"].query("date.eq('2005-12-01')")["level_m"].iloc[0],
    )
    assert keeper.update(levels=reading("W00", "2006-01-01", last - 10)).levels[0, -1] == last
    assert keeper.update(levels=reading("W00", "2006-02-01", last)).dropped["reason"].tolist() == [SPIKE]


@pytest.mark.parametrize("surveyed", [True, False])
def test_a_well_keeps_the_datum_that_it_was_trained_on(monthly, surveyed):
    wells, levels = monthly["wells"], monthly["levels"]
    ground = levels["well_id"].map(wells.set_index("well_id")["ground_elevation_m"])
    depths = levels.assign(depth_m=ground - levels["level_m"]).drop(columns="level_m")
    keeper = Keeper(before({"levels": depths} | ({"wells": wells} if surveyed else {})))
    expected = (levels["level_m"] if surveyed else -depths["depth_m"]).to_numpy().reshape(4, -1)
    np.testing.assert_allclose(
        keeper.update(levels=depths.query("date < '2006-06'")).observed, expected[:, :77]
    )
    if not surveyed:
        assert set(keeper.update(levels=levels.query("date.eq('2006-06')")).dropped["reason"]) == {NO_DATUM}
    keeper.update(levels=depths.query("'2006-06' < date < '2007'"), wells=wells)
    np.testing.assert_allclose(keeper.update(levels=levels.query("date >= '2006-06'")).observed, expected)


@pytest.mark.parametrize("date", ["2006-03-01", "2016-01-01"])
@pytest.mark.parametrize("since", ["2000", "2006"])
def test_only_replacing_deletes_a_misdated_reading(monthly, date, since):
    keeper, right = Keeper(before(monthly)), monthly["levels"].query("@since <= date < '2006-02'")
    study = keeper.update(levels=pd.concat([right.query("well_id != 'W03'"), reading("W03", date, 23.0)]))
    assert (STRAY in set(study.dropped["reason"])) == (date > "2007") == (study.dates[-1] == END)
    keeper.update(levels=right)
    assert keeper.changes.passed_over["date"].tolist() == [pd.Timestamp(date)]
    study = keeper.update(replacing=True, levels=right)
    assert study.dropped.empty
    assert np.isfinite(study.observed).sum(axis=1).tolist() == [73] * 4


def test_replacing_one_year_leaves_the_others(monthly):
    keeper = Keeper(before(monthly))
    study = keeper.update(
        replacing=True, levels=monthly["levels"].query("'2002' <= date < '2003' and date.ne('2002-05')")
    )
    assert np.flatnonzero(np.isnan(study.observed).all(axis=0)).tolist() == [28]
    assert np.isnan(study.observed).sum() == 4


def test_supply_weather_and_pumping_count_without_a_new_reading(monthly):
    keeper = Keeper(before(monthly))
    supply = pd.DataFrame({"year": [2006], "extraction_m3": [5e6], "diverted_m3": [1e6]})
    study = keeper.update(drivers=monthly["drivers"], pumping=monthly["pumping"], supply=supply)
    assert study.supply.loc[2006, "diverted_m3"] == 1e6
    assert study.drivers["precipitation_mm"].later.shape == study.pumping.later.shape == (4, 24)


def test_records_of_another_form_are_refused(monthly):
    keeper = Keeper(before(monthly))
    with pytest.raises(InputError, match="none of the wells"):
        keeper.update(levels=reading("00", "2006-01-01", 20.0))
    with pytest.raises(InputError, match="single pumps"):
        keeper.update(pumping=monthly["pumping"].groupby("date", as_index=False)["volume_m3"].sum())


def test_weather_that_no_model_can_use_is_named_with_both_periods(monthly):
    rain = pd.DataFrame({"date": pd.date_range("2016", "2020", freq="MS"), "precipitation_mm": 50.0})
    (note,) = prepare_study(records_from_frames(monthly["levels"], drivers=rain), {}).notes
    assert all(
        part in note for part in ("precipitation_mm", "2016-01-01 to 2020-01-01", "2000-01-01 to 2007-12-01")
    )


def test_readings_take_the_place_of_the_step_means_that_an_earlier_release_kept(mixed):
    keeper = Keeper(before(mixed), step="month")
    keeper.kept, keeper.stepped_until = from_study(keeper.trained), "2005-12-31"
    assert study_hash(keeper.update(**before(mixed))) == study_hash(keeper.trained)
    assert all(rows.empty for rows in keeper.changes.values.values())
    # May 2000 has five Mondays, the first of them on the step's own date.
    second = mixed["levels"].query("well_id == 'W00' and date.eq('2000-05-08')")
    moved = (
        keeper.update(levels=second.assign(level_m=second["level_m"] + 0.1)).observed
        - keeper.trained.observed
    )
    assert moved[np.abs(moved) > 1e-9].tolist() == pytest.approx([0.02])
