"""`fit`: check the data, let the method's solver be searched, and build the model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from pcr_core.data.inputs import TrainingData
from pcr_core.data.preprocessing import LearnedStep, count_fixed_steps, preprocess
from pcr_core.errors import DataError
from pcr_core.folds import Folds
from pcr_core.folds.schemes import make_folds
from pcr_core.linalg.arrays import SMALLEST_SPREAD
from pcr_core.linalg.threads import worker_threads
from pcr_core.methods.base import Solver
from pcr_core.model.fitted import Candidate, Model
from pcr_core.model.projection import Projection
from pcr_core.model.training import training_pass
from pcr_core.notices.collect import collect_notices
from pcr_core.progress import Progress, ProgressCallback
from pcr_core.search.choice import Choice, needs_folds, search
from pcr_core.search.validation import Validation
from pcr_core.solving.problem import Problem
from pcr_core.spec import FitSpec, MethodSpec


def fit(
    X: ArrayLike,
    y: ArrayLike,
    spec: FitSpec | Mapping[str, object] | None = None,
    *,
    feature_names: Sequence[str] | None = None,
    target_names: Sequence[str] | None = None,
    progress: ProgressCallback | None = None,
) -> Model:
    """Fit a model of `y`, shaped (n,) or (n, targets), on the rows of `X`.

    Names default to the columns of a data frame, or else to `x1`, `x2`, … and `y`. Raises a
    `PcrError` that names the cause if the data or the options cannot be used.

    `progress(fraction, stage)` is called as the work advances; an exception from it stops the fit.
    """
    spec = spec if isinstance(spec, FitSpec) else FitSpec.model_validate(spec or {})
    tracker = Progress(progress)
    tracker.begin("preparing", 0.1)
    with worker_threads():
        data, folds = checked_problem(X, y, spec, feature_names, target_names)
        return solve(data, spec, *_pose(data, spec, folds, tracker))


def checked_problem(
    X: ArrayLike,
    y: ArrayLike,
    spec: FitSpec,
    feature_names: Sequence[str] | None,
    target_names: Sequence[str] | None,
) -> tuple[TrainingData, Folds | None]:
    data = TrainingData.checked(X, y, feature_names, target_names, spec.accepts_missing)
    n_rows, n_features = data.X.shape
    for step in spec.preprocessing:
        step.check_width(n_features)
    spec.method.check_shape(n_rows, n_features)
    return data, make_folds(spec.cv, n_rows) if needs_folds(spec) else None


def solve(
    data: TrainingData, spec: FitSpec, problem: Problem, preprocessing: tuple[LearnedStep, ...]
) -> Model:
    solver = spec.method.solver(problem, spec)
    if not solver.columns.varying.any():
        raise DataError(
            "all_features_constant",
            f"Every feature is constant (or varies by less than {SMALLEST_SPREAD:g}), so "
            "there is nothing to learn from; at least one must differ between rows.",
            "X",
        )
    model = _build_model(data, spec, preprocessing, solver, search(solver, spec))
    problem.progress.begin("done", 1)
    return model


def _pose(
    data: TrainingData, spec: FitSpec, folds: Folds | None, progress: Progress
) -> tuple[Problem, tuple[LearnedStep, ...]]:
    """Preprocess all rows, and leave each fold a way to repeat the steps that learn from rows."""
    everyone = np.arange(len(data.X))
    n_fixed = count_fixed_steps(spec.preprocessing, data.X)
    fixed, shared = preprocess(spec.preprocessing[:n_fixed], data.X, everyone)
    learning = spec.preprocessing[n_fixed:]
    learned, X = preprocess(learning, shared, everyone)
    relearn = (lambda fold: preprocess(learning, shared, fold.train)[1]) if learning else None
    return Problem(
        X, data.targets.Y, spec.scale, folds, relearn, progress=progress
    ), fixed + learned


def _build_model(
    data: TrainingData,
    spec: FitSpec,
    preprocessing: tuple[LearnedStep, ...],
    solver: Solver,
    choice: Choice,
) -> Model:
    components, features = choice.components.with_fixed_signs(), solver.features(choice.setting)
    training = training_pass(solver.problem, features, components)
    targets, validation = data.targets, choice.validation
    curve = validation.curves.rmse[choice.setting, : choice.last_step + 1] if validation else None
    mean_squares = training.residual_squares / solver.problem.n_samples
    return Model(
        spec=spec,
        method=cast("MethodSpec", solver.settings[choice.setting]),
        n_samples=solver.problem.n_samples,
        target_names=targets.names,
        y_is_vector=targets.is_vector,
        projection=Projection(
            data.feature_names, preprocessing, features, components.directions, components.patterns
        ),
        effects=components.effects,
        target_mean=components.target_mean,
        components=tuple((components.numbers + 1).tolist()),
        eigenvalues=components.eigenvalues,
        explained_variance_ratio=components.explained_shares,
        own_loadings=components.own_loadings,
        training=training.kept if solver.has_feature_columns else replace(training.kept, q=None),
        q_limit=training.q_limit if solver.has_feature_columns else None,
        rmse=np.sqrt(mean_squares),
        r2=1 - mean_squares / solver.problem.target_variance,
        cv_error=None if curve is None else curve[choice.step],
        cv_rmse=None if spec.method.keeps_every_component else curve,
        held_out=validation.held_out_rows(choice.setting, choice.step) if validation else None,
        tuning=_candidates(solver, validation) if validation and spec.method.needs_tuning else (),
        details=solver.details(choice.setting, components, data.feature_names, targets.names),
        notices=collect_notices(data, spec, solver, choice),
    )


def _candidates(solver: Solver, validation: Validation) -> tuple[Candidate, ...]:
    curves = validation.curves
    return tuple(
        Candidate(
            method=cast("MethodSpec", method),
            n_components=None if method.keeps_every_component else step,
            cv_error=tuple(rmse[step].tolist()),
        )
        for method, step, rmse in zip(
            solver.settings, validation.merit(curves).tolist(), curves.rmse, strict=True
        )
    )
