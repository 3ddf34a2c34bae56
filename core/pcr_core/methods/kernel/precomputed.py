"""Kernel PCR on a matrix that the caller computed, after checking that it is a kernel."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pcr_core.errors import DataError
from pcr_core.folds import Fold
from pcr_core.linalg.arrays import Floats
from pcr_core.linalg.eigen import Dense, leading_eigenpairs
from pcr_core.linalg.gram import CentredGram
from pcr_core.linalg.lapack import is_positive_definite
from pcr_core.linalg.moments import Marginal
from pcr_core.methods.base import Method, Solver
from pcr_core.methods.kernel.matrix import cross_validate_matrix, kernel_components, kernel_reach
from pcr_core.solving.components import Components
from pcr_core.solving.held_out import HeldOutErrors
from pcr_core.solving.problem import FoldMoments, Problem

_LAST_DIGIT = 1e-4  # of the largest value, in a matrix that was printed with five digits


class PrecomputedSolver(Solver):
    """The columns of X are the features: centred, they are the kernel values of a new row."""

    has_feature_columns = False
    has_plateaus = True

    def __init__(self, problem: Problem, method: Method) -> None:
        problem = replace(problem, X=_symmetric(problem.X))
        _check_semi_definite(problem.X)
        moments = FoldMoments(problem, Marginal, by_fold=False)
        super().__init__(problem, moments.columns(moments.total), [method])

    def components(self, fold: Fold, setting: int, count: int) -> Components:
        return kernel_components(self.problem.X, self.problem, fold, count)

    def cross_validate(self, folds: Sequence[Fold], errors: HeldOutErrors) -> None:
        cross_validate_matrix(self.problem.X, self.problem, folds, 0, errors)

    def reach(self, count: int) -> int:
        return kernel_reach(len(self.problem.X), count)


def _symmetric(matrix: Floats) -> Floats:
    differences = matrix - matrix.T
    row, column = np.unravel_index(differences.argmax(), matrix.shape)
    if differences[row, column] > _LAST_DIGIT * max(matrix.max(), -matrix.min()):
        raise DataError(
            "invalid_kernel",
            f"A precomputed kernel must be symmetric, but X has {matrix[row, column]:g} at row "
            f"{row}, column {column} and {matrix[column, row]:g} at row {column}, column {row}.",
            "X",
        )
    return matrix - differences / 2 if differences[row, column] else matrix


def _check_semi_definite(matrix: Floats) -> None:
    gram = CentredGram(matrix, np.arange(len(matrix)))
    lifted = gram.dense()
    size = float(np.linalg.norm(lifted))
    # Independent errors in the values move the eigenvalues by about √n times their size.
    allowance = _LAST_DIGIT * np.sqrt(len(matrix)) * max(matrix.max(), -matrix.min())
    lifted[np.diag_indices_from(lifted)] += allowance
    if size and not is_positive_definite(lifted):
        negated = np.negative(gram.dense(), out=lifted)
        lowest = -leading_eigenpairs(Dense(negated), 1)[0][0]
        raise DataError(
            "invalid_kernel",
            f"A precomputed kernel must be positive semi-definite, but X is indefinite: centred, "
            f"it has the eigenvalue {lowest:.3g} against a norm of {size:.3g}. "
            "Give similarities, not distances.",
            "X",
        )
