"""Partial least squares: NIPALS, with several targets divided by their standard deviations."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np

from pcr_core.cost import Cost, Workload
from pcr_core.folds import Fold
from pcr_core.linalg.arrays import Floats, Indexes, blocks, reciprocal
from pcr_core.linalg.eigen import Dense, leading_eigenpairs
from pcr_core.linalg.threads import parallel_each, threads_for
from pcr_core.methods.base import Method, Solver
from pcr_core.solving.components import Components
from pcr_core.solving.held_out import HeldOutErrors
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
        n_features = problem.X.shape[1]
        qr_in_components = n_features / (4 * threads_for(problem.X.size * n_features))
        is_brief = len(problem.folds or ()) <= 1 and spec.first_count < qr_in_components
        return PlsSolver(problem, self, is_brief)


class PlsSolver(Solver):
    def __init__(self, problem: Problem, method: PlsMethod, is_brief: bool) -> None:
        self._stand_ins = StandIns(problem, may_rotate_columns=True, is_brief=is_brief)
        super().__init__(problem, self._stand_ins.columns, [method])

    def components(self, fold: Fold, setting: int, count: int) -> Components:
        return self._together([fold], count)[0]

    def cross_validate(self, folds: Sequence[Fold], errors: HeldOutErrors) -> None:
        def record(group: slice) -> None:
            found = self._together(folds[group], errors.count)
            for fold, components in zip(folds[group], found, strict=True):
                errors.record(fold, 0, components)

        # On small tables the time goes to Python's steps, which folds can take together.
        parallel_each(record, list(blocks(len(folds), self._stand_ins.size)), self.fold_cost)

    def _together(self, folds: Sequence[Fold], count: int) -> list[Components]:
        tables = [self._stand_ins.of(fold) for fold in folds]
        Z, Y = _stack([it.features for it in tables]), _stack([it.targets for it in tables]).mT
        Y = Y * np.sqrt(reciprocal(np.vecdot(Y, Y)))[..., None]
        counts = np.array([min(count, fold.n_train - 1, self.most_components) for fold in folds])
        found = _nipals(Z, Y, counts, np.array([table.rounding for table in tables]))
        return [
            table.regress(directions, scores[: len(table.targets)], loadings)
            for table, (directions, scores, loadings) in zip(tables, found, strict=True)
        ]


def _stack(tables: Sequence[Floats]) -> Floats:
    """The shorter ones end in rows of zeros, which add to no product."""
    if len(tables) == 1:
        return tables[0][None]
    stack = np.zeros((len(tables), max(map(len, tables)), tables[0].shape[1]))
    for layer, table in zip(stack, tables, strict=True):
        layer[: len(table)] = table
    return stack


def _nipals(Z: Floats, Y: Floats, counts: Indexes, roundings: Floats) -> Iterator[list[Floats]]:
    """Each table's directions, scores and loadings as columns; fewer if it runs out of rank.

    Tables lie along the first axis, and Y has a row for each target. Z is never deflated. Instead
    each weight and score is made orthogonal to the earlier ones, which is as stable
    (Björck and Indahl 2017) and only reads Z.
    """
    (n_tables, n_rows, n_features), count = Z.shape, counts.max()
    # Until the end, each direction is scaled to give a score of unit length.
    weights, directions = np.zeros((2, n_tables, count, n_features))
    scores, lengths = np.zeros((n_tables, count, n_rows)), np.zeros((n_tables, count, 1))
    for k in range(count):
        new, old = np.s_[:, k : k + 1], np.s_[:, :k]
        weight = _dominant_mix(Y @ Z)
        for _ in range(2):
            weight = weight - weight @ weights[old].mT @ weights[old]
        weights[new] = weight * reciprocal(np.sqrt(weight @ weight.mT))
        score, direction = weights[new] @ Z.mT, weights[new].copy()
        for _ in range(2):
            overlap = score @ scores[old].mT
            score -= overlap @ scores[old]
            direction -= overlap @ directions[old]
        length = np.sqrt(score @ score.mT)
        lengths[new] = np.where(length > roundings[:, None, None], length, 0)
        if not lengths[new].any():
            break
        inverse = reciprocal(lengths[new])
        scores[new], directions[new] = score * inverse, direction * inverse
        Y = Y - Y @ scores[new].mT * scores[new]
    loadings = scores * reciprocal(lengths) @ Z
    directions *= lengths
    scores *= lengths
    ranks = (lengths[..., 0] > 0).cumprod(axis=1).sum(axis=1)
    for table, kept in enumerate(np.minimum(ranks, counts)):
        yield [vectors[table, :kept].T for vectors in (directions, scores, loadings)]


def _dominant_mix(covariances: Floats) -> Floats:
    """Of the targets' covariances: the mix at which NIPALS's inner iteration would come to rest."""
    if covariances.shape[1] == 1:
        return covariances
    return np.array([leading_eigenpairs(Dense(own @ own.T), 1)[1].T @ own for own in covariances])
