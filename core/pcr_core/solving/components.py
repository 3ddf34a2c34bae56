"""The idea that every method shares: rows map to scores, and the targets are regressed on them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pcr_core.linalg.arrays import Floats, Indexes, blocks, column_squares, reciprocal
from pcr_core.solving.columns import Columns


@dataclass(frozen=True)
class Totals:
    """Of some rows' residuals, as (steps, targets)."""

    sums: Floats
    squares: Floats


@dataclass(frozen=True)
class Components:
    """Directions learned from one fold's training rows, over which their scores are orthogonal.

    Because of that, a component's effect does not depend on which others are used, and one
    decomposition gives the predictions for every number of components.
    """

    project: Callable[[Indexes, Floats], Floats]
    """Multiplies the centred features of some of the problem's rows by directions."""
    directions: Floats
    eigenvalues: Floats
    """Each score's sum of squares over the training rows."""
    effects: Floats
    """The slope of each target (columns) on each score (rows)."""
    target_mean: Floats
    total_squares: float
    """What the eigenvalues of all possible components would add up to."""
    patterns: Floats | None = None
    """The slope of each feature on each score, where that is not the direction itself."""
    own_loadings: Floats | None = None
    """What the method calls its loadings, where that is neither of the above."""
    kept_shares: Floats | None = None
    """The share of its least-squares effect that each component keeps, if not all of it."""
    row_scores: Floats | None = None
    row_squares: Floats | None = None
    """Every row's scores and squared length, where a decomposition of all gave them for free."""
    stops_early: bool = False
    """Whether fainter components were left out, which a wider search must ask for again."""
    taken: Indexes | None = None
    """Set by `take`; read it as `numbers`."""

    def __len__(self) -> int:
        return len(self.eigenvalues)

    @property
    def numbers(self) -> Indexes:
        """Each component's place in the decomposition that it came from, counting from 0."""
        return np.arange(len(self)) if self.taken is None else self.taken

    @property
    def loadings(self) -> Floats:
        return reported_loadings(self.own_loadings, self.patterns, self.directions)

    @property
    def explained_shares(self) -> Floats:
        """The share of the features' variance that each score accounts for."""
        lengths = 1 if self.patterns is None else column_squares(self.patterns)
        return self.eigenvalues * lengths / self.total_squares

    def take(self, chosen: Indexes | slice) -> "Components":
        return replace(
            self._with_vectors(lambda vectors: vectors[:, chosen]),
            eigenvalues=self.eigenvalues[chosen],
            effects=self.effects[chosen],
            kept_shares=None if self.kept_shares is None else self.kept_shares[chosen],
            taken=self.numbers[chosen],
        )

    def first(self, count: int) -> "Components":
        return self.take(slice(count))

    def above_rounding(self, columns: Columns) -> "Components":
        """Without the last components, if they are only the rounding of the stored values."""
        is_real = np.sqrt(self.eigenvalues) > columns.rounding_along(self.directions)
        return self.first(int(np.flatnonzero(is_real).max(initial=-1)) + 1)

    def with_fixed_signs(self) -> "Components":
        """Make the largest loading of each component positive; the first, where several tie."""
        vectors, signs = self.loadings.T, np.empty(len(self))
        for cut in blocks(*vectors.shape):
            sizes = np.abs(vectors[cut], order="C")
            largest = (sizes >= (1 - 1e-6) * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
            signs[cut] = np.sign(vectors[cut][np.arange(len(sizes)), largest])
        flipped = self._with_vectors(lambda vectors: vectors * signs)
        return replace(flipped, effects=self.effects * signs[:, None])

    def scores(self, rows: Indexes) -> Floats:
        if self.row_scores is not None:
            return self.row_scores[rows]
        return self.project(rows, self.directions)

    def path(self, rows: Indexes, count: int) -> Floats:
        """Predictions with 0 to `count` components, as (rows, count + 1, targets)."""
        return cumulative_path(self.target_mean, self.scores(rows), self.effects, count)

    def explained_squares(self) -> Floats:
        """What each component takes off each target's residual sum of squares."""
        gains = 1 if self.kept_shares is None else 2 * reciprocal(self.kept_shares) - 1
        return self.effects**2 * (self.eigenvalues * gains)[:, None]

    def _with_vectors(self, change: Callable[[Floats], Floats]) -> "Components":
        return replace(
            self,
            directions=change(self.directions),
            patterns=None if self.patterns is None else change(self.patterns),
            own_loadings=None if self.own_loadings is None else change(self.own_loadings),
            row_scores=None if self.row_scores is None else change(self.row_scores),
        )


def reported_loadings(own: Floats | None, patterns: Floats | None, directions: Floats) -> Floats:
    return next(vectors for vectors in (own, patterns, directions) if vectors is not None)


def cumulative_path(target_mean: Floats, scores: Floats, effects: Floats, count: int) -> Floats:
    """Add one component at a time. Past the last one, the prediction stays as it is."""
    n_rows, available = scores.shape
    path = np.zeros((n_rows, count + 1, effects.shape[-1]))
    path[:, 0] = target_mean
    np.multiply(scores[..., None], effects, out=path[:, 1 : available + 1])
    return np.cumsum(path, axis=1, out=path)
