"""Array types, the range of numbers that is safe, and cutting rows into blocks."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]
Mask = NDArray[np.bool_]

EPSILON = float(np.finfo(np.float64).eps)

# Between these, fourth powers of values and of their ratios stay inside float64.
LARGEST_VALUE = 1e50
SMALLEST_SPREAD = 1e-50

SPARE_VALUES = 2**21  # 16 MB that may be used however small X is
_CACHED_VALUES = 2**17  # 1 MB, about a core's own cache


class RowSource(Protocol):
    """A matrix, or something that computes the rows of one as they are read."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: Indexes | slice, /) -> Floats: ...


def blocks(length: int, width: int, at_least: int = 1) -> Iterator[slice]:
    """Cut `length` rows of `width` values into blocks that stay in cache."""
    step = max(_CACHED_VALUES // max(width, 1), at_least)
    return (slice(start, min(start + step, length)) for start in range(0, length, step))


def take_rows(matrix: RowSource, rows: Indexes) -> Floats:
    """`matrix[rows]` for ascending rows; a view, not a copy, when they are neighbours."""
    if len(rows) and rows[-1] - rows[0] == len(rows) - 1:
        return matrix[rows[0] : rows[-1] + 1]
    return matrix[rows]


def evenly_spaced(length: int, count: int) -> Indexes:
    """At most `count` distinct indexes, spread over `range(length)`."""
    count = min(count, length)
    return np.arange(count) * length // count


def rough_centre(matrix: RowSource, rows: Indexes) -> Floats:
    """A value of each column that is typical of `rows`, to subtract before any product.

    A median of a few rows costs nothing, ignores an outlier, and turns a constant column into
    exact zeros, which a rounded mean would not.
    """
    few = matrix[rows[np.arange(5) * len(rows) // 5]]
    # Of two pairs, the lowest and the highest value cannot be the median. Sorting is far slower.
    left = np.minimum(few[:2], few[2:4]).max(axis=0)
    right = np.maximum(few[:2], few[2:4]).min(axis=0)
    centre: Floats = few[4].clip(np.minimum(left, right), np.maximum(left, right))
    return centre


def column_squares(matrix: Floats) -> Floats:
    """The sum of squares of each column, with no temporary copy."""
    squares: Floats = np.einsum("ij,ij->j", matrix, matrix)
    return squares


def row_squares(matrix: Floats) -> Floats:
    """The same for each row. A call to BLAS for each pays only where they are long."""
    is_long = matrix.shape[1] > 32
    squares: Floats = np.vecdot(matrix, matrix) if is_long else column_squares(matrix.T)
    return squares


def weighted_row_squares(matrix: Floats, weights: Floats) -> Floats:
    """matrix² @ weights, with no large temporary copy."""
    return np.concatenate([np.square(matrix[cut]) @ weights for cut in blocks(*matrix.shape)])


def reciprocal(values: Floats) -> Floats:
    """1/values, and 0 where a value that should be positive is not."""
    inverse: Floats = 1 / np.where(values > SMALLEST_SPREAD**3, values, np.inf)
    return inverse


def descending_order(values: Floats) -> Indexes:
    """Equal values keep their order."""
    order = np.argsort(-values)  # several times quicker than a stable sort
    has_ties = (np.diff(values[order]) == 0).any()
    return np.argsort(-values, kind="stable") if has_ties else order


def seeded_sample(length: int, count: int) -> Indexes:
    """All of `range(length)`, or always the same `count` of it, ascending."""
    if length <= count:
        return np.arange(length)
    return np.sort(np.random.default_rng(0).choice(length, count, replace=False, shuffle=False))
