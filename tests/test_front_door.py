"""What `import gwlcore` gives."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import gwlcore as gwl
from gwlcore.models import registry
from tests.simulated import simulated_tables, write_study


class Falling(gwl.Model):
    facts = gwl.Facts(name="falling", title="A centimetre a step", uses_future=False)

    def fit(self, study, validation_from):
        return self

    def predict(self, study, request):
        fall = 0.01 * np.arange(1, self.options.horizon + 1)
        return gwl.Forecast(request.at_origin(study.levels)[..., None] - fall)

    def save(self, folder):
        pass

    def load(self, folder):
        return self


@pytest.fixture(scope="module")
def tables():
    return {name: simulated_tables(wells=3, years=10)[name] for name in ("levels", "drivers")}


def test_importing_loads_no_library_and_every_name_is_there():
    script = "import sys, gwlcore; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "pandas"} & set(loaded.split())
    assert all(getattr(gwl, name) for name in dir(gwl))


def test_frames_give_the_run_that_a_folder_gives_and_both_print_briefly(tables, tmp_path):
    study = gwl.Study.from_frames(**tables, horizon=3)
    from_frames = gwl.train(study, tmp_path / "frames")
    from_folder = gwl.train(
        gwl.load_study(write_study(tmp_path / "study", tables), horizon=3), tmp_path / "folder"
    )
    pd.testing.assert_frame_equal(from_frames.outlook(), from_folder.outlook())
    assert from_frames.outlook()["lead"].max() == 3
    assert len(repr(study)) < 100 and "3 months ahead" in repr(from_frames) and len(repr(from_frames)) < 1500
    assert "<table" in from_frames._repr_html_()


def test_errors_name_python_arguments(small_run, small_study, tmp_path):
    run = gwl.Run(small_run.folder)
    for name, call in {
        "lead": lambda: gwl.export(run.folder, "skill", tmp_path / "skill.csv", lead=99),
        "horizon": lambda: gwl.train(small_study, tmp_path / "run", horizon=0),
        "test_from": lambda: gwl.load_study(small_study, test_from="2100-01-01"),
        "rain": lambda: run.scenario(rain=-5),
    }.items():
        with pytest.raises(gwl.InputError, match=f"`{name}`") as refusal:
            call()
        assert "--" not in str(refusal.value)
    with pytest.raises(gwl.InputError, match="Name one"):
        run.plot()


def test_a_model_that_the_study_cannot_support_warns(tables, tmp_path):
    with pytest.warns(UserWarning, match="cnn needs a drivers table"):
        gwl.train(gwl.Study.from_frames(tables["levels"]), tmp_path / "run", models="cnn", horizon=2)


def test_a_model_of_ones_own_joins_a_run_which_opens_without_its_code(tables, tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})
    gwl.register_model(Falling)
    run = gwl.train(gwl.Study.from_frames(**tables), tmp_path / "run", models="falling", horizon=3)
    assert "falling" in run.results().about["members"]
    registry._registered.clear()
    outlook = run.outlook("falling", lead=3).set_index("well_id")["level_m"]
    np.testing.assert_allclose(outlook, run.status()["level_m"] - 0.03, atol=1e-6)
    assert "falling" in repr(run)
    with pytest.raises(gwl.InputError, match="register_model"):
        run.load_model("falling")


@pytest.mark.parametrize("name", ["response", "all", "../elsewhere", "a.b"])
def test_a_model_cannot_take_our_names_or_a_path(name):
    with pytest.raises(gwl.InputError, match="cannot be called"):
        gwl.register_model(type("Mine", (Falling,), {"facts": gwl.Facts(name=name, title="Mine")}))
