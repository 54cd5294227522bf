"""The global networks: their windows, what they learn, and their explanations."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pytorch_forecasting import TemporalFusionTransformer
from scipy.signal import lfilter

from gwlcore.errors import UnsupportedError
from gwlcore.metrics import score
from gwlcore.models.base import Options, Request
from gwlcore.models.networks import model as shared_model
from gwlcore.models.networks.network import QUANTILES, quantile_loss, stretched
from gwlcore.models.networks.training import PATIENCE_ROUNDS, Learner
from gwlcore.models.networks.windows import GAP, Series
from gwlcore.models.nhits.model import NHits
from gwlcore.models.tft.model import Tft
from gwlcore.study.load import load_study
from tests.simulated import simulated_tables, write_study

HORIZON = 3


def fitted(kind, study, variant="", steps=60, seeds=1, **options):
    model = kind(Options(HORIZON, "quick", device="cpu", variant=variant, **options))
    model.SIZES = {"quick": replace(kind.SIZES["quick"], seeds=seeds, steps=(steps, steps))}
    return model.fit(study.resized(study.split.test_from), study.split.validation_from)


def asking(study, weather="observed", wells=None):
    wells = study.modelled if wells is None else np.array(wells)
    origins = np.arange(study.split.test_from, study.split.test_end - HORIZON)
    return Request(wells, np.tile(origins, (len(wells), 1)), weather)


def median_nse(model, study, weather):
    request = asking(study, weather)
    read = study.observed[request.wells[:, None], request.origins + HORIZON]
    return np.median(score(read, model.predict(study, request).level[..., -1])["nse"])


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """Levels follow each well's `river.stage`, and not its `noise`. Pumping is unrelated. W00 has a long gap."""
    tables, random = simulated_tables(wells=16, years=20, weather=False), np.random.default_rng(1)
    stage, noise = random.normal(size=(2, 16, 240))
    levels = tables["levels"].assign(
        level_m=30 + lfilter([1], [1, -0.8], stage).ravel() + random.normal(0, 0.1, 3840)
    )
    tables["drivers"] = levels[["well_id", "date"]].assign(
        **{"river.stage": stage.ravel(), "noise": noise.ravel()}
    )
    tables["levels"] = levels.drop(index=range(200, 210))
    return load_study(write_study(tmp_path_factory.mktemp("planted"), tables))


@pytest.fixture(scope="module")
def tft(planted):
    return fitted(Tft, planted, steps=240, seeds=2)


@pytest.fixture(scope="module")
def nhits(planted):
    return fitted(NHits, planted, steps=300, seeds=2)


