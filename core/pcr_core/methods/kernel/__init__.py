"""Kernel PCR: the options, and which of three solvers serves them."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from typing_extensions import TypeAliasType

from pcr_core.cost import Cost, Workload
from pcr_core.errors import DataError
from pcr_core.features.kernels import Kernel
from pcr_core.linalg.arrays import seeded_sample
from pcr_core.methods.base import Method, Solver, optional_setting
from pcr_core.methods.kernel.exact import ExactKernelSolver
from pcr_core.methods.kernel.landmarks import LandmarkSolver
from pcr_core.methods.kernel.precomputed import PrecomputedSolver
from pcr_core.methods.kernel.space import InputSpace
from pcr_core.methods.linear import LinearMethod, VarianceOrder
from pcr_core.options import NUMERIC, conflicting
from pcr_core.solving.problem import Problem

if TYPE_CHECKING:
    from pcr_core.spec import FitSpec

KernelName = TypeAliasType(
    "KernelName", Literal["rbf", "laplacian", "poly", "linear", "precomputed"]
)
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
    kernel: KernelName = "rbf"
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

    def check_shape(self, n_rows: int, n_features: int) -> None:
        if self.kernel == "precomputed" and n_rows != n_features:
            raise DataError(
                "invalid_kernel",
                f"A precomputed kernel must be square, but X has {n_rows} rows and {n_features} "
                "columns; give the kernel value of every pair of training rows.",
                "X",
            )

    def largest_rank(self, n_rows: int, n_features: int) -> int:
        return super().largest_rank(n_rows, n_features) if self.kernel == "linear" else n_rows - 1

    def cost(self, work: Workload) -> Cost:
        if self.kernel == "linear" and not self.landmarks:
            return LinearMethod().cost(work)
        n_gammas = len(self.gamma_grid or _GAMMA_FACTORS) if self.needs_tuning else 1
        landmarks = self._landmarks_for(work.n_rows, work.asked_components)
        order = landmarks or work.n_rows
        count = work.components(order, usual=order if order <= 1_500 else 320)
        # Whole matrices: the distances and the kernel, and a dense solver's for each thread.
        matrices = 2 + 4 * work.threads * (16 * count > order or bool(work.n_folds))
        passes = n_gammas * (1 if work.shares_work else work.n_fits)
        kernel = Cost.of(
            order**2 * (20 * work.threads if landmarks else matrices + 1)
            + (1 + work.threads) * order * work.n_features,
            passes * work.n_rows * order * (2 * work.n_features + 200 + (landmarks or 0))
            + n_gammas * work.n_fits * min(10 * order, 200 * count) * order**2,
        )
        return kernel + work.bookkeeping(count, n_gammas)

    def solver(self, problem: Problem, spec: "FitSpec") -> Solver:
        if self.kernel == "precomputed":
            return PrecomputedSolver(problem, self)
        if self.kernel == "linear" and not self.landmarks:
            return VarianceOrder(problem, self, spec)  # the same model, with no n-by-n matrix

        landmarks = self._landmarks_for(len(problem.X), spec.n_components or spec.max_components)
        method, is_automatic = self._with_defaults(landmarks), not self.landmarks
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

    def _landmarks_for(self, n_rows: int, n_components: int | None) -> int | None:
        if self.landmarks:
            return min(self.landmarks, n_rows)
        if n_rows <= MOST_EXACT_ROWS or self.kernel == "precomputed":
            return None
        return min(max(_DEFAULT_LANDMARKS, 2 * (n_components or 0)), _MOST_LANDMARKS)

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
