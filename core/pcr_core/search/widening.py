"""How far a search for the number of components goes."""

from pcr_core.folds import Folds
from pcr_core.methods.base import Solver
from pcr_core.search.validation import Validation, cross_validate
from pcr_core.selection import CvMin, ErrorRule
from pcr_core.solving.held_out import Curves, HeldOutErrors, affordable_steps
from pcr_core.solving.wanted import FIRST_LIMIT, Wanted
from pcr_core.spec import FitSpec

_CLEAR_GAIN = 0.85  # a squared error this much lower is not the luck of the folds
_FURTHEST_SCOUTING = 32 * FIRST_LIMIT  # every cubic term of 13 features, or quadratic one of 34
_FEWEST_SCOUTED_ROWS = 100


def widening_search(
    solver: Solver, spec: FitSpec, folds: Folds, rule: ErrorRule, most: int
) -> Validation:
    """Double the limit while the lowest error lies in its last quarter, or clearly beyond it."""
    limit, errors = min(spec.max_components or FIRST_LIMIT, most), None
    affordable = min(most, affordable_steps(solver.problem.Y, len(solver.settings)))
    far = min(_FURTHEST_SCOUTING, affordable)
    while True:
        if errors is None or errors.last_step < limit:
            reach = max(limit, min(solver.reach(limit), affordable))
            errors = cross_validate(solver, spec, folds, Wanted(reach, needed=limit))
        validation = Validation(errors, limit, steps=rule.choose, merit=CvMin().choose)
        setting = validation.ranking[0]
        is_near_edge = validation.merit(validation.curves)[setting] > 0.75 * limit
        if limit == most:
            return validation
        # Solvers with plateaus never stop early, so all of their steps can be read.
        if is_near_edge or (solver.has_plateaus and _falls_after(limit, errors.pooled())):
            limit = min(2 * limit, most)
        elif solver.has_plateaus and _scout(solver, folds, setting, errors.count, far):
            limit = far
        else:
            return validation


def _scout(solver: Solver, folds: Folds, setting: int, seen: int, far: int) -> bool:
    """Whether the error falls again past `seen`. One fold at one setting can afford to look."""
    fold = max(folds, key=lambda fold: fold.n_train * len(fold.test))
    if far <= seen or len(fold.test) < _FEWEST_SCOUTED_ROWS:
        return False
    errors = HeldOutErrors(solver.problem, Folds(folds.n_rows, [fold], []), 1, Wanted(far))
    errors.record(fold, 0, solver.components(fold, setting, far))
    return _falls_after(seen, errors.pooled())


def _falls_after(step: int, curves: Curves) -> bool:
    loss = curves.loss
    return bool(loss[:, 1:].min() < _CLEAR_GAIN * loss[:, 1 : step + 1].min())
