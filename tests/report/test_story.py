import json
import re

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gwlcore.cli import main
from gwlcore.errors import InputError
from gwlcore.figures import deck
from gwlcore.figures.plan import plan_map
from gwlcore.figures.scenario import scenario_map
from gwlcore.report import pins, snapshot
from gwlcore.report.document import report_html
from gwlcore.report.notebook import network_map
from gwlcore.report.sheets import well_sheet
from gwlcore.report.story import Story
from gwlcore.report.tables import table_html
from gwlcore.run.folder import Run
from gwlcore.run.statistics import analyses
from gwlcore.run.training import train
from gwlcore.scenario.saved import save_scenario
from gwlcore.scenario.scenario import Scenario
from gwlcore.views.effects import effect_phrase
from gwlcore.views.network import Network
from gwlcore.views.scenario_tables import scenario_table
from tests.report.awkward import EAST, WELLS, WEST, awkward_run
from tests.simulated import simulated_tables, write_study


@pytest.fixture
def told(tmp_path_factory):
    return Story(awkward_run(tmp_path_factory))


def steps(told):
    return {entry.key: told.step(entry) for entry in told.shown()}


def exported(told, tmp_path, command, *options):
    assert main([command, str(told.run.folder), *options, "--out", str(tmp_path / "table.parquet")]) == 0
    return pd.read_parquet(tmp_path / "table.parquet")


@pytest.mark.parametrize(
    ("scenario", "words"),
    [
        (Scenario(), "With no change"),
        (Scenario(diversion=0), "Without the diversion"),
        (Scenario(diversion=150, zones=("a", "b")), "With 150% of the diversion in 2 zones"),
        (Scenario(pumping=80, zones=("east",)), "With 20% less pumping in east"),
        (Scenario(plan=(("a", 50),), years=1), "With the plan's quotas"),
    ],
)
def test_scenarios_in_words(scenario, words):
    assert scenario.describe() == words


def test_an_effect_reads_with_its_direction_and_the_near_edge_first():
    assert effect_phrase(-17.24, -19.61, -15.08) == "17.2 m lower (15.1 to 19.6 m)"
    assert effect_phrase(0.35, 0.29, 0.42) == "0.35 m higher (0.29 to 0.42 m)"
    assert effect_phrase(0, 0, 0) == "the same"


def test_the_what_if_step_states_what_gwl_scenario_exports(told, tmp_path):
    table = exported(told, tmp_path, "scenario", "--diversion", "0")
    last = table[table["date"] == table["date"].max()].set_index("well_id")["effect_m"]
    step = steps(told)["effect"]
    assert step.title.startswith(f"Without the diversion, levels would be {-last.mean():.1f} m lower (")
    assert step.numbers[-1] == ("× 1.5", "Pumping in 2013")
    np.testing.assert_allclose(step.panels[0].view.values[last.index], last, atol=1e-4)
    np.testing.assert_allclose(
        step.panels[1].rows["effect_m"], table.groupby("date")["effect_m"].mean(), atol=1e-3
    )


def test_the_plan_step_states_what_gwl_plan_exports(tmp_path_factory, tmp_path):
    told = Story(awkward_run(tmp_path_factory, warned=True))
    ahead = re.match("In (.*?), .* below the warning level", steps(told)["heading"].title)[1]
    assert ahead != "3 months" and well_sheet(told, "W1").title.endswith(f"in {ahead}")
    quotas = exported(told, tmp_path, "plan").set_index("zone")["pumping_pct"]
    shown = steps(told)["plan"].panels[1].view.set_index("Zone")["Keeps"]
    assert (quotas < 100).any()
    assert shown.to_dict() == {zone: f"{share:g}%" for zone, share in quotas.items()}


def test_colours_keep_their_meaning_while_the_slider_moves(told):
    maps = [
        scenario_map(told.basin.compare(Scenario(diversion=share), lever="diversion"))
        for share in (0, 100, 160)
    ]
    assert len({shown.scale for shown in maps}) == 1
    assert [np.sign(np.nanmean(shown.surface.values)) for shown in maps] == [-1, 0, 1]


def test_an_extreme_setting_is_questioned_beside_the_headline(told):
    assert "extreme" in told.basin.compare(Scenario(pumping=900)).context()
    assert "extrapolation" not in told.basin.compare(Scenario()).context()


def test_saved_scenarios_are_compared_each_at_its_own_end(told):
    scenarios = {"dry": Scenario(diversion=0), "later": Scenario(pumping=50, years=2)}
    table = scenario_table(told.basin.compare(Scenario()), scenarios)
    assert table["Date"].tolist() == ["December 2013", "December 2015"]
    assert np.sign(table["Change (m)"]).tolist() == [-1, 1]


def test_order_captions_pins_and_scenarios_are_kept_with_the_run(told):
    run, usual = told.run, ["stands", "heading", "drought", "trust", "drives", "effect", "plan"]
    key = pins.pin(run, "A table", "", pd.DataFrame({"well": WELLS}))
    told.move(key, -len(usual))
    told.edit(key, title="Mine", caption="**Look**")
    told.edit("heading", shown=False)
    save_scenario(run.folder, WEST, Scenario(pumping=50))

    again = Story(Run(run.folder))
    assert [entry.key for entry in again.shown()] == [key, "stands", *usual[2:], f"scenario-{WEST}"]
    assert (again.shown()[0].caption, steps(again)[key].title) == ("**Look**", "Mine")
    assert steps(again)[key].panels[0].view["well"].tolist() == WELLS
    pins.unpin(run, key)
    assert again.shown()[0].key == "stands"


