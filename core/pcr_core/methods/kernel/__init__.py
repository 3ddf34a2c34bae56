"""Kernel PCR: the options, and which of three solvers serves them."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from pcr_core.kernels import Kernel
from pcr_core.linalg.arrays import seeded_sample
from pcr_core.methods.base import Method, Solver, optional_setting
from pcr_core.methods.kernel.exact import ExactKernelSolver
from pcr_core.methods.kernel.landmarks import LandmarkSolver
from pcr_core.methods.kernel.precomputed import PrecomputedSolver
from pcr_core.methods.kernel.space import InputSpace
from pcr_core.methods.linear import VarianceOrder
from pcr_core.options import NUMERIC, conflicting
from pcr_core.problem import Problem

if TYPE_CHECKING:
    from pcr_core.spec import FitSpec

Gamma = Annotated[float, Field(gt=0, le=1e150), NUMERIC]

MOST_EXACT_ROWS = 10_000
_DEFAULT_LANDMARKS = 1_000
_MOST_LANDMARKS = 10_000
_GAMMA_FACTORS = (1e-3, 1e-2, 1e-1, 1.0, 10.0)
_ROWS_FOR_THE_MEDIAN = 1_000

_SETTINGS_OF = {
    "rbf": {"gamma", "gamma_grid", "landmarks"},
    "laplacian": {"gamma", "gamma_grid", "landmarks"},
    "poly": {"gamma", "gamma_grid", "degree", "coef0", "landmarks"},
    "linear": {"landmarks"},
    "precomputed": set(),
}


class KernelMethod(Method):
    """PCR in the feature space of a kernel, for outcomes that are not linear in the features."""

    tunable = "gamma"
    has_coefficients = False

    kind: Literal["kernel"] = "kernel"
    """Names the method."""
    kernel: Literal["rbf", "laplacian", "poly", "linear", "precomputed"] = "rbf"
    """`rbf` is exp(−γ‖x − z‖²), `laplacian` exp(−γ‖x − z‖₁) and `poly` (γ x·z + coef0)^degree. With
    `precomputed`, each row of X holds its kernel values with the training rows."""
    gamma: Gamma | None = optional_setting()
    """The kernel's γ. Chosen by cross-validation if left out."""
    gamma_grid: Annotated[tuple[Gamma, ...], Field(min_length=1, max_length=50)] | None = (
        optional_setting()
    )
    """The values to choose among. By default 0.001, 0.01, … 10 over the median squared distance
    between rows (L1 distance for `laplacian`)."""
    degree: Annotated[int, Field(ge=1, le=20), NUMERIC] | None = optional_setting()
    """For `poly`. 3 by default."""
    coef0: Annotated[float, Field(ge=0), NUMERIC] | None = optional_setting()
    """For `poly`. 1 by default."""
    landmarks: Annotated[int, Field(ge=1, le=_MOST_LANDMARKS), NUMERIC] | None = optional_setting()
    """Approximate the kernel through this many training rows (Nyström). Past 10,000 rows, 1,000
    are used even if it is left out."""

    @model_validator(mode="after")
    def _check_settings_of_kernel(self) -> Self:
        given = {name for name, value in self if value is not None} - {"kind", "kernel"}
        if meaningless := sorted(given - _SETTINGS_OF[self.kernel]):
            raise conflicting(
                f"{meaningless[0]} has no meaning for the {self.kernel} kernel; leave it out"
            )
        return self

    @property
    def needs_tuning(self) -> bool:
        return "gamma" in _SETTINGS_OF[self.kernel] and self.gamma is None

    def selection_rules(self) -> tuple[str, ...]:
        return (*super().selection_rules(), "variance")

    def conflict(self, spec: "FitSpec") -> str | None:
        if self.kernel == "precomputed" and (spec.scale or spec.preprocessing):
            return (
                f"{'scale' if spec.scale else 'preprocessing'} has no meaning for a precomputed "
                "kernel, whose columns are not features; apply it before computing the kernel"
            )
        return None

    def solver(self, problem: Problem, spec: "FitSpec") -> Solver:
        if self.kernel == "precomputed":
            return PrecomputedSolver(problem, self)
        if self.kernel == "linear" and not self.landmarks:
            return VarianceOrder(problem, self)  # the same model, with no n-by-n matrix

        is_automatic = not self.landmarks and len(problem.X) > MOST_EXACT_ROWS
        wanted = 2 * (spec.n_components or spec.max_components or 0)
        automatic = min(max(_DEFAULT_LANDMARKS, wanted), _MOST_LANDMARKS)
        landmarks = automatic if is_automatic else self.landmarks
        method = self._with_defaults(landmarks and min(landmarks, len(problem.X)))
        space = InputSpace(problem, keeps_zero=self.kernel == "poly")
        settings = [method]
        if self.kernel != "linear":
            settings = method.settled(self.given_values() or self._default_gammas(space))
        kernels = [setting.function() for setting in settings]
        if method.landmarks:
            return LandmarkSolver(space, settings, kernels, method.landmarks, is_automatic)
        return ExactKernelSolver(space, settings, kernels)

    def function(self) -> Kernel:
        """The kernel of a method that has nothing left open."""
        name = self.kernel if self.kernel in ("rbf", "laplacian") else "poly"
        return Kernel(name, self.gamma or 1.0, self.degree or 1, self.coef0 or 0.0)

    def _with_defaults(self, landmarks: int | None) -> Self:
        settings: dict[str, float | None] = {"landmarks": landmarks}
        if self.kernel == "poly":
            settings |= {
                "degree": self.degree or 3,
                "coef0": 1.0 if self.coef0 is None else self.coef0,
            }
        return self.model_copy(update=settings)

    def _default_gammas(self, space: InputSpace) -> list[float]:
        problem, measure = space.problem, self.function().distances
        rows = space.view(problem.whole)[seeded_sample(len(problem.X), _ROWS_FOR_THE_MEDIAN)]
        rows -= np.median(rows[:15], axis=0)
        distances, sizes = measure(rows, rows), measure(rows, np.zeros_like(rows[:1]))
        # Copies are left out: where most rows are copies, the median would be 0.
        apart = distances[np.triu(distances > 1e-12 * (sizes + sizes.T), 1)]
        median = float(np.median(apart)) if len(apart) else 1.0
        return [factor / median for factor in _GAMMA_FACTORS]
