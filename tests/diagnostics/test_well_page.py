"""The Well page's tabs, and a correction from the first click to its undoing, run without a browser."""

import html
import re

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

from gwlcore.paths import APP
from gwlcore.run.folder import Run
from gwlcore.run.training import train
from tests.simulated import simulated_tables, write_study


@pytest.fixture(scope="module")
def stepped_run(tmp_path_factory):
    """The reference point of W02 rose by 2 m in January 2006."""
    folder, tables = tmp_path_factory.mktemp("stepped"), simulated_tables(wells=5, years=12, pumping=False)
    levels = tables["levels"]
    levels.loc[(levels["well_id"] == "W02") & (levels["date"].dt.year >= 2006), "level_m"] += 2
    return train(write_study(folder / "study", tables), folder / "run", horizon=3, effort="quick")


@pytest.fixture
def open_tab(stepped_run, monkeypatch):
    monkeypatch.setenv("GWL_RUN", str(stepped_run.folder))

    def open_tab(tab, well="W02"):
        app = AppTest.from_file(APP, default_timeout=120).switch_page("pages/well.py")
        app.query_params.update(well=well, tab=tab)
        return app.run()

    return open_tab


def words(app):
    markup = " ".join(element.proto.body for element in app.get("html"))
    assert not app.exception and "gwl-fault" not in markup
    return html.unescape(re.sub("<.*?>", " ", markup))


def press(app, label):
    (button,) = (button for button in app.button if button.label == label)
    return button.click().run()


def test_a_step_shows_on_every_tab_and_spoils_the_verdict(open_tab):
    assert "Doubtful readings are in use: step, January 2006" in words(open_tab("forecast"))
    assert "is sound" not in words(open_tab("causes"))
    assert "W01 is moved mostly by weather" in words(open_tab("causes", "W01"))


def test_a_step_is_shifted_only_when_asked_and_can_be_undone(open_tab, stepped_run):
    def levels():
        return Run(stepped_run.folder).current_study().observed

    before, app = stepped_run.study.observed, open_tab("readings")
    assert "step, January 2006" in words(app) and np.array_equal(levels(), before)
    app.number_input[0].set_value(2.0)
    assert "No reading of W02 stands out" in words(press(app, "Shift the later readings"))
    shift = np.zeros_like(before)
    shift[2, 72:] = -2
    assert np.allclose(levels() - before, shift)
    assert "step, January 2006" in words(press(app, "Undo")) and np.array_equal(levels(), before)
