"""The fitted model: immutable, and complete without its training data."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pcr_core.data.inputs import Targets, column_names
from pcr_core.data.matching import match_targets
from pcr_core.errors import OptionError
from pcr_core.features.columns import ColumnFeatures
from pcr_core.findings import Details, Notice
from pcr_core.linalg.arrays import Floats, Indexes
from pcr_core.model import state
from pcr_core.model.projection import Names, Projection
from pcr_core.model.training import TrainingRows
from pcr_core.solving.components import reported_loadings
from pcr_core.spec import FitSpec, MethodSpec
from pcr_core.trust.accuracy import Accuracy
from pcr_core.trust.distances import Distances, hotelling_t2, leverage, t2_limit_of
from pcr_core.trust.intervals import HeldOutRows, Interval, check_level, student_half_widths


@dataclass(frozen=True)
class Candidate:
    """A setting that was tried, at the number of components with which it competed."""

    method: MethodSpec
    n_components: int | None
    cv_error: tuple[float, ...]
    """One for each target."""


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `fit` returns. Arrays are read-only, and have targets along their last axis.

    Wherever a method takes `feature_names`, or X is a data frame, columns may come in any order.
    """

    spec: FitSpec
    """The options as they were asked for."""
    method: MethodSpec
    """The method, with the settings that were chosen."""
    n_samples: int
    target_names: tuple[str, ...]
    y_is_vector: bool

    # A prediction is target_mean + scores @ effects.
    projection: Projection
    effects: Floats
    target_mean: Floats

    components: tuple[int, ...]
    """The kept components, numbered from 1, in their order of use."""
    eigenvalues: Floats
    """Each score's sum of squares. Divide by n - 1 for its variance."""
    explained_variance_ratio: Floats
    own_loadings: Floats | None
    """What the method calls its loadings, where the projection does not hold them."""
    training: TrainingRows
    q_limit: float | None

    rmse: Floats
    r2: Floats
    cv_error: Floats | None
    cv_rmse: Floats | None
    """Row k is the held-out error with k components."""
    held_out: HeldOutRows | None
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

    def predict(self, X: ArrayLike, feature_names: Names = None) -> Floats:
        """Predictions, shaped like the `y` of the fit."""
        return self._like_y(self._predict(X, feature_names))

    def transform(self, X: ArrayLike, feature_names: Names = None) -> Floats:
        """The scores of rows on the kept components."""
        return self.projection.project(X, feature_names, self.projection.directions)

    def interval(self, X: ArrayLike, level: float, feature_names: Names = None) -> Interval:
        """Bounds that should hold a new measurement with probability `level`."""
        check_level(level)
        if self.held_out:
            half_widths = self.held_out.half_widths(level)
        elif (sigma := self._sigma) is not None:
            t2 = hotelling_t2(self.transform(X, feature_names), self.eigenvalues, self.n_samples)
            leverages = leverage(t2, self.n_samples)
            half_widths = student_half_widths(level, sigma, self._freedom, leverages)
        else:
            raise OptionError(
                "interval_needs_cv",
                "This model was not cross-validated, and no formula gives it an honest interval. "
                'Refit it with cv, such as "cv": {"scheme": "kfold"}.',
                "interval",
            )
        predictions = self._predict(X, feature_names)
        lower, upper = (self._like_y(predictions + side * half_widths) for side in (-1, 1))
        middle = self._like_y(predictions)
        return Interval(lower, upper, "held_out" if self.held_out else "student", middle)

    def distances(self, X: ArrayLike, feature_names: Names = None) -> Distances:
        """Hotelling's T² and Q, and which rows lie outside what the model has seen."""
        scores, q = self.projection.decompose(X, feature_names)
        t2 = hotelling_t2(scores, self.eigenvalues, self.n_samples)
        return Distances(t2, None if self.q_limit is None else q, self.t2_limit, self.q_limit)

    def evaluate(
        self, X: ArrayLike, y: ArrayLike, feature_names: Names = None, *, target_names: Names = None
    ) -> dict[str, Accuracy]:
        """The errors on a test set. With names, `y` may hold any of the targets in any order."""
        predictions = self._predict(X, feature_names)
        if target_names is None and set(column_names(y) or ()).isdisjoint(self.target_names):
            target_names = self.target_names
        targets = Targets.checked(y, target_names, len(predictions))
        places = match_targets(self.target_names, targets.names)
        return {
            name: Accuracy.of(predictions[:, place], measured)
            for name, place, measured in zip(targets.names, places, targets.Y.T, strict=True)
        }

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self.projection.feature_names

    @property
    def required_features(self) -> Sequence[str]:
        """The features that named rows must have."""
        names, required = self.feature_names, self.projection.required
        return names if required is None else [names[column] for column in required.tolist()]

    @property
    def n_components(self) -> int:
        return len(self.eigenvalues)

    @property
    def scores(self) -> Floats:
        return self.training.scores

    @property
    def score_rows(self) -> Indexes:
        return self.training.rows

    @cached_property
    def t2_limit(self) -> float:
        return t2_limit_of(self.n_samples, self.n_components)

    @property
    def loadings(self) -> Floats | None:
        """One column for each component, over the features after scaling."""
        if not (columns := self._columns):
            return None
        projection = self.projection
        vectors = reported_loadings(self.own_loadings, projection.patterns, projection.directions)
        return columns.for_every_column(vectors, len(self.feature_names))

    @property
    def coefficients(self) -> Floats | None:
        """One row for each feature, in its units after preprocessing. None for a kernel model."""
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
        """Of the coefficients, holding the components fixed."""
        if not (columns := self._columns) or (sigma := self._sigma) is None:
            return None
        unit_errors = np.sqrt(self.projection.directions**2 @ (1 / self.eigenvalues))
        return columns.in_original_units(np.outer(unit_errors, sigma))

    @property
    def cost_per_row(self) -> int:
        """Roughly the operations that predicting one row takes."""
        return self.projection.cost_per_row + 2 * self._weights.size

    @cached_property
    def nbytes(self) -> int:
        """About how much memory the model takes."""
        return state.size_of(self)

    def to_state(self) -> dict[str, Any]:
        """A versioned dict of builtins and numeric arrays, which every later release can read."""
        return state.dump(self)

    @classmethod
    def from_state(cls, stored: Mapping[str, Any]) -> "Model":
        return state.load(cls, stored)

    def _predict(self, X: ArrayLike, names: Names) -> Floats:
        return self.projection.project(X, names, self._weights) + self.target_mean

    def _like_y(self, by_target: Floats) -> Floats:
        return by_target[:, 0] if self.y_is_vector else by_target

    @cached_property
    def _weights(self) -> Floats:
        return self.projection.directions @ self.effects

    @property
    def _columns(self) -> ColumnFeatures | None:
        """The features, if they are the caller's own columns."""
        features = self.projection.features
        is_linear = self.method.has_coefficients
        return features if is_linear and isinstance(features, ColumnFeatures) else None

    @property
    def _freedom(self) -> int:
        return self.n_samples - self.n_components - 1

    @property
    def _sigma(self) -> Floats | None:
        """The standard deviation of the noise, where the training residuals estimate it fairly."""
        if not (self.method.has_std_errors and self._freedom):
            return None
        return self.rmse * math.sqrt(self.n_samples / self._freedom)
