"""The part of a model that turns a new row into the features that its directions apply to."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from pcr_core.linalg.arrays import Floats, Indexes, row_squares
from pcr_core.model.kernels import Kernel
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


@dataclass(frozen=True)
class KernelFeatures:
    """A row's kernel values with some training rows, less their mean over the training rows."""

    least_block: ClassVar[int] = 64
    """Each block of rows reads all the references again."""

    kernel: Kernel
    origin: Floats
    divisor: Floats
    references: Floats
    """Training rows or landmarks, already less the origin and over the divisor."""
    means: Floats
    mean_weights: Floats
    """The mix of the references that is the training rows' mean, in the kernel's feature space."""
    used: None = None

    @property
    def cost_per_row(self) -> int:
        return 4 * self.references.size + 200 * len(self.references)

    def project(self, X: Floats, weights: Floats) -> Floats:
        return self._centred_values((X - self.origin) / self.divisor) @ weights

    def decompose(
        self, X: Floats, directions: Floats, patterns: Floats | None
    ) -> tuple[Floats, Floats]:
        """Each row's scores, and its squared distance from their span, in feature space."""
        points = (X - self.origin) / self.divisor
        values, with_itself = self._centred_values(points), self.kernel.with_itself(points)
        scores, mean_square = values @ directions, self.means @ self.mean_weights
        q = with_itself - mean_square - 2 * values @ self.mean_weights - row_squares(scores)
        q[q <= 1e-13 * (with_itself + mean_square)] = 0
        return scores, q

    def _centred_values(self, points: Floats) -> Floats:
        values = self.kernel.between(points, self.references)
        values -= self.means
        return values


Features = ColumnFeatures | KernelFeatures
