"""The choice between a fast route, which squares the condition number, and an exact one."""

from abc import ABC, abstractmethod

from pcr_core.linalg.arrays import SPARE_VALUES
from pcr_core.search.folds import Fold
from pcr_core.solving.columns import Columns
from pcr_core.solving.components import Components, Totals
from pcr_core.solving.problem import Problem

# A matrix of products carries errors of ε times its norm. An eigenvalue this far above its norm's
# rounding still has nine digits.
_CLEAR_OF_ROUNDING = 1e-7


class PrincipalAxes(ABC):
    def __init__(self, problem: Problem, columns: Columns) -> None:
        self.problem = problem
        self.columns = columns

    @abstractmethod
    def components(self, fold: Fold, count: int, penalty: float = 0) -> Components:
        """The first `count` components of the fold's training rows, or as many as they have.

        With a `penalty`, only each eigenvalue plus that much must be accurate.
        """

    def test_totals(self, fold: Fold, components: Components) -> Totals | None:
        """The sums of the fold's test residuals, if there is a quicker way than to predict."""
        return None


class GuardedAxes(PrincipalAxes):
    def __init__(self, problem: Problem, columns: Columns) -> None:
        super().__init__(problem, columns)
        self._n_varying = int(columns.varying.sum())
        self._by_svd: dict[Fold, Components] = {}

    def components(self, fold: Fold, count: int, penalty: float = 0) -> Components:
        count = min(count, fold.n_train - 1, self._n_varying)
        if known := self._by_svd.get(fold):
            return known.first(count)
        fast, cancelled = self._fast(fold, count)
        if not self._is_accurate(fast, cancelled, penalty):
            # Dependent columns leave rounding for the last eigenvalues, and spoil no others.
            fast = fast.first(count := min(count, self._rank()))
        if self._is_accurate(fast, cancelled, penalty):
            return fast
        if fold.is_whole or not self._has_room_for_every_svd():
            return self._exact(fold, count)
        # An SVD finds every component, and a search that widens will come back for more.
        self._by_svd[fold] = self._exact(fold, min(fold.n_train - 1, self._rank()))
        return self._by_svd[fold].first(count)

    def _has_room_for_every_svd(self) -> bool:
        return len(self.problem.folds or ()) * self.problem.largest_rank**2 <= SPARE_VALUES

    def _is_accurate(self, fast: Components, cancelled: float, penalty: float) -> bool:
        return is_clear_of_rounding(fast, cancelled, penalty)

    def _rank(self) -> int:
        """A bound on every fold's rank, as tight as is worth finding."""
        return self.problem.largest_rank

    @abstractmethod
    def _fast(self, fold: Fold, count: int) -> tuple[Components, float]:
        """From a matrix of products; with the norm of what was subtracted in making it."""

    @abstractmethod
    def _exact(self, fold: Fold, count: int) -> Components:
        """From QR and SVD, cut at the numerical rank."""


def is_clear_of_rounding(components: Components, cancelled: float, penalty: float = 0) -> bool:
    values = components.eigenvalues
    if not len(values):
        return True
    return bool(values[-1] + penalty > _CLEAR_OF_ROUNDING * (values[0] + cancelled))
