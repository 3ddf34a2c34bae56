"""`fit`: check the data, let the method's solver be searched, and build the model."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from pcr_core.errors import DataError
from pcr_core.folds import make_folds
from pcr_core.inputs import TrainingData
from pcr_core.linalg.arrays import SMALLEST_SPREAD
from pcr_core.linalg.threads import single_threaded_blas
from pcr_core.methods.base import Solver
from pcr_core.model import Candidate, Model
from pcr_core.notices.collect import collect_notices
from pcr_core.problem import Problem
from pcr_core.search import Choice, Validation, needs_folds, search
from pcr_core.spec import FitSpec, MethodSpec
from pcr_core.training import training_pass


def fit(
    X: ArrayLike,
    y: ArrayLike,
    spec: FitSpec | None = None,
    *,
    feature_names: Sequence[str] | None = None,
    target_names: Sequence[str] | None = None,
) -> Model:
    """Fit a model of `y`, shaped (n,) or (n, targets), on the rows of `X`.

    Names default to the columns of a data frame, or else to `x1`, `x2`, … and `y`. Raises a
    `PcrError` that names the cause if the data or the options cannot be used.
    """
    spec = spec or FitSpec()
    with single_threaded_blas():
        data = TrainingData.checked(X, y, feature_names, target_names)
        folds = make_folds(spec.cv, len(data.X)) if needs_folds(spec) else None
        solver = spec.method.solver(Problem(data.X, data.Y, spec.scale, folds), spec)
        if not solver.columns.varying.any():
            raise DataError(
                "all_features_constant",
                f"Every column of X is constant (or varies by less than {SMALLEST_SPREAD:g}), so "
                "there is nothing to learn from; at least one must differ between rows.",
                "X",
            )
        return _build_model(data, spec, solver, search(solver, spec))


def _build_model(data: TrainingData, spec: FitSpec, solver: Solver, choice: Choice) -> Model:
    components = choice.components.with_fixed_signs()
    training = training_pass(components, data.Y)
    n_rows = len(data.X)
    validation = choice.validation
    curve = validation.curves.rmse[choice.setting, : choice.last_step + 1] if validation else None
    return Model(
        spec=spec,
        method=cast("MethodSpec", solver.settings[choice.setting]),
        n_samples=n_rows,
        feature_names=data.feature_names,
        target_names=data.target_names,
        y_is_vector=data.y_is_vector,
        features=solver.features(choice.setting),
        directions=components.directions,
        patterns=components.patterns,
        own_loadings=components.own_loadings,
        effects=components.effects,
        target_mean=components.target_mean,
        components=tuple((components.numbers + 1).tolist()),
        eigenvalues=components.eigenvalues,
        explained_variance_ratio=components.explained_shares,
        scores=training.scores,
        score_rows=training.rows,
        rmse=np.sqrt(training.residual_squares / n_rows),
        r2=1 - training.residual_squares / (n_rows * data.Y.var(axis=0)),
        cv_error=None if curve is None else curve[choice.step],
        cv_rmse=None if spec.method.keeps_every_component else curve,
        tuning=_candidates(solver, validation) if validation and spec.method.needs_tuning else (),
        details=solver.details(choice.setting, components, data.feature_names, data.target_names),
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
