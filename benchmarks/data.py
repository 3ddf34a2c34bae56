"""Seeded regression problems of any shape."""

from dataclasses import dataclass

import numpy as np

N_FACTORS = 50
FACTOR_DECAY = 0.9
N_NEW_ROWS = 1_000


@dataclass(frozen=True)
class Problem:
    X: np.ndarray
    y: np.ndarray
    X_new: np.ndarray
    y_new: np.ndarray


def make_problem(n_rows: int, n_features: int) -> Problem:
    """Collinear features, as PCR is meant for: factors of falling size, plus noise."""
    rng = np.random.default_rng(0)
    n_total = n_rows + N_NEW_ROWS
    factors = rng.standard_normal((n_total, N_FACTORS)) * FACTOR_DECAY ** np.arange(N_FACTORS)
    X = factors @ rng.standard_normal((N_FACTORS, n_features))
    X += rng.normal(scale=0.1, size=X.shape)
    y = factors @ rng.standard_normal(N_FACTORS) + rng.normal(scale=0.5, size=n_total)
    return Problem(X=X[:n_rows], y=y[:n_rows], X_new=X[n_rows:], y_new=y[n_rows:])
