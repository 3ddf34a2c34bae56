"""Run a solver over the folds, and pick among its candidates by their held-out errors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcr_core.folds import Fold, Folds
from pcr_core.linalg.arrays import Floats, Indexes
from pcr_core.methods.base import Solver
from pcr_core.selection import first_lowest
from pcr_core.solving.held_out import Curves, HeldOutErrors
from pcr_core.solving.wanted import Wanted
from pcr_core.spec import FitSpec
from pcr_core.trust.intervals import HeldOutRows


@dataclass(frozen=True)
class Validation:
    """Held-out errors, and how a candidate is picked from them."""

    errors: HeldOutErrors
    limit: int
    """The last step that counts."""
    steps: Callable[[Curves], Indexes]
    """The step that each setting would use."""
    merit: Callable[[Curves], Indexes]
    """The step at which each setting competes with the others."""

    @cached_property
    def curves(self) -> Curves:
        return self.errors.pooled().up_to(self.limit)

    @cached_property
    def ranking(self) -> list[int]:
        """The settings, best first."""
        losses = self._losses(self.curves)
        best = int(first_lowest(losses))
        return [best, *(other for other in np.argsort(losses).tolist() if other != best)]

    def held_out_rows(self, setting: int, step: int) -> HeldOutRows:
        """The sampled residuals at the other folds' choice; at the given one, for a lone fold."""
        errors, rows = self.errors, self.errors.sampled_rows
        folds, fold_of_sampled = np.unique(errors.fold_of_row[rows], return_inverse=True)
        settings, steps = np.array([setting]), np.array([step])
        if len(folds) > 1:
            others = errors.without_each(folds, self.limit)
            settings = first_lowest(self._losses(others))
            every_step = np.broadcast_to(self.steps(others), others.sums.shape[:2])
            steps = every_step[np.arange(len(folds)), settings]
        chosen = (np.arange(len(rows)), settings[fold_of_sampled], steps[fold_of_sampled])
        problem = errors.problem
        return HeldOutRows(
            problem.real_rows[rows], problem.Y[rows], errors.sampled_residuals[chosen]
        )

    def _losses(self, curves: Curves) -> Floats:
        loss = curves.loss
        steps = np.broadcast_to(self.merit(curves), loss.shape[:-1])
        return np.take_along_axis(loss, steps[..., None], axis=-1)[..., 0]


def cross_validate(solver: Solver, spec: FitSpec, folds: Folds, wanted: Wanted) -> HeldOutErrors:
    problem = solver.problem
    errors = HeldOutErrors(problem, folds, len(solver.settings), wanted)
    is_open = not (spec.n_components or spec.max_components or spec.method.keeps_every_component)
    may_widen = is_open and wanted.count < solver.most_components
    problem.progress.begin("cross_validating", 0.5 if may_widen else 0.85, errors.n_to_record)
    if not (relearn := problem.relearn):
        solver.cross_validate(folds.folds, errors)
        return errors

    # Each fold has an X of its own, so nothing is shared but the candidates.
    method = spec.method.among(solver.settings)

    def refit(fold: Fold) -> None:
        method.solver(problem.for_fold(fold, relearn(fold)), spec).cross_validate([fold], errors)

    solver.apart(refit, folds.folds)
    return errors
