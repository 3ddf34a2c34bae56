"""The peers' preprocessing and scaling, in plain NumPy and SciPy, and without needless repeats."""

from collections.abc import Callable

import numpy as np
from scipy.signal import savgol_filter

from pcr_core import FitSpec

Map = Callable[[np.ndarray], np.ndarray]


def smoothed(X: np.ndarray, spec: FitSpec) -> np.ndarray:
    """A leading filter learns nothing from the rows, so it runs once for all folds."""
    for step in spec.preprocessing:
        if step.step == "savitzky_golay":
            X = savgol_filter(X, step.window, step.degree, step.derivative)
    return X


def learn_preparation(X: np.ndarray, spec: FitSpec) -> tuple[np.ndarray, Map]:
    """The training rows as a method sees them, and the same map for other rows."""
    if any(step.step == "msc" for step in spec.preprocessing):
        prepare = _scatter_correction(X.mean(axis=0))
    elif spec.scale:
        prepare = _scaling(X.std(axis=0, ddof=1))
    else:
        return X, lambda rows: rows
    return prepare(X), prepare


def _scaling(spread: np.ndarray) -> Map:
    return lambda rows: rows / spread


def _scatter_correction(reference: np.ndarray) -> Map:
    level = reference.mean()
    probe = (reference - level) / np.square(reference - level).sum()
    return lambda rows: (rows - rows.mean(axis=1, keepdims=True)) / (rows @ probe)[:, None] + level
