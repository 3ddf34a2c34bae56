"""The centre and spread of each column over some rows, and the rows as they look from there."""

from dataclasses import dataclass

import numpy as np

from pcr_core.linalg.arrays import Floats, Indexes, Mask, take_rows
from pcr_core.linalg.moments import Form, Moments, varies

_LARGEST_OFFSET = 1e3  # in standard deviations


@dataclass(frozen=True)
class Columns:
    count: int
    centre: Floats
    spread: Floats
    """The standard deviation, and exactly 0 for a constant column."""
    divisor: Floats
    """The spread when scaling, and 1 otherwise or where there is none."""

    @classmethod
    def of(cls, moments: Moments, form: Form, scale: bool) -> "Columns":
        centre = moments.mean[: form.n_left]
        squares = np.maximum(form.squares(moments.products)[: form.n_left], 0)
        spread = np.sqrt(squares / max(moments.count - 1, 1))
        spread *= varies(centre, spread)
        divisor = np.where(spread > 0, spread, 1.0) if scale else np.ones_like(spread)
        return cls(moments.count, centre, spread, divisor)

    @property
    def varying(self) -> Mask:
        return self.spread > 0

    @property
    def weights(self) -> Floats:
        """What multiplies each centred column: 0 for a constant one, to silence its rounding."""
        return self.varying / self.divisor

    @property
    def are_near_origin(self) -> bool:
        """Whether centring may wait until after a product, which loses digits to an offset."""
        return not (np.abs(self.centre) * self.varying > _LARGEST_OFFSET * self.spread).any()

    @property
    def squares(self) -> Floats:
        """Each column's sum of squares, once centred and divided."""
        return (self.count - 1) * np.square(self.spread / self.divisor)

    @property
    def total_squares(self) -> float:
        """The sum of all eigenvalues."""
        return float(self.squares.sum())

    def project(self, X: Floats, rows: Indexes, directions: Floats) -> Floats:
        return (take_rows(X, rows) - self.centre) @ (directions / self.divisor[:, None])

    def rounding_along(self, directions: Floats) -> Floats:
        """The singular value that storing the uncentred values could alone produce.

        A column that is the sum of two others stops being so, in its last digits, when all three
        sit on a large offset. That must not count as rank.
        """
        return np.sqrt(self._rounding**2 @ directions**2)

    @property
    def typical_rounding(self) -> float:
        """The same for a typical column, where the directions are not known."""
        return float(np.median(self._rounding))

    @property
    def _rounding(self) -> Floats:
        norm_of_unit_noise = np.sqrt(self.count) + np.sqrt(len(self.centre))
        rounding: Floats = np.spacing(np.abs(self.centre)) * self.weights * norm_of_unit_noise
        return rounding
