"""Held-out errors of every candidate: each setting of a method with each number of components."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pcr_core.folds import Fold, Folds
from pcr_core.linalg.arrays import Floats, Indexes, blocks, seeded_sample
from pcr_core.solving.components import Components, Totals
from pcr_core.solving.problem import Problem
from pcr_core.solving.wanted import Wanted

_SAMPLED_VALUES = 20_000_000  # with very many candidates and targets, fewer rows are sampled
_MOST_SAMPLED_ROWS = 10_000
_FEWEST_SAMPLED_ROWS = 1_000


@dataclass(frozen=True)
class Curves:
    """Pooled errors, as (..., settings, steps, targets). Step k uses k components."""

    count: Floats
    sums: Floats
    squares: Floats
    target_variance: Floats

    def up_to(self, step: int) -> "Curves":
        kept = np.s_[..., : step + 1, :]
        return replace(self, sums=self.sums[kept], squares=self.squares[kept])

    @cached_property
    def rmse(self) -> Floats:
        return np.sqrt(np.maximum(self.squares, 0) / self.count)

    @property
    def standard_error(self) -> Floats:
        """The standard deviation of the residuals over the root of their number."""
        scatter = np.maximum(self.squares - self.sums**2 / self.count, 0)
        return np.sqrt(scatter / np.maximum(self.count - 1, 1) / self.count)

    @cached_property
    def loss(self) -> Floats:
        """One figure for all targets: the mean of each one's squared error over its variance."""
        loss: Floats = self.rmse**2 @ (1 / self.target_variance) / len(self.target_variance)
        return loss


class HeldOutErrors:
    """Collects held-out predictions, from any threads, into sums that do not grow with the rows."""

    def __init__(self, problem: Problem, folds: Folds, n_settings: int, wanted: Wanted) -> None:
        self.wanted = wanted
        self.count = count = wanted.count
        """The most components that a candidate has."""
        self._ends = [count]
        self.problem, Y = problem, problem.Y
        self._weights = problem.weights
        self.fold_of_row = folds.fold_of_row()
        tested = np.flatnonzero(self.fold_of_row >= 0)
        self.n_to_record = len(tested) * n_settings
        self._fold_sizes = np.bincount(self.fold_of_row[tested], problem.weights[tested])
        shape = (n_settings, count + 1, Y.shape[1])
        # Each fold has its own slots, so that threads need no lock and sums keep their order.
        self._sums = np.zeros((len(folds), *shape))
        self._squares = np.zeros((len(folds), *shape))

        affordable = max(_SAMPLED_VALUES // self._sums[0].size, _FEWEST_SAMPLED_ROWS)
        tested = tested[tested < len(problem.real_rows)]
        sample = tested[seeded_sample(len(tested), min(affordable, _MOST_SAMPLED_ROWS))]
        self.sampled_rows = sample
        self._slot_of_row = np.full(len(Y), -1)
        self._slot_of_row[sample] = np.arange(len(sample))
        self.sampled_residuals = np.empty((len(sample), *shape))

    @property
    def last_step(self) -> int:
        """The last that every fold and setting has reached."""
        return min(self._ends)

    def record(
        self, fold: Fold, setting: int, components: Components, totals: Totals | None = None
    ) -> None:
        """Predict a fold's test rows with what was learned from its training rows.

        Given the `totals` of its residuals, only the sampled rows need predicting.
        """
        if components.stops_early:
            self._ends.append(len(components))
        test = fold.test[self._slot_of_row[fold.test] >= 0] if totals else fold.test
        width = max(len(components.directions), self._sums[0, 0].size)
        for cut in blocks(len(test), width, at_least=len(components)):
            self.record_paths(test[cut], setting, components.path(test[cut], self.count)[:, None])
        if totals:
            steps = np.minimum(np.arange(self.count + 1), len(components))
            slot = self.fold_of_row[fold.test[0]], setting
            self._sums[slot], self._squares[slot] = totals.sums[steps], totals.squares[steps]
            self.problem.progress.advance(len(fold.test) - len(test))

    def record_paths(self, rows: Indexes, first_setting: int, paths: Floats) -> None:
        """Take predictions, as (rows, settings, steps, targets), for one fold or one row a fold."""
        settings = slice(first_setting, first_setting + paths.shape[1])
        residuals = np.subtract(self.problem.Y[rows, None, None], paths, out=paths)
        folds = self.fold_of_row[rows]
        if len(rows) and folds[0] == folds[-1]:
            weights, flat = self._weights[rows], residuals.reshape(len(rows), -1)
            self._sums[folds[0], settings] += (weights @ flat).reshape(paths.shape[1:])
            self._squares[folds[0], settings] += (weights @ flat**2).reshape(paths.shape[1:])
        else:
            self._sums[folds, settings] = residuals
            self._squares[folds, settings] = residuals**2
        slots = self._slot_of_row[rows]
        is_sampled = slots >= 0
        self.sampled_residuals[slots[is_sampled], settings] = residuals[is_sampled]
        self.problem.progress.advance(len(rows) * paths.shape[1])

    def pooled(self) -> Curves:
        count = np.array(float(self._fold_sizes.sum()))
        return Curves(
            count, self._sums.sum(axis=0), self._squares.sum(axis=0), self.problem.target_variance
        )

    def without_each(self, folds: Indexes, last_step: int) -> Curves:
        """For each of `folds`, the curves of all the other folds."""
        count = np.subtract(self._fold_sizes.sum(), self._fold_sizes[folds], dtype=np.float64)
        sums, squares = (
            _sums_of_others(by_fold[:, :, : last_step + 1], folds)
            for by_fold in (self._sums, self._squares)
        )
        return Curves(count.reshape(-1, 1, 1, 1), sums, squares, self.problem.target_variance)


def affordable_steps(Y: Floats, n_settings: int) -> int:
    """How many steps can be recorded within the memory that is set aside for it."""
    n_rows, n_targets = Y.shape
    return int(_SAMPLED_VALUES // (min(n_rows, _FEWEST_SAMPLED_ROWS) * n_settings * n_targets))


def _sums_of_others(terms: Floats, chosen: Indexes) -> Floats:
    """By adding those before and after: taking a wild fold off the total would leave rounding."""
    own = terms[chosen]
    others = np.empty_like(own)
    others[:] = np.delete(terms, chosen, axis=0).sum(axis=0)
    others[1:] += own[:-1].cumsum(axis=0)
    others[:-1] += own[:0:-1].cumsum(axis=0)[::-1]
    return others
