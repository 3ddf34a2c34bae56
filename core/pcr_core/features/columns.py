"""The features of a linear model."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from pcr_core.linalg.arrays import Floats, Indexes, row_squares
from pcr_core.solving.columns import Columns

_CANCELLED = 1e-5  # a difference of squares below this share of them is better found directly


@dataclass(frozen=True)
class ColumnFeatures:
    """The columns themselves, centred and perhaps scaled."""

    least_block: ClassVar[int] = 8
    """Fewer rows at a time would waste most of each read from a data frame."""

    centre: Floats
    divisor: Floats
    used: Indexes | None
    """The columns that the model reads, if not all. The other arrays describe only these."""
    rounding: float
    """The sum of squares that the last digits of a row's values could make."""

    @classmethod
    def of(cls, columns: Columns, used: Indexes | None = None) -> Self:
        kept = slice(None) if used is None else used
        last_digits = (np.spacing(np.abs(columns.centre) + columns.spread) / columns.divisor)[kept]
        rounding = 16 * float(last_digits @ last_digits)
        return cls(columns.centre[kept], columns.divisor[kept], used, rounding)

    @property
    def cost_per_row(self) -> int:
        return 10 * len(self.centre)

    def in_original_units(self, weights: Floats) -> Floats:
        return weights / self.divisor[:, None]

    def for_every_column(self, by_feature: Floats, n_columns: int) -> Floats:
        """Add rows of zeros for the columns that are not used."""
        if self.used is None:
            return by_feature
        by_column = np.zeros((n_columns, by_feature.shape[1]))
        by_column[self.used] = by_feature
        return by_column

    def project(self, X: Floats, weights: Floats) -> Floats:
        return self._standardise(X) @ weights

    def decompose(
        self, X: Floats, directions: Floats, patterns: Floats | None
    ) -> tuple[Floats, Floats]:
        """Each row's scores, and the sum of squares of what they leave of it."""
        Z = self._standardise(X)
        scores, squares = Z @ directions, row_squares(Z)
        if scores.shape == Z.shape:  # as many components as columns leave nothing
            return scores, np.zeros(len(Z))
        if patterns is None:  # the directions are orthonormal, so Pythagoras spares a product
            q = squares - row_squares(scores)
            if len(unsure := np.flatnonzero(q < _CANCELLED * squares)):
                q[unsure] = row_squares(Z[unsure] - scores[unsure] @ directions.T)
        else:
            Z -= scores @ patterns.T
            q = row_squares(Z)
        q[q <= 1e-18 * squares + self.rounding] = 0
        return scores, q

    def _standardise(self, X: Floats) -> Floats:
        # Centring first, not in the intercept, keeps the digits of columns on a large offset.
        Z = X - self.centre
        if self._is_scaled:
            Z /= self.divisor
        return Z

    @cached_property
    def _is_scaled(self) -> bool:
        return bool((self.divisor != 1).any())
