"""The last pass over the training rows, which scores them and measures the fit."""

from dataclasses import dataclass

import numpy as np

from pcr_core.components import Components
from pcr_core.distances import hotelling_t2, q_limit_of
from pcr_core.features import Features
from pcr_core.linalg.arrays import Floats, Indexes, blocks, seeded_sample
from pcr_core.linalg.threads import parallel_map, shares
from pcr_core.problem import Problem

_KEPT_VALUES = 8_000_000  # 64 MB; past it, a model would mostly be a copy of its data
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
    """Measure the residuals themselves: subtracting sums of squares would lose a close fit."""
    X, Y, real_rows = problem.X, problem.Y, problem.real_rows
    n_rows, (width, count) = len(Y), components.directions.shape
    problem.progress.begin("scoring", 0.95, n_rows)
    affordable = _KEPT_VALUES // (count + 2 * Y.shape[1] + 3)
    kept = seeded_sample(len(real_rows), max(affordable, _LEAST_KEPT_ROWS))
    kept_scores = np.empty((len(kept), count))
    t2, q, pull = np.empty((3, n_rows))
    inverse_squares = components.eigenvalues**-2.0

    def measure(cut: slice) -> Floats:
        rows = X[cut] if features.used is None else X[cut, features.used]
        scores, q[cut] = features.decompose(rows, components.directions, components.patterns)
        t2[cut] = hotelling_t2(scores, components.eigenvalues, problem.n_samples)
        pull[cut] = np.square(scores) @ inverse_squares
        slots = slice(*kept.searchsorted([cut.start, cut.stop]))
        kept_scores[slots] = scores[kept[slots] - cut.start]
        problem.progress.advance(len(scores))
        residuals = Y[cut] - components.target_mean - scores @ components.effects
        return problem.weights[cut] @ np.square(residuals)

    cuts = list(blocks(n_rows, width, at_least=count))
    squares = parallel_map(
        lambda share: [measure(cut) for cut in cuts[share]],
        shares(len(cuts), n_rows * (2 * width * count + 5 * features.cost_per_row)),
    )
    fitted = components.target_mean + kept_scores @ components.effects
    real = slice(len(real_rows))
    return TrainingPass(
        TrainingRows(real_rows[kept], kept_scores, Y[kept], fitted, t2[kept], q[kept]),
        np.vstack(squares).sum(axis=0),
        q_limit_of(q[real], t2[real], pull[real], problem.n_samples),
    )
