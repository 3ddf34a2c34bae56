"""The Nyström approximation: kernel PCR within the span of m training rows.

With C the n-by-m kernel values to the landmarks and W those among them, the features are CW^(-1/2).
C is streamed into its moments and never held. A fold's landmarks are the first m of its own
training rows in one fixed shuffle, so the folds have most of theirs in common, and one pass over
that pool serves them all.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcr_core.errors import OptionError
from pcr_core.features.kernels import Kernel, KernelFeatures
from pcr_core.findings import Notice
from pcr_core.folds import Fold
from pcr_core.linalg.arrays import EPSILON, Floats, Indexes, blocks, reciprocal
from pcr_core.linalg.eigen import Dense, leading_eigenpairs
from pcr_core.linalg.moments import Scatter
from pcr_core.linalg.threads import parallel_map
from pcr_core.methods.base import Method, Solver
from pcr_core.methods.kernel.space import InputSpace, View
from pcr_core.solving.components import Components
from pcr_core.solving.held_out import HeldOutErrors
from pcr_core.solving.problem import FoldMoments, Problem

_DEPENDENT = 1e-12  # of W's largest eigenvalue: below it, a landmark adds nothing but rounding
_MOST_WORK = 2e11  # folds times m³: each fold decomposes two m-by-m matrices for each gamma


@dataclass(frozen=True)
class _KernelBlock:
    """C, or C times a matrix, computed as its rows are read."""

    view: View
    kernel: Kernel
    references: Floats
    transform: Floats | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        width = len(self.references) if self.transform is None else self.transform.shape[1]
        return len(self.view.X), width

    def __getitem__(self, rows: Indexes | slice) -> Floats:
        points = self.view[rows]
        values = np.empty((len(points), len(self.references)))
        for cut in blocks(len(points), len(self.references), at_least=128):
            values[cut] = self.kernel.between(points[cut], self.references)
        return values if self.transform is None else values @ self.transform


class _Pool:
    """The moments of the kernel values to a pool of landmarks, for one gamma and one view."""

    def __init__(
        self, problem: Problem, view: View, kernel: Kernel, members: Indexes, count: int
    ) -> None:
        self._problem, self._view, self._kernel, self._members = problem, view, kernel, members
        self._references = view[members]
        self._among = kernel.between(self._references, self._references)
        values, vectors = self._spectrum = _spectrum(self._among)
        # Whitening the moments afterwards magnifies their rounding by W's condition number. Where
        # that would reach the wanted components, whiten the rows first, at thrice the cost.
        last_wanted = values[min(count, len(values) - 1)]
        whitens_first = EPSILON * values[0] ** 2 / values[-1] > 1e-4 * last_wanted
        transform = vectors / np.sqrt(values) if whitens_first else None
        self._undo = vectors * np.sqrt(values) if whitens_first else None
        source = _KernelBlock(view, kernel, self._references, transform)
        self._width = source.shape[1]
        self._moments = FoldMoments(problem, Scatter, source=source)

    def solve(
        self, fold: Fold, landmarks: Indexes, count: int
    ) -> tuple[Components, KernelFeatures]:
        own = self._members.searchsorted(landmarks)
        is_everyone = len(own) == len(self._members)
        values, vectors = (
            self._spectrum if is_everyone else _spectrum(self._among[np.ix_(own, own)])
        )
        whitener = vectors / np.sqrt(values)

        moments = self._moments.training(fold)
        mean, target_mean = np.split(moments.mean, [self._width])
        scatter, cross = np.hsplit(moments.products[: self._width], [self._width])
        if self._undo is None:
            basis, means = np.zeros((self._width, len(values))), mean[own]
            basis[own] = whitener
        else:
            basis, means = self._undo[own].T @ whitener, self._undo[own] @ mean
        scatter = basis.T @ scatter @ basis

        eigenvalues, axes = leading_eigenpairs(Dense(scatter), min(count, fold.n_train - 1))
        is_real = eigenvalues > _DEPENDENT * values[0] * fold.n_train / len(own)
        eigenvalues, axes = eigenvalues[is_real], axes[:, is_real]
        mean_weights = whitener @ (means @ whitener)
        features = self._view.features(self._kernel, self._references[own], means, mean_weights)
        components = Components(
            project=lambda rows, directions: features.project(self._view.X[rows], directions),
            directions=whitener @ axes,
            eigenvalues=eigenvalues,
            effects=axes.T @ (basis.T @ cross) * reciprocal(eigenvalues)[:, None],
            target_mean=target_mean,
            total_squares=float(scatter.trace()),
        )
        return components, features


class LandmarkSolver(Solver):
    has_plateaus = True

    def __init__(
        self,
        space: InputSpace,
        settings: Sequence[Method],
        kernels: Sequence[Kernel],
        n_landmarks: int,
        is_automatic: bool,
    ) -> None:
        problem = space.problem
        super().__init__(problem, space.columns, settings)
        self._space, self._kernels, self._is_automatic = space, kernels, is_automatic
        self._n_landmarks = n_landmarks
        self.most_components = min(self._n_landmarks, len(problem.X) - 1)
        self.fold_size = max(self.fold_size, n_landmarks**2)
        self._final_features: dict[int, KernelFeatures] = {}
        most_folds = max(int(_MOST_WORK / self._n_landmarks**3), 20)
        if problem.folds and len(problem.folds) > most_folds:
            raise OptionError(
                "too_many_folds",
                f"cv makes {len(problem.folds)} folds, and each must choose its own "
                f"{self._n_landmarks} landmarks; use at most {most_folds} folds, "
                "or fewer landmarks.",
                "cv",
            )

    def components(self, fold: Fold, setting: int, count: int) -> Components:
        landmarks = self._landmarks(fold)
        alone = self.problem.for_fold(fold, self.problem.X)
        pool = _Pool(alone, self._space.view(fold), self._kernels[setting], landmarks, count)
        components, features = pool.solve(fold, landmarks, count)
        if fold.is_whole:
            self._final_features[setting] = features
        return components

    def features(self, setting: int) -> KernelFeatures:
        return self._final_features[setting]

    def cross_validate(self, folds: Sequence[Fold], errors: HeldOutErrors) -> None:
        members = np.unique(np.concatenate([self._landmarks(fold) for fold in folds]))
        if self.problem.scale or len(members) > 2 * self._n_landmarks:
            parallel_map(lambda fold: self.record(fold, errors), folds)
            return
        for setting in range(len(self.settings)):
            self._share_a_pool(folds, members, setting, errors)

    def reach(self, count: int) -> int:
        return max(count, 320)  # the pass over the rows costs the same for any number

    def notices(self) -> Iterator[Notice]:
        if self._is_automatic:
            yield Notice(
                "landmarks_used",
                f"With {len(self.problem.X)} rows the whole kernel matrix would be too large, so "
                f"it was approximated through {self._n_landmarks} landmarks. Set method.landmarks "
                "to use more or fewer.",
            )

    def _share_a_pool(
        self, folds: Sequence[Fold], members: Indexes, setting: int, errors: HeldOutErrors
    ) -> None:
        view = self._space.view(self.problem.whole)
        pool = _Pool(self.problem, view, self._kernels[setting], members, errors.count)

        def record(fold: Fold) -> None:
            components, _ = pool.solve(fold, self._landmarks(fold), errors.count)
            errors.record(fold, setting, components)

        parallel_map(record, folds)

    def _landmarks(self, fold: Fold) -> Indexes:
        early = self._shuffle[: self._n_landmarks + len(fold.left_out)]
        return np.sort(early[~np.isin(early, fold.left_out)][: self._n_landmarks])

    @cached_property
    def _shuffle(self) -> Indexes:
        # Not the generator of the default folds, whose first would hold out every landmark.
        return np.random.default_rng(0).permutation(len(self.problem.X))


def _spectrum(among: Floats) -> tuple[Floats, Floats]:
    """The eigenpairs of W that are more than rounding, and always at least one."""
    values, vectors = leading_eigenpairs(Dense(among), len(among))
    if values[0] <= 0:  # every landmark lies at the origin of a polynomial kernel
        return np.ones(1), np.zeros((len(among), 1))
    is_real = values > _DEPENDENT * values[0]
    return values[is_real], vectors[:, is_real]
