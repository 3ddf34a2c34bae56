"""Products of a wide matrix once it is shifted and weighted, made without a copy of it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from pcr_core.linalg.arrays import Floats, Indexes, blocks, rough_centre
from pcr_core.linalg.lapack import triangular_root
from pcr_core.linalg.threads import parallel_map, parallel_sum, shares

Weigh = Callable[[slice, Floats], Floats]
"""The weights of a run of columns, from a look at their shifted values."""


@dataclass(frozen=True)
class ShiftedRows:
    """Z = (matrix - shift) * weights, read in blocks of columns and never held whole."""

    matrix: Floats
    shift: Floats
    weights: Floats | Weigh

    def gram(self) -> Floats:
        """ZZᵀ."""

        def add_up(share: slice) -> Floats:
            products = (block @ block.T for block in self._blocks(share))
            total = next(products)
            for product in products:
                total += product
            return total

        return parallel_sum(add_up, self._shares(len(self.matrix)))

    def coordinates(self) -> Floats:
        """The rows in an orthonormal basis of their span: the same geometry in n columns."""
        roots = parallel_map(
            lambda share: triangular_root(block.T for block in self._blocks(share)),
            self._shares(4 * len(self.matrix)),
        )
        return (roots[0] if len(roots) == 1 else triangular_root(roots)).T

    def _shares(self, cost_per_value: int) -> list[slice]:
        width = len(self.shift)
        return shares(width, len(self.matrix) * width * (cost_per_value + 50))

    def _blocks(self, share: slice) -> Iterator[Floats]:
        """Each in the same buffer."""
        runs = list(_runs(share, len(self.matrix)))
        buffer = np.empty(self.matrix[:, runs[0]].shape)
        for run in runs:
            block = buffer[:, : run.stop - run.start]
            np.subtract(self.matrix[:, run], self.shift[run], out=block)
            weights = self.weights(run, block) if callable(self.weights) else self.weights[run]
            yield _weigh(block, weights)


def shifted_columns(matrix: Floats) -> Floats:
    """One to a row, so that reading them in any order still reads runs of memory."""
    shift, columns = rough_centre(matrix, np.arange(len(matrix))), np.empty(matrix.shape[::-1])

    def fill(cut: slice) -> None:
        np.subtract(matrix.T[cut], shift[cut, None], out=columns[cut])

    parallel_map(fill, list(blocks(len(columns), len(matrix), at_least=64)), 100 * matrix.size)
    return columns


def add_columns(gram: Floats, columns: Floats, chosen: Indexes, weights: Floats) -> None:
    """Add to ZZᵀ some more columns of Z, from `shifted_columns`."""
    for cut in blocks(len(chosen), len(gram), at_least=2 * len(gram)):
        block = _weigh(columns.take(chosen[cut], axis=0), weights[chosen[cut], None])
        gram += block.T @ block


def combine_rows(matrix: Floats, mixes: Floats, shift: Floats | None, weights: Floats) -> Floats:
    """Zᵀ @ mixes. Mixes that sum to 0 cancel a shift, which then serves only to keep digits."""
    combined = np.empty((mixes.shape[1], matrix.shape[1]))

    def fill(share: slice) -> None:
        for run in _runs(share, len(matrix)):
            block = matrix[:, run] if shift is None else matrix[:, run] - shift[run]
            np.matmul(mixes.T, block, out=combined[:, run])
            _weigh(combined[:, run], weights[run])

    parallel_map(fill, shares(len(weights), matrix.size * (2 * len(combined) + 20)))
    return combined.T


def _weigh(block: Floats, weights: Floats) -> Floats:
    """In place. Unscaled columns are spared the pass."""
    if (weights != 1).any():
        block *= weights
    return block


def _runs(share: slice, n_rows: int) -> Iterator[slice]:
    # Each row of a block is a separate stretch of memory, so short ones are slow to read.
    for cut in blocks(share.stop - share.start, n_rows, at_least=max(2 * n_rows, 2_000)):
        yield slice(share.start + cut.start, share.start + cut.stop)
