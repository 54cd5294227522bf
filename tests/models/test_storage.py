import errno
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor

from gwlcore.errors import InputError
from gwlcore.files.arrays import save_arrays
from gwlcore.models import per_well
from gwlcore.models.storage import load_estimators, load_network, save_estimators, save_network

ROWS = np.random.default_rng(0).normal(size=(40, 3))


@pytest.fixture
def forest():
    return RandomForestRegressor(3, random_state=0).fit(ROWS, ROWS[:, 0])


def test_estimators_predict_the_same_after_loading(forest, tmp_path):
    save_estimators({"wells": [forest]}, tmp_path / "forest.skops")
    loaded = load_estimators(tmp_path / "forest.skops")["wells"][0]
    assert (loaded.predict(ROWS) == forest.predict(ROWS)).all()


def test_a_type_that_training_never_writes_is_refused(tmp_path):
    save_estimators([Fraction(1, 2)], tmp_path / "other.skops")
    with pytest.raises(InputError, match=r"other\.skops"):
        load_estimators(tmp_path / "other.skops")


@pytest.mark.parametrize("part", ["children_left", "feature"])
def test_a_tree_with_an_index_out_of_range_is_refused(forest, part, tmp_path):
    getattr(forest.estimators_[1].tree_, part)[0] = 1000
    save_estimators({"wells": [forest]}, tmp_path / "forest.skops")
    with pytest.raises(InputError, match="Train it again"):
        load_estimators(tmp_path / "forest.skops")


def test_a_network_with_tied_weights_comes_back(tmp_path):
    def build():
        layer = torch.nn.Linear(3, 3).double()
        return torch.nn.Sequential(layer, torch.nn.Dropout(), layer)

    network, rows = build().eval(), torch.tensor(ROWS)
    save_network(network, tmp_path / "network.safetensors")
    assert torch.equal(load_network(build(), tmp_path / "network.safetensors")(rows), network(rows))


def test_an_estimator_or_a_loose_tree_that_training_never_writes_is_refused(forest, tmp_path):
    for stray in (GradientBoostingRegressor(), forest.estimators_[0].tree_):
        save_estimators([stray], tmp_path / "other.skops")
        with pytest.raises(InputError, match="Train it again"):
            load_estimators(tmp_path / "other.skops")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize(
    ("save", "state"),
    [(save_arrays, {"rows": ROWS}), (save_network, torch.nn.Linear(2, 2)), (save_estimators, [ROWS])],
)
def test_a_full_disk_is_reported_as_one(save, state, tmp_path):
    (tmp_path / "state").symlink_to("/dev/full")
    with pytest.raises(OSError) as raised:
        save(state, tmp_path / "state")
    assert raised.value.errno == errno.ENOSPC


def test_wells_come_back_in_order_from_several_files(tmp_path, monkeypatch):
    monkeypatch.setattr(per_well, "WELLS_PER_FILE", 2)
    per_well.save_wells({well: {"row": ROWS[well]} for well in range(0, 33, 3)}, tmp_path, "fits")
    loaded = per_well.load_wells(tmp_path, "fits")
    assert len(list(tmp_path.iterdir())) == 6
    np.testing.assert_array_equal([fit["row"] for fit in loaded.values()], ROWS[0:33:3])
