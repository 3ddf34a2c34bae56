"""Leave-one-out from the one decomposition of all rows.

In the coordinates of the scores, the scatter matrix is diag(λ). Taking out the row with scores w
leaves diag(λ) - n/(n-1)·wwᵀ, a rank-one downdate whose leading eigenpairs cost O(k·rank).
"""

import numpy as np

from pcr_core.components import Components, cumulative_path
from pcr_core.linalg.arrays import Floats, Indexes, Mask
from pcr_core.linalg.downdate import downdated_eigenpairs


def leave_one_out_paths(
    whole: Components, Y: Floats, rows: Indexes, count: int
) -> tuple[Floats, Mask]:
    """Each row's predictions from all other rows, and which of them can be trusted.

    `whole` must hold every component of the unscaled data.
    """
    n_rows = len(Y)
    inflation = n_rows / (n_rows - 1)
    scores, deviations = whole.scores(rows), Y[rows] - whole.target_mean
    available = min(count, len(whole), n_rows - 2)
    eigenvalues, vectors, is_trusted = downdated_eigenpairs(
        whole.eigenvalues, scores * np.sqrt(inflation), available
    )
    eigenvalues, vectors = eigenvalues[is_trusted], vectors[is_trusted]
    scores, deviations = scores[is_trusted], deviations[is_trusted]

    # Seen from the mean of the others, the row lies further out by the same factor.
    own_scores = inflation * np.einsum("rko,ro->rk", vectors, scores)
    products = vectors @ (whole.effects * whole.eigenvalues[:, None])
    products -= own_scores[..., None] * deviations[:, None]
    target_means = whole.target_mean - deviations / (n_rows - 1)
    paths = cumulative_path(target_means, own_scores, products / eigenvalues[..., None], count)
    return paths, is_trusted
