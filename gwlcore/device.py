"""Where torch computes, and how a small step is kept fast on a GPU."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
import torch
from torch import Tensor

from gwlcore.errors import InputError

CALLS_BEFORE_RECORDING = 2
"""They create what a recording cannot: the optimiser's state, compiled kernels and the libraries' handles."""


def pick_device(name: str = "auto") -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("--device cuda was asked for, but torch finds no GPU. Use --device auto or cpu.")
    if name == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    # By default cuDNN rounds to three digits, and may sum in a different order each time.
    torch.backends.cudnn.allow_tf32, torch.backends.cudnn.deterministic = False, True
    return torch.device("cuda")


@contextmanager
def own_randomness(seed: int, device: torch.device) -> Iterator[None]:
    """Starting weights and dropout draw from torch's global generators: seed them, and put them back after."""
    on_gpu = device.type == "cuda"
    with torch.random.fork_rng([device] if on_gpu else []):
        torch.default_generator.manual_seed(seed)
        if on_gpu:
            torch.cuda.manual_seed(seed)
        yield


def repeated(step: Callable[..., Tensor], device: torch.device) -> Callable[..., Tensor]:
    """`step`, taking arrays for its tensors, for many calls with the same shapes.

    Our networks are so small that launching a kernel takes longer than running it. So on a GPU the step is
    recorded once as a CUDA graph, and replayed. It must not branch on values or copy to or from the host.
    """
    if device.type == "cuda":
        return _Recording(step, device)
    return lambda *arrays: step(*map(torch.tensor, arrays))


class _Recording:
    def __init__(self, step: Callable[..., Tensor], device: torch.device) -> None:
        self.step, self.device, self.calls = step, device, 0
        self.graph = torch.cuda.CUDAGraph()

    def __call__(self, *arrays: np.ndarray) -> Tensor:
        self.calls += 1
        if self.calls <= CALLS_BEFORE_RECORDING:
            self.inputs = [torch.tensor(array, device=self.device) for array in arrays]
            return self._rehearse()
        for tensor, array in zip(self.inputs, arrays, strict=True):
            tensor.copy_(torch.tensor(array), non_blocking=True)
        if self.calls == CALLS_BEFORE_RECORDING + 1:
            with torch.cuda.graph(self.graph, stream=_side_stream()):
                self.output = self.step(*self.inputs)
        self.graph.replay()
        return self.output.clone()

    def _rehearse(self) -> Tensor:
        side, main = _side_stream(), torch.cuda.current_stream()
        side.wait_stream(main)
        with torch.cuda.stream(side):
            output = self.step(*self.inputs)
        main.wait_stream(side)
        return output


@cache
def _side_stream() -> torch.cuda.Stream:
    """The default stream cannot be recorded."""
    return torch.cuda.Stream()
