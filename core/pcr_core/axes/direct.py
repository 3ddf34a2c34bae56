"""Many rows and many columns, but few components: iterate on X, and form no matrix of products.

How long that takes depends on the spectrum, which is not known in advance. So it may use only as
much work as the matrix would have cost, and then hands over to the route that forms it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from pcr_core.axes.guard import PrincipalAxes
from pcr_core.folds import Fold
from pcr_core.linalg.arrays import Floats, Indexes, reciprocal
from pcr_core.linalg.lanczos import block_lanczos, ends_in_noise
from pcr_core.linalg.moments import Marginal
from pcr_core.linalg.threads import once, parallel_sum, shares
from pcr_core.solving.columns import Columns
from pcr_core.solving.components import Components
from pcr_core.solving.problem import FoldMoments, Problem
from pcr_core.solving.wanted import Wanted


def may_iterate(problem: Problem, count: int) -> bool:
    """Whether `count` components could converge in time, on a spectrum that falls quickly."""
    return not problem.condensed and _affordable_vectors(problem) >= 2 * count + 48


def _affordable_vectors(problem: Problem) -> int:
    """How many Lanczos vectors each fit can have for the cost of the products that they replace."""
    n_rows, n_features = problem.X.shape
    folds_share_them = n_rows > n_features or not problem.scale
    fits_per_matrix = (len(problem.folds) + 1) / 2 if problem.folds and folds_share_them else 1
    return int(min(n_rows, n_features) / (8 * fits_per_matrix))


@dataclass(frozen=True)
class _Scatter:
    """ZᵀZ of a fold's centred and scaled training rows, applied without copying them."""

    X: Floats
    columns: Columns
    left_out: Indexes

    def times(self, rows: Floats) -> Floats:
        weights, centre = self.columns.weights, self.columns.centre
        weighted = rows * weights

        def over(share: slice) -> Floats:
            scores = weighted @ self.X[share].T - (weighted @ centre)[:, None]
            ends = self.left_out.searchsorted([share.start, share.stop])
            scores[:, self.left_out[slice(*ends)] - share.start] = 0
            image: Floats = scores @ self.X[share] - np.outer(scores.sum(axis=1), centre)
            return image

        return parallel_sum(over, shares(len(self.X), 60 * self.X.size)) * weights


class DirectAxes(PrincipalAxes):
    def __init__(self, problem: Problem, by_products: Callable[[Problem], PrincipalAxes]) -> None:
        self._moments = FoldMoments(problem, Marginal)
        self._by_products = once(partial(by_products, problem))
        super().__init__(problem, self._moments.columns(self._moments.total))

    def components(self, fold: Fold, wanted: Wanted) -> Components:
        count = wanted.count
        fast = self._iterate(fold, count) if may_iterate(self.problem, count) else None
        found = None if fast is None else wanted.accept(fast)
        return self._by_products().components(fold, wanted) if found is None else found

    def _iterate(self, fold: Fold, count: int) -> Components | None:
        X, moments = self.problem.X, self._moments.training(fold)
        columns = self._moments.columns(moments)
        if not columns.are_near_origin:
            return None
        scatter = _Scatter(X, columns, fold.left_out)
        capacity = _affordable_vectors(self.problem)
        gives_up = ends_in_noise(columns.total_squares, min(X.shape))
        if not (pairs := block_lanczos(scatter.times, X.shape[1], count, capacity, gives_up)):
            return None
        eigenvalues, directions = pairs
        directions[~columns.varying] = 0
        cross = moments.products[1:, : X.shape[1]] * columns.weights
        return Components(
            project=partial(columns.project, X),
            directions=directions,
            eigenvalues=eigenvalues,
            effects=(cross @ directions * reciprocal(eigenvalues)).T,
            target_mean=moments.mean[X.shape[1] :],
            total_squares=columns.total_squares,
        )
