"""Means and centred products of rows. Moments merge, so one code serves blocks and folds.

The rows are those of two matrices side by side, [left | right], which are never joined whole.
A `Form` says which products are kept.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pcr_core.linalg.arrays import (
    EPSILON,
    SMALLEST_SPREAD,
    Floats,
    Indexes,
    Mask,
    RowSource,
    blocks,
    column_squares,
    reciprocal,
    rough_centre,
    take_rows,
)
from pcr_core.linalg.lapack import is_positive_definite, triangular_root
from pcr_core.linalg.threads import parallel_map, shares

_LEAST_REMAINDER = 0.1  # a subtraction that leaves this share of a column costs one digit at most


@dataclass(frozen=True)
class Moments:
    count: int
    mean: Floats
    products: Floats
    """Of the centred rows, laid out as their `Form` says."""


def varies(centre: Floats, spread: Floats) -> Mask:
    """Whether a standard deviation is more than the rounding of the values themselves."""
    return spread > np.maximum(2 * EPSILON * np.abs(centre), SMALLEST_SPREAD)


def sum_of_squares(values: Floats) -> float:
    """NaN or infinite, without a warning, if any value is."""
    if values.size < 2**21:
        return float(np.vdot(values, values))
    pieces = [values[share] for share in shares(len(values), 20 * values.size)]
    return float(sum(parallel_map(lambda piece: float(np.vdot(piece, piece)), pieces)))


class Form(ABC):
    """A way to keep the products of `n_left + n_right` columns."""

    def __init__(self, n_left: int, n_right: int) -> None:
        self.n_left = n_left
        self.width = n_left + n_right

    @property
    def size(self) -> int:
        """The number of values in `products`."""
        return self.width**2

    @abstractmethod
    def products(self, rows: Floats) -> Floats: ...

    @abstractmethod
    def squares(self, products: Floats) -> Floats:
        """Each column's sum of squares."""

    def of(self, left: RowSource, right: Floats, rows: Indexes) -> Moments:
        """The moments of some rows, in one pass."""
        pieces = [rows[share] for share in shares(len(rows), len(rows) * self.row_cost)]
        return self.merge(parallel_map(lambda piece: self._of(left, right, piece), pieces))

    def of_shifted(self, shifted: Iterator[Floats], count: int, shift: Floats) -> Moments:
        """The same from blocks of rows that a rough centre has been taken from."""
        offset, products = self._centre(shifted, count)
        return Moments(count, shift + offset, products)

    @property
    def row_cost(self) -> int:
        """Roughly the operations that one row takes, with its reading from memory."""
        return self.size + 50 * self.width

    @property
    def rows_for_a_downdate(self) -> int:
        """How many rows could be read for the cost of `without`."""
        return 0

    def from_root(self, root: Moments) -> Moments:
        """The same moments as `root`, which has the form `Root`."""
        return Moments(root.count, root.mean, self.products(root.products))

    def merge(self, parts: Sequence[Moments]) -> Moments:
        """Scatter within the parts plus scatter between their means (Chan, Golub and LeVeque)."""
        if len(parts) == 1:
            return parts[0]
        counts = np.array([part.count for part in parts])
        offsets = np.array([part.mean for part in parts]) - parts[0].mean
        shift = counts @ offsets / counts.sum()
        between = self.products((offsets - shift) * np.sqrt(counts)[:, None])
        products = self._add(between, [part.products for part in parts])
        return Moments(int(counts.sum()), parts[0].mean + shift, products)

    def without(self, total: Moments, part: Moments) -> Moments | None:
        """Undo a merge, unless that would cancel digits, as it does when `part` has an outlier."""
        count = total.count - part.count
        gap = total.mean - part.mean
        between = self.products(gap[None] * np.sqrt(total.count * part.count / count))
        products = self._less(total.products, part.products, between)
        if products is None:
            return None
        return Moments(count, total.mean + gap * (part.count / count), products)

    def _less(self, total: Floats, part: Floats, between: Floats) -> Floats | None:
        between += part
        remainder = np.subtract(total, between, out=between)
        has_cancelled = (self.squares(remainder) < _LEAST_REMAINDER * self.squares(total)).any()
        return None if has_cancelled else remainder

    def _add(self, total: Floats, terms: Sequence[Floats]) -> Floats:
        for term in terms:
            total += term
        return total

    def _of(self, left: RowSource, right: Floats, rows: Indexes) -> Moments:
        shift = np.concatenate([rough_centre(left, rows), rough_centre(right, rows)])
        return self.of_shifted(self._shifted(left, right, rows, shift), len(rows), shift)

    def _shifted(
        self, left: RowSource, right: Floats, rows: Indexes, shift: Floats
    ) -> Iterator[Floats]:
        """Blocks of [left | right] - shift, each in the same buffer."""
        # With fewer rows than this, adding up the products would cost more than making them.
        cuts = list(blocks(len(rows), self.width, at_least=2 * self.size // self.width + 16))
        buffer = np.empty((cuts[0].stop, self.width))
        split = self.n_left
        for cut in cuts:
            block = buffer[: cut.stop - cut.start]
            np.subtract(take_rows(left, rows[cut]), shift[:split], out=block[:, :split])
            np.subtract(take_rows(right, rows[cut]), shift[split:], out=block[:, split:])
            yield block

    def _centre(self, shifted: Iterator[Floats], count: int) -> tuple[Floats, Floats]:
        """The mean of rows that are nearly centred already, and their products about it."""
        first = next(shifted)
        sums, products = np.ones(len(first)) @ first, self.products(first)
        for block in shifted:
            sums += np.ones(len(block)) @ block
            products += self.products(block)
        products -= self.products(sums[None] / np.sqrt(count))
        return sums / count, products


class Scatter(Form):
    """ZᵀZ. The fastest full form, but it squares the condition number."""

    def products(self, rows: Floats) -> Floats:
        return np.outer(rows, rows) if len(rows) == 1 else rows.T @ rows

    def squares(self, products: Floats) -> Floats:
        return products.diagonal()


class Marginal(Form):
    """Each column's square (row 0) and its products with the right-hand columns (the rest)."""

    @property
    def size(self) -> int:
        return self.width * (1 + self.width - self.n_left)

    def products(self, rows: Floats) -> Floats:
        return np.vstack([column_squares(rows), rows[:, self.n_left :].T @ rows])

    def squares(self, products: Floats) -> Floats:
        squares: Floats = products[0]
        return squares


class Root(Form):
    """R of Z = QR. A few rows that stand for all of them, as accurately as the rows themselves."""

    @property
    def rows_for_a_downdate(self) -> int:
        return 8 * self.width

    def products(self, rows: Floats) -> Floats:
        return rows

    def squares(self, products: Floats) -> Floats:
        return column_squares(products)

    def _less(self, total: Floats, part: Floats, between: Floats) -> Floats | None:
        # With the removed rows as AR, what remains is Rᵀ(I - AᵀA)R, and nothing is squared but A.
        units = np.sqrt(reciprocal(column_squares(total)))
        shares = np.linalg.lstsq((total * units).T, (np.vstack([part, between]) * units).T)[0]
        remainder = np.eye(len(total)) - shares @ shares.T
        if not is_positive_definite(remainder - _LEAST_REMAINDER * np.eye(len(total))):
            return None
        return np.linalg.cholesky(remainder).T @ total

    def _add(self, total: Floats, terms: Sequence[Floats]) -> Floats:
        short = np.vstack([total, *(term for term in terms if len(term) < self.width)])
        return triangular_root([*(term for term in terms if len(term) >= self.width), short])

    def _centre(self, shifted: Iterator[Floats], count: int) -> tuple[Floats, Floats]:
        # Eliminating a leading column of ones is centring.
        root = triangular_root(np.column_stack([np.ones(len(block)), block]) for block in shifted)
        return root[0, 1:] / root[0, 0], root[1:, 1:]
