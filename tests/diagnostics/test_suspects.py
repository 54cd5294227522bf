from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gwlcore.diagnostics.suspects import doubtful_latest, find_suspects, quick_suspects, suspect_sentences
from gwlcore.study.cleaning.flat import flat_at_end, flat_stretches

STEPS = np.arange(192)


@pytest.fixture(scope="module")
def faulty(network):
    levels = network.observed.copy()
    levels[3] += 1.0 * (STEPS >= 100)
    levels[8] -= 1.5 * ((STEPS - 60) / 24).clip(0, 1)
    levels[14, 50] -= 1.5
    levels[20, 120:128] = levels[20, 120]
    levels[27, -7:] = levels[27].min() - 0.1
    levels[33, -1] += 2.0
    return replace(network, observed=levels)


def test_a_sound_network_has_no_suspects_though_all_its_wells_jump_together(network):
    assert find_suspects(replace(network, observed=network.observed + 2.0 * (STEPS > 90))).empty
    assert quick_suspects(network).empty and doubtful_latest(network).empty


def test_each_kind_is_found_at_its_well_with_its_dates_and_size(faulty):
    found = find_suspects(faulty)
    assert found["score"].is_monotonic_decreasing
    found = found.set_index("kind")
    wells = {"step": "W03", "drift": "W08", "spike": "W14", "stuck": "W20", "dry": "W27", "latest": "W33"}
    assert found["well_id"].to_dict() == wells and len(found) == len(wells)
    sizes = {"step": 1.0, "drift": -1.5, "spike": -1.5, "latest": 2.0}
    assert found["size_m"][list(sizes)].to_dict() == pytest.approx(sizes, abs=0.25)
    spans = {kind: tuple(faulty.dates.get_indexer(row[["from", "to"]])) for kind, row in found.iterrows()}
    assert spans.pop("drift") == pytest.approx((60, 84), abs=6)
    assert spans == {
        "step": (100, 100),
        "spike": (50, 50),
        "stuck": (120, 127),
        "dry": (185, 191),
        "latest": (191, 191),
    }


def test_one_well_alone_gets_the_same_answer_as_in_the_network(faulty):
    whole, alone = find_suspects(faulty), find_suspects(faulty, np.array([8]))
    pd.testing.assert_frame_equal(alone, whole[whole["well_id"] == "W08"].reset_index(drop=True))


def test_a_mistyped_latest_reading_is_doubted_but_a_flood_that_all_share_is_not(network, faulty):
    (doubted,) = doubtful_latest(faulty).itertuples()
    assert doubted.well_id == "W33" and doubted.expected_m == pytest.approx(
        network.observed[33, -1], abs=0.25
    )
    assert doubtful_latest(replace(network, observed=network.observed + 1.0 * (STEPS == 191))).empty


def test_a_step_is_named_without_weather_positions_or_neighbours(network):
    levels = (
        10
        + 0.5 * np.sin(STEPS * np.pi / 6)
        + np.random.default_rng(0).normal(0, 0.1, 192)
        + 3 * (STEPS >= 72)
    )
    wells = network.wells.iloc[:1].assign(lon=np.nan, lat=np.nan)
    alone = replace(network, wells=wells, observed=levels[None], drivers={})
    (sentence,) = suspect_sentences(alone, quick_suspects(alone), quick=True)
    assert sentence.startswith(("W00, 2006-01-01: A step up of 2.9", "W00, 2006-01-01: A step up of 3.0"))


def test_only_a_flat_end_makes_a_well_dry_or_stuck(faulty):
    levels = faulty.observed.copy()
    levels[5, -6:] = np.median(levels[5])
    state = flat_at_end(replace(faulty, observed=levels), np.arange(len(levels)))
    assert {row: state[row] for row in np.flatnonzero(state)} == {5: "stuck", 27: "dry"}


def test_a_slow_well_that_is_read_coarsely_is_not_stuck(network):
    assert flat_stretches(np.sin(STEPS / 30)[None].round(1), network.timeline).empty


@settings(max_examples=8)
@given(st.integers(0, 1000), st.floats(0.02, 1), st.floats(-500, 500))
def test_gaps_never_break_the_search_and_the_datum_does_not_matter(faulty, seed, share_read, datum):
    read = np.random.default_rng(seed).random((36, 192)) < share_read
    levels, wells = np.where(read, faulty.observed, np.nan), np.array([3, 8, 14, 20])
    first, second = (find_suspects(replace(faulty, observed=levels + up), wells) for up in (0, datum))
    assert first[["well_id", "from", "kind"]].equals(second[["well_id", "from", "kind"]])
    assert np.isfinite(first[["size_m", "score"]]).all(axis=None)
