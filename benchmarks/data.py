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


def make_problem(
    n_rows: int, n_features: int, n_targets: int = 1, *, noise: float = 0.1, level: float = 0
) -> Problem:
    """Collinear features, as PCR is meant for: factors of falling size, plus noise.

    With much `noise`, the spectrum is flat.
    """
    rng = np.random.default_rng(0)
    n_total = n_rows + min(n_rows, N_NEW_ROWS)
    factors = rng.standard_normal((n_total, N_FACTORS)) * FACTOR_DECAY ** np.arange(N_FACTORS)
    X = factors @ rng.standard_normal((N_FACTORS, n_features))
    X += rng.normal(level, noise, size=X.shape)
    Y = factors @ rng.standard_normal((N_FACTORS, n_targets))
    Y += rng.normal(scale=0.5, size=Y.shape)
    y = Y[:, 0] if n_targets == 1 else Y
    return Problem(X=X[:n_rows], y=y[:n_rows], X_new=X[n_rows:], y_new=y[n_rows:])
