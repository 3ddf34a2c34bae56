"""One BLAS thread, with Python threads over folds and blocks.

NumPy and SciPy each bring an OpenBLAS with a spinning pool. Left alone, the two pools fight for
the cores and can make a fit ten times slower.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from typing import ParamSpec, TypeVar

import joblib
import numpy as np
import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the controller looks for it)
from threadpoolctl import ThreadpoolController

from pcr_core.linalg.arrays import Floats

Arguments = ParamSpec("Arguments")
Item = TypeVar("Item")
Result = TypeVar("Result")

_WORTH_A_THREAD = 4e7  # operations: a millisecond or two, against the cost of waking one
_MOSTLY_PYTHON = 2e7  # a fold of fewer operations holds the GIL for most of its time
_WORTH_EVERY_CORE = 1e18
# NumPy copies any row that fits twice into this buffer before it broadcasts over it. At its default
# of 8,192, that adds half to the time of centring a block.
_UFUNC_BUFFER = 1_024

_this_thread = threading.local()
_controller = cache(ThreadpoolController)
_cores: Callable[[], int] = cache(joblib.cpu_count)  # respects a container's quota


def _limit_blas() -> AbstractContextManager[object]:
    """In MKL and OpenMP builds, each thread has a limit of its own."""
    limit: AbstractContextManager[object] = _controller().limit(limits=1, user_api="blas")
    return limit


class _SharedBlasLimit:
    """Where the limit is process-wide, the first fit to start sets it and the last lifts it.

    threadpoolctl ignores every other thread until the one that set a limit has left a `with`.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._limit = _controller().select(threading_layer="pthreads").limit(limits=1)
            self._holders += 1
        try:
            with _limit_blas():
                yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    with self._limit:
                        pass


single_threaded_blas = _SharedBlasLimit()


def threads_for(operations: float = _WORTH_EVERY_CORE) -> int:
    """How many threads a job deserves. One, inside a job that is already spread over the cores."""
    if getattr(_this_thread, "is_worker", False):
        return 1
    return max(1, min(_cores(), int(operations / _WORTH_A_THREAD)))


def shares(length: int, operations: float) -> list[slice]:
    """Cut `range(length)` into one run for each thread that the job deserves."""
    count = min(threads_for(operations), length)
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], operations: float = _WORTH_EVERY_CORE
) -> list[Result]:
    """Map in order. `operations` is a rough count for all items together."""
    threads = min(threads_for(operations), len(items))
    if threads <= 1:
        return [function(item) for item in items]
    # One item left over would leave the other threads idle. Run here, it can share out its work.
    n_shared = len(items) - (len(items) % threads == 1)
    with worker_threads() as pool_of:
        return [*pool_of(threads).map(function, items[:n_shared]), *map(function, items[n_shared:])]


def parallel_sum(function: Callable[[Item], Floats], items: Sequence[Item]) -> Floats:
    """Added in order, into the first result, so each must be a new array."""
    total, *others = parallel_map(function, items)
    for other in others:
        total += other
    return total


def parallel_each(task: Callable[[Item], None], items: Sequence[Item], operations: float) -> None:
    """For tasks of many steps, and `operations` each.

    Small ones are mostly Python, so threads would only wait for each other.
    """
    parallel_map(task, items, len(items) * operations if operations > _MOSTLY_PYTHON else 0)


@contextmanager
def worker_threads() -> Iterator[Callable[[int], ThreadPoolExecutor]]:
    """Hold BLAS to one thread, and let the maps within this block reuse their threads.

    None outlives the block, so the process stays safe to fork.
    """
    if pool_of := getattr(_this_thread, "pool_of", None):
        yield pool_of
        return
    with single_threaded_blas(), np.errstate(), ExitStack() as pools:
        np.setbufsize(_UFUNC_BUFFER)  # until `errstate` ends
        _this_thread.pool_of = cache(
            lambda size: pools.enter_context(ThreadPoolExecutor(size, initializer=_become_worker))
        )
        try:
            yield _this_thread.pool_of
        finally:
            del _this_thread.pool_of


def _become_worker() -> None:
    _this_thread.is_worker = True
    _limit_blas()
    np.setbufsize(_UFUNC_BUFFER)


def once(compute: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Cache a function, so that the first thread to need a value computes it as the others wait."""
    cached: Callable[..., Result] = cache(compute)
    lock = threading.Lock()

    def get(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with lock:
            return cached(*args, **kwargs)

    return get
