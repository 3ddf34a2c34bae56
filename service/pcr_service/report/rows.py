"""What the training rows are called, and which of them stand out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcr_core import Model
from pcr_core.linalg.arrays import Indexes
from pcr_core.trust.distances import Distances


@dataclass(frozen=True)
class Rows:
    model: Model
    labels: Sequence[str] | None

    def names(self, rows: Indexes) -> list[str]:
        return [(self.labels and self.labels[row]) or f"row {row}" for row in rows.tolist()]

    @cached_property
    def distances(self) -> Distances:
        model, training = self.model, self.model.training
        return Distances(training.t2, training.q, model.t2_limit, model.q_limit)

    @cached_property
    def outliers(self) -> Indexes:
        """The places in `model.training` of the rows above a limit, the farthest first."""
        distances = self.distances
        outside = distances.outside
        excess = distances.t2[outside] / distances.t2_limit
        if distances.q is not None and distances.q_limit:
            excess = np.maximum(excess, distances.q[outside] / distances.q_limit)
        return outside[np.argsort(-excess, kind="stable")]
