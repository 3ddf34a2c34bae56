"""No more rows than columns: each fold is an n-by-n matrix of products between rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from pcr_core.axes.guard import GuardedAxes
from pcr_core.folds import Fold
from pcr_core.linalg.arrays import EPSILON, Floats, Indexes, reciprocal, rough_centre
from pcr_core.linalg.eigen import singular_triplets
from pcr_core.linalg.gram import CentredGram
from pcr_core.linalg.moments import Marginal, Moments
from pcr_core.linalg.shifted import ShiftedRows, combine_rows
from pcr_core.linalg.threads import once
from pcr_core.solving.columns import Columns
from pcr_core.solving.components import Components
from pcr_core.solving.problem import FoldMoments, Problem
from pcr_core.solving.wanted import Wanted


class WideAxes(GuardedAxes):
    def __init__(self, problem: Problem) -> None:
        X = problem.X
        shift = rough_centre(X, np.arange(len(X)))
        self._moments = once(lambda: FoldMoments(problem, Marginal))
        # Scaling reweights the columns in each fold. Without it, all folds share one geometry.
        if problem.scale and problem.folds:
            columns, gram = self._moments().columns(self._moments().total), None
        else:
            columns, gram = _survey(X, shift, problem.scale)
        super().__init__(problem, columns)
        self._rows = ShiftedRows(X, shift, columns.weights)
        self._gram = once(self._rows.gram) if gram is None else lambda: gram
        self._coordinates = once(self._rows.coordinates)
        self._scaled_grams: dict[Fold, Floats] = {}

    def _fast(self, fold: Fold, count: int) -> tuple[Components, float]:
        components, cancelled = dual_components(self._gram_for(fold), self.problem.Y, fold, count)
        if fold.is_whole:
            shift = None if self.columns.are_near_origin else self._rows.shift
            components = self._in_columns(components, self._combine(components.directions, shift))
        return components, cancelled

    def _accept(self, fast: Components, cancelled: float, wanted: Wanted) -> Components | None:
        # No penalty helps a vector so faint that it mixes with the one that centring removed.
        if wanted.penalty:
            helpful = min(wanted.penalty, 1e5 * fast.eigenvalues.min(initial=np.inf))
            wanted = replace(wanted, penalty=helpful)
        return wanted.accept(fast, cancelled)

    def _exact(self, fold: Fold, count: int) -> Components:
        own_rows = self._rescaled(fold)
        coordinates = own_rows.coordinates() if own_rows else self._coordinates()
        train = fold.train
        centred = coordinates - coordinates[train[0]]
        centred -= centred[train].mean(axis=0)
        left, values, right = singular_triplets(centred[train], self.problem.X.shape[1])
        # Equal rows get coordinates that differ by rounding, which centring then leaves alone.
        rounding = self.problem.X.shape[1] * EPSILON * np.linalg.norm(coordinates[train[0]])
        count = min(count, int((values > rounding + self.columns.typical_rounding).sum()))
        components = _regress(
            lambda rows, directions: centred[rows] @ directions,
            right,
            left * values,
            values**2,
            self.problem.Y[train],
            float(values @ values),
        ).first(count)
        if fold.is_whole:
            # Zᵀu carries rounding along the larger components, which QR takes out again.
            spanning = self._combine((left - left.mean(axis=0))[:, :count], self._rows.shift)
            directions, triangle = np.linalg.qr(spanning)
            directions *= np.sign(triangle.diagonal())
            return self._in_columns(components, directions).above_rounding(self.columns)
        return components

    def _gram_for(self, fold: Fold) -> Floats:
        if (gram := self._scaled_grams.get(fold)) is not None:
            return gram
        if not (own_rows := self._rescaled(fold)):
            return self._gram()
        gram = own_rows.gram()
        # Kept while they are small beside X, because a search that widens asks for them again.
        if len(self._scaled_grams) * gram.size < self.problem.X.size // 4:
            self._scaled_grams[fold] = gram
        return gram

    def _rescaled(self, fold: Fold) -> ShiftedRows | None:
        if fold.is_whole or not self.problem.scale:
            return None
        columns = self._moments().columns(self._moments().training(fold))
        return ShiftedRows(self.problem.X, columns.centre, columns.weights)

    def _combine(self, mixes: Floats, shift: Floats | None) -> Floats:
        return combine_rows(self.problem.X, mixes, shift, self.columns.weights)

    def _in_columns(self, components: Components, directions: Floats) -> Components:
        """The final model must do without its training rows, so it needs directions in X itself."""
        directions[~self.columns.varying] = 0
        project = partial(self.columns.project, self.problem.X)
        return replace(components, project=project, directions=directions)


def _survey(X: Floats, shift: Floats, scale: bool) -> tuple[Columns, Floats]:
    """The columns and the Gram matrix of all rows, for one reading of X."""
    means, squares = np.empty(X.shape[1]), np.empty((1, X.shape[1]))

    def weigh(run: slice, block: Floats) -> Floats:
        form = Marginal(block.shape[1], 0)
        moments = form.of_shifted(iter([block]), len(X), shift[run])
        means[run], squares[:, run] = moments.mean, moments.products
        return Columns.of(moments, form, scale).weights

    gram = ShiftedRows(X, shift, weigh).gram()
    return Columns.of(Moments(len(X), means, squares), Marginal(len(means), 0), scale), gram


def dual_components(gram: Floats, Y: Floats, fold: Fold, count: int) -> tuple[Components, float]:
    """Components whose directions weigh the training rows; with the norm that centring removed."""
    train = fold.train
    centred = CentredGram(gram, train)
    eigenvalues, vectors = centred.eigenpairs(count)
    vectors -= vectors.sum(axis=0) / len(train)
    lengths = np.sqrt(np.maximum(eigenvalues, 0))
    directions, scores = vectors * reciprocal(lengths), vectors * lengths
    components = _regress(centred.project, directions, scores, eigenvalues, Y[train], centred.trace)
    if fold.is_whole:
        components = replace(components, row_scores=scores, row_squares=centred.diagonal)
    return components, centred.cancelled


def _regress(
    project: Callable[[Indexes, Floats], Floats],
    directions: Floats,
    scores: Floats,
    eigenvalues: Floats,
    targets: Floats,
    total_squares: float,
) -> Components:
    target_mean = targets.sum(axis=0) / len(targets)
    effects = scores.T @ (targets - target_mean) * reciprocal(eigenvalues)[:, None]
    return Components(project, directions, eigenvalues, effects, target_mean, total_squares)
