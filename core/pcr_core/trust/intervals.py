"""Prediction intervals: from held-out residuals where there are any, else from Student's t."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from pcr_core.errors import OptionError
from pcr_core.linalg.arrays import Floats, Indexes


@dataclass(frozen=True)
class Interval:
    lower: Floats
    upper: Floats
    kind: Literal["held_out", "student"]
    predictions: Floats


@dataclass(frozen=True)
class HeldOutRows:
    """Each row's residual at the candidate that the other folds would have chosen.

    The winner's own residuals would be too small, because they helped it win.
    """

    rows: Indexes
    measured: Floats
    residuals: Floats

    def half_widths(self, level: float) -> Floats:
        """For each target, the ⌈level·(n + 1)⌉-th smallest absolute residual."""
        count = len(self.rows)
        place = max(math.ceil(level * (count + 1) - 1e-9), 1)  # 0.55 * 100 is a hair above 55
        if place > count:
            highest = math.floor(1e5 * count / (count + 1)) / 1e5
            raise OptionError(
                "interval_too_high",
                f"interval is {level}, but the model has {count} held-out residuals, so the "
                f"highest possible level is {highest} ({count}/{count + 1}).",
                "interval",
            )
        widths: Floats = self._ascending[place - 1]
        return widths

    @cached_property
    def _ascending(self) -> Floats:
        return np.sort(np.abs(self.residuals), axis=0)


def student_half_widths(level: float, sigma: Floats, freedom: int, leverages: Floats) -> Floats:
    # From the lower tail, where a level just under 1 does not round to certainty.
    quantile = -float(stdtrit(freedom, (1 - level) / 2))
    return quantile * np.outer(np.sqrt(1 + leverages), sigma)


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise OptionError(
            "invalid_interval",
            f"interval is {level}; give a level between 0 and 1, such as 0.95.",
            "interval",
        )
