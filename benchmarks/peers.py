"""Each method as an expert would write it with scikit-learn: one decomposition a fold, for every k.

A peer is a way to learn a path, the predictions for k = 0, 1, …, at each of its settings.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn import config_context
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA, KernelPCA
from sklearn.feature_selection import f_regression
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from benchmarks.preparation import Map, learn_preparation, smoothed
from pcr_core import FitSpec
from pcr_core.folds.schemes import make_folds
from pcr_core.search.choice import needs_folds

# Called with X, Y, k and the settings to try. X may be overwritten when `copy` is false. Each path
# maps rows to predictions, as (rows, k + 1, targets).
Learner = Callable[..., Iterator[Map]]


@dataclass(frozen=True)
class PeerModel:
    predict: Map
    cv_rmse: np.ndarray | None


@dataclass(frozen=True)
class Peer:
    name: str
    learn: Learner

    # Checking the same numbers for NaN again in every fold is work that an expert would skip.
    @config_context(assume_finite=True)
    def fit(self, X: np.ndarray, y: np.ndarray, spec: FitSpec) -> PeerModel:
        X, Y = smoothed(X, spec), y.reshape(len(y), -1)
        settings = spec.method.given_values() if spec.method.tunable else [None]
        best, curve = 0, None
        step = spec.n_components or 1
        if needs_folds(spec):
            squares = self._cross_validate(X, Y, spec, settings)
            losses = squares[:, 1:] @ (1 / Y.var(axis=0))
            best, step = np.add(np.unravel_index(losses.argmin(), losses.shape), (0, 1))
            curve = None if spec.method.keeps_every_component else np.sqrt(squares[best])
        ready, prepare = learn_preparation(X, spec)
        path = next(self.learn(ready, Y, step, [settings[best]], copy=ready is X))
        shape = (-1, *y.shape[1:])
        return PeerModel(
            lambda rows: path(prepare(smoothed(rows, spec)))[:, step].reshape(shape), curve
        )

    def _cross_validate(
        self, X: np.ndarray, Y: np.ndarray, spec: FitSpec, settings: list
    ) -> np.ndarray:
        """The pooled squared error, as (settings, steps, targets)."""
        squares, count = 0, 0
        for fold in make_folds(spec.cv, len(X)):
            ready, prepare = learn_preparation(X[fold.train], spec)
            X_test, Y_test = prepare(X[fold.test]), Y[fold.test, None]
            paths = self.learn(ready, Y[fold.train], spec.max_components, settings, copy=False)
            squares += np.array([((Y_test - path(X_test)) ** 2).sum(axis=0) for path in paths])
            count += len(fold.test)
        return squares / count


def _regress(transform: Map, scores: np.ndarray, Y: np.ndarray, k: int) -> Map:
    """Scores are orthogonal, so least squares on them is one division for each."""
    mean = Y.mean(axis=0)
    squares = np.einsum("ij,ij->j", scores, scores)[:, None]
    slopes = scores.T @ (Y - mean) / np.where(squares, squares, 1)  # PLS can run out of scores
    padding = ((0, 0), (1, k - len(slopes)), (0, 0))
    return lambda rows: mean + np.pad(transform(rows)[..., None] * slopes, padding).cumsum(axis=1)


def _projecting(name: str, make: Callable) -> Peer:
    def learn(X, Y, k, settings, copy):
        for setting in settings:
            projection = make(k, setting, copy)
            yield _regress(projection.transform, projection.fit_transform(X), Y, k)

    return Peer(name, learn)


def pca(solver: str) -> Peer:
    return _projecting(
        f"PCA {solver}", lambda k, _, copy: PCA(k, svd_solver=solver, copy=copy, random_state=0)
    )


def kernel_pca(kernel: str, solver: str) -> Peer:
    # It never overwrites the rows, so it never needs a copy.
    make = partial(KernelPCA, kernel=kernel, eigen_solver=solver, copy_X=False, random_state=0)
    return _projecting(f"KernelPCA {kernel} {solver}", lambda k, gamma, _: make(k, gamma=gamma))


def nystroem(landmarks: int) -> Peer:
    def make(k, gamma, _):
        features = Nystroem(gamma=gamma, n_components=landmarks, random_state=0)
        return make_pipeline(features, PCA(k, svd_solver="covariance_eigh", copy=False))

    return _projecting("Nystroem, PCA covariance_eigh", make)


def summed_f(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    return sum(f_regression(X, y)[0] for y in Y.reshape(len(Y), -1).T)


def screened(inner: Peer) -> Peer:
    """`inner` on the columns with the largest F, which rank as |t| does."""

    def learn(X, Y, k, sizes, copy):
        ranking = np.argsort(-summed_f(X, Y), kind="stable")
        for size in sizes:
            kept = np.sort(ranking[:size])
            path = next(inner.learn(X[:, kept], Y, k, [None], copy=False))
            yield lambda rows, path=path, kept=kept: path(rows[:, kept])

    return Peer(f"f_regression, {inner.name}", learn)


def pls() -> Peer:
    def learn(X, Y, k, settings, copy):
        model = PLSRegression(k, scale=False, copy=copy).fit(X, Y / Y.std(axis=0))
        yield _regress(model.transform, model.x_scores_, Y, k)

    return Peer("PLSRegression", learn)


def ridge(solver: str) -> Peer:
    def learn(X, Y, k, alphas, copy):
        # A copy of Y for each alpha lets one call share its work among them.
        n_targets, mean = Y.shape[1], Y.mean(axis=0)
        model = Ridge(np.repeat(alphas, n_targets), solver=solver, copy_X=copy)
        model.fit(X, np.tile(Y, len(alphas)))
        all_slopes = model.coef_.reshape(len(alphas), n_targets, -1)
        for slopes, offsets in zip(
            all_slopes, model.intercept_.reshape(-1, n_targets), strict=True
        ):
            yield lambda rows, slopes=slopes, offsets=offsets: np.stack(
                np.broadcast_arrays(mean, rows @ slopes.T + offsets), axis=1
            )

    return Peer(f"Ridge {solver}", learn)
