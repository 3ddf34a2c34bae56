"""Partial least squares: NIPALS, with several targets divided by their standard deviations."""

from typing import TYPE_CHECKING, Literal

import numpy as np

from pcr_core.cost import Cost, Workload
from pcr_core.linalg.arrays import Floats, column_squares, reciprocal
from pcr_core.linalg.eigen import Dense, leading_eigenpairs
from pcr_core.linalg.threads import threads_for
from pcr_core.methods.base import Method, Solver
from pcr_core.search.folds import Fold
from pcr_core.search.selection import FIRST_LIMIT
from pcr_core.solving.components import Components
from pcr_core.solving.problem import Problem
from pcr_core.solving.stand_ins import StandIns, iteration_cost

if TYPE_CHECKING:
    from pcr_core.spec import FitSpec


class PlsMethod(Method):
    """Partial least squares: each component has the most covariance with what is still unfitted."""

    kind: Literal["pls"] = "pls"
    """Names the method."""

    def cost(self, work: Workload) -> Cost:
        n_targets = work.n_targets  # each component also takes an eigenvector among them
        mixing = n_targets**2 * (2 * work.n_features + 4 * min(n_targets, 500) + 200)
        cost = iteration_cost(work, copies=1, per_value=20 + 4 * n_targets, per_component=mixing)
        # A solver with one fold or none may be brief, and then copies its rows.
        may_be_brief = work.n_folds <= 1 or not work.shares_work
        return cost + Cost.of(work.size * work.threads * may_be_brief, 0)

    @property
    def needs_only_moments(self) -> bool:
        return True

    def solver(self, problem: Problem, spec: "FitSpec") -> Solver:
        # A QR costs about one component for every four columns, but it can use every core.
        count = spec.max_components or spec.n_components or FIRST_LIMIT
        n_features = problem.X.shape[1]
        qr_in_components = n_features / (4 * threads_for(problem.X.size * n_features))
        is_brief = len(problem.folds or ()) <= 1 and count < qr_in_components
        return PlsSolver(problem, self, is_brief)


class PlsSolver(Solver):
    def __init__(self, problem: Problem, method: PlsMethod, is_brief: bool) -> None:
        self._stand_ins = StandIns(problem, may_rotate_columns=True, is_brief=is_brief)
        super().__init__(problem, self._stand_ins.columns, [method])

    def components(self, fold: Fold, setting: int, count: int) -> Components:
        rows = self._stand_ins.of(fold)
        targets = rows.targets * np.sqrt(reciprocal(column_squares(rows.targets)))
        count = min(count, fold.n_train - 1, self.most_components)
        return rows.regress(*_nipals(rows.features, targets, count, rows.rounding))


def _nipals(Z: Floats, Y: Floats, count: int, rounding: float) -> tuple[Floats, Floats, Floats]:
    """Directions, scores and loadings as columns; fewer than `count` if Z runs out of rank.

    Z is never deflated. Instead each weight and score is made orthogonal to the earlier ones, which
    is as stable (Björck and Indahl 2017) and only reads Z.
    """
    n_rows, n_features = Z.shape
    weights, directions, loadings = np.zeros((3, count, n_features))
    scores = np.zeros((count, n_rows))  # of unit length until the end
    lengths = np.zeros(count)
    covariances = Y.T @ Z
    found = 0
    while found < count:
        weight = _dominant_direction(covariances) @ covariances
        for _ in range(2):
            weight -= (weights[:found] @ weight) @ weights[:found]
        if not (size := np.linalg.norm(weight)):
            break
        weight /= size
        score, direction = Z @ weight, weight.copy()
        for _ in range(2):
            overlap = scores[:found] @ score
            score -= overlap @ scores[:found]
            direction -= (overlap / lengths[:found]) @ directions[:found]
        if (length := np.linalg.norm(score)) <= rounding:
            break
        score /= length
        Y = Y - np.outer(score, score @ Y)
        products = np.vstack([score, Y.T]) @ Z
        covariances = products[1:]
        weights[found], directions[found], loadings[found] = weight, direction, products[0] / length
        scores[found], lengths[found] = score, length
        found += 1
    return directions[:found].T, scores[:found].T * lengths[:found], loadings[:found].T


def _dominant_direction(covariances: Floats) -> Floats:
    """The mix of targets at which NIPALS's inner iteration would come to rest."""
    if len(covariances) == 1:
        return np.ones(1)
    return leading_eigenpairs(Dense(covariances @ covariances.T), 1)[1][:, 0]
