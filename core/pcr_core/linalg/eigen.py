"""The leading eigenpairs of a symmetric matrix, and the SVD that backs them up."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pcr_core.linalg.arpack import arpack_eigenpairs
from pcr_core.linalg.arrays import EPSILON, Floats, column_squares
from pcr_core.linalg.lanczos import block_lanczos, ends_in_noise
from pcr_core.linalg.lapack import Eigenpairs, dense_eigenpairs
from pcr_core.linalg.threads import parallel_sum, shares

_SMALL = 320  # below this order, LAPACK is as fast as any iteration
_LEAST_FOR_ARPACK = 500  # the same, for a spectrum that ends in noise
_IN_CACHE = 1_500  # the order of a matrix of 18 MB


class Symmetric(Protocol):
    """A symmetric matrix that need not be held as one."""

    @property
    def order(self) -> int: ...

    @property
    def trace(self) -> float: ...

    def times(self, rows: Floats) -> Floats:
        """`rows @ matrix`."""

    def dense(self) -> Floats: ...


@dataclass(frozen=True)
class Dense:
    matrix: Floats

    @property
    def order(self) -> int:
        return len(self.matrix)

    @property
    def trace(self) -> float:
        return float(self.matrix.trace())

    def times(self, rows: Floats) -> Floats:
        # Thin products are bound by memory, so they deserve threads sooner than their flops say.
        cuts = shares(self.order, self.matrix.size * (2 * len(rows) + 16))
        return parallel_sum(lambda cut: rows[:, cut] @ self.matrix[cut], cuts)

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

    @property
    def trace(self) -> float:
        return float((self.matrix.diagonal() - column_squares(self.removed)) @ self.weights**2)

    def times(self, rows: Floats) -> Floats:
        rows = rows * self.weights
        return (
            Dense(self.matrix).times(rows) - rows @ self.removed.T @ self.removed
        ) * self.weights

    def dense(self) -> Floats:
        return (self.matrix - self.removed.T @ self.removed) * self.weights * self.weights[:, None]


def leading_eigenpairs(matrix: Symmetric, count: int) -> Eigenpairs:
    order = matrix.order
    if is_solved_densely(order, count):
        return dense_eigenpairs(matrix.dense(), count)
    # Eigenvalues that crowd take many blocks to part. In cache there are quicker ways.
    gives_up = ends_in_noise(matrix.trace, order) if order <= _IN_CACHE else None
    if pairs := block_lanczos(matrix.times, order, count, order // 2, gives_up):
        return pairs
    whole = matrix.dense()
    if max(16 * count, _LEAST_FOR_ARPACK) < order <= _IN_CACHE:
        pairs = arpack_eigenpairs(whole, count)
    return pairs or dense_eigenpairs(whole, count)


def is_solved_densely(order: int, count: int) -> bool:
    """Whether so many are wanted, or the matrix is so small, that iterating would gain nothing."""
    return order <= _SMALL or not 0 < 6 * count < order


def singular_triplets(matrix: Floats, longest_side: int) -> tuple[Floats, Floats, Floats]:
    """U, δ and V of `matrix`, cut at its rank. It stands for a matrix with `longest_side`."""
    # Largest columns first: Householder steps then keep the digits of columns in small units.
    order = np.argsort(-column_squares(matrix), kind="stable")
    left, values, right = np.linalg.svd(matrix[:, order], full_matrices=False)
    rank = np.count_nonzero(values > longest_side * EPSILON * values.max(initial=0))
    return left[:, :rank], values[:rank], right[:rank].T[np.argsort(order)]
