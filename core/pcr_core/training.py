"""The last pass over the training rows, which scores them and measures the fit."""

from dataclasses import dataclass

import numpy as np

from pcr_core.components import Components
from pcr_core.linalg.arrays import Floats, Indexes, blocks, column_squares, seeded_sample
from pcr_core.linalg.threads import parallel_map, shares

_KEPT_SCORES = 8_000_000  # 64 MB; past it, a model would mostly be a copy of its data
_LEAST_KEPT_ROWS = 10_000


@dataclass(frozen=True)
class TrainingPass:
    residual_squares: Floats
    rows: Indexes
    """The rows whose scores are kept: all of them, or a seeded sample of very many."""
    scores: Floats


def training_pass(components: Components, Y: Floats) -> TrainingPass:
    """Measure the residuals themselves: subtracting sums of squares would lose a close fit."""
    n_rows, (width, count) = len(Y), components.directions.shape
    kept = seeded_sample(n_rows, max(_KEPT_SCORES // count, _LEAST_KEPT_ROWS))
    kept_scores = np.empty((len(kept), count))
    cuts = list(blocks(n_rows, width, at_least=count))

    def measure(cut: slice) -> Floats:
        scores = components.scores(np.arange(cut.start, cut.stop))
        slots = slice(*kept.searchsorted([cut.start, cut.stop]))
        kept_scores[slots] = scores[kept[slots] - cut.start]
        return column_squares(Y[cut] - components.target_mean - scores @ components.effects)

    squares = parallel_map(
        lambda share: [measure(cut) for cut in cuts[share]],
        shares(len(cuts), n_rows * width * (2 * count + 50)),
    )
    return TrainingPass(np.vstack(squares).sum(axis=0), kept, kept_scores)
