import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cdist

from gwlcore.evaluation.association import adjusted, apart, associations, skill_by_group, strongest
from gwlcore.views.drivers import Drivers, failure_finding, finding


def noise(random, wells, count=30):
    return pd.DataFrame(random.normal(size=(wells, count))).add_prefix("noise")


def test_planted_drivers_are_found_and_planted_noise_is_not():
    random = np.random.default_rng(0)
    depth, rock = random.normal(size=200), random.choice(["karst", "sand", "clay"], 200)
    skill = pd.Series(0.6 - 0.15 * depth - 0.25 * (rock == "karst") + random.normal(0, 0.1, 200))
    features = noise(random, 200).assign(
        depth=depth, twice_depth=2 * depth, rock=rock, owner=random.choice(list("abcd"), 200)
    )

    table = associations(features, skill, pd.DataFrame(random.uniform(0, 1e5, (200, 2))))

    assert set(table.loc[table["significant"], "feature"]) == {"depth", "twice_depth", "rock"}
    assert Drivers(table, [], "nse").finding().startswith("3 of 34 properties")
    said = [
        finding(row, features[row["feature"]], skill, "nse")
        for _, row in strongest(table, features).iterrows()
    ]
    assert said[0][0] == "Forecasts are worse at wells with a higher “Depth”"
    assert said[1][0].endswith("worst in “karst”")
    assert len(said) == 2


def test_a_few_wells_that_fail_for_their_own_reason_are_told_apart():
    random = np.random.default_rng(0)
    failed = pd.Series(np.arange(60) < 6)
    features = noise(random, 60, 10)
    assert apart(features, failed) is None
    features["record_years"] = np.where(failed, 2.5, random.uniform(30, 40, 60))
    assert apart(features, failed) == "record_years"
    claim, evidence = failure_finding(features["record_years"], failed)
    assert claim == "Forecasts fail at 6 wells, which stand out by “Record length (years)”"
    assert evidence.startswith("Its median is 2.5 at") and evidence.endswith("as their records grow.")

    found = Drivers.of(features, pd.Series(np.where(failed, -1, random.uniform(0.3, 0.9, 60))), "nse")
    assert found.findings[-1][0] == claim and "chance" not in found.evidence("record_years")
    assert found.shown_table().set_index("Property")["Verdict"]["Record length (years)"].startswith("clear")


def test_resampling_groups_of_wells_gives_the_interval_of_fisher():
    random = np.random.default_rng(0)
    depth = np.sort(random.normal(size=6000))
    skill = pd.Series(depth + random.normal(size=6000))
    row = associations(pd.DataFrame({"depth": depth}), skill).iloc[0]
    low, high = stats.pearsonr(depth, skill).confidence_interval(0.9)
    assert (row["pearson_low"], row["pearson_high"]) == pytest.approx((low, high), abs=0.002)


def test_for_an_error_a_rise_is_worse():
    features = pd.DataFrame({"flashiness_m": np.arange(30.0)})
    skill = features["flashiness_m"] ** 2
    row = associations(features, skill).iloc[0]
    claims = [finding(row, features["flashiness_m"], skill, metric)[0] for metric in ("rmse_m", "bias_m")]
    assert claims[0].startswith("Forecasts are worse") and claims[1].startswith("Bias is higher")


def test_smooth_maps_that_have_nothing_to_do_with_each_other_are_rarely_a_finding():
    random, alarms = np.random.default_rng(0), {"aware": 0, "blind": 0}
    points = pd.DataFrame(random.uniform(0, 100, (150, 2)))
    root = np.linalg.cholesky(np.exp(-cdist(points, points) / 20))
    for _ in range(20):
        features, skill = root @ noise(random, 150, 10), pd.Series(root @ random.normal(size=150))
        features = features.assign(side=features.pop("noise0") > 0)
        alarms["aware"] += associations(features, skill, points)["significant"].any()
        alarms["blind"] += associations(features, skill)["significant"].any()
    assert alarms["aware"] <= 3 and alarms["blind"] >= 15


@given(seed=st.integers(0, 1000), wells=st.integers(15, 80))
def test_spearman_agrees_with_scipy_despite_ties_and_gaps(seed, wells):
    random = np.random.default_rng(seed)
    x = random.normal(size=wells).round(1)
    y = 0.4 * x + random.normal(size=wells)
    x[:2], y[2:4] = np.nan, np.nan
    row, expected = associations(pd.DataFrame({"x": x}), pd.Series(y)).iloc[0], stats.spearmanr(x[4:], y[4:])
    assert [row["spearman"], row["p"], row["wells"]] == pytest.approx([*expected, wells - 4])
    assert row["spearman_low"] < row["spearman"] < row["spearman_high"]


@given(st.lists(st.floats(0, 1), min_size=1))
def test_adjusted_p_values_agree_with_scipy(p):
    assert adjusted(np.array(p)) == pytest.approx(stats.false_discovery_control(p))


def test_the_bootstrap_agrees_with_the_interval_for_normal_data():
    x, y = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], 500).T
    row, expected = (
        associations(pd.DataFrame({"x": 1e4 * x + 1e7}), pd.Series(y)).iloc[0],
        stats.pearsonr(x, y),
    )
    found = row[["pearson", "pearson_low", "pearson_high"]].tolist()
    assert found == pytest.approx([expected.statistic, *expected.confidence_interval(0.9)], abs=0.012)


def test_skill_by_category_and_by_third():
    skill = pd.Series(np.arange(9.0))
    by_third = skill_by_group(-skill, skill).set_index("group")["median"]
    assert by_third.to_dict() == {"lowest third": 7, "middle third": 4, "highest third": 1}
    by_name = skill_by_group(pd.Series([*"aaabbbb", "rare", None]), skill)
    assert by_name[["group", "wells", "median"]].to_numpy().tolist() == [["a", 3, 1], ["b", 4, 4.5]]


def test_what_cannot_be_tested_is_left_out():
    skill = pd.Series(np.arange(20.0))
    features = pd.DataFrame({"same": 1.0, "empty": np.nan, "name": [f"w{n}" for n in range(20)]})
    assert associations(features, skill).empty
    assert associations(skill.to_frame("x"), skill.where(skill < 5)).empty
    assert "Too few" in Drivers.of(features, skill * np.nan, "nse").finding()
