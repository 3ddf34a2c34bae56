"""Inner products between rows, of which every fold is a re-centred submatrix."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pcr_core.linalg.arrays import Floats, Indexes, blocks, take_rows
from pcr_core.linalg.eigen import Dense
from pcr_core.linalg.moments import triangular_root
from pcr_core.linalg.threads import parallel_map, shares


@dataclass(frozen=True)
class ShiftedRows:
    """Z = (matrix - shift) * weights, read in blocks of columns and never held whole."""

    matrix: Floats
    shift: Floats
    weights: Floats
    used: Indexes | None = None
    """The columns that make up Z, if not all. Fastest from a matrix in column order."""

    def gram(self) -> Floats:
        """ZZᵀ."""

        def add_up(share: slice) -> Floats:
            products = (block @ block.T for block in self._blocks(share))
            total = next(products)
            for product in products:
                total += product
            return total

        total, *others = parallel_map(add_up, self._shares(len(self.matrix)))
        for other in others:
            total += other
        return total

    def coordinates(self) -> Floats:
        """The rows in an orthonormal basis of their span: the same geometry in n columns."""
        roots = parallel_map(
            lambda share: triangular_root(block.T for block in self._blocks(share)),
            self._shares(4 * len(self.matrix)),
        )
        return (roots[0] if len(roots) == 1 else triangular_root([np.vstack(roots)])).T

    def combine(self, row_weights: Floats) -> Floats:
        """Zᵀ @ row_weights."""
        pieces = parallel_map(
            lambda share: [row_weights.T @ block for block in self._blocks(share)],
            self._shares(2 * row_weights.shape[1]),
        )
        return np.hstack([block for piece in pieces for block in piece]).T

    def _shares(self, cost_per_value: int) -> list[slice]:
        width = len(self.shift if self.used is None else self.used)
        return shares(width, len(self.matrix) * width * (cost_per_value + 50))

    def _blocks(self, share: slice) -> Iterator[Floats]:
        n_rows = len(self.matrix)
        for cut in blocks(share.stop - share.start, n_rows, at_least=2 * n_rows):
            run = slice(share.start + cut.start, share.start + cut.stop)
            if self.used is None:
                block, weights = self.matrix[:, run] - self.shift[run], self.weights[run]
            else:
                columns = self.used[run]
                block, weights = self.matrix.T[columns].T, self.weights[columns]
                block -= self.shift[columns]
            if (weights != 1).any():
                block *= weights
            yield block


class CentredGram:
    """The inner products of the `members` of a Gram matrix, about their own mean."""

    def __init__(self, gram: Floats, members: Indexes) -> None:
        self._gram = gram
        self._members = members
        self.order = len(members)
        self.means: Floats = (self._padded(np.ones((1, self.order))) @ gram)[
            0, members
        ] / self.order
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
        image = Dense(self._gram).times(self._padded(_about_row_means(rows)))
        return _about_row_means(image[:, self._members])

    def dense(self) -> Floats:
        products = self._gram.take(self._members, axis=0).take(self._members, axis=1)
        products -= self.means
        products -= (self.means - self.cancelled / self.order)[:, None]
        return products

    def project(self, rows: Indexes, member_weights: Floats) -> Floats:
        """The centred products of any rows with the members, times weights that sum to 0."""
        padded = self._padded(member_weights.T).T
        return take_rows(self._gram, rows) @ padded - self.means @ member_weights

    def _padded(self, rows: Floats) -> Floats:
        """Zeros for the other rows spare each fold its own copy of the matrix."""
        padded = np.zeros((len(rows), len(self._gram)))
        padded[:, self._members] = rows
        return padded


def _about_row_means(rows: Floats) -> Floats:
    centred: Floats = rows - rows.mean(axis=1, keepdims=True)
    return centred
