"""A model's named arrays on disk, as safetensors."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from safetensors.numpy import save

Arrays = dict[str, np.ndarray]


def save_arrays(arrays: Mapping[str, np.ndarray], path: Path) -> None:
    """Python does the writing, since the library's own reports a full disk as an error that is no `OSError`."""
    path.write_bytes(save({name: np.ascontiguousarray(values) for name, values in arrays.items()}))
