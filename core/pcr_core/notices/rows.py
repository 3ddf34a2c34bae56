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
_PROBED_ROWS = 500
_FEWEST_ROWS_IN_A_SERIES = 15
_BEYOND_CHANCE = 10


def straddling_repeats(X: Floats, Y: Floats, fold_of_row: Indexes) -> tuple[int, int, int] | None:
    """How many rows have a copy in another fold, and one such pair.

    Where columns take few values, separate observations match by chance, and new rows will match
    as often. So a match counts if the columns are many and continuous, or if the targets match too
    and far more often than they do between other rows.
    """
    middle = np.sort(X[:, X.shape[1] // 2])
    if (middle[1:] != middle[:-1]).all():  # measured data is cleared by a single column
        return None
    keys = _row_hashes(X)
    if not (matching := _share_of_matching_pairs(keys)):
        return None
    if not _is_continuous(X, keys):
        target_keys = _row_hashes(Y, seed=1)
        keys += target_keys
        by_chance = matching * _share_of_matching_pairs(target_keys)
        if _share_of_matching_pairs(keys) <= _BEYOND_CHANCE * by_chance:
            return None
    _, firsts, kinds, sizes = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    strays = np.flatnonzero(fold_of_row != fold_of_row[firsts[kinds]])
    if not len(strays):
        return None
    return int(sizes[np.unique(kinds[strays])].sum()), int(firsts[kinds[strays[0]]]), int(strays[0])


def neighbour_likeness(X: Floats, Y: Floats, fold_of_row: Indexes) -> float:
    """A lag-one autocorrelation: of most columns, or of the first target and a tenth of them.

    The target is regressed out of the columns, so a table that is merely sorted by it scores 0.
    """
    n_rows = len(X)
    if n_rows < _FEWEST_ROWS_IN_A_SERIES:
        return 0.0
    # Only neighbours that the folds part can leak, but a few of those may be alike by luck.
    parted = np.flatnonzero(np.diff(fold_of_row))
    if not len(parted):
        return 0.0
    anywhere = seeded_sample(n_rows - 1, _PROBED_ROWS)
    earlier = np.concatenate([anywhere, parted[seeded_sample(len(parted), _PROBED_ROWS)]])
    rows = np.concatenate([earlier, earlier + 1])

    probed, places = np.unique(rows, return_inverse=True)  # reading X here and there is slow
    values = np.column_stack([Y[probed, 0], _probe(X, probed)])
    values = values - values[0]
    values -= values.mean(axis=0)
    target, original_squares = values[:, :1], column_squares(values)
    values[:, 1:] -= target * (target.T @ values[:, 1:] * reciprocal(original_squares[:1]))
    squares = column_squares(values)
    is_left = squares[1:] > 1e-12 * original_squares[1:]
    if not (is_left.any() and squares[0]):
        return 0.0

    before, after = np.split(places, 2)
    jumps = np.split(values[after] - values[before], [len(anywhere)])
    jump_squares = np.maximum(*(column_squares(some) / len(some) for some in jumps))
    likeness = 1 - jump_squares * reciprocal(2 * squares / len(values))
    of_columns = np.sort(likeness[1:][is_left])
    most, a_tenth = of_columns[[(len(of_columns) - 1) // 2, len(of_columns) * 9 // 10]]
    return float(max(most, min(likeness[0], a_tenth)))


def _probe(X: Floats, rows: Indexes) -> Floats:
    return X[np.ix_(rows, evenly_spaced(X.shape[1], _PROBED_COLUMNS))]


def _row_hashes(matrix: Floats, seed: int = 0) -> NDArray[np.uint64]:
    """Equal for equal rows. In integers, because a float product may round them differently."""
    odd = np.random.default_rng(seed).integers(2**64, size=matrix.shape[1], dtype=np.uint64) | 1
    hashes = np.empty(len(matrix), dtype=np.uint64)
    for cut in blocks(*matrix.shape):
        bits = (matrix[cut] + 0.0).view(np.uint64)  # adding 0 turns -0 into 0
        bits ^= bits >> 32  # whole numbers differ only in their high bits
        hashes[cut] = bits @ odd
    return hashes


def _is_continuous(X: Floats, keys: NDArray[np.uint64]) -> bool:
    """Whether several columns each tell most of the different rows apart."""
    rows = seeded_sample(len(X), _PROBED_ROWS)
    probe = np.sort(_probe(X, rows), axis=0)
    n_values = 1 + np.count_nonzero(np.diff(probe, axis=0), axis=0)
    return bool((n_values > max(len(np.unique(keys[rows])) / 2, 9)).sum() >= 5)


def _share_of_matching_pairs(keys: NDArray[np.uint64]) -> float:
    sizes = np.unique_counts(keys).counts
    return float(sizes @ (sizes - 1)) / (len(keys) * (len(keys) - 1))