@pytest.fixture(params=["tft", "nhits"])
def model(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def series(nhits, planted):
    return Series(nhits.layout_, nhits.wells_, planted, planted.modelled, torch.device("cpu"))


def test_one_network_uses_the_drivers_when_they_are_known_and_is_less_sure_when_not(model, planted):
    # With the stage unknown, no forecast can beat 0.8 ** 6 = 0.26.
    assert median_nse(model, planted, "observed") > 0.8
    assert -0.2 < median_nse(model, planted, "unknown") < 0.4
    observed, unknown = (
        model.predict(planted, asking(planted, weather)).spread for weather in ("observed", "unknown")
    )
    assert np.nanmean(unknown[..., -1]) == pytest.approx(np.sqrt(1 + 0.8**2 + 0.8**4), rel=0.2)
    assert np.nanmean(observed) < 0.6 * np.nanmean(unknown)


def test_importance_finds_the_planted_driver_and_not_the_noise(tft, planted):
    importance = tft.describe(planted, planted.split.test_from)["importance"]
    np.testing.assert_allclose(importance.groupby(["seed", "kind"])["importance"].sum(), 1, atol=1e-5)
    future = importance[importance["kind"] == "future"].pivot_table("importance", "seed", "feature")
    assert (future.idxmax(axis=1) == "river.stage").all()
    assert (future["river.stage"] > 2 * future["Noise"]).all()


def test_shap_adds_up_to_the_forecast_and_finds_the_planted_driver(model, planted):
    request = Request(np.arange(16), np.tile([215, 230], (16, 1)), "observed")
    shap = model.explain(planted, request)["shap"]
    whole = shap.groupby(["well_id", "origin", "lead"]).agg({"value_m": "sum", "base_m": "first"}).sum(axis=1)
    np.testing.assert_allclose(whole, model.predict(planted, request).level.ravel(), atol=1e-4)
    size = shap["value_m"].abs().groupby(shap["feature"]).mean()
    assert size["river.stage"] > 4 * max(size["Noise"], size["Pumping"])


def test_attention_belongs_to_the_well_whatever_the_batch_and_the_order(tft, planted, monkeypatch):
    def attention(wells):
        table = tft.explain(planted, Request(np.array(wells), np.full((len(wells), 1), 230), "unknown"))[
            "attention"
        ]
        return table.set_index(["well_id", "lead", "lag"])["weight"].sort_index()

    together = attention(range(6))
    np.testing.assert_allclose(together.groupby(["well_id", "lead"]).sum(), 1, atol=1e-5)
    assert np.abs(together["W01"] - together["W02"]).max() > 1e-3
    monkeypatch.setattr(Series, "BATCH", 1)
    np.testing.assert_allclose(attention([4, 1]), together[["W01", "W04"]], atol=1e-6)


def test_lag_zero_is_the_origin(tft, planted):
    request = Request(np.array([3]), np.array([[230]]), "unknown")
    windows = Series(tft.layout_, tft.wells_, planted, request.wells, tft.device_).windows(
        np.array([0]), np.array([230]), False
    )
    own = [net.details(windows).encoder_attention[0, 0].mean(dim=0) for net in tft.networks_.values()]
    table = tft.explain(planted, request)["attention"].query("lead == 1 and lag == 0")
    assert table["weight"].item() == pytest.approx(np.mean([(w[-1] / w.sum()).item() for w in own]), rel=1e-4)


def test_a_saved_model_predicts_and_describes_itself_the_same(model, planted, tmp_path):
    model.save(tmp_path)
    loaded, request = type(model)(model.options).load(tmp_path), asking(planted)
    np.testing.assert_array_equal(
        loaded.predict(planted, request).level, model.predict(planted, request).level
    )
    tables = loaded.describe(planted, planted.split.test_from)
    pd.testing.assert_frame_equal(tables["training_curve"], model.curve_)
    skill = tables["seed_skill"].query("lead == 3").pivot_table("median_nse", "seed", "weather")
    assert skill["observed"].nunique() == 2
    assert skill["observed"].mean() == pytest.approx(median_nse(model, planted, "observed"), abs=0.1)


def test_a_gap_is_masked_and_starts_no_forecast(model, planted):
    origins = np.array([[199, 208, 212]])
    level = model.predict(planted, Request(np.array([0]), origins, "unknown")).level
    assert np.isfinite(level).all(axis=-1).tolist() == [[True, False, True]]
    assert np.isnan(model.predict(planted, Request(np.array([0]), origins[:, [1]], "unknown")).level).all()


@given(st.integers(0, 15), st.integers(0, 236))
def test_a_window_holds_the_record_up_to_its_origin_and_the_change_after_it(series, planted, row, origin):
    layout, asked = series.layout, (np.array([row]), np.array([origin]))
    now, later = series.windows(*asked, True), series.windows(asked[0], asked[1] + HORIZON, True)
    missing = np.r_[np.ones(layout.look_back), np.isnan(planted.levels[row, : origin + 1])][
        -layout.look_back :
    ]
    np.testing.assert_array_equal(now.past[0, :, GAP], missing)
    fading = np.tile(np.array(layout.decays) > 0, len(layout.sources))
    expected = later.past[0, -HORIZON:, layout.driven] - now.past[0, -1, layout.driven] * torch.tensor(fading)
    np.testing.assert_allclose(now.future[0, :, layout.driven], expected, atol=1e-4)


def test_an_unknown_driver_fades_to_normal_and_pumping_to_the_last_years_rate(series, nhits):
    windows, layout = series.windows(np.array([2]), np.array([100]), False), series.layout
    kept = dict(zip(layout.sources[::-1], nhits.wells_.persistence[2, ::-1], strict=True))
    assert kept["river.stage"] < 0.2 < 0.6 < kept["Pumping"]
    for name in ("river.stage", "Pumping"):
        column = np.argmax(layout.columns == name)
        past = windows.past[0, :, column].numpy()
        usual = past[-12:].mean() if name == "Pumping" else 0
        expected = usual + (past[-1] - usual) * kept[name] ** np.arange(1, HORIZON + 1)
        np.testing.assert_allclose(windows.future[0, :, column], expected, atol=1e-5)


def test_training_learns_nothing_from_the_validation_period(planted, monkeypatch):
    monkeypatch.setattr("gwlcore.models.networks.training.VALIDATION_WINDOWS", 0)
    later = np.arange(240) >= planted.split.validation_from
    moved = replace(planted, observed=planted.observed + 5 * later, levels=planted.levels + 5 * later)
    first, second = (
        fitted(NHits, study).predict(planted, asking(planted)).level for study in (planted, moved)
    )
    np.testing.assert_allclose(first, second, atol=1e-5)


def test_training_stops_when_validation_does_not_improve_and_keeps_the_best_round(planted, monkeypatch):
    losses, kept = iter([2.0, 1.0] + [3.0] * 8), []

    def loss(forecast, target):
        return quantile_loss(forecast, target) if forecast.requires_grad else next(losses)

    def validate(self, held_out, original=Learner.validate):
        kept.append(self.average.module.gains.weight.clone())
        return original(self, held_out)

    monkeypatch.setattr("gwlcore.models.networks.training.quantile_loss", loss)
    monkeypatch.setattr(Learner, "validate", validate)
    model = fitted(NHits, planted)
    assert len(model.curve_) == 2 + PATIENCE_ROUNDS
    assert [torch.equal(model.networks_[0].gains.weight, weights) for weights in kept].index(True) == 1


def test_blocks_of_wells_change_no_forecast_and_still_train(nhits, planted, monkeypatch):
    whole, shares = nhits.predict(planted, asking(planted)).level, []
    monkeypatch.setattr(shared_model, "BLOCK_VALUES", 30_000)
    np.testing.assert_allclose(nhits.predict(planted, asking(planted)).level, whole, atol=1e-4)
    assert median_nse(fitted(NHits, planted, steps=180, report=shares.append), planted, "observed") > 0.7
    assert shares == sorted(shares) and shares[-1] == 1


def test_the_variants_ignore_what_they_leave_out(planted):
    model, request = fitted(Tft, planted, "no-statics-no-levels"), asking(planted)
    before = model.predict(planted, request).level
    model.wells_.static[:] += 1
    np.testing.assert_array_equal(
        model.predict(replace(planted, levels=planted.levels * 2), request).level, before
    )
    importance = model.describe(planted, planted.split.test_from)["importance"]
    assert set(importance["kind"]) == {"past", "future"} and "Recent levels" not in set(importance["feature"])


@pytest.mark.parametrize(("kind", "freq"), [(Tft, "QS"), (NHits, "D")])
def test_one_well_with_levels_alone_is_enough_at_any_step(kind, freq, tmp_path):
    tables = simulated_tables(
        wells=1, years=12 if freq == "QS" else 4, freq=freq, weather=False, pumping=False
    )
    folder = write_study(tmp_path, {"levels": tables["levels"]})
    study = load_study(folder, step="quarter" if freq == "QS" else "day")
    model, request = fitted(kind, study), asking(study, "unknown")
    assert np.isfinite(model.predict(study, request).level).all()
    assert set(model.explain(study, request)["shap"]["feature"]) == {
        "Recent levels",
        "Time of year",
        "Well attributes",
    }


def test_a_study_with_nothing_to_learn_from_is_refused(planted):
    with pytest.raises(UnsupportedError, match="8 readings"):
        fitted(NHits, replace(planted, observed=np.where(np.arange(240) < 140, np.nan, planted.observed)))


def test_the_loss_is_lowest_at_the_quantiles_and_skips_gaps():
    target = torch.cat([torch.linspace(0, 1, 1001), torch.full((500,), torch.nan)])[:, None]
    forecast = torch.tensor(QUANTILES, requires_grad=True)
    loss = quantile_loss(forecast, target)
    loss.backward()
    assert forecast.grad.abs().max() < 1e-3
    assert loss.item() == pytest.approx(np.mean([q * (1 - q) / 2 for q in QUANTILES]), rel=0.01)


@given(st.integers(1, 60), st.integers(1, 60), st.booleans())
def test_stretching_is_torchs_linear_interpolation(points, size, align_corners):
    values = torch.linspace(0, 40, 6 * points).sin().reshape(2, 3, points)
    expected = torch.nn.functional.interpolate(values, size, mode="linear", align_corners=align_corners)
    np.testing.assert_allclose(stretched(values, size, align_corners), expected, atol=1e-5)


def test_the_attention_mask_is_the_librarys(tft):
    core, lengths = tft.networks_[0].core, (torch.tensor([24]), torch.tensor([HORIZON]))
    assert torch.equal(
        core.get_attention_mask(*lengths), TemporalFusionTransformer.get_attention_mask(core, *lengths)
    )
