"""Components of a whole kernel matrix, whether it was computed here or by the caller."""

from collections.abc import Sequence

from pcr_core.axes.leave_one_out import can_downdate, record_downdates
from pcr_core.axes.wide import dual_components
from pcr_core.folds import Fold
from pcr_core.linalg.arrays import Floats
from pcr_core.linalg.eigen import is_solved_densely
from pcr_core.linalg.threads import parallel_each
from pcr_core.solving.components import Components
from pcr_core.solving.held_out import HeldOutErrors
from pcr_core.solving.problem import Problem

_ROUNDING = 1e-13
"""A kernel's values are rounded, so eigenvalues below this share of its norm mean nothing."""


def kernel_reach(n_rows: int, count: int) -> int:
    count = max(count, 160)
    return n_rows if is_solved_densely(n_rows * 3 // 4, count) else count


def kernel_components(matrix: Floats, problem: Problem, fold: Fold, count: int) -> Components:
    components, cancelled = dual_components(matrix, problem.Y, fold, min(count, fold.n_train - 1))
    values = components.eigenvalues
    return components.first(
        int((values > _ROUNDING * (values.max(initial=0) + abs(cancelled))).sum())
    )


def cross_validate_matrix(
    matrix: Floats, problem: Problem, folds: Sequence[Fold], setting: int, errors: HeldOutErrors
) -> None:
    if can_downdate(problem, folds):
        whole = kernel_components(matrix, problem, problem.whole, len(matrix))
        folds = record_downdates(whole, problem.Y, folds, setting, errors)

    def record(fold: Fold) -> None:
        errors.record(fold, setting, kernel_components(matrix, problem, fold, errors.count))

    parallel_each(record, folds, 20 * len(matrix) ** 3)
