"""Independent pieces of work, done in threads, in a process per core, or on a Ray cluster."""

from __future__ import annotations

import logging
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

from gwlcore.errors import InputError

Block = TypeVar("Block")
Result = TypeVar("Result")
RETRIES = 5
MOST_THREADS = 4
"""More would wait for the interpreter, and each holds a block in memory."""
_on_cluster = ContextVar("on_cluster", default=False)
_has_a_core = ContextVar("has_a_core", default=False)

# joblib replaces a worker whose memory has grown, between tasks. No result is lost.
warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")


def parallel_map(
    work: Callable[..., Result], tasks: Iterable[tuple[Any, ...]], cores: bool = False
) -> Iterator[Result]:
    """`work(*task)` for each task, in order. Tasks are drawn only as they can be started.

    A task carries all that it needs, its seed included, and computes on one thread, so its result does not
    depend on where it ran. Away from a cluster, `cores` says that the work is long enough to repay starting
    a process per core, or per task if `tasks` is a shorter list.
    """
    if _on_cluster.get():
        return _on_ray(work, tasks)
    if not cores:
        return (_call(work, task) for task in tasks)
    from joblib import Parallel, delayed, parallel_config

    count = min(core_count(), len(tasks)) if isinstance(tasks, Sized) else core_count()
    with parallel_config("loky", inner_max_num_threads=1):
        pool = Parallel(max(count, 1), return_as="generator", max_nbytes=None)
    return pool(delayed(_call)(work, task) for task in tasks)


def threaded(work: Callable[[Block], Result], blocks: Sequence[Block]) -> Iterator[Result]:
    """`work(block)` for each block, in order. For work on large arrays, during which NumPy lets other threads run.

    Nothing is copied or started up, so it suits short work too. Work that already has its core stays on it.
    """
    if len(blocks) < 2 or _has_a_core.get() or (count := min(_own_cores(), MOST_THREADS)) < 2:
        yield from map(work, blocks)
        return

    def on_its_core(block: Block) -> Result:
        _has_a_core.set(True)
        return work(block)

    with ThreadPoolExecutor(count) as pool:
        started = deque[Future[Result]]()
        for block in blocks:
            started.append(pool.submit(copy_context().run, on_its_core, block))
            if len(started) > count:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()


def core_count() -> int:
    """How many tasks can run at once."""
    if _on_cluster.get():
        import ray

        return int(ray.cluster_resources().get("CPU", 1))
    return _own_cores()


def _own_cores() -> int:
    from joblib import cpu_count

    return cpu_count()


def task_device(name: str) -> str:
    """Where tasks compute, `cuda` or `cpu`. This computer's GPU is out of a cluster's reach."""
    from gwlcore.device import pick_device

    return "cpu" if _on_cluster.get() else pick_device(name).type


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Send the tasks of this block to the Ray cluster at `host:port`, if one is given."""
    if address is None:
        yield
        return
    import ray

    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise InputError(
            f"No Ray cluster answers at {address} ({error}). Give the host:port that `ray start --head` printed."
        ) from None
    token = _on_cluster.set(True)
    try:
        yield
    finally:
        _on_cluster.reset(token)
        ray.shutdown()


def small_matrices() -> AbstractContextManager[object]:
    """One thread for NumPy's and SciPy's algebra. On a well's matrices, more are several times slower."""
    import scipy.linalg  # noqa: F401 - the limit reaches only libraries that are loaded
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, user_api="blas")


def _call(work: Callable[..., Result], task: tuple[Any, ...]) -> Result:
    from threadpoolctl import threadpool_limits

    # Threads split a sum, which changes its last digit, and training makes much of that.
    token = _has_a_core.set(True)
    try:
        with _one_torch_thread(), threadpool_limits(1):
            return work(*task)
    finally:
        _has_a_core.reset(token)


@contextmanager
def _one_torch_thread() -> Iterator[None]:
    """torch keeps a count of its own. Work that has not loaded it does not need it."""
    if not (torch := sys.modules.get("torch")):
        yield
        return
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _on_ray(work: Callable[..., Result], tasks: Iterable[tuple[Any, ...]]) -> Iterator[Result]:
    import ray

    # Ray runs a task again on another node when its own is lost.
    remote = ray.remote(max_retries=RETRIES, scheduling_strategy="SPREAD")(_call)
    ahead, started = 2 * core_count(), deque[Any]()
    for task in tasks:
        started.append(remote.remote(work, task))
        if len(started) > ahead:
            yield ray.get(started.popleft())
    while started:
        yield ray.get(started.popleft())
