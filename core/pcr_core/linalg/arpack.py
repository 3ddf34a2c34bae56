"""The leading eigenpairs of a matrix that fits in cache, from ARPACK, with a proof that they lead.

Reading such a matrix costs little, and one vector at a time needs the fewest products. But it can
miss a copy of a repeated eigenvalue, as designed experiments and kernels on a grid have them.
"""

import numpy as np

from pcr_core.linalg.arrays import Floats
from pcr_core.linalg.lanczos import RESIDUAL
from pcr_core.linalg.lapack import Eigenpairs, is_positive_definite

_MOST_RESTARTS = 40  # a flat spectrum takes about half as many


def arpack_eigenpairs(matrix: Floats, count: int) -> Eigenpairs | None:
    """None if they do not settle, or are not the largest."""
    from scipy.sparse import linalg  # noqa: PLC0415  (slow to import, and small fits need none)

    if not (unit := np.abs(matrix.diagonal()).max()):  # one of its tolerances is absolute
        return None
    scaled = linalg.LinearOperator(matrix.shape, lambda vector: matrix @ vector / unit, dtype=float)
    try:
        values, vectors = linalg.eigsh(
            scaled, count, which="LA", tol=RESIDUAL, maxiter=_MOST_RESTARTS, rng=0
        )
    except linalg.ArpackError:
        return None
    values, vectors = values[::-1] * unit, vectors[:, ::-1].copy()
    return (values, vectors) if _leaves_none_larger(matrix, values, vectors) else None


def _leaves_none_larger(matrix: Floats, values: Floats, vectors: Floats) -> bool:
    """Whether the matrix, less these pairs, lies below the last of them."""
    headroom = vectors * values @ vectors.T
    headroom -= matrix
    headroom[np.diag_indices_from(headroom)] += values[-1]
    return is_positive_definite(headroom)
