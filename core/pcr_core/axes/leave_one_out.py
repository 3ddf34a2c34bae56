"""Leave-one-out from the one decomposition of all rows.

In the coordinates of the scores, the scatter matrix is diag(λ). Taking out the row with scores w
leaves diag(λ) - n/(n-1)·wwᵀ, a rank-one downdate whose leading eigenpairs cost O(k·rank).
"""

from collections.abc import Sequence

import numpy as np

from pcr_core.folds import Fold
from pcr_core.linalg.arrays import Floats, Indexes, Mask, blocks
from pcr_core.linalg.downdate import downdated_eigenpairs
from pcr_core.linalg.threads import parallel_map
from pcr_core.solving.components import Components, cumulative_path
from pcr_core.solving.held_out import HeldOutErrors
from pcr_core.solving.problem import Problem


def can_downdate(problem: Problem, folds: Sequence[Fold]) -> bool:
    # Scaling changes every column when a row leaves, which is no longer a rank-one change.
    return len(folds) == len(problem.X) > 2 and not problem.scale


def record_downdates(
    whole: Components, Y: Floats, folds: Sequence[Fold], setting: int, errors: HeldOutErrors
) -> list[Fold]:
    """Record the folds that a downdate of every component can solve, and return the others."""
    if not len(whole):
        return list(folds)
    all_scores = whole.scores(np.arange(len(Y)))
    row_size = len(whole) * min(errors.count, len(whole))

    def solve(cut: slice) -> Mask:
        rows = np.arange(cut.start, cut.stop)
        paths, is_trusted = _paths(whole, all_scores[cut], Y, rows, errors.count)
        errors.record_paths(rows[is_trusted], setting, paths[:, None])
        return is_trusted

    cuts = list(blocks(len(Y), row_size))
    is_solved = np.concatenate(parallel_map(solve, cuts, 500 * len(Y) * row_size))
    return [fold for fold in folds if not is_solved[fold.test[0]]]


def _paths(
    whole: Components, scores: Floats, Y: Floats, rows: Indexes, count: int
) -> tuple[Floats, Mask]:
    """Which rows can be trusted, with their predictions from all the other rows."""
    n_rows = len(Y)
    inflation = n_rows / (n_rows - 1)
    eigenvalues, vectors, is_trusted = downdated_eigenpairs(
        whole.eigenvalues, scores * np.sqrt(inflation), min(count, len(whole), n_rows - 2)
    )
    eigenvalues, vectors, scores = eigenvalues[is_trusted], vectors[is_trusted], scores[is_trusted]
    deviations = Y[rows[is_trusted]] - whole.target_mean

    # Seen from the mean of the others, the row lies further out by the same factor.
    own_scores = inflation * np.einsum("rko,ro->rk", vectors, scores)
    products = vectors @ (whole.effects * whole.eigenvalues[:, None])
    products -= own_scores[..., None] * deviations[:, None]
    target_means = whole.target_mean - deviations / (n_rows - 1)
    paths = cumulative_path(target_means, own_scores, products / eigenvalues[..., None], count)
    return paths, is_trusted
