"""The idea that every method shares: rows map to scores, and the targets are regressed on them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pcr_core.linalg.arrays import Floats, Indexes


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
    taken: Indexes | None = None
    """Set by `take`; read it as `numbers`."""

    def __len__(self) -> int:
        return len(self.eigenvalues)

    @property
    def numbers(self) -> Indexes:
        """Each component's place in the decomposition that it came from, counting from 0."""
        return np.arange(len(self)) if self.taken is None else self.taken

    def take(self, chosen: Indexes | slice) -> "Components":
        return replace(
            self,
            directions=self.directions[:, chosen],
            eigenvalues=self.eigenvalues[chosen],
            effects=self.effects[chosen],
            taken=self.numbers[chosen],
        )

    def first(self, count: int) -> "Components":
        return self.take(slice(count))

    def with_fixed_signs(self) -> "Components":
        """Make the largest entry of each direction positive; the first, where several tie."""
        sizes = np.abs(self.directions)
        largest = (sizes >= (1 - 1e-6) * sizes.max(axis=0)).argmax(axis=0)
        signs = np.sign(self.directions[largest, np.arange(len(self))])
        return replace(
            self, directions=self.directions * signs, effects=self.effects * signs[:, None]
        )

    def scores(self, rows: Indexes) -> Floats:
        return self.project(rows, self.directions)

    def path(self, rows: Indexes, count: int) -> Floats:
        """Predictions with 0 to `count` components, as (rows, count + 1, targets)."""
        return cumulative_path(self.target_mean, self.scores(rows), self.effects, count)

    def explained_squares(self) -> Floats:
        """What each component takes off each target's residual sum of squares."""
        return self.effects**2 * self.eigenvalues[:, None]


def cumulative_path(target_mean: Floats, scores: Floats, effects: Floats, count: int) -> Floats:
    """Add one component at a time. Past the last one, the prediction stays as it is."""
    n_rows, available = scores.shape
    path = np.zeros((n_rows, count + 1, effects.shape[-1]))
    path[:, 0] = target_mean
    np.multiply(scores[..., None], effects, out=path[:, 1 : available + 1])
    return np.cumsum(path, axis=1, out=path)
