"""What every model in the registry must do."""

import pickletools
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from gwlcore.models.base import WEATHER_MODES, Options, Request
from gwlcore.models.registry import known_models, model_class
from gwlcore.study.load import load_study
from tests.simulated import simulated_tables, write_study

HORIZON = 3
OPTIONS = Options(HORIZON, "quick", seed=1, device="cpu")
LATE_WELL, DRY_WELL = 4, 5


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Six wells with gaps. One is first read in the test period, and one has no weather."""
    tables = simulated_tables(wells=6, years=16)
    levels, drivers = tables["levels"], tables["drivers"]
    late = (levels["well_id"] == "W04") & (levels["date"] < "2013-06-01")
    gaps = (levels.index % 41 == 7) | ((levels["well_id"] == "W01") & (levels["date"].dt.year == 2004))
    tables["levels"], tables["drivers"] = levels[~late & ~gaps], drivers[drivers["well_id"] != "W05"]
    study = load_study(write_study(tmp_path_factory.mktemp("contract"), tables))
    return study.resized(len(study.timeline) + HORIZON)


@pytest.fixture(scope="module", params=known_models())
def name(request):
    return request.param


@pytest.fixture(scope="module")
def model(name, study):
    return fit(name, study)


def fit(name, study):
    kind, split = model_class(name), study.split
    return kind(OPTIONS).fit(
        study.resized(split.test_from), split.test_from if kind.facts.refits else split.validation_from
    )


def asking(study, weather, origins=None):
    origins = study.split.origins[study.split.test] if origins is None else np.array(origins)
    return Request(np.arange(6), np.tile(origins, (6, 1)), weather)


def everything(forecast):
    spread = [] if forecast.spread is None else [forecast.spread]
    return np.array([forecast.level, *spread, *forecast.members.values()])


def changed_after(study, origin, drivers):
    def scrambled(values):
        return np.where(np.arange(values.shape[1]) > origin, values * 1.5 + 3, values).astype(values.dtype)

    study = replace(study, observed=scrambled(study.observed), levels=scrambled(study.levels))
    if not drivers:
        return study
    return replace(
        study,
        drivers={
            key: replace(driver, values=scrambled(driver.values)) for key, driver in study.drivers.items()
        },
        pumping=replace(study.pumping, values=scrambled(study.pumping.values)),
    )


@pytest.mark.parametrize("weather", WEATHER_MODES)
def test_forecasts_every_origin_of_ordinary_wells_near_their_levels(name, model, study, weather):
    request = asking(study, weather)
    forecast = model.predict(study, request)
    assert set(forecast.members) == set(model.facts.members)
    assert everything(forecast).shape[1:] == (*request.origins.shape, HORIZON)
    assert np.isfinite(everything(forecast)[:, :LATE_WELL]).all()
    errors = forecast.level - study.observed[request.wells[:, None, None], request.targets(HORIZON)]
    assert np.nanmean(np.abs(errors[:LATE_WELL])) < 1.5 * np.nanstd(study.observed[:LATE_WELL], axis=1).mean()


@pytest.mark.parametrize("weather", WEATHER_MODES)
def test_uses_nothing_after_the_origin(model, study, weather):
    origin = study.split.test_from + 14
    request = asking(study, weather, [origin - 1, origin])
    changed = changed_after(study, origin, drivers=weather == "unknown" or not model.facts.uses_future)
    before, after = (everything(model.predict(version, request)) for version in (study, changed))
    np.testing.assert_allclose(after, before, rtol=0, atol=1e-6)


def test_a_forecast_does_not_depend_on_what_else_is_requested(model, study):
    request = asking(study, "observed")
    wells, picks = np.array([DRY_WELL, 2]), np.array([[3], [20]])
    few = Request(wells, request.origins[wells[:, None], picks], "observed")
    expected = everything(model.predict(study, request))[:, wells[:, None], picks]
    np.testing.assert_allclose(everything(model.predict(study, few)), expected, rtol=0, atol=1e-4)


def test_predicts_the_same_after_loading_from_files_without_pickle(name, model, study, tmp_path):
    model.save(tmp_path)
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and holds_pickle(path)]
    request, loaded = asking(study, "unknown"), model_class(name)(OPTIONS).load(tmp_path)
    np.testing.assert_allclose(
        everything(loaded.predict(study, request)),
        everything(model.predict(study, request)),
        rtol=0,
        atol=1e-6,
    )


def test_the_same_seed_gives_the_same_model_on_any_datum(name, model, study):
    # A power of two, and every well alike: the shift then changes no standardised value beyond rounding.
    wells = study.wells.assign(ground_elevation_m=study.wells["ground_elevation_m"] + 512)
    shifted = replace(study, observed=study.observed + 512, levels=study.levels + 512, wells=wells)
    request = asking(study, "unknown")
    moved = fit(name, shifted).predict(shifted, request).level
    np.testing.assert_allclose(moved - 512, model.predict(study, request).level, rtol=0, atol=0.02)


def holds_pickle(path):
    if zipfile.is_zipfile(path):
        return any(member.endswith(".pkl") for member in zipfile.ZipFile(path).namelist())
    try:
        first, *_ = [op.name for op, _, _ in pickletools.genops(path.read_bytes())]
        return first == "PROTO"
    except ValueError:
        return False
