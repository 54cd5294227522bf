import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from pykrige.ok import OrdinaryKriging
from scipy.spatial.distance import cdist

from gwlcore.hydrology.kriging import fit_variogram, kriging_weights


def test_agrees_with_pykrige():
    rng = np.random.default_rng(0)
    known, targets = rng.uniform(0, 50_000, (80, 2)), rng.uniform(0, 50_000, (40, 2))
    values = np.sin(known[:, 0] / 9000) + rng.normal(0, 0.4, 80)
    fitted = fit_variogram(known, values)
    parameters = {"sill": 1, "range": fitted.range_m, "nugget": fitted.nugget}
    kriging = OrdinaryKriging(*known.T, values, "exponential", parameters)
    expected, _ = kriging.execute("points", *targets.T, backend="loop", n_closest_points=16)
    np.testing.assert_allclose(kriging_weights(known, values, targets) @ values, expected, atol=1e-5)


def test_recovers_a_known_variogram():
    rng = np.random.default_rng(1)
    xy = rng.uniform(0, 100_000, (300, 2))
    covariance = 0.8 * np.exp(-3 * cdist(xy, xy) / 30_000) + 0.2 * np.eye(300)
    fitted = fit_variogram(xy, np.linalg.cholesky(covariance) @ rng.normal(size=(300, 60)))
    assert 22_000 < fitted.range_m < 40_000
    assert 0.1 < fitted.nugget < 0.3


def test_a_shared_position_is_averaged_and_a_missing_one_ignored():
    known = np.array([[0, 0], [0, 0], [900, 0], [np.nan, np.nan]])
    weights = kriging_weights(known, np.array([1, 3, 9, 99]), np.array([[0, 0], [np.nan, 0]]))
    np.testing.assert_allclose(weights.toarray(), [[0.5, 0.5, 0, 0], [0, 0, 0, 0]], atol=1e-12)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(1, 40), st.integers(0, 1000))
def test_weights_sum_to_one(places, seed):
    rng = np.random.default_rng(seed)
    known = rng.integers(0, 6, (places, 2)) * 1000.0
    weights = kriging_weights(known, rng.normal(size=places), rng.uniform(-2000, 8000, (9, 2)))
    np.testing.assert_allclose(weights.sum(axis=1), 1)
