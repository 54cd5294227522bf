"""Fitted estimators and networks on disk, in formats that execute nothing when they are loaded.

Plain arrays go through `arrays.save_arrays`, and tables into Parquet.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any, TypeVar
from zipfile import ZIP_DEFLATED

import numpy as np
import safetensors.torch
import skops.io
import torch
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor
from sklearn.tree._tree import Tree
from skops.io.exceptions import UntrustedTypesFoundException

from gwlcore.errors import InputError

# Beyond what skops trusts itself. It leaves trees out because their node indices go unchecked.
TRUSTED = ["sklearn.tree._tree.Tree"]
WRITTEN = (Ridge, KNeighborsRegressor, RandomForestRegressor, DecisionTreeRegressor, SVR)
"""The estimators that training saves. A model that saves another adds it here."""

Network = TypeVar("Network", bound=torch.nn.Module)


def save_estimators(estimators: Any, path: Path) -> None:
    """Write scikit-learn estimators, alone or in lists and dicts with arrays and plain values, with skops."""
    skops.io.dump(estimators, path, compression=ZIP_DEFLATED, compresslevel=1)


def load_estimators(path: Path) -> Any:
    refusal = f"{path} holds something that training does not write, and was not loaded. Train it again."
    try:
        estimators = skops.io.load(path, trusted=TRUSTED)
    except UntrustedTypesFoundException as error:
        raise InputError(refusal) from error
    if not _is_sound(estimators):
        raise InputError(refusal)
    return estimators


def save_network(network: torch.nn.Module, path: Path) -> None:
    """Write parameters and buffers with safetensors."""
    # Copies, because safetensors refuses tensors that share memory, as tied and recurrent weights do.
    state = {name: tensor.cpu().contiguous().clone() for name, tensor in network.state_dict().items()}
    path.write_bytes(safetensors.torch.save(state))


def load_network(network: Network, path: Path) -> Network:
    """Fill a network built like the saved one. It stays on its device, and is set to evaluation."""
    network.load_state_dict(safetensors.torch.load_file(path))
    return network.eval()


def _is_sound(item: Any) -> bool:
    """Whether all estimators are `WRITTEN` ones, and every split leads forward to a node of its tree and
    reads an input that exists. Compiled code follows a file's indices without checking them."""
    if isinstance(item, Tree) or (isinstance(item, BaseEstimator) and type(item) not in WRITTEN):
        return False
    if isinstance(item, DecisionTreeRegressor):
        if not hasattr(item, "tree_"):
            return True
        tree = item.tree_
        splits = np.flatnonzero(tree.children_left != -1)
        children = np.stack([tree.children_left[splits], tree.children_right[splits]])
        inputs = tree.feature[splits]
        forward = ((children > splits) & (children < tree.node_count)).all()
        return bool(tree.node_count and forward and ((inputs >= 0) & (inputs < item.n_features_in_)).all())
    if isinstance(item, BaseEstimator):
        item = vars(item)
    if isinstance(item, dict):
        item = list(item.values())
    if isinstance(item, np.ndarray) and item.dtype == object:
        item = list(item.flat)
    return not isinstance(item, list | tuple) or all(map(_is_sound, item))
