"""The part of a model that turns a new row into the features that its directions apply to."""

from dataclasses import dataclass

import numpy as np

from pcr_core.kernels import Kernel
from pcr_core.linalg.arrays import Floats, Indexes


@dataclass(frozen=True)
class ColumnFeatures:
    """The columns themselves, centred and perhaps scaled."""

    centre: Floats
    divisor: Floats
    used: Indexes | None = None
    """The columns that the model reads, if not all. The other arrays describe only these."""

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
        # Centring first, not in the intercept, keeps the digits of columns on a large offset.
        return (X - self.centre) @ self.in_original_units(weights)


@dataclass(frozen=True)
class KernelFeatures:
    """A row's kernel values with some training rows, less their mean over the training rows."""

    kernel: Kernel
    origin: Floats
    divisor: Floats
    references: Floats
    """Training rows or landmarks, already less the origin and over the divisor."""
    means: Floats
    used: None = None

    def project(self, X: Floats, weights: Floats) -> Floats:
        values = self.kernel.between((X - self.origin) / self.divisor, self.references)
        values -= self.means
        return values @ weights


Features = ColumnFeatures | KernelFeatures
