"""How far a row lies from the training rows: along the components (T²) and off them (Q)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, fdtri

from pcr_core.linalg.arrays import Floats, Indexes, reciprocal, weighted_row_squares

_FALSE_ALARMS = 0.01
_NO_SLACK = 1e-6


@dataclass(frozen=True)
class Distances:
    """`q` is None for a precomputed kernel, whose rows lack a sample's value with itself."""

    t2: Floats
    q: Floats | None
    t2_limit: float
    q_limit: float | None

    @property
    def outside(self) -> Indexes:
        """The rows above either limit."""
        is_outside = self.t2 > self.t2_limit
        if self.q is not None and self.q_limit is not None:
            is_outside |= self.q > self.q_limit
        return np.flatnonzero(is_outside)


def hotelling_t2(scores: Floats, eigenvalues: Floats, n_samples: int) -> Floats:
    return weighted_row_squares(scores, (n_samples - 1) / eigenvalues)


def leverage(t2: Floats, n_samples: int) -> Floats:
    return 1 / n_samples + t2 / (n_samples - 1)


def t2_limit_of(n_samples: int, n_components: int) -> float:
    n, k = n_samples, n_components
    return float(k * (n**2 - 1) / (n * (n - k)) * fdtri(k, n - k, 1 - _FALSE_ALARMS))


def q_limit_of(q: Floats, t2: Floats, pull: Floats, n_samples: int) -> float:
    """A scaled χ² with the mean and variance of the training rows' q/(1 - h)².

    The components lean towards the rows that made them, so plain q would flag most new rows of wide
    data. A row of leverage 1 makes this 0/0. Its limit is the row's squared distance from the span
    of the others: 1/`pull`, where `pull` is Σ (w/λ)².
    """
    slack = 1 - leverage(t2, n_samples)
    as_if_new = np.where(slack > _NO_SLACK, q * reciprocal(slack**2), reciprocal(pull))
    mean, variance = as_if_new.mean(), as_if_new.var(ddof=1)
    if variance <= (_NO_SLACK * mean) ** 2:
        return float(mean * (1 + _NO_SLACK))
    return float(variance / (2 * mean) * chdtri(2 * mean**2 / variance, _FALSE_ALARMS))
