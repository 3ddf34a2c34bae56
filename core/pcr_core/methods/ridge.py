"""Ridge regression: every principal component, shrunk by λ/(λ + α)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

from pcr_core.axes import principal_axes
from pcr_core.axes.leave_one_out import can_downdate
from pcr_core.cost import Cost, Workload
from pcr_core.folds import Fold
from pcr_core.linalg.arrays import Floats, Indexes, Mask, blocks
from pcr_core.linalg.threads import once
from pcr_core.methods.base import Method, Solver, optional_setting
from pcr_core.options import NUMERIC
from pcr_core.solving.components import Components
from pcr_core.solving.held_out import HeldOutErrors
from pcr_core.solving.problem import Problem
from pcr_core.solving.wanted import Wanted

if TYPE_CHECKING:
    from pcr_core.spec import FitSpec

Alpha = Annotated[float, Field(ge=0), NUMERIC]

_ALPHAS_PER_DECADE = 5
_LEAST_SLACK = 1e-6  # 1 - leverage is found by subtraction, so below this it has too few digits


class RidgeMethod(Method):
    """Least squares with the penalty α‖β‖², on the columns after `scale`."""

    tunable = "alpha"
    keeps_every_component = True

    kind: Literal["ridge"] = "ridge"
    """Names the method."""
    alpha: Alpha | None = optional_setting()
    """The penalty's weight. Chosen by cross-validation if left out."""
    alpha_grid: Annotated[tuple[Alpha, ...], Field(min_length=1, max_length=1000)] | None = (
        optional_setting()
    )
    """The weights to choose among. By default five for each decade, from a tenth of the smallest
    eigenvalue (or less, for very precise data) to ten times the largest."""

    def solver(self, problem: Problem, spec: "FitSpec") -> Solver:
        return RidgeSolver(problem, self)

    def cost(self, work: Workload) -> Cost:
        n_alphas = len(self.given_values()) or 60
        scores = Cost.of(min(work.n_rows, 40_000) * work.short_side, 0)
        return work.principal_axes(work.short_side) + work.bookkeeping(2 * n_alphas) + scores

    @property
    def needs_only_moments(self) -> bool:
        return True

    def conflict(self, spec: "FitSpec") -> str | None:
        for option in ("n_components", "max_components", "selection"):
            if getattr(spec, option):
                return (
                    f"{option} has no meaning for ridge, which keeps every component and shrinks "
                    "them by alpha; leave it out"
                )
        return None


class RidgeSolver(Solver):
    def __init__(self, problem: Problem, method: RidgeMethod) -> None:
        axes = self._axes = principal_axes(problem, problem.largest_rank)
        self._whole = once(lambda: axes.components(problem.whole, Wanted(problem.largest_rank)))
        self._alphas = np.array(method.given_values() or _default_alphas(self._whole(), problem))
        super().__init__(problem, axes.columns, method.settled(self._alphas.tolist()))

    def _unshrunk(self, fold: Fold) -> Components:
        """A fold only predicts, so the least α already swamps the rounding of small components."""
        wanted = Wanted(self.problem.largest_rank, penalty=self._alphas[0])
        return self._axes.components(fold, wanted)

    def components(self, fold: Fold, setting: int, count: int) -> Components:
        plain = self._whole() if fold.is_whole else self._unshrunk(fold)
        shares = self._kept_shares(plain)[:, setting]
        return replace(plain, effects=plain.effects * shares[:, None], kept_shares=shares)

    def cross_validate(self, folds: Sequence[Fold], errors: HeldOutErrors) -> None:
        if can_downdate(self.problem, folds):
            cuts = blocks(len(folds), self._row_size, at_least=64)
            is_solved = np.concatenate([self._leave_out(cut, errors) for cut in cuts])
            folds = [fold for fold in folds if not is_solved[fold.test[0]]]
        super().cross_validate(folds, errors)

    def record(self, fold: Fold, errors: HeldOutErrors) -> None:
        plain = self._unshrunk(fold)
        shares = self._kept_shares(plain)
        for cut in blocks(len(fold.test), self._row_size, at_least=64):
            rows = fold.test[cut]
            predictions = plain.target_mean + _weighted_fit(plain.scores(rows), plain, shares)
            _record(errors, rows, plain.target_mean, predictions)

    @property
    def _row_size(self) -> int:
        return self.problem.largest_rank + len(self._alphas) * len(self.problem.target_variance)

    def _kept_shares(self, plain: Components) -> Floats:
        """λ/(λ + α), with a column for each α."""
        eigenvalues = plain.eigenvalues[:, None]
        shares: Floats = eigenvalues / (eigenvalues + self._alphas)
        return shares

    def _leave_out(self, cut: slice, errors: HeldOutErrors) -> Mask:
        """Leaving a row out divides its residual by 1 - leverage. Says which rows that served.

        Both are written as their least-squares value plus what shrinkage adds, because for wide
        data the first part is exactly 0, and a subtraction would leave only rounding.
        """
        whole, Y = self._whole(), self.problem.Y
        n_rows, rows = len(Y), np.arange(cut.start, cut.stop)
        scores, deviations = whole.scores(rows), Y[cut] - whole.target_mean
        leverages = scores**2 / whole.eigenvalues
        lost_shares = self._alphas / (whole.eigenvalues[:, None] + self._alphas)
        residuals, slack = _weighted_fit(scores, whole, lost_shares), leverages @ lost_shares
        if len(whole) == n_rows - 1:
            is_solved: Mask = slack.min(axis=1) > 0
        else:
            residuals += (deviations - scores @ whole.effects)[:, None]
            slack += (1 - 1 / n_rows - leverages.sum(axis=1))[:, None]
            is_solved = slack.min(axis=1) > _LEAST_SLACK
        rows, deviations = rows[is_solved], deviations[is_solved]
        predictions = Y[rows, None] - residuals[is_solved] / slack[is_solved, :, None]
        other_means = whole.target_mean - deviations[:, None] / (n_rows - 1)
        _record(errors, rows, other_means, predictions)
        return is_solved


def _default_alphas(whole: Components, problem: Problem) -> list[float]:
    if not len(whole):
        return [0.0]  # constant data, which the fit is about to refuse
    eigenvalues, explained = whole.eigenvalues, whole.explained_squares()
    lowest, highest = eigenvalues[-1] / 10, eigenvalues[0] * 10
    # That still shrinks by up to 9%, which on precise data is far more than the noise. So go lower
    # while the shrinkage would add over a tenth to the squared error of least squares.
    if (freedom := problem.n_samples - len(whole) - 1) > 0:
        total = problem.n_samples * problem.target_variance
        noise = np.maximum(total - explained.sum(axis=0), 1e-14 * total)
        noise *= problem.n_samples / freedom
        while (np.square(lowest / (eigenvalues + lowest)) @ explained > noise / 10).any():
            lowest /= 10
    count = round(_ALPHAS_PER_DECADE * np.log10(highest / lowest)) + 1
    alphas: list[float] = np.geomspace(lowest, highest, count).tolist()
    return alphas


def _weighted_fit(scores: Floats, plain: Components, shares: Floats) -> Floats:
    """Each component's contribution times its share, summed: (rows, alphas, targets)."""
    return np.stack([(scores * effect) @ shares for effect in plain.effects.T], axis=-1)


def _record(errors: HeldOutErrors, rows: Indexes, means: Floats, predictions: Floats) -> None:
    paths = np.stack([np.broadcast_to(means, predictions.shape), predictions], axis=2)
    errors.record_paths(rows, 0, paths)
