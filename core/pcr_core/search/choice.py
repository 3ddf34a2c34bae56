"""Choose a setting and a number of components, and cross-validate what the request asks for."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pcr_core.errors import OptionError
from pcr_core.linalg.arrays import Indexes
from pcr_core.methods.base import Solver
from pcr_core.search.validation import Validation, cross_validate
from pcr_core.search.widening import widening_search
from pcr_core.selection import CvMin, ErrorRule, SpectrumRule
from pcr_core.solving.components import Components
from pcr_core.solving.wanted import Wanted
from pcr_core.spec import FitSpec


@dataclass(frozen=True)
class Choice:
    setting: int
    components: Components
    """The kept components, learned from all rows."""
    step: int
    """Where the model lies on its error curve."""
    last_step: int
    """Where that curve ends: never past the rank."""
    validation: Validation | None
    is_cut_short: bool = False
    """Whether `max_components` stopped the search where the rank would have let it go on."""


def needs_folds(spec: FitSpec) -> bool:
    return bool(spec.cv or spec.method.needs_tuning or _error_rule(spec))


def search(solver: Solver, spec: FitSpec) -> Choice:
    whole, folds = solver.problem.whole, solver.problem.folds
    most = min(spec.max_components or solver.most_components, solver.most_components)

    if spec.method.keeps_every_component:
        validation = _validate_at(solver, spec, np.ones(len(solver.settings), dtype=np.intp), 1)
        setting = validation.ranking[0] if validation else 0
        return Choice(setting, solver.components(whole, setting, most), 1, 1, validation)

    if folds and (rule := _error_rule(spec)):
        validation = widening_search(solver, spec, folds, rule, most)
        counts = validation.steps(validation.curves)
    else:
        counts = _counts_without_folds(solver, spec, most)
        # A fixed number that no setting can reach is about to be refused: spare it the folds.
        limit = most if spec.max_components else int(counts.max())
        validation = _validate_at(solver, spec, counts, limit) if counts.max() <= most else None
    return _fit_the_best(solver, spec, counts, validation)


def _error_rule(spec: FitSpec) -> ErrorRule | None:
    if spec.n_components or spec.method.keeps_every_component:
        return None
    rule = spec.selection or CvMin()
    return rule if isinstance(rule, ErrorRule) else None


def _counts_without_folds(solver: Solver, spec: FitSpec, most: int) -> Indexes:
    problem, rule = solver.problem, spec.selection
    if not isinstance(rule, SpectrumRule):
        return np.full(len(solver.settings), spec.n_components)
    settings = range(len(solver.settings))
    leading = (partial(solver.components, problem.whole, setting) for setting in settings)
    return np.array([rule.choose(components, problem, most) for components in leading])


def _validate_at(solver: Solver, spec: FitSpec, steps: Indexes, limit: int) -> Validation | None:
    if not (folds := solver.problem.folds):
        return None
    errors = cross_validate(solver, spec, folds, Wanted(limit))
    return Validation(errors, limit, steps=lambda _: steps, merit=lambda _: steps)


def _fit_the_best(
    solver: Solver, spec: FitSpec, counts: Indexes, validation: Validation | None
) -> Choice:
    """Fit on all rows, at the best setting that has as many components as were asked for."""
    solver.problem.progress.begin("fitting", 0.6)
    highest_rank = 0
    for setting in validation.ranking if validation else range(len(counts)):
        count = int(counts[setting])
        limit = validation.limit if validation else count
        best = validation.merit(validation.curves)[setting] if validation else count
        is_at_edge = bool(best == spec.max_components) and not spec.n_components
        components = solver.components(solver.problem.whole, setting, limit + is_at_edge)
        rank = len(components)
        if rank >= (spec.n_components or 1):
            kept, is_cut_short = components.first(count), is_at_edge and rank > limit
            return Choice(setting, kept, len(kept), min(limit, rank), validation, is_cut_short)
        highest_rank = max(highest_rank, rank)
    if not highest_rank:
        raise OptionError(
            "no_components",
            "With these settings the method finds no component: to it, all rows look the same, "
            "or no column varies with the targets. Leave its settings out, or try another method.",
            "method",
        )
    spreads = solver.columns.spread[solver.columns.varying]
    is_swamped = not spec.scale and spreads.max() > 1e9 * spreads.min()
    hint = " Some columns are lost beside far wider ones; scale would keep them." * int(is_swamped)
    raise OptionError(
        "too_many_components",
        f"n_components is {spec.n_components}, but the centred data has rank {highest_rank} "
        f"under this method; the largest that works is {highest_rank}.{hint}",
        "n_components",
    )
