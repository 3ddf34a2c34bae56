"""A small table with the same products as a fold's training rows, for methods that iterate.

It comes from QR, so unlike a matrix of moments it is as accurate as the rows themselves.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pcr_core.cost import Cost, Workload
from pcr_core.folds import Fold
from pcr_core.linalg.arrays import EPSILON, Floats, Indexes, column_squares, rough_centre
from pcr_core.linalg.moments import Marginal, Root
from pcr_core.linalg.shifted import ShiftedRows
from pcr_core.solving.columns import Columns
from pcr_core.solving.components import Components
from pcr_core.solving.problem import FoldMoments, Problem


@dataclass(frozen=True)
class StandIn:
    """Centred and scaled features, and centred targets."""

    features: Floats
    targets: Floats
    target_mean: Floats
    project: Callable[[Indexes, Floats], Floats]
    columns: Columns
    rounding: float
    """A score no longer than this is the rounding of the arithmetic."""

    def regress(
        self, directions: Floats, scores: Floats, patterns: Floats, loadings: Floats | None = None
    ) -> Components:
        """Regress the targets on orthogonal scores that a method found in the features."""
        eigenvalues = column_squares(scores)
        components = Components(
            project=self.project,
            directions=directions,
            eigenvalues=eigenvalues,
            effects=scores.T @ self.targets / eigenvalues[:, None],
            target_mean=self.target_mean,
            total_squares=self.columns.total_squares,
            patterns=patterns,
            own_loadings=loadings,
        )
        return components.above_rounding(self.columns)


class StandIns:
    def __init__(
        self, problem: Problem, *, may_rotate_columns: bool, is_brief: bool = False
    ) -> None:
        """A method that no rotation of the columns can change also gets fewer columns.

        One that `is_brief` reads the rows too few times to repay a QR, and gets them as they are.
        """
        X = problem.X
        n_rows, n_features = X.shape
        self._problem = problem
        self._epsilon = max(problem.n_samples, n_features) * EPSILON
        is_tall = _is_worth_a_qr(n_features, n_rows) and not is_brief
        self._has_roots = is_tall or bool(problem.condensed)
        self._moments = FoldMoments(problem, Root if self._has_roots else Marginal)
        self.columns = self._moments.columns(self._moments.total)
        self._rotated: StandIns | None = None
        is_wide = not self._has_roots and _is_worth_a_qr(n_rows, n_features)
        folds_share_x = problem.folds and not (problem.scale or problem.relearn)
        if may_rotate_columns and is_wide and folds_share_x and not is_brief:
            rows = ShiftedRows(X, rough_centre(X, np.arange(n_rows)), self.columns.weights)
            rotated = replace(problem, X=np.ascontiguousarray(rows.coordinates()))
            self._rotated = StandIns(rotated, may_rotate_columns=False)

    @property
    def size(self) -> int:
        """About the number of values in a fold's stand-in."""
        if self._rotated:
            return self._rotated.size
        X, Y = self._problem.X, self._problem.Y
        width = int(X.shape[1] + Y.shape[1])
        return width * (width if self._has_roots else len(X))

    def of(self, fold: Fold) -> StandIn:
        """The whole fold always keeps the columns of X, which the model will need."""
        if self._rotated and not fold.is_whole:
            rotated = self._rotated.of(fold)
            # Rotating spreads the rounding of a row's largest values over all of its columns.
            inherited = self._epsilon * np.linalg.norm(rotated.columns.centre)
            inherited += self.columns.typical_rounding
            return replace(rotated, rounding=rotated.rounding + float(inherited))
        X, Y = self._problem.X, self._problem.Y
        moments = self._moments.training(fold)
        columns = self._moments.columns(moments)
        target_mean = moments.mean[X.shape[1] :]
        if self._has_roots:
            features, targets = np.hsplit(moments.products.copy(), [X.shape[1]])
        else:
            features, targets = X[fold.train], Y[fold.train] - target_mean
            features -= columns.centre
            features -= features.mean(axis=0)  # what the rounding of a large centre left behind
        features *= columns.weights
        project = partial(columns.project, X)
        rounding = self._epsilon * columns.total_squares**0.5
        return StandIn(features, targets, target_mean, project, columns, rounding)


def iteration_cost(work: Workload, copies: int, per_value: int, per_component: float) -> Cost:
    """Of a method that copies each stand-in, and works through it once for each component."""
    count, n_features = work.components(work.short_side, usual=40), work.n_features
    size = (n_features if _is_worth_a_qr(n_features, work.n_rows) else work.n_rows) * n_features
    rounds = 1 if work.asked_components else 2  # a search that doubles repeats as much again
    operations = rounds * work.n_fits * count * (per_value * size + per_component + 2e6)
    values = work.threads * (copies * size + 4 * count * n_features)
    return Cost.of(values, operations) + work.principal_axes(count) + work.bookkeeping(count)


def _is_worth_a_qr(short_side: int, long_side: int) -> bool:
    # Past a short side of 1,000, QR costs more than iterating on the rows themselves.
    return 2 * short_side < long_side and short_side <= 1_000
