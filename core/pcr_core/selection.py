"""Rules that choose the number of components."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field
from typing_extensions import TypeAliasType

from pcr_core.errors import OptionError
from pcr_core.linalg.arrays import EPSILON, Floats, Indexes
from pcr_core.options import NUMERIC, Options
from pcr_core.solving.components import Components
from pcr_core.solving.held_out import Curves
from pcr_core.solving.problem import Problem
from pcr_core.solving.residuals import residual_squares
from pcr_core.solving.wanted import FIRST_LIMIT

_TIED_LOSS = 1e-22  # an error of 1e-11 standard deviations is an exact fit


class Rule(Options):
    needs: ClassVar[str]
    """The methods that the rule has a meaning for."""


class ErrorRule(Rule):
    """Chooses by held-out error."""

    needs = "a method with a number of components"

    @abstractmethod
    def choose(self, curves: Curves) -> Indexes:
        """The number of components for each setting."""


class SpectrumRule(Rule):
    """Chooses from the decomposition of all rows, without holding any out."""

    needs = "linear PCR in variance order"

    @abstractmethod
    def choose(self, leading: Callable[[int], Components], problem: Problem, most: int) -> int:
        """The number of components, up to `most`. `leading(k)` gives the first k."""


class CvMin(ErrorRule):
    """The number of components with the lowest cross-validated error."""

    rule: Literal["cv_min"] = "cv_min"
    """Names the rule."""

    def choose(self, curves: Curves) -> Indexes:
        return 1 + first_lowest(curves.loss[..., 1:])


class CvOneSigma(ErrorRule):
    """The fewest components whose error is within one standard error of the lowest."""

    rule: Literal["cv_one_sigma"] = "cv_one_sigma"
    """Names the rule."""

    def choose(self, curves: Curves) -> Indexes:
        rmse = curves.rmse
        lowest = rmse.min(axis=-2, keepdims=True) + np.sqrt(_TIED_LOSS * curves.target_variance)
        for_each_target = (rmse - curves.standard_error <= lowest).argmax(axis=-2)
        counts: Indexes = for_each_target.max(axis=-1, initial=1)
        return counts


class Variance(SpectrumRule):
    """The fewest components that explain a share of the variance of X."""

    needs = "linear PCR in variance order, or kernel PCR"

    rule: Literal["variance"] = "variance"
    """Names the rule."""
    threshold: Annotated[float, Field(gt=0, le=1), NUMERIC] = 0.95
    """The share to reach, above 0 and at most 1."""

    def choose(self, leading: Callable[[int], Components], problem: Problem, most: int) -> int:
        # All of the variance means every component, even those too small to move a sum.
        wanted = self.threshold - 16 * EPSILON if self.threshold < 1 else np.inf
        limit = min(FIRST_LIMIT, most)
        while True:
            components = leading(limit)
            shares = components.eigenvalues.cumsum() / components.total_squares
            count = int(shares.searchsorted(wanted)) + 1
            if count <= limit or limit == most:
                return min(count, len(components))
            limit = min(4 * limit, most)


class Park(SpectrumRule):
    """Drop the components whose eigenvalue is below pσ²/βᵀβ (Park 1981)."""

    rule: Literal["park"] = "park"
    """Names the rule."""

    def choose(self, leading: Callable[[int], Components], problem: Problem, most: int) -> int:
        full, noise = _least_squares(leading, problem, self.rule)
        signal = full.eigenvalues[:, None] * np.square(full.effects).sum(axis=0)
        return min(int((signal >= len(full) * noise).sum(axis=0).max(initial=1)), most)


class MallowsCp(SpectrumRule):
    """The number of components with the lowest Mallows's Cp."""

    rule: Literal["mallows_cp"] = "mallows_cp"
    """Names the rule."""

    def choose(self, leading: Callable[[int], Components], problem: Problem, most: int) -> int:
        full, noise = _least_squares(leading, problem, self.rule)
        # Cp at k, less Cp at the rank: summed from the small end, so that no term is swallowed.
        costs = (full.explained_squares() / noise - 2).sum(axis=1)
        above_full = np.append(costs[:0:-1].cumsum()[::-1], 0)
        return int(above_full[:most].argmin()) + 1


SelectionSpec = TypeAliasType(
    "SelectionSpec",
    Annotated[CvMin | CvOneSigma | Variance | Park | MallowsCp, Field(discriminator="rule")],
)


def first_lowest(loss: Floats) -> Indexes:
    """`argmin` along the last axis, where losses that differ only by rounding count as tied."""
    lowest = loss.min(axis=-1, keepdims=True)
    first: Indexes = (loss <= lowest * (1 + 1e-10) + _TIED_LOSS).argmax(axis=-1)
    return first


def _least_squares(
    leading: Callable[[int], Components], problem: Problem, rule: str
) -> tuple[Components, Floats]:
    """Every component, and each target's σ²."""
    full = leading(problem.largest_rank)
    n_rows, rank = problem.n_samples, len(full)
    if n_rows < rank + 2:
        raise OptionError(
            "too_few_rows",
            f"Selection rule '{rule}' needs σ² from full least squares, which takes at least 2 "
            f"more rows than the rank of X, but X has {n_rows} rows and rank {rank}. "
            "Use 'cv_min', 'cv_one_sigma' or 'variance'.",
            "selection",
        )
    noise = residual_squares(problem, full) / (n_rows - rank - 1)
    return full, np.maximum(noise, _TIED_LOSS * problem.target_variance)
