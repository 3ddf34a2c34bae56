"""Simple components of S = ZᵀZ (Rousson and Gasser 2004), found from Z without forming a wide S.

Each step cuts the first eigenvector of what is left of S down to two groups of columns, and then
projects that contrast's score out of Z. For S this is Ŝ = S − SL(LᵀSL)⁻¹LᵀS.
"""

from dataclasses import dataclass

import numpy as np

from pcr_core.linalg.arrays import (
    EPSILON,
    Floats,
    Indexes,
    Mask,
    blocks,
    column_squares,
    row_squares,
)
from pcr_core.linalg.eigen import Dense, leading_eigenpairs

TIE = 1e-9
"""Loadings, gains or eigenvalues that differ by this share of the largest are equal."""

_STALE = 1e-3  # products that deflation has shrunk to this share have lost three digits


@dataclass(frozen=True)
class Contrasts:
    """Each matrix has one column for each component."""

    loadings: Floats
    """L: of unit length, with at most one positive and one negative value."""
    directions: Floats
    """Z @ directions = scores."""
    scores: Floats
    """Those of the loadings, each less what the earlier ones explain, so they are orthogonal."""
    patterns: Floats
    """The slope of each column of Z on each score."""


def simple_components(Z: Floats, count: int, rounding: float, *, allow_blocks: bool) -> Contrasts:
    """The first `count` components, or those before a score is no longer than `rounding`.

    A block is a one-sided component: a plain average of one group.
    """
    n_rows, n_columns = Z.shape
    remainder = _Remainder(Z)
    loadings, directions, patterns = np.zeros((3, count, n_columns))
    scores, lengths = np.zeros((count, n_rows)), np.zeros(count)  # of unit length until the end
    found = 0
    while found < count:
        loading = _best_contrast(remainder.columns, *remainder.first_axis(), allow_blocks)
        score = loading @ remainder.columns
        score -= (scores[:found] @ score) @ scores[:found]  # the rounding of earlier deflations
        if (length := np.linalg.norm(score)) <= rounding:
            break
        scores[found], lengths[found], loadings[found] = score / length, length, loading
        directions[found] = loading - (patterns[:found] @ loading) @ directions[:found]
        patterns[found] = remainder.deflate(scores[found]) / length
        found += 1
    scores *= lengths[:, None]
    return Contrasts(*(vectors[:found].T for vectors in (loadings, directions, scores, patterns)))


def cumulative_optimality(Z: Floats, gains: Floats) -> Floats:
    """V(L)/V(E) of the first 1, 2, … components (Gervini and Rousson 2004).

    `gains` are the sums of squares of their orthogonal scores.
    """
    eigenvalues, _ = leading_eigenpairs(Dense(_smaller_products(Z.T)), len(gains))
    optimality: Floats = np.minimum(gains.cumsum() / eigenvalues.cumsum(), 1)
    return optimality


def _smaller_products(columns: Floats) -> Floats:
    """ZZᵀ for a wide Z and ZᵀZ for a tall one. The two have the same eigenvalues."""
    n_columns, n_rows = columns.shape
    return columns.T @ columns if n_rows < n_columns else columns @ columns.T


