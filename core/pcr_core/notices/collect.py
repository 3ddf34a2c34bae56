"""The notices that any method can get."""

from collections.abc import Iterator

import numpy as np

from pcr_core.data.inputs import TrainingData
from pcr_core.errors import counted, quote, quote_some
from pcr_core.findings import Notice
from pcr_core.folds import Folds
from pcr_core.folds.schemes import Forward
from pcr_core.methods.base import Solver
from pcr_core.notices.rows import neighbour_likeness, straddling_repeats
from pcr_core.search.choice import Choice
from pcr_core.solving.columns import Columns
from pcr_core.solving.problem import Problem
from pcr_core.spec import FitSpec

_UNEVEN_SPREAD = 60  # raw spectra reach 45
_SERIAL_LIKENESS = 0.7  # spectra measured in batches reach 0.6


def collect_notices(
    data: TrainingData, spec: FitSpec, solver: Solver, choice: Choice
) -> tuple[Notice, ...]:
    notices = [*solver.notices()]
    if solver.has_feature_columns:
        notices += _about_columns(solver.columns, data.feature_names, spec)
    if folds := solver.problem.folds:
        notices += _about_folds(solver.problem, folds, spec)
    return (*notices, *_about_choice(choice, data.targets.names))


def _about_columns(columns: Columns, names: tuple[str, ...], spec: FitSpec) -> Iterator[Notice]:
    if constant := [names[column] for column in np.flatnonzero(~columns.varying)]:
        yield Notice(
            "constant_feature",
            f"{counted(len(constant), 'feature')} with the same value in every row cannot "
            f"inform the model: {quote_some(constant)}.",
        )
    # A step along the row declares the columns a spectrum, all in one unit.
    if spec.scale or any(step.uses_whole_row for step in spec.preprocessing):
        return
    # Against the lowest tenth, not the lowest: every spectrum has a few flat channels.
    varying = np.flatnonzero(columns.varying)
    tenth = (len(varying) - 1) // 10
    narrow = varying[columns.spread[varying].argpartition(tenth)[tenth]]
    wide = columns.spread.argmax()
    if (ratio := columns.spread[wide] / columns.spread[narrow]) >= _UNEVEN_SPREAD:
        yield Notice(
            "uneven_spread",
            f"The standard deviation of {quote(names[wide])} is {ratio:.3g} times that of "
            f"{quote(names[narrow])}, so the widest columns decide the components. "
            'If the columns are in different units, set "scale": true.',
        )


def _about_folds(problem: Problem, folds: Folds, spec: FitSpec) -> Iterator[Notice]:
    condensed = problem.condensed
    rows = condensed.neighbours if condensed else (problem.X, problem.Y, folds.fold_of_row())
    if pair := straddling_repeats(*rows):
        count, first, second = pair
        yield Notice(
            "repeated_rows",
            f"{count} rows have an exact copy in another fold (rows {first} and {second} of "
            "those fitted, counting from 0, for one pair), which makes the cross-validated error "
            "too low. Remove the copies, or keep them together with the 'grouped' scheme.",
        )
    if isinstance(spec.cv, Forward):
        return
    if (likeness := neighbour_likeness(*rows)) > _SERIAL_LIKENESS:
        yield Notice(
            "time_series",
            f"Neighbouring rows are much alike (autocorrelation {likeness:.2f}), as in a time "
            "series, so the cross-validated error may be far too low. For rows in time order "
            'use "cv": {"scheme": "forward"}; for runs of replicates, the \'grouped\' scheme.',
        )


def _about_choice(choice: Choice, target_names: tuple[str, ...]) -> Iterator[Notice]:
    if choice.is_cut_short:
        yield Notice(
            "max_components_reached",
            f"The best number of components, {choice.last_step}, is max_components itself, and "
            "the data has more. Raise max_components, or leave it out.",
        )
    if choice.validation is None:
        return
    # The best of many candidates beats the mean by luck alone, so ask for one standard error.
    steps, curves = [0, choice.step], choice.validation.curves
    of_mean, of_model = curves.rmse[choice.setting, steps] ** 2
    sampled = choice.validation.errors.sampled_residuals[:, choice.setting, steps] ** 2
    gain_spread = (sampled[:, 0] - sampled[:, 1]).std(axis=0)
    is_no_gain = of_mean - of_model <= gain_spread / np.sqrt(curves.count)
    if hopeless := [target_names[target] for target in np.flatnonzero(is_no_gain)]:
        yield Notice(
            "no_gain_over_mean",
            f"On held-out rows, the plain mean predicts {quote_some(hopeless)} about as well as "
            "the model does, or better.",
        )
