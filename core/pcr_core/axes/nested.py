"""Principal axes of the first m columns of a ranking, for many m."""

from collections.abc import Iterator, Sequence

import numpy as np

from pcr_core.axes import principal_axes
from pcr_core.axes.tall import TallAxes
from pcr_core.axes.wide import dual_components
from pcr_core.folds import Fold
from pcr_core.linalg.arrays import Indexes
from pcr_core.linalg.shifted import add_columns, shifted_columns
from pcr_core.linalg.threads import once
from pcr_core.solving.columns import Columns
from pcr_core.solving.components import Components
from pcr_core.solving.problem import Problem
from pcr_core.solving.wanted import Wanted


class NestedAxes:
    def __init__(self, problem: Problem, sizes: Sequence[int], count: int) -> None:
        """`sizes` ascend. `count` is how many components will be asked for first."""
        self._problem = problem
        self._sizes = sizes
        n_rows, n_features = problem.X.shape
        # Where all columns are few, their moments serve every fold's ranking.
        is_shared = n_features < n_rows and n_features <= 3 * sizes[-1]
        self._shared = TallAxes(problem) if is_shared and problem.folds else None
        self._of_all_columns = once(lambda: principal_axes(problem, count))
        self._by_column = once(lambda: shifted_columns(problem.X))
        if problem.folds and not problem.relearn:  # made now, while every core is free to help
            if n_rows <= sizes[-1] == n_features:
                self._of_all_columns()
            if any(n_rows <= size < n_features for size in sizes):
                self._by_column()

    def components(
        self, fold: Fold, columns: Columns, ranking: Indexes, wanted: Wanted
    ) -> Iterator[Components]:
        """For each size in turn. `columns` describes the fold's training rows."""
        if self._shared:
            subsets = [np.sort(ranking[:size]) for size in self._sizes]
            yield from self._shared.of_subsets(fold, subsets, wanted)
            return
        few = [size for size in self._sizes if size < fold.n_train]
        if few:
            best = TallAxes(self._restricted(fold, ranking[: few[-1]]))
            yield from best.of_subsets(fold, [np.arange(size) for size in few], wanted)
        many = self._sizes[len(few) :]
        ends_with_all = bool(many) and many[-1] == len(ranking)
        if growing := many[: len(many) - ends_with_all]:
            yield from self._by_growing_gram(fold, columns, ranking, growing, wanted)
        if ends_with_all:  # which no ranking changes, so the folds can share their work
            yield self._of_all_columns().components(fold, wanted)

    def _by_growing_gram(
        self, fold: Fold, columns: Columns, ranking: Indexes, sizes: Sequence[int], wanted: Wanted
    ) -> Iterator[Components]:
        """A Gram matrix is a sum over columns, so each size adds only its new ones."""
        Y, weights = self._problem.Y, columns.weights
        count = min(wanted.count, fold.n_train - 1)
        gram = np.zeros((len(Y), len(Y)))
        for start, size in zip([0, *sizes], sizes, strict=False):
            add_columns(gram, self._by_column(), ranking[start:size], weights)
            if (found := wanted.accept(*dual_components(gram, Y, fold, count))) is not None:
                yield found  # it reads `gram`, so it must be used before the next is asked for
            else:
                axes = principal_axes(self._restricted(fold, ranking[:size]), count)
                yield axes.components(fold, wanted)

    def _restricted(self, fold: Fold, used: Indexes) -> Problem:
        return self._problem.for_fold(fold, self._problem.X.take(used, axis=1))
