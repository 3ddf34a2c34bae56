"""The rows as a kernel sees them in each fold."""

from dataclasses import dataclass

import numpy as np

from pcr_core.features.kernels import Kernel, KernelFeatures
from pcr_core.folds import Fold
from pcr_core.linalg.arrays import Floats, Indexes, rough_centre
from pcr_core.linalg.moments import Marginal
from pcr_core.solving.problem import FoldMoments, Problem


@dataclass(frozen=True)
class View:
    X: Floats
    origin: Floats
    divisor: Floats

    def __getitem__(self, rows: Indexes | slice) -> Floats:
        points = self.X[rows] - self.origin
        if (self.divisor != 1).any():
            points /= self.divisor
        return points

    def features(
        self, kernel: Kernel, references: Floats, means: Floats, mean_weights: Floats
    ) -> KernelFeatures:
        return KernelFeatures(kernel, self.origin, self.divisor, references, means, mean_weights)


class InputSpace:
    def __init__(self, problem: Problem, *, keeps_zero: bool) -> None:
        """`keeps_zero` is for kernels that a shift of unscaled rows would change."""
        X = problem.X
        self.problem = problem
        self._moments = FoldMoments(problem, Marginal, by_fold=problem.scale)
        self.columns = self._moments.columns(self._moments.total)
        # Distances come from inner products, which lose digits far from the origin.
        origin = rough_centre(X, np.arange(len(X)))
        self._unscaled = View(X, origin * (not keeps_zero), np.ones(X.shape[1]))

    def view(self, fold: Fold) -> View:
        """The same for every fold, unless the columns are scaled."""
        if not self.problem.scale:
            return self._unscaled
        columns = self._moments.columns(self._moments.training(fold))
        return View(self.problem.X, columns.centre, columns.divisor)
