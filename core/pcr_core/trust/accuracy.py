"""How well predictions match the measured values of a test set."""

from typing import Self

import numpy as np

from pcr_core.findings import Finding
from pcr_core.linalg.arrays import SMALLEST_SPREAD, Floats
from pcr_core.linalg.moments import varies


class Accuracy(Finding):
    """The errors for one target, in its own units."""

    rmse: float
    """The root mean squared error."""
    mae: float
    """The mean absolute error."""
    r2: float | None
    """One less the squared error over the test set's own variance. Null if that is 0."""
    bias: float
    """The mean of predicted less measured."""
    rpd: float | None
    """The standard deviation (n − 1) of the measured values over `rmse`. Null if either is 0."""

    @classmethod
    def of(cls, predicted: Floats, measured: Floats) -> Self:
        errors, count = predicted - measured, len(measured)
        # hypot, because a wild extrapolation can overflow when squared.
        rmse = float(np.hypot.reduce(errors, initial=0)) / count**0.5
        spread = (measured - measured[0]).std()
        has_spread = bool(varies(measured[0], spread))
        return cls(
            rmse=rmse,
            mae=np.abs(errors).mean(),
            r2=1 - min(rmse / spread, 1e150) ** 2 if has_spread else None,
            bias=errors.mean(),
            rpd=spread * (count / (count - 1)) ** 0.5 / rmse
            if has_spread and rmse > SMALLEST_SPREAD**2
            else None,
        )
