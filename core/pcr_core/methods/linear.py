"""Linear PCR, with components in order of variance or of association with the targets."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
from typing_extensions import TypeAliasType

from pcr_core.axes import principal_axes
from pcr_core.axes.leave_one_out import can_downdate, record_downdates
from pcr_core.cost import Cost, Workload
from pcr_core.folds import Fold
from pcr_core.linalg.arrays import column_squares, reciprocal
from pcr_core.linalg.eigen import is_solved_densely
from pcr_core.methods.base import Method, Solver
from pcr_core.solving.components import Components
from pcr_core.solving.held_out import HeldOutErrors
from pcr_core.solving.problem import Problem
from pcr_core.solving.wanted import FIRST_LIMIT, Wanted

if TYPE_CHECKING:
    from pcr_core.spec import FitSpec


ComponentOrder = TypeAliasType("ComponentOrder", Literal["variance", "association"])

_MANY_ROWS = 1_000  # past here, predicting with every component costs more than finding it


class LinearMethod(Method):
    """Least squares on the leading principal components."""

    kind: Literal["linear"] = "linear"
    """Names the method."""
    order: ComponentOrder = "variance"
    """`association` ranks the first `max_components` components (by default 20, or `n_components`
    if that is more) by their squared correlation with the outcome."""

    def solver(self, problem: Problem, spec: "FitSpec") -> Solver:
        if self.order == "variance":
            return VarianceOrder(problem, self, spec)
        pool = spec.max_components or max(FIRST_LIMIT, spec.n_components or 0)
        return AssociationOrder(problem, self, pool)

    def cost(self, work: Workload) -> Cost:
        count = work.components(work.short_side)
        if work.n_folds == work.n_rows:  # downdates start from every component
            return work.principal_axes(work.short_side) + work.bookkeeping(count)
        return work.principal_axes(count) + work.bookkeeping(count)

    @property
    def needs_only_moments(self) -> bool:
        return self.order == "variance"

    def selection_rules(self) -> tuple[str, ...]:
        in_variance_order = ("variance", "park", "mallows_cp") if self.order == "variance" else ()
        return super().selection_rules() + in_variance_order

    @property
    def has_std_errors(self) -> bool:
        return self.order == "variance"


def axes_reach(problem: Problem, count: int) -> int:
    """Twice the principal axes cost far less than twice the time, so skip every other round."""
    (n_rows, n_features), rank = problem.X.shape, problem.largest_rank
    if count <= FIRST_LIMIT:  # the first round, which is often the last
        passes_dominate = problem.relearn or (problem.scale and n_features > 4 * n_rows)
        is_small = rank <= 4 * count and n_rows <= _MANY_ROWS
        return 4 * count if passes_dominate or is_small else count
    is_dense = count > 2 * FIRST_LIMIT and is_solved_densely(rank, 2 * count)
    return rank if is_dense or rank <= 4 * count else 2 * count


class VarianceOrder(Solver):
    def __init__(self, problem: Problem, method: Method, spec: "FitSpec") -> None:
        self._axes = principal_axes(problem, spec.first_count)
        super().__init__(problem, self._axes.columns, [method])

    def components(self, fold: Fold, setting: int, count: int) -> Components:
        return self._axes.components(fold, Wanted(count))

    def cross_validate(self, folds: Sequence[Fold], errors: HeldOutErrors) -> None:
        problem = self.problem
        if can_downdate(problem, folds):
            whole = self._axes.components(problem.whole, Wanted(problem.largest_rank))
            folds = record_downdates(whole, problem.Y, folds, 0, errors)
        super().cross_validate(folds, errors)

    def reach(self, count: int) -> int:
        return axes_reach(self.problem, count)

    def record(self, fold: Fold, errors: HeldOutErrors) -> None:
        components = self._axes.components(fold, errors.wanted)
        errors.record(fold, 0, components, self._axes.test_totals(fold, components))


class AssociationOrder(Solver):
    def __init__(self, problem: Problem, method: LinearMethod, pool: int) -> None:
        self._axes = principal_axes(problem, pool)
        super().__init__(problem, self._axes.columns, [method])
        self.most_components = min(pool, self.most_components)

    def components(self, fold: Fold, setting: int, count: int) -> Components:
        pool = self.most_components
        components = self._axes.components(fold, Wanted(max(count, pool)))
        targets = self.problem.Y[fold.train]
        targets -= targets[0]  # a target that is constant in this fold becomes exactly 0
        target_squares = column_squares(targets - targets.mean(axis=0))
        r_squared = components.explained_squares()[:pool] @ reciprocal(target_squares)
        order = np.arange(len(components))
        order[:pool] = np.argsort(-r_squared, kind="stable")
        return components.take(order[:count])
