"""The leading eigenpairs of a symmetric matrix, and the SVD that backs them up."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import scipy.linalg

from pcr_core.linalg.arrays import EPSILON, Floats, column_squares
from pcr_core.linalg.threads import is_worker, parallel_map, shares

_RESIDUAL = 1e-11
_SMALL = 320  # below this order, LAPACK finds all pairs as fast as anything finds a few


class Operator(Protocol):
    """A symmetric matrix that need not be held as one."""

    @property
    def order(self) -> int: ...

    def times(self, rows: Floats) -> Floats:
        """`rows @ matrix`."""


class Symmetric(Operator, Protocol):
    def dense(self) -> Floats: ...


@dataclass(frozen=True)
class Dense:
    matrix: Floats

    @property
    def order(self) -> int:
        return len(self.matrix)

    def times(self, rows: Floats) -> Floats:
        # Thin products are bound by memory, so they deserve threads sooner than their flops say.
        cuts = shares(self.order, self.matrix.size * (2 * len(rows) + 16))
        if len(cuts) == 1:
            return rows @ self.matrix
        first, *others = parallel_map(lambda cut: rows[:, cut] @ self.matrix[cut], cuts)
        return sum(others, first)

    def dense(self) -> Floats:
        return self.matrix


@dataclass(frozen=True)
class Downdated:
    """W(matrix - removedᵀ removed)W for a diagonal W, which is cheaper to apply than to form."""

    matrix: Floats
    removed: Floats
    weights: Floats

    @property
    def order(self) -> int:
        return len(self.matrix)

    def times(self, rows: Floats) -> Floats:
        rows = rows * self.weights
        return (
            Dense(self.matrix).times(rows) - rows @ self.removed.T @ self.removed
        ) * self.weights

    def dense(self) -> Floats:
        return (self.matrix - self.removed.T @ self.removed) * self.weights * self.weights[:, None]


def leading_eigenpairs(matrix: Symmetric, count: int) -> tuple[Floats, Floats]:
    """The `count` largest eigenvalues, descending, and their eigenvectors as columns."""
    order = matrix.order
    if not finds_all_eigenpairs(order, count) and (
        pairs := block_lanczos(matrix, count, order // 2)
    ):
        return pairs
    # SciPy can stop at the wanted pairs, but it holds the GIL, which would stall the other folds.
    if order > 64 and 0 < 8 * count < order and not is_worker():
        subset = (order - count, order - 1)
        values, vectors = scipy.linalg.eigh(
            matrix.dense(), subset_by_index=subset, check_finite=False
        )
        if len(values) == count:  # LAPACK returns fewer when the cut falls inside a tie
            return _descending(values, vectors, count)
    return _descending(*np.linalg.eigh(matrix.dense()), count)


def finds_all_eigenpairs(order: int, count: int) -> bool:
    """Whether so many are wanted, or the matrix is so small, that iterating would gain nothing."""
    return order <= _SMALL or not 0 < 6 * count < order


def singular_triplets(matrix: Floats, longest_side: int) -> tuple[Floats, Floats, Floats]:
    """U, δ and V of `matrix`, cut at its rank. It stands for a matrix with `longest_side`."""
    # Largest columns first: Householder steps then keep the digits of columns in small units.
    order = np.argsort(-column_squares(matrix), kind="stable")
    left, values, right = np.linalg.svd(matrix[:, order], full_matrices=False)
    rank = np.count_nonzero(values > longest_side * EPSILON * values.max(initial=0))
    return left[:, :rank], values[:rank], right[:rank].T[np.argsort(order)]


def _descending(values: Floats, vectors: Floats, count: int) -> tuple[Floats, Floats]:
    return values[::-1][:count].copy(), vectors[:, ::-1][:, :count].copy()


def block_lanczos(matrix: Operator, count: int, capacity: int) -> tuple[Floats, Floats] | None:
    """Rayleigh-Ritz on a block Krylov space of at most `capacity` vectors; None if that fails.

    ARPACK multiplies by one vector at a time, which reads the matrix as often for a fraction of
    the work.
    """
    # A wider block reads the matrix less often, but needs more vectors to converge.
    width = 8 if count < 48 else 16 if count < 192 else 32
    basis = np.empty((capacity, matrix.order))
    projected = np.zeros((capacity, capacity))
    start = np.random.default_rng(0).standard_normal((matrix.order, width))
    block = np.linalg.qr(start).Q.T
    next_check = count + 3 * width
    for size in range(width, capacity + 1, width):
        newest = slice(size - width, size)
        basis[newest] = block
        known = basis[:size]
        image = matrix.times(block)
        recent = slice(max(size - 2 * width, 0), size)  # in exact arithmetic, it meets no others
        projected[newest, recent] = image @ known[recent].T
        remainder = image - projected[newest, recent] @ known[recent]
        if size >= next_check or size + width > capacity:
            values, weights = _descending(*np.linalg.eigh(projected[:size, :size]), count)
            residuals = np.sqrt(column_squares(remainder.T @ weights[newest]))
            if (residuals <= _RESIDUAL * values + 16 * EPSILON * values[0]).all():
                return None if _may_hide_a_tie(values, width) else (values, known.T @ weights)
            if 2 * size >= max(capacity, 8 * count) and (residuals > 1e-3 * values[0]).any():
                return None  # half the room is used, with most of the way still to go
            next_check = size + size // 8
        if (fresh := _orthonormal_to(known, remainder)) is None:
            return None
        block = fresh
    return None


def _orthonormal_to(known: Floats, rows: Floats) -> Floats | None:
    """Rows that are mostly rounding, as those of a matrix of low rank are, take a second round."""
    rows = np.linalg.qr(rows.T).Q.T
    for _ in range(2):
        columns, triangle = np.linalg.qr((rows - (rows @ known.T) @ known).T)
        rows = columns.T
        if np.abs(triangle.diagonal()).min() > 0.5:
            return rows
    return None


def _may_hide_a_tie(values: Floats, width: int) -> bool:
    """A block finds only as many copies of a repeated eigenvalue as it has vectors."""
    first, last = values[: 1 - width], values[width - 1 :]
    return bool(((first - last < 1e-8 * first) & (last > 1e-12 * values[0])).any())
