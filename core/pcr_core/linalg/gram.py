"""Inner products between rows, of which every fold is a re-centred submatrix."""

import numpy as np

from pcr_core.linalg.arrays import Floats, Indexes, blocks
from pcr_core.linalg.eigen import Dense, leading_eigenpairs
from pcr_core.linalg.lapack import Eigenpairs

_LARGEST_COPY = 4_000  # rows; 128 MB for each thread


class CentredGram:
    """The inner products of the `members` of a Gram matrix, about their own mean."""

    def __init__(self, gram: Floats, members: Indexes) -> None:
        self._gram = gram
        self._members = members
        self.order = len(members)
        is_member = np.zeros(len(gram))
        is_member[members] = 1
        self.means: Floats = (is_member @ gram)[members] / self.order
        """Each member's mean product with the members."""
        self.cancelled = float(self.means.sum())
        """The norm of what centring removes."""
        self.trace = float(gram.diagonal()[members].sum()) - self.cancelled

    @property
    def diagonal(self) -> Floats:
        """Each member's squared distance from the mean; NaN where centring cancelled its digits."""
        uncentred = self._gram.diagonal()[self._members]
        squares = uncentred - 2 * self.means + self.cancelled / self.order
        return np.where(squares > 1e-3 * uncentred, squares, np.nan)

    def times(self, rows: Floats) -> Floats:
        padded = np.zeros((len(rows), len(self._gram)))  # spares each fold a copy of the matrix
        padded[:, self._members] = _about_row_means(rows)
        return _about_row_means(Dense(self._gram).times(padded).take(self._members, axis=1))

    def dense(self) -> Floats:
        products = np.empty((self.order, self.order))
        own_means = (self.means - self.cancelled / self.order)[:, None]
        for cut in blocks(self.order, 4 * self.order):
            np.subtract(self._half_centred(self._members[cut]), own_means[cut], out=products[cut])
        return products

    def eigenpairs(self, count: int) -> Eigenpairs:
        # A copy repays its making if it spares every product a tenth of the rows.
        copies = self.order <= min(0.91 * len(self._gram), _LARGEST_COPY)
        return leading_eigenpairs(Dense(self.dense()) if copies else self, count)

    def project(self, rows: Indexes, member_weights: Floats) -> Floats:
        """The centred products of any rows with the members, times weights that sum to 0."""
        return self._half_centred(rows) @ member_weights

    def _half_centred(self, rows: Indexes) -> Floats:
        products = self._gram.take(rows, axis=0).take(self._members, axis=1)
        products -= self.means
        return products


def _about_row_means(rows: Floats) -> Floats:
    centred: Floats = rows - rows.mean(axis=1, keepdims=True)
    return centred
