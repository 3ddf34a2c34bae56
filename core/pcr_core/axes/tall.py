"""More rows than columns: each fold is a p-by-p matrix of moments."""

from functools import partial

import numpy as np

from pcr_core.axes.guard import PrincipalAxes
from pcr_core.columns import Columns
from pcr_core.components import Components
from pcr_core.folds import Fold
from pcr_core.linalg.arrays import Floats, reciprocal
from pcr_core.linalg.eigen import Dense, leading_eigenpairs, singular_triplets
from pcr_core.linalg.moments import Moments, Root, Scatter
from pcr_core.linalg.threads import once
from pcr_core.problem import FoldMoments, Problem


class TallAxes(PrincipalAxes):
    def __init__(self, problem: Problem) -> None:
        self._scatter = FoldMoments(problem, Scatter)
        self._roots = once(lambda: FoldMoments(problem, Root))
        super().__init__(problem, self._scatter.columns(self._scatter.total))

    def _fast(self, fold: Fold, count: int) -> tuple[Components, float]:
        moments = self._scatter.training(fold)
        columns = self._scatter.columns(moments)
        weights = columns.weights
        scatter, cross = np.hsplit(moments.products[: len(weights)], [len(weights)])
        if (weights != 1).any():
            scatter = scatter * weights * weights[:, None]
        count = min(count, int(columns.varying.sum()))
        eigenvalues, directions = leading_eigenpairs(Dense(scatter), count)
        products = directions.T @ (cross * weights[:, None])
        return self._regress(moments, columns, eigenvalues, directions, products), 0.0

    def _exact(self, fold: Fold, count: int) -> Components:
        moments = self._roots().training(fold)
        columns = self._roots().columns(moments)
        features, targets = np.hsplit(moments.products, [len(columns.centre)])
        left, values, directions = singular_triplets(features * columns.weights, fold.n_train)
        products = (left * values).T @ targets
        return self._regress(moments, columns, values**2, directions, products).first(count)

    def _regress(
        self,
        moments: Moments,
        columns: Columns,
        eigenvalues: Floats,
        directions: Floats,
        products: Floats,
    ) -> Components:
        """`products` are those of the scores with the centred targets."""
        return Components(
            project=partial(columns.project, self.problem.X),
            directions=directions * columns.varying[:, None],
            eigenvalues=eigenvalues,
            effects=products * reciprocal(eigenvalues)[:, None],
            target_mean=moments.mean[len(directions) :],
            total_squares=columns.total_squares,
        )
