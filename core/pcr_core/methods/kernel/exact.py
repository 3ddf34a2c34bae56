"""Kernel PCR on the whole n-by-n matrix, of which each fold is a re-centred submatrix."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from pcr_core.features.kernels import Kernel, KernelFeatures
from pcr_core.folds import Fold
from pcr_core.linalg.arrays import Floats, blocks
from pcr_core.linalg.threads import parallel_map, parallel_sum, shares
from pcr_core.methods.base import Method, Solver
from pcr_core.methods.kernel.matrix import cross_validate_matrix, kernel_components, kernel_reach
from pcr_core.methods.kernel.space import InputSpace, View
from pcr_core.solving.components import Components
from pcr_core.solving.held_out import HeldOutErrors


class KernelMatrices:
    """The kernel matrix of one view for each gamma in turn, from distances that are found once."""

    def __init__(self, view: View, kernels: Sequence[Kernel]) -> None:
        self.view = view
        self._kernels = kernels
        rows = self.rows = view[:]
        n_rows, width = rows.shape
        # The matrix is symmetric, so only strips from the diagonal rightwards are computed. Each
        # reads the rows again, and must be thick enough to pay for that.
        self._strips = list(blocks(n_rows, n_rows, at_least=64 if width < 64 else 128))
        self._cost = n_rows**2 * (width + 100)

        def pairwise(start: int, stop: int) -> Floats:
            # It is a sum over columns, so a lone strip of long rows can still use every core.
            return parallel_sum(
                lambda some: kernels[0].pairwise(rows[start:stop, some], rows[start:, some]),
                shares(width, (stop - start) * (n_rows - start) * width),
            )

        self._pairwise = cache(pairwise) if len(kernels) > 1 else pairwise
        self._matrix = np.empty((n_rows, n_rows))
        self._setting: int | None = None

    def matrix(self, setting: int) -> Floats:
        """Valid until another setting is asked for."""

        def fill(strip: slice) -> None:
            pairwise = self._pairwise(strip.start, strip.stop)
            values = self._kernels[setting].from_pairwise(pairwise, out=np.empty_like(pairwise))
            self._matrix[strip, strip.start :] = values
            self._matrix[strip.start :, strip] = values.T

        if setting != self._setting:
            parallel_map(fill, self._strips, self._cost)
            self._setting = setting
        return self._matrix


class ExactKernelSolver(Solver):
    has_plateaus = True

    def __init__(
        self, space: InputSpace, settings: Sequence[Method], kernels: Sequence[Kernel]
    ) -> None:
        super().__init__(space.problem, space.columns, settings)
        n_rows, n_features = space.problem.X.shape
        self.most_components = n_rows - 1
        self.fold_cost = n_rows**2 * (20 * n_rows + n_features)
        self.fold_size = n_rows * max(n_rows, n_features)
        self._space = space
        self._kernels = kernels
        self._whole: KernelMatrices | None = None

    def components(self, fold: Fold, setting: int, count: int) -> Components:
        return kernel_components(self._matrices(fold).matrix(setting), self.problem, fold, count)

    def cross_validate(self, folds: Sequence[Fold], errors: HeldOutErrors) -> None:
        if self.problem.scale:
            self.apart(lambda fold: self.record(fold, errors), folds)
        else:
            self._validate(self._matrices(self.problem.whole), folds, errors)

    def record(self, fold: Fold, errors: HeldOutErrors) -> None:
        self._validate(self._matrices(fold), [fold], errors)

    def reach(self, count: int) -> int:
        return kernel_reach(len(self.problem.X), count)

    def features(self, setting: int) -> KernelFeatures:
        matrices = self._matrices(self.problem.whole)
        means = matrices.matrix(setting).mean(axis=0)
        equally = np.full(len(means), 1 / len(means))
        return matrices.view.features(self._kernels[setting], matrices.rows, means, equally)

    def _validate(
        self, matrices: KernelMatrices, folds: Sequence[Fold], errors: HeldOutErrors
    ) -> None:
        for setting in range(len(self.settings)):
            cross_validate_matrix(matrices.matrix(setting), self.problem, folds, setting, errors)

    def _matrices(self, fold: Fold) -> KernelMatrices:
        if self.problem.scale and not fold.is_whole:
            return KernelMatrices(self._space.view(fold), self._kernels)
        if self._whole is None:
            self._whole = KernelMatrices(self._space.view(self.problem.whole), self._kernels)
        return self._whole
