"""What a method supplies. Folds, selection, notices and storage ask nothing else of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import Field, model_validator

from pcr_core.cost import Cost, Workload
from pcr_core.features import Features
from pcr_core.features.columns import ColumnFeatures
from pcr_core.findings import Details, Notice
from pcr_core.folds import Fold
from pcr_core.linalg.threads import parallel_each
from pcr_core.options import Options, conflicting
from pcr_core.solving.columns import Columns
from pcr_core.solving.components import Components
from pcr_core.solving.held_out import HeldOutErrors
from pcr_core.solving.problem import Problem

if TYPE_CHECKING:
    from pcr_core.spec import FitSpec

_MOST_VALUES_A_THREAD = 10_000_000


def optional_setting() -> Any:
    """A field that an answer leaves out when it is not set, so that only real choices show."""
    return Field(default=None, exclude_if=lambda value: value is None)


class Method(Options):
    tunable: ClassVar[str | None] = None
    """The setting that cross-validation chooses, from `<name>_grid` or a default, if not given."""
    keeps_every_component: ClassVar[bool] = False
    """If so there is no k to choose, and a candidate's path has one step past the mean."""
    has_coefficients: ClassVar[bool] = True

    @abstractmethod
    def solver(self, problem: Problem, spec: "FitSpec") -> "Solver": ...

    @abstractmethod
    def cost(self, work: Workload) -> Cost: ...

    @property
    def needs_only_moments(self) -> bool:
        """Whether it can be fitted from streamed rows."""
        return False

    def selection_rules(self) -> tuple[str, ...]:
        return ("cv_min", "cv_one_sigma")

    def conflict(self, spec: "FitSpec") -> str | None:
        """Why another option has no meaning for this method, if one has none."""
        return None

    def check_shape(self, n_rows: int, n_features: int) -> None:
        """Refuse settings that no data of this shape could meet."""

    def largest_rank(self, n_rows: int, n_features: int) -> int:
        return min(n_rows - 1, n_features)

    @property
    def has_std_errors(self) -> bool:
        """Only components that were chosen without the targets give honest standard errors."""
        return False

    @property
    def needs_tuning(self) -> bool:
        return self.tunable is not None and getattr(self, self.tunable) is None

    def given_values(self) -> list[Any]:
        """The tunable setting's one value or its grid, ascending; empty if it is left open."""
        value, grid = getattr(self, f"{self.tunable}"), getattr(self, f"{self.tunable}_grid")
        return sorted(set(grid or ())) if value is None else [value]

    def settled(self, values: Iterable[float]) -> list[Self]:
        """The method at each of these values of its tunable setting."""
        return [
            self.model_copy(update={f"{self.tunable}": value, f"{self.tunable}_grid": None})
            for value in values
        ]

    def among(self, settings: Sequence["Method"]) -> Self:
        """The method with these settings as its grid, where it would make one from the data."""
        if not self.needs_tuning:
            return self
        grid = tuple(getattr(setting, f"{self.tunable}") for setting in settings)
        return self.model_copy(update={f"{self.tunable}_grid": grid})

    @model_validator(mode="after")
    def _check_value_or_grid(self) -> Self:
        if self.tunable and not self.needs_tuning and getattr(self, f"{self.tunable}_grid"):
            raise conflicting(f"give either {self.tunable} or {self.tunable}_grid, not both")
        return self


class Solver(ABC):
    """A method bound to one problem, holding whatever its folds can share."""

    has_feature_columns: ClassVar[bool] = True
    """Whether the columns of X are measurements, with a spread and a residual worth reporting."""
    has_plateaus: ClassVar[bool] = False
    """Whether the error can level off and then fall again, so that a search should look past it.
    A kernel's does, before each higher power of the features."""

    def __init__(self, problem: Problem, columns: Columns, settings: Sequence[Method]) -> None:
        self.problem = problem
        self.columns = columns
        self.settings = settings
        """The candidates to choose among, each with nothing left open."""
        self.most_components = problem.largest_rank
        self.fold_cost = problem.fold_cost
        self.fold_size = problem.X.size
        """The largest array that a fold makes when it can share none with the others."""

    @abstractmethod
    def components(self, fold: Fold, setting: int, count: int) -> Components:
        """The first `count` components from the fold's training rows, or as many as they have."""

    def features(self, setting: int) -> Features:
        """The map from new rows to what the directions of the whole fold apply to."""
        return ColumnFeatures.of(self.columns)

    def cross_validate(self, folds: Sequence[Fold], errors: HeldOutErrors) -> None:
        """Record every candidate's held-out predictions. A fast path overrides this."""
        parallel_each(lambda fold: self.record(fold, errors), folds, self.fold_cost)

    def record(self, fold: Fold, errors: HeldOutErrors) -> None:
        """The same for one fold. Settings that can share work override this."""
        for setting in range(len(self.settings)):
            errors.record(fold, setting, self.components(fold, setting, errors.count))

    def apart(self, task: Callable[[Fold], None], folds: Sequence[Fold]) -> None:
        """Run folds that share nothing: side by side, if there is room for each thread's own."""
        has_room = self.fold_size <= _MOST_VALUES_A_THREAD
        parallel_each(task, folds, self.fold_cost + 100 * self.fold_size if has_room else 0)

    def reach(self, count: int) -> int:
        """How many components to try when `count` are wanted: more, to spare a second round."""
        return count

    def details(
        self,
        setting: int,
        components: Components,
        feature_names: Sequence[str],
        target_names: Sequence[str],
    ) -> Details:
        return Details()

    def notices(self) -> Iterable[Notice]:
        return ()
