"""Weights and bands where the validation period says little of what follows."""

from dataclasses import replace

import numpy as np
import pytest

from gwlcore.evaluation.blending import blend_weights, cautious, error_products
from gwlcore.evaluation.simulation import simulation_table
from tests.aquifer import aquifer


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return aquifer(wells=6, years=20).study(tmp_path_factory.mktemp("aquifer"))


def test_a_short_validation_leans_on_the_default_model_at_long_leads():
    learned, counts = np.tile([1.0, 0.0], (2, 12, 1)), np.full((2, 12), 36)
    weights = cautious(learned, counts, np.array([False, True]))
    np.testing.assert_allclose(weights[0, [0, 11]], [[1, 0], [0.5, 0.5]], atol=0.01)
    np.testing.assert_array_equal(cautious(learned, counts, np.array([False, False])), learned)


def test_a_model_without_forecasts_at_a_well_gets_no_weight_there():
    errors = np.random.default_rng(0).normal(size=(3, 2000, 2, 3)) * [1, 1, 0.1]
    errors[0, ..., 2] = np.nan
    weights = blend_weights(*error_products(errors), per_year=52)
    np.testing.assert_allclose(weights[0], [[0.5, 0.5, 0]] * 2, atol=0.05)
    assert (weights[1:, :, 2] > 0.95).all()


@pytest.mark.parametrize("rise_m", [0, 20])
def test_a_simulations_band_holds_when_levels_turn(study, rise_m):
    """The simulation has 0.1 m of noise, and misjudges the size of a recovery by a tenth."""
    split = study.split
    recovery = rise_m * (np.arange(len(study.timeline)) - split.test_from).clip(0) / 48
    simulated = study.observed[:, -12:].mean() + np.sin(np.pi * np.arange(len(recovery)) / 6) + recovery
    observed = simulated + 0.1 * recovery + np.random.default_rng(0).normal(0, 0.1, study.observed.shape)
    simulated = np.tile(simulated[split.validation_from : split.test_end], (6, 1))
    table = simulation_table(replace(study, observed=observed), simulated)
    assert table["observed_m"].between(table["low95_m"], table["high95_m"]).mean() > 0.9
    widths = (table["high95_m"] - table["low95_m"]).groupby(table["date"].dt.year).mean()
    assert widths.iloc[-2] == pytest.approx(2 * 1.96 * np.hypot(0.1, 0.1 * rise_m * 30 / 48), rel=0.15)