class _Remainder:
    """What the components so far leave unexplained of Z."""

    def __init__(self, Z: Floats) -> None:
        self.columns = np.array(Z.T, order="C")
        """One to a row, so that reading them in any order still reads runs of memory."""
        self._is_wide = Z.shape[0] < Z.shape[1]
        self._column_rounding = 16 * EPSILON * np.sqrt(column_squares(Z))
        self._refresh_products()

    def first_axis(self) -> tuple[Floats, Floats]:
        """The first eigenvector times its singular value, and how far each entry may be off."""
        values, vectors = leading_eigenpairs(Dense(self._products), 2)
        if values[0] <= 0:
            return np.zeros(len(self.columns)), self._column_rounding
        if len(values) > 1 and values[1] >= (1 - TIE) * values[0]:
            values, vectors = leading_eigenpairs(Dense(self._products), len(self._products))
        vectors = vectors[:, values >= (1 - TIE) * values[0]]
        axes = self.columns @ vectors if self._is_wide else vectors * np.sqrt(values[0])
        # Among tied eigenvectors rounding would choose. Take the one nearest to a single column.
        nearest = axes[_first_largest(row_squares(axes))]
        axis = axes @ (nearest / (np.linalg.norm(nearest) or 1))
        return axis, TIE * np.abs(axis).max() + self._column_rounding

    def deflate(self, unit_score: Floats) -> Floats:
        """Project a score out of every column, and return each column's product with it."""
        overlaps = np.empty(len(self.columns))
        for cut in blocks(len(self.columns), 4 * len(unit_score)):
            overlaps[cut] = self.columns[cut] @ unit_score
            self.columns[cut] -= np.einsum("i,j->ij", overlaps[cut], unit_score)
        if self._is_wide:
            self._products -= np.outer(unit_score, unit_score @ self._products)
            self._products -= np.outer(self._products @ unit_score, unit_score)
        else:
            self._products -= np.outer(overlaps, overlaps)
        if self._products.trace() < _STALE * self._fresh_trace:
            self._refresh_products()
        return overlaps

    def _refresh_products(self) -> None:
        self._products = _smaller_products(self.columns)
        self._fresh_trace = self._products.trace()


def _best_contrast(columns: Floats, axis: Floats, blur: Floats, allow_blocks: bool) -> Floats:
    """The cut-off of `axis` with the most variance, the sparsest on a tie; zeros if it has none."""
    sizes = np.abs(axis)
    members = np.flatnonzero(sizes > blur)
    order = members[np.argsort(-sizes[members])]
    sizes, blur, is_positive = sizes[order], blur[order], axis[order] > 0

    # Candidate m takes order[: m + 1]. No cut-off falls between loadings that are equal.
    is_candidate = np.ones(len(order), dtype=bool)
    is_candidate[:-1] = sizes[:-1] - sizes[1:] > np.maximum(blur[:-1], blur[1:])
    n_positive, n_negative = is_positive.cumsum(), (~is_positive).cumsum()
    if not allow_blocks:
        is_candidate &= (n_positive > 0) & (n_negative > 0)

    loading = np.zeros(len(axis))
    if is_candidate.any():
        up, down = _side_weight(n_positive, n_negative), -_side_weight(n_negative, n_positive)
        positive, cross, negative = _running_products(columns, order, is_positive)
        gains = up**2 * positive + 2 * up * down * cross + down**2 * negative
        best = _first_largest(np.where(is_candidate, np.abs(gains), -1))
        loading[order[: best + 1]] = np.where(is_positive[: best + 1], up[best], down[best])
    return loading


def _side_weight(own: Indexes, other: Indexes) -> Floats:
    """The size of a side's loadings that gives Σb² = 1, and Σb = 0 if there is another side."""
    share_of_squares = np.where(other > 0, other / (own + other), 1)
    return np.sqrt(share_of_squares / np.maximum(own, 1))


def _running_products(columns: Floats, order: Indexes, is_positive: Mask) -> Floats:
    """P·P, P·N and N·N as each column joins P or N, the sums of the positive and negative side."""
    products = np.empty((3, len(order)))
    totals = np.zeros((2, columns.shape[1]))
    for cut in blocks(len(order), 4 * columns.shape[1]):  # four arrays share the cache
        positive = _running_sum(columns, order[cut], is_positive[cut], totals[0])
        negative = _running_sum(columns, order[cut], ~is_positive[cut], totals[1])
        totals[:] = positive[-1], negative[-1]
        products[0, cut] = np.vecdot(positive, positive)
        products[1, cut] = np.vecdot(positive, negative)
        products[2, cut] = np.vecdot(negative, negative)
    return products


def _running_sum(columns: Floats, order: Indexes, joins: Mask, start: Floats) -> Floats:
    """One side's sum after each column of `order`, of which it takes those marked by `joins`."""
    sums: Floats = columns[np.append(0, order[joins])]  # row 0 only makes room for the start
    sums[0] = start
    # Each addition waits for the last, so adding pairs as complex numbers takes half the time.
    lanes = sums if len(start) % 2 else sums.view(np.complex128)
    np.cumsum(lanes, axis=0, out=lanes)
    return sums.take(joins.cumsum(), axis=0)


def _first_largest(values: Floats) -> int:
    return int(np.argmax(values >= (1 - TIE) * values.max()))
