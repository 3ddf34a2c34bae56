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

from pcr_core import FitSpec
from pcr_core.search.folds import make_folds

Path = Callable[[np.ndarray], np.ndarray]
# Called with X, y, k and the settings to try. X may be overwritten when `copy` is false.
Learner = Callable[..., Iterator[Path]]


@dataclass(frozen=True)
class PeerModel:
    path: Path
    step: int
    cv_rmse: np.ndarray | None

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.path(X)[:, self.step]


@dataclass(frozen=True)
class Peer:
    name: str
    learn: Learner

    # Checking the same numbers for NaN again in every fold is work that an expert would skip.
    @config_context(assume_finite=True)
    def fit(self, X: np.ndarray, y: np.ndarray, spec: FitSpec) -> PeerModel:
        settings = spec.method.given_values() if spec.method.tunable else [None]
        best, step, curve = 0, spec.n_components, None
        if step is None:
            curves = self._cross_validate(X, y, spec, settings)
            best, step = np.unravel_index(curves[:, 1:].argmin(), curves[:, 1:].shape)
            step, curve = step + 1, None if spec.method.kind == "ridge" else curves[best, :, None]
        return PeerModel(next(self.learn(X, y, step, [settings[best]], copy=True)), step, curve)

    def _cross_validate(
        self, X: np.ndarray, y: np.ndarray, spec: FitSpec, settings: list
    ) -> np.ndarray:
        """The pooled error, as (settings, steps)."""
        squares = 0
        for fold in make_folds(spec.cv, len(X)):
            train, X_test, y_test = fold.train, X[fold.test], y[fold.test, None]
            paths = self.learn(X[train], y[train], spec.max_components, settings, copy=False)
            squares += np.array([((y_test - path(X_test)) ** 2).sum(axis=0) for path in paths])
        return np.sqrt(squares / len(X))


def _regress(transform: Path, scores: np.ndarray, y: np.ndarray, k: int) -> Path:
    """Scores are orthogonal, so least squares on them is one division for each."""
    mean = y.mean()
    slopes = (y - mean) @ scores / np.einsum("ij,ij->j", scores, scores)
    padding = ((0, 0), (1, k - len(slopes)))
    return lambda rows: mean + np.pad(transform(rows) * slopes, padding).cumsum(axis=1)


def _projecting(name: str, make: Callable) -> Peer:
    def learn(X, y, k, settings, copy):
        for setting in settings:
            projection = make(k, setting, copy)
            yield _regress(projection.transform, projection.fit_transform(X), y, k)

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


def screened(inner: Peer) -> Peer:
    """`inner` on the columns with the largest F, which rank as |t| does."""

    def learn(X, y, k, sizes, copy):
        ranking = np.argsort(-f_regression(X, y)[0], kind="stable")
        for size in sizes:
            kept = np.sort(ranking[:size])
            path = next(inner.learn(X[:, kept], y, k, [None], copy=False))
            yield lambda rows, path=path, kept=kept: path(rows[:, kept])

    return Peer(f"f_regression, {inner.name}", learn)


def pls() -> Peer:
    def learn(X, y, k, settings, copy):
        model = PLSRegression(k, scale=False, copy=copy).fit(X, y.copy())
        yield _regress(model.transform, model.x_scores_, y, k)

    return Peer("PLSRegression", learn)


def ridge(solver: str) -> Peer:
    def learn(X, y, k, alphas, copy):
        # A copy of y for each alpha lets one call share its work among them.
        targets = np.tile(y[:, None], len(alphas))
        model = Ridge(np.array(alphas), solver=solver, copy_X=copy).fit(X, targets)
        for slopes, intercept in zip(np.atleast_2d(model.coef_), model.intercept_, strict=True):
            yield lambda rows, slopes=slopes, intercept=intercept: np.column_stack(
                [np.full(len(rows), y.mean()), rows @ slopes + intercept]
            )

    return Peer(f"Ridge {solver}", learn)
