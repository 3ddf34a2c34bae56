"""Supervised PCR: keep the features that are each most related to the targets, then run PCR.

Bair, Hastie, Paul and Tibshirani (2006).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field
from typing_extensions import TypeAliasType

from pcr_core.axes import principal_axes
from pcr_core.axes.nested import NestedAxes
from pcr_core.cost import Cost, Workload
from pcr_core.errors import OptionError, counted
from pcr_core.features.columns import ColumnFeatures
from pcr_core.findings import Details
from pcr_core.folds import Fold
from pcr_core.linalg.arrays import EPSILON, Floats, Indexes, descending_order, reciprocal
from pcr_core.linalg.moments import Marginal
from pcr_core.methods.base import Method, Solver, optional_setting
from pcr_core.methods.linear import axes_reach
from pcr_core.options import Count
from pcr_core.solving.columns import Columns
from pcr_core.solving.components import Components
from pcr_core.solving.held_out import HeldOutErrors
from pcr_core.solving.problem import FoldMoments, Problem
from pcr_core.solving.wanted import Wanted

if TYPE_CHECKING:
    from pcr_core.spec import FitSpec

_DEFAULT_SIZES = 15


ScreeningScore = TypeAliasType("ScreeningScore", Literal["t", "moderated_t"])


class SupervisedMethod(Method):
    """PCR on the features that are each most related to the outcome, screened inside every fold."""

    tunable = "n_features"

    kind: Literal["supervised"] = "supervised"
    """Names the method."""
    n_features: Count | None = optional_setting()
    """How many features to keep. Chosen by cross-validation if left out."""
    n_features_grid: Annotated[tuple[Count, ...], Field(min_length=1, max_length=200)] | None = (
        optional_setting()
    )
    """The numbers to choose among. By default 15 in equal ratios, up to all the features."""
    score: ScreeningScore = "t"
    """`t` is slope/SE, of the outcome on one feature alone. `moderated_t` adds the median SE to
    each SE, so that a feature cannot rank high through a tiny SE alone."""

    def cost(self, work: Workload) -> Cost:
        sizes = self.given_values()
        n_sizes, most = len(sizes) or _DEFAULT_SIZES, max(sizes, default=work.n_features)
        kept = replace(work, n_features=min(3 * most, work.n_features), shares_work=False)
        count = kept.components(kept.short_side)
        copies = Cost.of((1 + work.threads) * kept.size + work.size, 0)
        return kept.principal_axes(count, n_sizes) + work.bookkeeping(count, n_sizes) + copies

    def check_shape(self, n_rows: int, n_features: int) -> None:
        if (most := max(self.given_values(), default=0)) > n_features:
            field = "method.n_features" if self.n_features else "method.n_features_grid"
            raise OptionError(
                "too_many_features",
                f"{field} asks for {most} features but X has {counted(n_features, 'column')}; "
                f"the largest that works is {n_features}.",
                field,
            )

    def solver(self, problem: Problem, spec: "FitSpec") -> Solver:
        n_columns = problem.X.shape[1]
        fewest = min(spec.n_components or 2, n_columns)
        sizes = self.given_values() or sorted(
            {round(size) for size in np.geomspace(fewest, n_columns, _DEFAULT_SIZES).tolist()}
        )
        # Fewer features than a fixed k cannot be chosen. If all are, the search says what works.
        enough = [size for size in sizes if size >= (spec.n_components or 1)]
        return SupervisedSolver(problem, self, enough or sizes, spec.first_count)


@dataclass(frozen=True)
class Screening:
    columns: Columns
    scores: Floats
    """A row for each target."""
    ranking: Indexes

    def kept(self, size: int) -> Indexes:
        return np.sort(self.ranking[:size])


class SupervisedSolver(Solver):
    def __init__(
        self, problem: Problem, method: SupervisedMethod, sizes: Sequence[int], count: int
    ) -> None:
        self._is_moderated = method.score == "moderated_t"
        self._sizes = sizes
        self._moments = FoldMoments(problem, Marginal)
        self._whole = self._screen(problem.whole)
        self._nested = NestedAxes(problem, sizes, count)
        super().__init__(problem, self._whole.columns, method.settled(sizes))
        self.most_components = min(self.most_components, sizes[-1])
        self.fold_cost += len(problem.X) * problem.largest_rank * sizes[-1]  # its own products

    def components(self, fold: Fold, setting: int, count: int) -> Components:
        screening = self._whole if fold.is_whole else self._screen(fold)
        X, kept = self.problem.X, screening.kept(self._sizes[setting])
        columns = X if len(kept) == X.shape[1] else X.take(kept, axis=1)
        axes = principal_axes(replace(self.problem, X=columns, folds=None), count)
        return axes.components(fold, Wanted(count))

    def record(self, fold: Fold, errors: HeldOutErrors) -> None:
        screening = self._screen(fold)
        nested = self._nested.components(fold, screening.columns, screening.ranking, errors.wanted)
        for setting, components in enumerate(nested):
            errors.record(fold, setting, components)

    def reach(self, count: int) -> int:
        return axes_reach(self.problem, count)

    def features(self, setting: int) -> ColumnFeatures:
        return ColumnFeatures.of(self.columns, self._whole.kept(self._sizes[setting]))

    def details(
        self,
        setting: int,
        components: Components,
        feature_names: Sequence[str],
        target_names: Sequence[str],
    ) -> Details:
        kept = self._whole.kept(self._sizes[setting]).tolist()
        return Details(
            selected_features=tuple(feature_names[column] for column in kept),
            feature_scores=dict(zip(target_names, self._whole.scores.tolist(), strict=True)),
        )

    def _screen(self, fold: Fold) -> Screening:
        """Regress each target on each column alone, from the fold's moments."""
        moments = self._moments.training(fold)
        columns = self._moments.columns(moments)
        n_columns = len(columns.centre)
        target_squares = moments.products[0, n_columns:, None]
        products = moments.products[1:, :n_columns] * columns.weights
        inverse_squares = reciprocal(columns.squares)

        slopes = products * inverse_squares
        # The floor keeps the score of a perfect predictor finite.
        unexplained = np.maximum(target_squares - slopes * products, EPSILON * target_squares)
        std_errors = np.sqrt(np.abs(unexplained) * inverse_squares / max(moments.count - 2, 1))
        if self._is_moderated and columns.varying.any():
            std_errors += np.median(std_errors[:, columns.varying], axis=1, keepdims=True)
        scores = slopes * reciprocal(std_errors)

        strengths = np.where(columns.varying, np.square(scores).sum(axis=0), -1)
        return Screening(columns, scores, descending_order(strengths))
