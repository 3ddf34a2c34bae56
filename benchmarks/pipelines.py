"""A single fit as scikit-learn's manual has it: a pipeline, with its default checks and solvers."""

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA, KernelPCA
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import Pipeline, make_pipeline

from benchmarks.peers import summed_f
from benchmarks.preparation import learn_preparation, smoothed
from pcr_core import FitSpec


def fit_pipeline(X: np.ndarray, y: np.ndarray, spec: FitSpec) -> Pipeline:
    ready, _ = learn_preparation(smoothed(X, spec), spec)
    return make_pipeline(*_steps(spec)).fit(ready, y)


def _steps(spec: FitSpec) -> list:
    method, k = spec.method, spec.n_components
    match method.kind:
        case "linear":
            return [PCA(k), LinearRegression()]
        case "supervised":
            return [SelectKBest(summed_f, k=method.n_features), PCA(k), LinearRegression()]
        case "kernel":
            return [KernelPCA(k, kernel="rbf", gamma=method.gamma), LinearRegression()]
        case "ridge":
            return [Ridge(method.alpha)]
        case _:
            return [PLSRegression(k, scale=False)]
