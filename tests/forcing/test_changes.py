"""Changes of pumping: how they are read, and what they do to the volumes."""

import json
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gwlcore.errors import InputError, UnsupportedError
from gwlcore.forcing.pumping import WHOLE_RECORD, Change, changes_table, read_changes
from gwlcore.forcing.schedule import Schedule
from tests.aquifer import EAST, WEST, aquifer

PHASED = (
    Change("North", start="2023-01-01", end="2023-12-31", months=(4, 5, 6), pumping_pct=70.5),
    Change(
        aquifer="deep", lon=115.5, lat=38.25, start="2024-01-31", months=(11, 12, 1, 2), rate_m3_day=-12000
    ),
)


@pytest.fixture(scope="module")
def schedule(tmp_path_factory):
    """Three pumps in each zone, at 1,000 m³ a day each, from 2001 to 2008."""
    known = aquifer(wells=4, rates=np.full((6, 96), 1000.0))
    return Schedule(known.study(tmp_path_factory.mktemp("aquifer")))


def daily(schedule, *changes):
    """By zone and date, the m³ a day that the changes add, up to 2010."""
    before, after = schedule.volumes(changes, 120)
    timeline = schedule.study.timeline.resized(120)
    return ((after - before) / timeline.days).T.set_axis(timeline.dates)


@pytest.mark.parametrize(
    "text",
    [
        "zone,aquifer,lon,lat,from,to,months,pumping_pct,rate_m3_day\n"
        "North,,,,2023-01-01,2023-12-31,4-6,70.5,\n,deep,115.5,38.25,2024-01-31,,11-2,,-12000\n",
        "My changes\n\nZone;Aquifer;Lon;Lat;From;To;Months;Pumping pct;Rate m3 day\n"
        "North;;;;01.01.2023;31.12.2023;Apr - Jun;70,5 %;\n;;;;;;;;\n"
        ";deep;115,5;38,25;31.01.2024;;nov to feb;;-12000\n",
        "zone,aquifer,lon,lat,from,to,months,pumping_pct,rate_m3_day\n"
        'North,,,,2023,2023,"4, 5-6",70.5,\n,deep,115.5,38.25,2024-01-31,,"1-2,11-12",,-12000\n',
    ],
)
def test_a_file_is_read_however_it_was_typed(text, tmp_path):
    (tmp_path / "changes.csv").write_text(text, "utf-8")
    assert read_changes(tmp_path / "changes.csv") == PHASED


@given(st.sets(st.integers(1, 12), max_size=11))
def test_changes_come_back_from_their_table_and_from_json(months):
    changes = (*PHASED, Change(pump_id="007", start=WHOLE_RECORD, months=tuple(months), diversion_pct=0))
    assert read_changes(changes_table(changes)) == changes
    assert tuple(Change(**json.loads(json.dumps(asdict(change)))) for change in changes) == changes


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"pumping_pct": 50, "until": "2030"}, "unknown column 'until'"),
        ({"zone": "North"}, "row 1: Give one of"),
        ({"pumping_pct": 50, "rate_m3_day": 5}, "only one"),
        ({"pumping_pct": "half"}, "'half', which is not a number"),
        ({"pumping_pct": -5}, "from 0 to 1,000"),
        ({"pumping_pct": 50, "from": "soon"}, "not a date"),
        ({"pumping_pct": 50, "from": "2030-01-01", "to": "2029-01-01"}, "before it begins"),
        ({"pumping_pct": 50, "months": "2024-04-06"}, "format the column as text"),
        ({"pumping_pct": 50, "months": "4-13"}, "like 4-6"),
        ({"lon": 5, "rate_m3_day": 5}, "both lon and lat"),
        ({"lon": 5, "lat": 52, "pumping_pct": 5}, "Give its rate_m3_day"),
        ({"lon": 5, "lat": 52, "zone": "North", "rate_m3_day": 5}, "not both"),
    ],
)
def test_a_bad_row_is_refused_with_its_cause(row, message):
    with pytest.raises(InputError, match=message):
        read_changes(pd.DataFrame([row]))


def test_a_change_holds_on_its_own_days(schedule):
    added = daily(schedule, Change(WEST, start="2009-04-16", end="2010-04-30", months=(4, 5), pumping_pct=0))
    expected = {"2009-04-01": -1500, "2009-05-01": -3000, "2010-04-01": -3000}
    assert added[WEST][added[WEST] != 0].rename(lambda day: str(day.date())).to_dict() == pytest.approx(
        expected
    )
    assert not added[EAST].any()


def test_percentages_multiply_and_rates_add(schedule):
    halved = Change(WEST, pumping_pct=50), Change(pump_id="0000", pumping_pct=50)
    moved = (
        Change(WEST, rate_m3_day=-600),
        Change(EAST, rate_m3_day=600),
        Change(lon=10.1, lat=0, rate_m3_day=25),
    )
    added = daily(schedule, *halved, *moved)
    assert not added[:"2008-12"].any(axis=None)
    assert added.loc["2009-07-01"].to_dict() == pytest.approx({WEST: -1750 - 600, EAST: 625})
    edited = schedule.edited([*halved, *moved], 120).pumping.values
    assert edited[:, 102] / 31 == pytest.approx([50, 300, 300, 1200, 1200, 1200, 25])


def test_lost_diversion_is_pumped_and_never_more_than_that(schedule):
    years = np.array([1990, 2001, 2005, 2030])
    assert schedule.diversion_multipliers(0, years).tolist() == [1, 1, 1.5, 1.5]
    assert schedule.diversion_multipliers(150, years).tolist() == [1, 1, 0.75, 0.75]
    understated = Schedule(replace(schedule.study, supply=schedule.study.supply.assign(extraction_m3=1e6)))
    before, after = understated.volumes([Change(start=WHOLE_RECORD, diversion_pct=0)], 96)
    assert (after - before).iloc[:, -12:].sum(axis=None) == pytest.approx(4e6)
    with pytest.raises(UnsupportedError, match="no supply table"):
        Schedule(replace(schedule.study, supply=None)).diversion_multipliers(0, years)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (Change("North", pumping_pct=50), "no zone 'North'"),
        (Change(pump_id="9", pumping_pct=50), "no pump '9'"),
        (Change(aquifer="deep", pumping_pct=50), "It names none"),
        (Change(EAST, pump_id="0000", pumping_pct=50), "No recorded pump"),
        (Change(end="2005-01-01", pumping_pct=50), "begins where the record ends"),
    ],
)
def test_a_change_that_the_study_cannot_take_is_refused(schedule, change, message):
    with pytest.raises(InputError, match=message):
        schedule.amounts([change], 120)
