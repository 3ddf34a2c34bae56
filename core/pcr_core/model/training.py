"""The last pass over the training rows, which scores them and measures the fit."""

from dataclasses import dataclass

import numpy as np

from pcr_core.features import Features
from pcr_core.linalg.arrays import (
    Floats,
    Indexes,
    column_squares,
    row_squares,
    seeded_sample,
    take_rows,
    weighted_row_squares,
)
from pcr_core.solving.components import Components
from pcr_core.solving.problem import Problem
from pcr_core.solving.residuals import CANCELLED, map_scoring, residual_squares
from pcr_core.trust.distances import hotelling_t2, q_limit_of

_KEPT_VALUES = 2_000_000  # 16 MB; past it, a model would mostly be a copy of its data
_LEAST_KEPT_ROWS = 10_000


@dataclass(frozen=True)
class TrainingRows:
    """The training rows as the model sees them: all, or a seeded sample of very many."""

    rows: Indexes
    scores: Floats
    measured: Floats
    fitted: Floats
    t2: Floats
    q: Floats | None


@dataclass(frozen=True)
class TrainingPass:
    kept: TrainingRows
    residual_squares: Floats
    q_limit: float


def training_pass(problem: Problem, features: Features, components: Components) -> TrainingPass:
    real_rows, count = problem.real_rows, len(components)
    affordable = _KEPT_VALUES // (count + 2 * problem.Y.shape[1] + 3)
    kept = seeded_sample(len(real_rows), max(affordable, _LEAST_KEPT_ROWS))
    problem.progress.begin("scoring", 0.95, len(kept))
    scores, q = _decompose(problem, features, components, kept)
    measured, fitted = problem.Y[kept], components.target_mean + scores @ components.effects
    if len(kept) == len(problem.X):
        squares = column_squares(measured - fitted)
    else:
        squares = residual_squares(problem, components)
    t2 = hotelling_t2(scores, components.eigenvalues, problem.n_samples)
    pull = weighted_row_squares(scores, components.eigenvalues**-2.0)
    return TrainingPass(
        TrainingRows(real_rows[kept], scores, measured, fitted, t2, q),
        squares,
        q_limit_of(q, t2, pull, problem.n_samples),
    )


def _decompose(
    problem: Problem, features: Features, components: Components, rows: Indexes
) -> tuple[Floats, Floats]:
    """Scores and q, read off the decomposition for each row where it leaves enough digits."""
    if components.row_scores is None or components.row_squares is None:
        scores, q = np.empty((len(rows), len(components))), np.empty(len(rows))
        unknown = np.arange(len(rows))
    else:
        scores, squares = components.row_scores[rows], components.row_squares[rows]
        q = squares - row_squares(scores)
        if len(components) == problem.n_samples - 1:  # that many pass through every row
            return scores, np.zeros(len(rows))
        unknown = np.flatnonzero(~(q > CANCELLED * squares))

    def fill(cut: slice) -> None:
        slots = unknown[cut]
        X = take_rows(problem.X, rows[slots])
        scores[slots], q[slots] = features.decompose(
            X if features.used is None else X[:, features.used],
            components.directions,
            components.patterns,
        )
        problem.progress.advance(len(slots))

    map_scoring(fill, len(unknown), components)
    return scores, q
