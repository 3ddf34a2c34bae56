"""PCR as an expert would write it with scikit-learn: one decomposition a fold, for every k."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn import config_context
from sklearn.base import TransformerMixin
from sklearn.decomposition import PCA, KernelPCA

from pcr_core import FitSpec
from pcr_core.folds import make_folds

# Called with `n_components`, and with `copy`, which is false when the rows may be overwritten.
MakeProjection = Callable[..., TransformerMixin]


@dataclass(frozen=True)
class PeerModel:
    projection: TransformerMixin
    slopes: np.ndarray
    y_mean: float
    cv_rmse: np.ndarray | None

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.projection.transform(X) @ self.slopes + self.y_mean


@dataclass(frozen=True)
class Peer:
    name: str
    make_projection: MakeProjection

    # Checking the same numbers for NaN again in every fold is work that an expert would skip.
    @config_context(assume_finite=True)
    def fit(self, X: np.ndarray, y: np.ndarray, spec: FitSpec) -> PeerModel:
        if spec.n_components is None:
            cv_rmse = self._cross_validate(X, y, spec)
            n_components = 1 + int(np.argmin(cv_rmse[1:]))
        else:
            cv_rmse, n_components = None, spec.n_components
        projection = self.make_projection(n_components=n_components, copy=True)
        slopes = _slopes(projection.fit_transform(X), y)
        return PeerModel(projection, slopes, y.mean(), cv_rmse)

    def _cross_validate(self, X: np.ndarray, y: np.ndarray, spec: FitSpec) -> np.ndarray:
        """The pooled error for k = 0 to `max_components`, as one column."""
        residuals = []
        for fold in make_folds(spec.cv, len(X)):
            projection = self.make_projection(n_components=spec.max_components, copy=False)
            y_train = y[fold.train]
            slopes = _slopes(projection.fit_transform(X[fold.train]), y_train)
            explained = np.cumsum(projection.transform(X[fold.test]) * slopes, axis=1)
            from_mean = y[fold.test, None] - y_train.mean()
            residuals.append(np.hstack([from_mean, from_mean - explained]))
        return np.sqrt(np.mean(np.vstack(residuals) ** 2, axis=0))[:, None]


def _slopes(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Scores are orthogonal, so least squares on them is one division for each."""
    return (y - y.mean()) @ scores / np.einsum("ij,ij->j", scores, scores)


def pca(solver: str) -> Peer:
    return Peer(f"PCA {solver}", partial(PCA, svd_solver=solver, random_state=0))


def kernel_pca(kernel: str, solver: str) -> Peer:
    def make_projection(n_components: int, **_: bool) -> KernelPCA:
        # It never overwrites the rows, so it never needs a copy.
        return KernelPCA(
            n_components, kernel=kernel, eigen_solver=solver, copy_X=False, random_state=0
        )

    return Peer(f"KernelPCA {kernel} {solver}", make_projection)
