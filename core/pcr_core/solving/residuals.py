"""What components leave unexplained of a problem's targets."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from pcr_core.linalg.arrays import Floats, blocks
from pcr_core.linalg.threads import parallel_map, shares
from pcr_core.solving.components import Components
from pcr_core.solving.problem import Problem

CANCELLED = 1e-4
"""A difference below this share of its terms is measured directly."""

Result = TypeVar("Result")


def residual_squares(problem: Problem, components: Components) -> Floats:
    """By subtraction, unless the fit is so close that only the residuals themselves will do."""
    total = problem.n_samples * problem.target_variance
    squares: Floats = total - components.explained_squares().sum(axis=0)
    if (squares > CANCELLED * total).all():
        return squares

    def measure(cut: slice) -> Floats:
        fitted = components.scores(np.arange(cut.start, cut.stop)) @ components.effects
        return problem.weights[cut] @ np.square(problem.Y[cut] - components.target_mean - fitted)

    return np.add.reduce(map_scoring(measure, len(problem.X), components), out=squares)


def map_scoring(
    function: Callable[[slice], Result], n_rows: int, components: Components
) -> list[Result]:
    """Map over blocks of rows, in a size and on the threads that suit finding their scores."""
    width, count = components.directions.shape
    cuts = list(blocks(n_rows, width, at_least=count))
    runs = parallel_map(
        lambda share: [function(cut) for cut in cuts[share]],
        shares(len(cuts), n_rows * width * (2 * count + 50)),
    )
    return [result for run in runs for result in run]
