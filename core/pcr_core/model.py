"""The fitted model: immutable, and complete without its training data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from pcr_core import state
from pcr_core.details import Details
from pcr_core.features import ColumnFeatures, Features
from pcr_core.inputs import as_matrix, check_values, column_names, default_names
from pcr_core.linalg.arrays import Floats, Indexes, blocks
from pcr_core.matching import match_columns
from pcr_core.notices import Notice
from pcr_core.spec import FitSpec, MethodSpec


@dataclass(frozen=True)
class Candidate:
    """A setting that was tried, at the number of components with which it competed."""

    method: MethodSpec
    n_components: int | None
    cv_error: tuple[float, ...]
    """One for each target."""


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `fit` returns. Arrays are read-only, and have targets along their last axis."""

    spec: FitSpec
    """The options as they were asked for."""
    method: MethodSpec
    """The method, with the settings that were chosen."""
    n_samples: int
    feature_names: tuple[str, ...]
    target_names: tuple[str, ...]
    y_is_vector: bool

    # A prediction is target_mean + features(x) @ directions @ effects.
    features: Features
    directions: Floats
    effects: Floats
    target_mean: Floats

    patterns: Floats | None
    own_loadings: Floats | None
    """These two are as in `Components`."""

    components: tuple[int, ...]
    """The kept components, numbered from 1, in their order of use."""
    eigenvalues: Floats
    """Each score's sum of squares. Divide by n - 1 for its variance."""
    explained_variance_ratio: Floats
    scores: Floats
    score_rows: Indexes
    """The training rows that `scores` describes: all, or a seeded sample of very many."""
    rmse: Floats
    r2: Floats
    cv_error: Floats | None
    cv_rmse: Floats | None
    """Row k is the held-out error with k components."""
    tuning: tuple[Candidate, ...]
    """Empty unless a setting was chosen by cross-validation."""
    details: Details
    notices: tuple[Notice, ...]

    def __post_init__(self) -> None:
        for array in state.arrays_in(self):
            array.setflags(write=False)

    def __repr__(self) -> str:
        return (
            f"Model(method={self.method!r}, n_components={self.n_components}, "
            f"n_samples={self.n_samples}, n_features={len(self.feature_names)})"
        )

    @property
    def n_components(self) -> int:
        return len(self.eigenvalues)

    @property
    def loadings(self) -> Floats | None:
        """One column for each component, over the features after scaling."""
        if not (columns := self._columns):
            return None
        vectors = next(
            m for m in (self.own_loadings, self.patterns, self.directions) if m is not None
        )
        return columns.for_every_column(vectors, len(self.feature_names))

    @property
    def coefficients(self) -> Floats | None:
        """One row for each feature, in the units of the data. None for a kernel model."""
        if not (columns := self._columns):
            return None
        slopes = columns.in_original_units(self._weights)
        return columns.for_every_column(slopes, len(self.feature_names))

    @property
    def intercepts(self) -> Floats | None:
        if not (columns := self._columns):
            return None
        return self.target_mean - columns.centre @ columns.in_original_units(self._weights)

    @property
    def std_errors(self) -> Floats | None:
        """Of the coefficients, holding the components fixed. None if no residual is free."""
        freedom = self.n_samples - self.n_components - 1
        if not (self._columns and self.method.has_std_errors and freedom):
            return None
        unit_errors = np.sqrt(self.directions**2 @ (1 / self.eigenvalues))
        sigma = self.rmse * np.sqrt(self.n_samples / freedom)
        return self._columns.in_original_units(np.outer(unit_errors, sigma))

    def predict(self, X: ArrayLike, feature_names: Sequence[str] | None = None) -> Floats:
        """Predictions, shaped like the `y` of the fit. Named columns may come in any order."""
        predictions = self._project(X, feature_names, self._weights) + self.target_mean
        return predictions[:, 0] if self.y_is_vector else predictions

    def transform(self, X: ArrayLike, feature_names: Sequence[str] | None = None) -> Floats:
        """The scores of rows on the kept components."""
        return self._project(X, feature_names, self.directions)

    def to_state(self) -> dict[str, Any]:
        """A versioned dict of builtins and numeric arrays, which every later release can read."""
        return state.dump(self)

    @classmethod
    def from_state(cls, stored: Mapping[str, Any]) -> "Model":
        return state.load(cls, stored)

    @cached_property
    def nbytes(self) -> int:
        """About how much memory the model takes."""
        return state.size_of(self)

    @property
    def _columns(self) -> ColumnFeatures | None:
        """The features, if they are the caller's own columns."""
        is_linear = self.method.has_coefficients and isinstance(self.features, ColumnFeatures)
        return cast("ColumnFeatures", self.features) if is_linear else None

    @cached_property
    def _weights(self) -> Floats:
        return self.directions @ self.effects

    @cached_property
    def _has_own_names(self) -> bool:
        return self.feature_names != default_names("x", len(self.feature_names))

    def _project(self, X: ArrayLike, names: Sequence[str] | None, weights: Floats) -> Floats:
        if names is None and self._has_own_names:
            names = column_names(X)
        matrix = as_matrix(X)
        order = match_columns(self.feature_names, self.features.used, names, matrix.shape[1])
        check_values(matrix, "X", self.feature_names if names is None else tuple(names))
        projected = np.empty((len(matrix), weights.shape[1]))
        for cut in blocks(
            len(matrix), max(matrix.shape[1], len(weights)), at_least=weights.shape[1]
        ):
            projected[cut] = self.features.project(matrix[cut, order], weights)
        return projected
