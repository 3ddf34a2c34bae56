"""`FitSpec`: every option of a fit, and the combinations that make sense."""

from typing import Annotated, Self

from pydantic import Field, StrictBool, model_validator
from typing_extensions import TypeAliasType

from pcr_core.data.preprocessing import Impute, StepSpec
from pcr_core.folds.schemes import CvSpec
from pcr_core.methods.kernel import KernelMethod
from pcr_core.methods.linear import LinearMethod
from pcr_core.methods.pls import PlsMethod
from pcr_core.methods.ridge import RidgeMethod
from pcr_core.methods.simple import SimpleMethod
from pcr_core.methods.supervised import SupervisedMethod
from pcr_core.options import Count, Options, conflicting
from pcr_core.selection import SelectionSpec
from pcr_core.solving.wanted import FIRST_LIMIT

MethodSpec = TypeAliasType(
    "MethodSpec",
    Annotated[
        LinearMethod | SupervisedMethod | KernelMethod | RidgeMethod | PlsMethod | SimpleMethod,
        Field(discriminator="kind"),
    ],
)


class FitSpec(Options):
    """How to fit. The default is linear PCR, its size chosen by 10-fold cross-validation."""

    method: MethodSpec = Field(default_factory=LinearMethod)
    """The kind of model and its settings. Linear PCR by default."""

    n_components: Count | None = None
    """Fixes the number of components. With `cv` beside it, the error curve is reported too."""

    max_components: Count | None = None
    """Upper end of the search for the number of components. Without it, the search starts at 20
    and doubles, up to the rank, while the best number lies in its last quarter."""

    selection: SelectionSpec | None = None
    """The rule that chooses the number of components. `cv_min` by default."""

    cv: CvSpec | None = None
    """How rows are held out. Shuffled 10-fold by default, when there is a choice to make by it."""

    scale: StrictBool = False
    """Whether to divide each column by its standard deviation. Use it when units differ."""

    preprocessing: tuple[StepSpec, ...] = Field(default_factory=tuple, max_length=10)
    """Steps that every row goes through, in order, before `scale`. They are kept in the model."""

    @property
    def accepts_missing(self) -> bool:
        return any(isinstance(step, Impute) for step in self.preprocessing)

    @property
    def first_count(self) -> int:
        """How many components a solver can expect to be asked for first."""
        return self.max_components or self.n_components or FIRST_LIMIT

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if reason := self.method.conflict(self) or self._conflict():
            raise conflicting(reason)
        return self

    def _conflict(self) -> str | None:
        if any(isinstance(step, Impute) for step in self.preprocessing[1:]):
            return "impute must be the first preprocessing step, since the others need whole rows"
        if self.n_components and self.selection:
            return (
                "n_components fixes the number of components and selection chooses it; "
                "give one of the two"
            )
        if self.n_components and self.max_components and self.n_components > self.max_components:
            return (
                f"n_components ({self.n_components}) is above max_components "
                f"({self.max_components}); raise max_components or leave it out"
            )
        if self.selection and self.selection.rule not in self.method.selection_rules():
            return (
                f"selection rule '{self.selection.rule}' needs {self.selection.needs}; "
                f"this method takes {' or '.join(self.method.selection_rules())}"
            )
        return None
