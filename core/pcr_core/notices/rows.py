"""Patterns among the rows that let a fold see its own test rows."""

import numpy as np
from numpy.typing import NDArray

from pcr_core.linalg.arrays import (
    Floats,
    Indexes,
    blocks,
    column_squares,
    evenly_spaced,
    reciprocal,
    seeded_sample,
)

_PROBED_COLUMNS = 64
_PROBED_ROWS = 1_000
_FEWEST_ROWS_IN_A_SERIES = 15
_BEYOND_CHANCE = 10


def straddling_repeats(X: Floats, Y: Floats, fold_of_row: Indexes) -> tuple[int, int, int] | None:
    """How many rows have a copy in another fold, and one such pair.

    None also when the columns take so few values that rows repeat by chance: those are separate
    observations, and new rows will repeat them just as often.
    """
    middle = np.sort(X[:, X.shape[1] // 2])
    if (middle[1:] != middle[:-1]).all():  # measured data is cleared by a single column
        return None
    hashes = _row_hashes(X)
    if len(np.unique(hashes, sorted=False)) == len(X):
        return None
    chance = _chance_of_a_match(X)
    with_targets = (hashes + _row_hashes(Y, seed=1), chance * _chance_of_a_match(Y))
    for keys, pair_chance in ((hashes, chance), with_targets):
        _, firsts, kinds, sizes = np.unique(
            keys, return_index=True, return_inverse=True, return_counts=True
        )
        strays = np.flatnonzero(fold_of_row != fold_of_row[firsts[kinds]])
        if len(strays) and _share_of_matching_pairs(sizes) > _BEYOND_CHANCE * pair_chance:
            count = sizes[np.unique(kinds[strays])].sum()
            return int(count), int(firsts[kinds[strays[0]]]), int(strays[0])
    return None


def neighbour_likeness(X: Floats, Y: Floats, fold_of_row: Indexes) -> float:
    """The lag-one autocorrelation of a typical column, where the folds part neighbours.

    The targets are regressed out first, so a table that is merely sorted by them does not count.
    """
    n_rows = len(X)
    parted = np.flatnonzero(np.diff(fold_of_row))
    if n_rows < _FEWEST_ROWS_IN_A_SERIES:
        return 0.0
    # A few parted pairs can be alike by luck, so ordinary pairs must show it too.
    anywhere = seeded_sample(n_rows - 1, _PROBED_ROWS)
    earlier = np.concatenate([anywhere, parted[seeded_sample(len(parted), _PROBED_ROWS)]])
    rows = np.concatenate([earlier, earlier + 1])

    values = X[np.ix_(rows, evenly_spaced(X.shape[1], _PROBED_COLUMNS))]
    values -= values[0].copy()
    values -= values.mean(axis=0)
    target = Y[rows, :1] - Y[rows, :1].mean()
    residuals = values - target @ (target.T @ values * reciprocal(column_squares(target)))
    squares = column_squares(residuals)
    is_left = squares > 1e-12 * column_squares(values)
    if not is_left.any():
        return 0.0
    before, after = np.split(residuals[:, is_left], 2)
    jumps = np.square(after - before) / (2 * squares[is_left] / len(rows))
    typical_jumps = [np.median(some.mean(axis=0)) for some in np.split(jumps, [len(anywhere)])]
    return float(1 - max(typical_jumps))


def _row_hashes(matrix: Floats, seed: int = 0) -> NDArray[np.uint64]:
    """Equal for equal rows. In integers, because a float product may round them differently."""
    odd = np.random.default_rng(seed).integers(2**64, size=matrix.shape[1], dtype=np.uint64) | 1
    hashes = np.empty(len(matrix), dtype=np.uint64)
    for cut in blocks(*matrix.shape):
        bits = (matrix[cut] + 0.0).view(np.uint64)  # adding 0 turns -0 into 0
        bits ^= bits >> 32  # whole numbers differ only in their high bits
        hashes[cut] = bits @ odd
    return hashes


def _chance_of_a_match(matrix: Floats) -> float:
    """That two rows are equal, if the columns were independent."""
    n_rows, width = matrix.shape
    probe = matrix[np.ix_(seeded_sample(n_rows, _PROBED_ROWS), evenly_spaced(width, 1_000))]
    sizes = (np.unique_counts(column).counts for column in probe.T)
    return float(np.prod([_share_of_matching_pairs(counts) for counts in sizes]))


def _share_of_matching_pairs(sizes: NDArray[np.intp]) -> float:
    total = int(sizes.sum())
    return float(sizes @ (sizes - 1)) / (total * (total - 1))