def test_a_pinned_map_draws_exactly_as_it_did(told):
    serve = lambda name, content, kind: content.hex()  # noqa: E731
    for shown in (scenario_map(told.basin.compare(Scenario(diversion=30))), plan_map(told.planning, False)):
        back = pins.pinned_step(told.run, pins.pin(told.run, "A map", "", shown)).panels[0].view
        assert deck.live_map(back, serve) == deck.live_map(shown, serve)


def test_a_pinned_chart_loses_what_would_be_fetched():
    figure = go.Figure([go.Scatter(y=[1, 2]), go.Scattergeo()], {"images": [{"source": "logo.png"}]})
    back = snapshot.decode(snapshot.encode(figure))
    assert [trace.type for trace in back.data] == ["scatter"] and not back.layout.images


@given(st.lists(st.text(), min_size=1, max_size=4), st.floats(-1e6, 1e6))
def test_any_text_survives_a_pin_and_stays_text_in_html(names, value):
    table = pd.DataFrame({"name": names, "value": value})
    pd.testing.assert_frame_equal(snapshot.decode(json.loads(json.dumps(snapshot.encode(table)))), table)
    assert table_html(table, 9).count("<") == table_html(table.assign(name="x"), 9).count("<")


def test_a_damaged_pin_is_named_and_the_rest_of_the_report_stands(told):
    path = pins.story_folder(told.run) / f"{pins.pin(told.run, 'A table', '', pd.DataFrame({'a': [1]}))}.json"
    path.write_text(path.read_text()[:-400] + '"}}')
    report = report_html(told)
    assert f"{path.name} is damaged" in report and steps(told)["trust"].title in report
    (path.parent / "story.json").write_text("[1")
    with pytest.raises(InputError, match=r"story\.json is damaged"):
        report_html(told)


def test_two_editors_keep_each_others_work_and_a_pin_is_made_once_and_can_come_back(told):
    table, other = pd.DataFrame({"a": [1]}), Story(Run(told.run.folder))
    (key,) = {pins.pin(told.run, "A table", "", table) for _ in range(2)}
    told.edit("stands", caption="Mine")
    other.edit(key, caption="Theirs")
    told.move(key, -99)
    pins.unpin(told.run, key)
    other.edit("trust", shown=False)
    assert key not in steps(told)
    pins.repin(told.run, key)
    assert [entry.caption for entry in told.shown()[:2]] == ["Theirs", "Mine"] and "trust" not in steps(told)


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--well", "nope"], "no well 'nope'"), (["--zone", "nope"], EAST), (["--out", "report.pdf"], ".html")],
)
def test_bad_options_say_what_to_do_and_write_nothing(told, tmp_path, capsys, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    assert main(["report", str(told.run.folder), "--out", "report.html", *options]) == 2
    assert message in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_levels_alone_tell_a_shorter_story_without_maps(tmp_path):
    study = write_study(tmp_path / "study", {"levels": simulated_tables(wells=3)["levels"]})
    told = Story(train(study, tmp_path / "run", horizon=3, effort="quick"))
    assert list(steps(told))[:3] == ["stands", "heading", "trust"] and "effect" not in steps(told)
    assert all(isinstance(panel.view, go.Figure) for step in steps(told).values() for panel in step.shown)
    assert "Data, method and limits" in report_html(told) and "W01" in report_html(told, well="W01")


def test_steady_pumping_gets_its_multiplier_but_no_number_and_no_plan(tmp_path):
    tables = simulated_tables(wells=4)
    tables["pumping"]["volume_m3"] = 1000.0
    shown = steps(
        Story(train(write_study(tmp_path / "study", tables), tmp_path / "run", horizon=3, effort="quick"))
    )
    assert "cannot tell" in shown["effect"].context and shown["effect"].numbers == [
        ("× 0.5", "Pumping in 2013")
    ]
    assert "No plan can be made" in shown["plan"].title


def test_exports_the_story_and_the_well_sheet_open_on_one_lead(small_run):
    told = Story(small_run)
    assert small_run.settings.horizon == 6 and set(analyses.leaderboard(small_run)["lead"]) == {3}
    assert steps(told)["trust"].title.startswith("3 months ahead")
    sheet = well_sheet(told, small_run.study.wells.index[0])
    assert sheet.title.endswith("in 3 months") and "Backtest 3 months ahead" in sheet.note


def test_the_notebooks_map_states_the_network_pages_finding_and_keeps_names_as_text(told):
    shown = network_map(told.run.folder, lead=3)
    assert shown.finding == Network.of(told.run, 3).finding() and len(repr(shown)) < 200
    assert shown._repr_html_().count("<") == 2 and WELLS[0] not in shown.html
    with pytest.raises(InputError, match="`lead` is 99"):
        network_map(told.run, 99)
