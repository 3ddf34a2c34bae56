"""Time, memory and agreement of fits."""

import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.data import Problem

REPEAT_SECONDS = 2.0
BLAS_SPINS = 0.12  # seconds for which idle BLAS threads keep a core from whatever runs next
TOLERANCE = 1e-6  # of sd(y)


class Model(Protocol):
    cv_rmse: np.ndarray | None

    def predict(self, X: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class Timing:
    seconds: float
    model: Model


def best_time(fit: Callable[[], Model], seconds: float = REPEAT_SECONDS) -> Timing:
    """The fastest of the runs that start within `seconds`: noise only ever adds time."""
    times = []
    while sum(times) < seconds:
        start = time.perf_counter()
        model = fit()
        times.append(time.perf_counter() - start)
    return Timing(min(times), model)


def best_time_on_idle_cores(fit: Callable[[], Model], seconds: float = REPEAT_SECONDS) -> Timing:
    time.sleep(BLAS_SPINS)
    return best_time(fit, seconds)


def best_time_and_threads(
    fit: Callable[[], Model], seconds: float = REPEAT_SECONDS
) -> tuple[Timing, int]:
    """The better of one and two BLAS threads. Two are often slower, on small matrices."""
    timings = []
    for n_threads in (1, 2):
        with threadpool_limits(n_threads, user_api="blas"):
            timings.append((best_time(fit, seconds), n_threads))
    return min(timings, key=lambda pair: pair[0].seconds)


def peak_bytes(fit: Callable[[], Model]) -> int:
    """The most that the fit allocates at one time. A run of its own, as tracing is slow."""
    tracemalloc.start()
    try:
        fit()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def disagreement(ours: Model, theirs: Model, problem: Problem) -> float:
    """The largest difference in a prediction or on the error curve, in units of sd(y)."""
    pairs = [(ours.predict(problem.X_new), theirs.predict(problem.X_new))]
    if theirs.cv_rmse is not None:
        pairs.append((ours.cv_rmse, theirs.cv_rmse))
    differences = np.concatenate([np.ravel(first - second) for first, second in pairs])
    return np.abs(differences).max() / problem.y.std(ddof=1)


def error_on_new_rows(model: Model, problem: Problem) -> float:
    return np.sqrt(np.mean((model.predict(problem.X_new) - problem.y_new) ** 2))
