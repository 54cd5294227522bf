from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gwlcore.errors import UnsupportedError
from gwlcore.models.base import Options
from gwlcore.models.per_well import from_origins
from gwlcore.models.transfer import network
from gwlcore.models.transfer.model import Transfer
from gwlcore.models.transfer.outcomes import OUTCOMES, judge, outcome
from gwlcore.models.transfer.parents import Source
from gwlcore.models.transfer.policies import Cases, Selector
from gwlcore.study.load import load_study

OPTIONS = Options(3, "quick", device="cpu")
NEW_WELL = 11


@pytest.fixture(scope="module")
def study(small_study):
    """One well is first read just before the test period."""
    study = load_study(small_study)
    observed = study.observed.copy()
    observed[NEW_WELL, : study.split.test_from - 6] = np.nan
    return replace(study, observed=observed, levels=observed)


def fit(study, **options):
    return Transfer(replace(OPTIONS, **options)).fit(
        study.resized(study.split.known), study.split.validation_from
    )


@pytest.fixture(scope="module")
def model(study):
    return fit(study)


@pytest.fixture(scope="module")
def tables(study, model):
    return model.describe(study, study.split.test_from)


def test_the_batched_encoder_equals_torchs_lstm():
    torch.manual_seed(0)
    lstm, months = torch.nn.LSTM(3, network.HIDDEN), torch.randn(9, 5, 3)
    weight = torch.column_stack([lstm.weight_ih_l0, lstm.weight_hh_l0, lstm.bias_ih_l0 + lstm.bias_hh_l0])
    opened, kept, new, shown = weight.chunk(4)
    state = network.encode(
        torch.cat([opened, kept, shown, new])[None], months.mT[:, None], torch.ones(1, 1, 5)
    )
    torch.testing.assert_close(state[0].T, lstm(months)[0][-1])


def test_each_outcome_has_the_papers_meaning():
    policy, always = np.array([[0.9, 0.9, 1.1, 1.3, 1.1, 1], [0.8, 1.2, 1.2, 1.2, 0.8, 1.2]])
    assert outcome(policy, np.ones(6), always).tolist() == list(OUTCOMES)


@given(st.integers(0, 10_000), st.floats(0.01, 0.99))
def test_a_fixed_blend_rescues_every_harmed_well_in_part_and_harms_no_other(seed, share):
    never, always = np.random.default_rng(seed).normal(size=(2, 30, 10))
    errors = [np.linalg.norm(e, axis=1) for e in (never + share * (always - never), never, always)]
    flags = judge(*errors)
    np.testing.assert_array_equal(flags["partly_rescued"], errors[2] > errors[1])
    assert not flags["newly_harmed"].any()


def test_the_policies_learn_when_and_where_transfer_is_right():
    random = np.random.default_rng(0)
    parents, wells = random.normal(size=(2, 4000, 3)), np.arange(4000) % 4
    right = wells > 0
    context = np.column_stack([random.normal(size=4000), right]).astype(np.float32)
    wanted = np.where(right[:, None], parents[1], parents[0])
    selector = Selector.fit(Cases(wells, context, *Cases.sums(parents, wanted)), 4, seed=0)
    assert selector.blend == pytest.approx(0.75, abs=0.03)
    assert selector.by_well.tolist() == [False, True, True, True]
    weights = selector.gate_weight(context)
    assert weights[~right].mean() < 0.25 < 0.9 < weights[right].mean()


def test_the_tables_agree_with_the_forecasts(study, model, tables):
    split = study.split
    origins = np.arange(split.test_from - 3, split.test_end - 3)
    members = model.predict(study, from_origins(np.array([4]), origins)).members
    rows = tables["transfer_wells"].query("well_id == 'W04'").set_index("policy")
    for policy, level in members.items():
        error = level[0, :, 2] - study.observed[4, origins + 3]
        assert rows.loc[policy, "rmse_m"] == pytest.approx(np.sqrt(np.mean(error**2)), rel=1e-4)
    assert not tables["transfer_sources"].eval("well_id == source_id").any()


def test_transfer_helps_a_short_record(tables):
    shortest = tables["short_records"].query("record_years == 1").median(numeric_only=True)
    assert shortest["always_rmse_m"] < 0.9 * min(shortest["never_rmse_m"], shortest["persistence_rmse_m"])


def test_a_well_too_new_to_train_on_is_forecast_from_its_sources(study, model):
    origins = np.arange(study.split.test_from, study.split.test_end - 3)
    forecast = model.predict(study, from_origins(np.array([NEW_WELL]), origins))
    readings = study.observed[NEW_WELL, origins + 3]
    assert np.isnan(forecast.members["never"]).all()
    assert np.std(forecast.level[0, :, 2] - readings) < np.std(study.levels[NEW_WELL, origins] - readings)


def test_another_study_serves_a_lone_well_but_only_with_its_earlier_years(study):
    lone = replace(study, wells=study.wells.assign(excluded=[""] + ["no"] * 11))
    with pytest.raises(UnsupportedError, match="`source`"):
        fit(lone)
    assert len(fit(lone, source=study).fits_[0]["sources"]) == 11
    assert len(Source.of(lone, study, 60, []).study.timeline) == 60
    later = replace(study, timeline=replace(study.timeline, start="2030-01-01"))
    with pytest.raises(UnsupportedError, match="a well in the source study"):
        fit(lone, source=later)
