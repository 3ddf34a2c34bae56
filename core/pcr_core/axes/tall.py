"""More rows than columns: each fold is a p-by-p matrix of moments."""

import threading
from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np

from pcr_core.axes.guard import GuardedAxes
from pcr_core.folds import Fold
from pcr_core.linalg.arrays import EPSILON, Floats, Indexes, reciprocal
from pcr_core.linalg.eigen import (
    Dense,
    Downdated,
    is_solved_densely,
    leading_eigenpairs,
    singular_triplets,
)
from pcr_core.linalg.moments import Marginal, Moments, Root, Scatter
from pcr_core.linalg.threads import once
from pcr_core.solving.columns import Columns
from pcr_core.solving.components import Components, Totals
from pcr_core.solving.problem import FoldMoments, Problem
from pcr_core.solving.wanted import Wanted

_MANY_TEST_ROWS = 2_000
_CANCELLED = 1e-7


class TallAxes(GuardedAxes):
    def __init__(self, problem: Problem) -> None:
        self._scatter = FoldMoments(problem, Scatter)
        self._roots = once(lambda: FoldMoments(problem, Root))
        self._marginals = once(lambda: FoldMoments(problem, Marginal))
        self._whole_from_root: Components | None = None
        self._lock = threading.Lock()
        super().__init__(problem, self._scatter.columns(self._scatter.total))

    def of_subsets(
        self, fold: Fold, subsets: Sequence[Indexes], wanted: Wanted
    ) -> Iterator[Components]:
        """The fold's components on each subset of the columns, from the one matrix of moments."""
        scatter = self._scatter.training(fold)
        root = cache(lambda: self._roots().training(fold))
        for subset in subsets:
            found = wanted.accept(self._from_scatter(scatter, wanted.count, subset))
            yield self._from_root(root(), wanted.count, subset) if found is None else found

    def test_totals(self, fold: Fold, components: Components) -> Totals | None:
        """A sum of squared residuals is a quadratic form in the moments of the test rows."""
        if len(fold.test) < _MANY_TEST_ROWS or not (test := self._scatter.kept_for_test(fold)):
            return None
        columns = self._scatter.columns(self._scatter.training(fold))
        p, effects = len(columns.centre), components.effects
        directions = components.directions / columns.divisor[:, None]
        among, cross = np.hsplit(directions.T @ test.products[:p], [p])
        among = among @ directions
        mean_scores = (test.mean[:p] - columns.centre) @ directions
        # Component j adds eⱼ²Gⱼⱼ + 2eⱼ Σᵢ<ⱼ Gⱼᵢeᵢ - 2eⱼcⱼ to the scatter of the residuals.
        changes = effects * ((np.tril(among) + np.tril(among, -1)) @ effects - 2 * cross)
        spreads = np.sqrt(np.abs(test.products.diagonal()))
        scatter = np.vstack([spreads[p:] ** 2, changes]).cumsum(axis=0)
        largest_term = (spreads[p:] + spreads[:p] @ np.abs(directions) @ np.abs(effects)) ** 2
        if (scatter < _CANCELLED * largest_term).any():
            return None
        offsets = test.mean[p:] - components.target_mean
        means = np.vstack([offsets, -mean_scores[:, None] * effects]).cumsum(axis=0)
        return Totals(test.count * means, scatter + test.count * means**2)

    def _fast(self, fold: Fold, count: int) -> tuple[Components, float]:
        n_features = self.problem.X.shape[1]
        removes_few = 2 * len(fold.left_out) < n_features and self._scatter.must_subtract(fold)
        iterates = removes_few and not is_solved_densely(n_features, count)
        downdated = self._by_downdate(fold, count) if iterates else None
        return downdated or self._from_scatter(self._scatter.training(fold), count), 0.0

    def _by_downdate(self, fold: Fold, count: int) -> Components | None:
        """Iterate on the total less the left-out rows, unless they hold most of some column."""
        moments = self._marginals().training(fold)
        columns, whole = self._marginals().columns(moments), self.columns
        if (columns.spread < whole.spread / 3).any():
            return None
        p, drift = len(columns.centre), (columns.centre - whole.centre) * np.sqrt(moments.count)
        removed = np.vstack([self.problem.X[fold.left_out] - whole.centre, drift])
        scatter = Downdated(self._scatter.total.products[:p, :p], removed, columns.weights)
        eigenvalues, vectors = leading_eigenpairs(scatter, count)
        products = (moments.products[1:, :p] * columns.weights @ vectors).T
        used = _used(columns, None)
        return self._regress(moments, columns, used, eigenvalues, vectors[used], products)

    def _exact(self, fold: Fold, count: int) -> Components:
        if fold.is_whole:
            return self._exact_whole().first(count)
        return self._from_root(self._roots().training(fold), count)

    def _exact_whole(self) -> Components:
        # Not through `once`, whose cycle back to self would keep X until garbage is collected.
        with self._lock:
            if self._whole_from_root is None:
                rank = self.problem.largest_rank
                self._whole_from_root = self._from_root(self._roots().total, rank)
            return self._whole_from_root

    def _rank(self) -> int:
        return len(self._exact_whole())

    def _from_scatter(
        self, moments: Moments, count: int, subset: Indexes | None = None
    ) -> Components:
        columns = self._scatter.columns(moments)
        used, n_features = _used(columns, subset), len(columns.centre)
        weights = columns.weights[used]
        scatter = moments.products[:n_features, :n_features]
        if len(used) < n_features:
            scatter = scatter.take(used, axis=0).take(used, axis=1)
        if (weights != 1).any():
            scatter = scatter * weights * weights[:, None]
        eigenvalues, vectors = leading_eigenpairs(Dense(scatter), min(count, moments.count - 1))
        # Rounding can take one below zero, and ridge would then lose a component that it needs.
        eigenvalues = np.maximum(eigenvalues, EPSILON * eigenvalues.max(initial=0))
        products = vectors.T @ (moments.products[used, n_features:] * weights[:, None])
        return self._regress(moments, columns, used, eigenvalues, vectors, products)

    def _from_root(self, moments: Moments, count: int, subset: Indexes | None = None) -> Components:
        columns = self._roots().columns(moments)
        used = _used(columns, subset)
        features = moments.products[:, used] * columns.weights[used]
        left, values, vectors = singular_triplets(features, moments.count)
        products = (left * values).T @ moments.products[:, len(columns.centre) :]
        components = self._regress(moments, columns, used, values**2, vectors, products)
        return components.first(min(count, moments.count - 1)).above_rounding(columns)

    def _regress(
        self,
        moments: Moments,
        columns: Columns,
        used: Indexes,
        eigenvalues: Floats,
        vectors: Floats,
        products: Floats,
    ) -> Components:
        """`products` are those of the scores with the centred targets."""
        directions = np.zeros((len(columns.centre), len(eigenvalues)))
        directions[used] = vectors
        return Components(
            project=partial(columns.project, self.problem.X),
            directions=directions,
            eigenvalues=eigenvalues,
            effects=products * reciprocal(eigenvalues)[:, None],
            target_mean=moments.mean[len(directions) :],
            total_squares=float(columns.squares[used].sum()),
        )


def _used(columns: Columns, subset: Indexes | None) -> Indexes:
    return np.flatnonzero(columns.varying) if subset is None else subset[columns.varying[subset]]
