"""What a method supplies. Folds, selection, notices and storage ask nothing else of it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pcr_core.columns import Columns
from pcr_core.components import Components
from pcr_core.features import ColumnFeatures
from pcr_core.folds import Fold
from pcr_core.held_out import HeldOutErrors
from pcr_core.linalg.threads import parallel_map
from pcr_core.options import Options
from pcr_core.problem import Problem

if TYPE_CHECKING:
    from pcr_core.spec import FitSpec


class Method(Options):
    @abstractmethod
    def solver(self, problem: Problem, spec: "FitSpec") -> "Solver": ...

    def selection_rules(self) -> tuple[str, ...]:
        return ("cv_min", "cv_one_sigma")

    def conflict(self, spec: "FitSpec") -> str | None:
        """Why another option has no meaning for this method, if one has none."""
        return None

    @property
    def has_std_errors(self) -> bool:
        """Only components that were chosen without the targets give honest standard errors."""
        return False


class Solver(ABC):
    """A method bound to one problem, holding whatever its folds can share."""

    def __init__(self, problem: Problem, columns: Columns, settings: Sequence[Method]) -> None:
        self.problem = problem
        self.columns = columns
        self.settings = settings
        """The candidates to choose among, each with nothing left open."""
        self.most_components = problem.largest_rank

    @abstractmethod
    def components(self, fold: Fold, setting: int, count: int) -> Components:
        """The first `count` components from the fold's training rows, or as many as they have."""

    def features(self, setting: int) -> ColumnFeatures:
        """The map from new rows to what the directions of the whole fold apply to."""
        return ColumnFeatures(self.columns.centre, self.columns.divisor)

    def cross_validate(self, folds: Sequence[Fold], errors: HeldOutErrors) -> None:
        """Record every candidate's held-out predictions. A fast path overrides this."""

        def refit(fold: Fold) -> None:
            for setting in range(len(self.settings)):
                errors.record(fold, setting, self.components(fold, setting, errors.count))

        parallel_map(refit, folds, len(folds) * self.problem.fold_cost)
