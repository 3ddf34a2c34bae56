"""Kernel functions, and the features that they make of a row."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from pcr_core.errors import DataError
from pcr_core.linalg.arrays import LARGEST_VALUE, Floats, row_squares


@dataclass(frozen=True)
class Kernel:
    """By scikit-learn's formulas, in two steps so that gammas can share the first."""

    name: Literal["rbf", "laplacian", "poly"]
    gamma: float
    degree: int = 1
    coef0: float = 0.0

    def between(self, rows: Floats, references: Floats) -> Floats:
        pairwise = self.pairwise(rows, references)
        return self.from_pairwise(pairwise, out=pairwise)

    def with_itself(self, rows: Floats) -> Floats:
        pairwise = row_squares(rows) * (self.name == "poly")
        return self.from_pairwise(pairwise, out=pairwise)

    def pairwise(self, rows: Floats, references: Floats) -> Floats:
        """What gamma multiplies: distances, or for `poly` inner products."""
        if self.name == "poly":
            return rows @ references.T
        return self.distances(rows, references)

    def distances(self, rows: Floats, references: Floats) -> Floats:
        """L1 for `laplacian`, and otherwise squared Euclidean, for rows near the origin."""
        if self.name == "laplacian":
            from scipy.spatial.distance import cdist  # noqa: PLC0415  (slow to import, and rare)

            return cdist(rows, references, "cityblock")
        squared = rows @ references.T
        squared *= -2
        squared += row_squares(rows)[:, None]
        squared += row_squares(references)
        return np.maximum(squared, 0, out=squared)

    def from_pairwise(self, pairwise: Floats, out: Floats) -> Floats:
        if self.name != "poly":
            return np.exp(np.multiply(pairwise, -self.gamma, out=out), out=out)
        np.multiply(pairwise, self.gamma, out=out)
        out += self.coef0
        if (largest := max(out.max(), -out.min())) > LARGEST_VALUE ** (1 / self.degree):
            raise DataError(
                "number_out_of_range",
                f"The polynomial kernel would raise {largest:.3g} to the power {self.degree}, "
                f"which is past {LARGEST_VALUE:g}. Use scale, a lower degree or a smaller gamma.",
                "X",
            )
        base = out.copy()
        for _ in range(self.degree - 1):  # several times faster than np.power
            out *= base
        return out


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
