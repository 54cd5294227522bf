"""What is said about the time that a training will take."""

import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from gwlcore.cli import main
from gwlcore.models.registry import known_models, model_class
from gwlcore.run.fitting import cost
from gwlcore.run.jobs.progress import Progress, in_words, read_progress


def seconds(run, name, cores, monkeypatch, copies=1, effort="standard"):
    """For a network with `copies` times the wells."""
    monkeypatch.setattr(cost, "core_count", lambda: cores)
    study = replace(run.study, wells=run.study.wells.iloc[list(range(len(run.study.wells))) * copies])
    larger = SimpleNamespace(study=study, settings=replace(run.settings, effort=effort))
    return cost.expected_cost(larger, name, "cpu").seconds


@pytest.mark.parametrize("name", [name for name, facts in known_models().items() if facts.cost])
def test_the_rates_describe_the_models_as_they_are(name, small_run, monkeypatch):
    kind = model_class(name)
    if hasattr(kind, "SIZES"):
        assert kind.facts.cost.parts == tuple(sizes.seeds for sizes in kind.SIZES.values())
    quick, standard, paper = (
        seconds(small_run, name, 2, monkeypatch, 10, effort) for effort in ("quick", "standard", "paper")
    )
    assert quick < standard < paper


def test_a_model_per_well_follows_the_wells_and_the_cores_and_a_network_only_its_seeds(
    small_run, monkeypatch
):
    def of(name, cores, copies):
        return seconds(small_run, name, cores, monkeypatch, copies)

    assert of("cnn", 1, 1000) / of("cnn", 1, 100) == pytest.approx(10, rel=0.05)
    assert 3 < of("cnn", 2, 1000) / of("cnn", 8, 1000) < 4
    assert of("tft", 4, 100) == of("tft", 64, 100) < of("tft", 1, 100)
    assert cost.expected_cost(small_run, "seasonal") is None


@pytest.mark.parametrize(
    ("expected", "share", "left"),
    [
        ({"cnn": 100}, 0, 40),  # Only the estimate: 100 s, of which 60 have passed.
        ({"cnn": 100}, 0.15, 190),  # Halfway between it and a pace of 400 s.
        ({"cnn": 1000}, 0.5, 60),  # Only the pace.
        ({}, 0.15, 340),
        ({}, 0, None),
        ({"cnn": 50}, 0, None),
    ],
)
def test_the_measured_pace_takes_over_from_the_estimate(expected, share, left, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1060)
    progress = Progress(
        model="cnn", model_started=1000, model_reported=1060, model_share=share, expected=expected
    )
    assert progress.seconds_left == pytest.approx(left)


def test_times_are_rounded_to_what_an_estimate_can_tell():
    said = [in_words(seconds).removeprefix("about ") for seconds in (1, 43, 100, 5000, 9500, 4e5)]
    assert said == ["5 seconds", "40 seconds", "2 minutes", "83 minutes", "3 hours", "5 days"]


def test_the_command_says_the_time_before_the_model_starts(small_study, tmp_path, monkeypatch, capsys):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("gwlcore.run.training.train_model", interrupt)
    main(["train", str(small_study), "--out", str(tmp_path), "--models", "bma", "--device", "cpu"])
    assert f"bma should take {in_words(read_progress(tmp_path).expected['bma'])}." in capsys.readouterr().err
