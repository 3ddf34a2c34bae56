"""What a method is asked to solve, and the moments of each fold's training rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from pcr_core.folds import Fold, Folds
from pcr_core.linalg.arrays import SPARE_VALUES, Floats, Indexes, RowSource
from pcr_core.linalg.moments import Form, Moments
from pcr_core.linalg.threads import parallel_map
from pcr_core.progress import Progress
from pcr_core.solving.columns import Columns

_MOST_PARTS = 64  # merging them takes time that grows with the square of their number


@dataclass(frozen=True)
class Condensed:
    """What is known of streamed rows. X then starts with a sample, and goes on with stand-ins."""

    roots: Sequence[Moments]
    """The moments of each fold's rows, in the form `Root`."""
    weights: Floats
    """How many of the streamed rows each row of X counts for."""
    sampled_rows: Indexes
    neighbours: tuple[Floats, Floats, Indexes]
    """X, Y and the fold of some consecutive rows."""


@dataclass(frozen=True)
class Problem:
    X: Floats
    Y: Floats
    scale: bool
    folds: Folds | None
    relearn: Callable[[Fold], Floats] | None = None
    """X as preprocessing that learns from a fold's training rows makes it, if there is any."""
    condensed: Condensed | None = None
    progress: Progress = field(default_factory=Progress)
    only_fold: Fold | None = None
    """Set by `for_fold`."""

    def for_fold(self, fold: Fold, X: Floats) -> "Problem":
        """The problem on an X that was made for one fold, and will be solved for no other."""
        return Problem(X, self.Y, self.scale, Folds(len(X), [fold], []), only_fold=fold)

    @property
    def whole(self) -> Fold:
        return Fold.whole(len(self.X))

    @property
    def n_samples(self) -> int:
        return sum(root.count for root in self.condensed.roots) if self.condensed else len(self.X)

    @property
    def real_rows(self) -> Indexes:
        """The place in the data of each leading row of X that is no stand-in."""
        return self.condensed.sampled_rows if self.condensed else np.arange(len(self.X))

    @property
    def weights(self) -> Floats:
        return self.condensed.weights if self.condensed else np.broadcast_to(1.0, len(self.X))

    @cached_property
    def target_variance(self) -> Floats:
        centred = self.Y - self.weights @ self.Y / self.n_samples
        return self.weights @ centred**2 / self.n_samples

    @property
    def largest_rank(self) -> int:
        return int(min(self.n_samples - 1, self.X.shape[1]))

    @property
    def fold_cost(self) -> int:
        """Roughly the operations of one fold: a decomposition, and a share of a pass over X."""
        n_folds = len(self.folds) if self.folds else 1
        return 20 * self.largest_rank**3 + 100 * self.X.size // (1 if self.scale else n_folds)


class FoldMoments:
    """The moments of [X | Y] over any fold's training rows, for about one pass over the data.

    Where there is room, it keeps the moments of each part and merges those that a fold trains on,
    which cancels nothing. Otherwise it takes the left-out rows away from the total.
    """

    def __init__(
        self,
        problem: Problem,
        form_type: type[Form],
        *,
        by_fold: bool = True,
        source: RowSource | None = None,
    ) -> None:
        """`source` takes the place of X. Without `by_fold`, little but the total is wanted."""
        X, Y = self._X, self._Y = source or problem.X, problem.Y
        self._scale = problem.scale
        form = self._form = form_type(X.shape[1], Y.shape[1])
        parts = problem.folds.parts if problem.folds and by_fold else []
        room = max(problem.X.size // 2, SPARE_VALUES)
        if problem.condensed:
            self._parts = [form.from_root(root) for root in problem.condensed.roots]
        else:
            if len(parts) > _MOST_PARTS or len(parts) * form.size > room:
                parts = []
            self._parts = parallel_map(partial(form.of, X, Y), parts, len(Y) * form.row_cost)
        self._first_rows = np.array([part[0] for part in parts], dtype=np.intp)
        self._widest = problem.only_fold or problem.whole
        self.total = form.merge(self._parts) if self._parts else form.of(X, Y, self._widest.train)
        """Over every row that the problem will be asked to learn from."""

    def must_subtract(self, fold: Fold) -> bool:
        """Whether the fold's moments are not at hand, as the total or a merge of parts."""
        return not (fold.is_whole or fold is self._widest or self._parts)

    def columns(self, moments: Moments) -> Columns:
        return Columns.of(moments, self._form, self._scale)

    def kept_for_test(self, fold: Fold) -> Moments | None:
        """The moments of the fold's test rows, if they are one of the parts that were kept."""
        places = np.flatnonzero(self._first_rows == fold.test[0])
        part = self._parts[places[0]] if len(places) else None
        return (
            part if part and fold.left_out is fold.test and part.count == len(fold.test) else None
        )

    def training(self, fold: Fold) -> Moments:
        if fold.is_whole or fold is self._widest:
            return self.total
        if self._parts:
            places = fold.left_out.searchsorted(self._first_rows)
            is_trained_on = fold.left_out.take(places, mode="clip") != self._first_rows
            return self._form.merge([self._parts[part] for part in np.flatnonzero(is_trained_on)])
        if len(fold.left_out) + self._form.rows_for_a_downdate < fold.n_train:
            left_out = self._form.of(self._X, self._Y, fold.left_out)
            if remainder := self._form.without(self.total, left_out):
                return remainder
        return self._form.of(self._X, self._Y, fold.train)
