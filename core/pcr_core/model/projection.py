"""From the rows that a caller sends to scores: matching, preprocessing, features, directions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pcr_core.data.inputs import as_matrix, check_values, column_names, default_names
from pcr_core.data.matching import match_columns
from pcr_core.data.preprocessing import Impute, LearnedStep
from pcr_core.features import Features
from pcr_core.linalg.arrays import Floats, Indexes, blocks

Names = Sequence[str] | None

_ONE_ROW = (slice(0, 1),)  # the commonest request, which is over before blocks could be planned


@dataclass(frozen=True)
class Projection:
    feature_names: tuple[str, ...]
    preprocessing: tuple[LearnedStep, ...]
    features: Features
    directions: Floats
    patterns: Floats | None
    """The slope of each feature on each score, where that is not the direction itself."""

    @cached_property
    def required(self) -> Indexes | None:
        """The columns that a prediction reads, if not all."""
        uses_whole_row = any(learned.step.uses_whole_row for learned in self.preprocessing)
        return None if uses_whole_row else self.features.used

    @cached_property
    def cost_per_row(self) -> int:
        per_value = sum(learned.step.cost_per_value for learned in self.preprocessing)
        return self.features.cost_per_row + per_value * len(self.feature_names)

    def project(self, X: ArrayLike, names: Names, weights: Floats) -> Floats:
        """The features of the rows, times `weights`."""
        pieces = [self.features.project(rows, weights) for rows in self._read(X, names, weights)]
        return pieces[0] if len(pieces) == 1 else np.vstack(pieces)

    def decompose(self, X: ArrayLike, names: Names) -> tuple[Floats, Floats]:
        """Each row's scores, and the sum of squares of what they leave of it."""
        pieces = (
            self.features.decompose(rows, self.directions, self.patterns)
            for rows in self._read(X, names, self.directions)
        )
        scores, q = zip(*pieces, strict=True)
        return np.vstack(scores), np.concatenate(q)

    def _read(self, X: ArrayLike, names: Names, weights: Floats) -> Iterator[Floats]:
        """Checked, matched and preprocessed blocks of the columns that the features use."""
        if names is None and self._has_own_names:
            names = column_names(X)
        matrix = as_matrix(X)
        n_rows, width = matrix.shape
        order = match_columns(self.feature_names, self.required, names, width)
        shown = self.feature_names if names is None else tuple(names)
        used = self.features.used if self.required is None else None
        at_least = max(weights.shape[1], self.features.least_block)
        cuts = _ONE_ROW if n_rows == 1 else blocks(n_rows, max(width, len(weights)), at_least)
        for cut in cuts:
            rows = np.asarray(matrix[cut], np.float64, order="C")
            check_values(rows, "X", shown, allow_missing=self._imputes, first_row=cut.start)
            rows = rows[:, order]
            for step in self._steps:
                rows = step.apply(rows, cut.start)
            yield rows if used is None else rows[:, used]

    @cached_property
    def _steps(self) -> tuple[LearnedStep, ...]:
        if self.required is None:
            return self.preprocessing
        return tuple(step.on_columns(self.required) for step in self.preprocessing)

    @cached_property
    def _imputes(self) -> bool:
        return any(isinstance(learned.step, Impute) for learned in self.preprocessing)

    @cached_property
    def _has_own_names(self) -> bool:
        return self.feature_names != default_names("x", len(self.feature_names))
