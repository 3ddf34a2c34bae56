"""Choose a setting and a number of components, and cross-validate what the request asks for."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pcr_core.components import Components
from pcr_core.errors import OptionError
from pcr_core.folds import Folds
from pcr_core.held_out import HeldOutErrors
from pcr_core.methods.base import Solver
from pcr_core.selection import FIRST_LIMIT, CvMin, SpectrumRule
from pcr_core.spec import FitSpec


@dataclass(frozen=True)
class Choice:
    setting: int
    components: Components
    """The kept components, learned from all rows."""
    errors: HeldOutErrors | None
    curve_length: int
    """The most components that the error curve reports on: never more than the rank."""
    is_cut_short: bool
    """Whether `max_components` stopped the search where the rank would have let it go on."""


def needs_folds(spec: FitSpec) -> bool:
    return bool(spec.cv) or not (spec.n_components or isinstance(spec.selection, SpectrumRule))


def search(solver: Solver, spec: FitSpec) -> Choice:
    whole, folds = solver.problem.whole, solver.problem.folds
    most = min(spec.max_components or solver.most_components, solver.most_components)
    leading = partial(solver.components, whole, 0)

    errors = None
    if spec.n_components:
        count = spec.n_components
    elif isinstance(spec.selection, SpectrumRule):
        count = spec.selection.choose(leading, solver.problem, most)
    elif folds:
        rule = spec.selection or CvMin()
        errors = _widening_search(solver, folds, most, most if spec.max_components else FIRST_LIMIT)
        count = int(rule.choose(errors.pooled())[0])

    limit = errors.count if errors else most if folds and spec.max_components else count
    is_at_edge = count == spec.max_components and not spec.n_components
    components = leading(limit + is_at_edge)
    rank = len(components)
    if spec.n_components and rank < count:
        raise OptionError(
            "too_many_components",
            f"n_components is {count}, but the centred data has rank {rank}; "
            f"the largest that works is {rank}.",
            "n_components",
        )
    limit = min(limit, rank)
    if folds and not errors:
        errors = _cross_validate(solver, folds, limit)
    return Choice(0, components.first(count), errors, limit, is_at_edge and rank > count)


def _widening_search(solver: Solver, folds: Folds, most: int, limit: int) -> HeldOutErrors:
    """Double the limit while the lowest error lies in its last quarter."""
    while True:
        errors = _cross_validate(solver, folds, min(limit, most))
        if limit >= most or np.max(CvMin().choose(errors.pooled())) <= 0.75 * limit:
            return errors
        limit *= 2


def _cross_validate(solver: Solver, folds: Folds, count: int) -> HeldOutErrors:
    errors = HeldOutErrors(solver.problem.Y, folds, len(solver.settings), count)
    solver.cross_validate(folds.folds, errors)
    return errors
