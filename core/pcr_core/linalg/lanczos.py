"""Block Lanczos: the leading eigenpairs of a symmetric matrix, from its products with a few rows.

Each reading of the matrix serves several vectors, which pays once it no longer fits in cache.
"""

from collections.abc import Callable

import numpy as np

from pcr_core.linalg.arrays import EPSILON, Floats, column_squares
from pcr_core.linalg.lapack import Eigenpairs, dense_eigenpairs
from pcr_core.linalg.threads import parallel_sum, shares

RESIDUAL = 1e-11
# The eigenvalues of noise crowd below this many times their mean (Marchenko and Pastur).
_EDGE_OF_NOISE = 4


def block_lanczos(
    times: Callable[[Floats], Floats],
    order: int,
    count: int,
    capacity: int,
    gives_up: Callable[[Floats], bool] | None,
) -> Eigenpairs | None:
    """Rayleigh-Ritz on a Krylov space of at most `capacity` vectors; None if that fails.

    `times(rows)` is `rows @ matrix`. `gives_up` sees each estimate of the eigenvalues.
    """
    # A wider block reads the matrix less often, but needs more vectors to converge.
    width = 8 if count * order < 400_000 else 16
    basis = np.empty((capacity, order))
    projected = np.zeros((capacity, capacity))
    block = _orthonormal(np.random.default_rng(0).standard_normal((width, order)))
    next_check = count + 3 * width
    for size in range(width, capacity + 1, width):
        newest = slice(size - width, size)
        basis[newest] = block
        known = basis[:size]
        image = times(block)
        recent = slice(max(size - 2 * width, 0), size)  # in exact arithmetic, it meets no others
        overlaps = image @ known[recent].T
        projected[newest, recent], projected[recent, newest] = overlaps, overlaps.T
        remainder = image - overlaps @ known[recent]
        if size >= next_check or size + width > capacity:
            values, weights = dense_eigenpairs(projected[:size, :size], count)
            residuals = np.sqrt(column_squares(remainder.T @ weights[newest]))
            n_open = int((residuals > RESIDUAL * values + 16 * EPSILON * values[0]).sum())
            if not n_open:
                return None if _may_hide_a_tie(values, width) else (values, known.T @ weights)
            has_used_half = 2 * size >= max(capacity, 8 * count)
            is_hopeless = has_used_half and (residuals > 1e-3 * values[0]).any()
            if is_hopeless or (gives_up and gives_up(values)):
                return None
            # A pair takes about three more vectors to settle, and a check costs several blocks.
            next_check = size + min(max(3 * n_open, size // 16), size // 2)
        if (fresh := _orthonormal_to(known, remainder)) is None:
            return None
        block = fresh
    return None


def ends_in_noise(trace: float, rank: int) -> Callable[[Floats], bool]:
    """Says of some leading eigenvalues whether the last is hardly above all the others."""
    return lambda values: bool(
        values[-1] < _EDGE_OF_NOISE * (trace - values.sum()) / (rank - len(values))
    )


def _orthonormal(rows: Floats) -> Floats:
    return np.linalg.qr(rows.T).Q.T


def _without(known: Floats, rows: Floats) -> Floats:
    pieces = [known[share] for share in shares(len(known), 8 * known.size * len(rows))]
    return rows - parallel_sum(lambda some: rows @ some.T @ some, pieces)


def _orthonormal_to(known: Floats, rows: Floats) -> Floats | None:
    """Rows that are mostly rounding, as those of a matrix of low rank are, take a second round."""
    for _ in range(2):
        rows = _without(known, _orthonormal(rows))
        products = rows @ rows.T
        if np.linalg.eigvalsh(products)[0] > 0.25:  # then Cholesky is as exact as QR, and quicker
            fresh: Floats = np.linalg.inv(np.linalg.cholesky(products)) @ rows
            return fresh
    return None


def _may_hide_a_tie(values: Floats, width: int) -> bool:
    """A block finds only as many copies of a repeated eigenvalue as it has vectors."""
    first, last = values[: 1 - width], values[width - 1 :]
    return bool(((first - last < 1e-8 * first) & (last > 1e-12 * values[0])).any())
