"""The choice between a fast route, which squares the condition number, and an exact one."""

from abc import ABC, abstractmethod

from pcr_core.folds import Fold
from pcr_core.linalg.arrays import SPARE_VALUES
from pcr_core.solving.columns import Columns
from pcr_core.solving.components import Components, Totals
from pcr_core.solving.problem import Problem
from pcr_core.solving.wanted import Wanted


class PrincipalAxes(ABC):
    def __init__(self, problem: Problem, columns: Columns) -> None:
        self.problem = problem
        self.columns = columns

    @abstractmethod
    def components(self, fold: Fold, wanted: Wanted) -> Components:
        """Of the fold's training rows."""

    def test_totals(self, fold: Fold, components: Components) -> Totals | None:
        """The sums of the fold's test residuals, if there is a quicker way than to predict."""
        return None


class GuardedAxes(PrincipalAxes):
    def __init__(self, problem: Problem, columns: Columns) -> None:
        super().__init__(problem, columns)
        self._n_varying = int(columns.varying.sum())
        self._by_svd: dict[Fold, Components] = {}
        each = 2 * min(problem.X.shape) ** 2  # its directions, and the rows that it projects
        self._has_room_for_svds = each * len(problem.folds or ()) <= SPARE_VALUES

    def components(self, fold: Fold, wanted: Wanted) -> Components:
        count = min(wanted.count, fold.n_train - 1, self._n_varying)
        if fold in self._by_svd:
            return self._by_svd[fold].first(count)
        fast, cancelled = self._fast(fold, count)
        if (found := self._accept(fast, cancelled, wanted)) is not None:
            return found
        # Dependent columns leave rounding for the last eigenvalues, and spoil no others.
        rank = min(self._rank(), fold.n_train - 1)
        if (found := self._accept(fast.first(rank), cancelled, wanted)) is not None:
            return found
        if fold.is_whole or count >= rank or not self._has_room_for_svds:
            return self._exact(fold, min(count, rank))
        # An SVD finds every component, and a search that widens will come back for more.
        self._by_svd[fold] = self._exact(fold, rank)
        return self._by_svd[fold].first(count)

    def _accept(self, fast: Components, cancelled: float, wanted: Wanted) -> Components | None:
        return wanted.accept(fast, cancelled)

    def _rank(self) -> int:
        """A bound on every fold's rank, as tight as is worth finding."""
        return self.problem.largest_rank

    @abstractmethod
    def _fast(self, fold: Fold, count: int) -> tuple[Components, float]:
        """From a matrix of products; with the norm of what was subtracted in making it."""

    @abstractmethod
    def _exact(self, fold: Fold, count: int) -> Components:
        """From QR and SVD, cut at the numerical rank."""
