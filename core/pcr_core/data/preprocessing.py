"""Steps that reshape each row before a method sees it, in training and in prediction alike."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from numpy.polynomial import legendre
from pydantic import Field, model_validator
from typing_extensions import TypeAliasType

from pcr_core.errors import DataError, OptionError, counted
from pcr_core.linalg.arrays import Floats, Indexes, blocks, row_squares, take_rows
from pcr_core.linalg.moments import varies
from pcr_core.linalg.threads import parallel_map
from pcr_core.options import NUMERIC, Count, Options, conflicting

_NOTHING = np.empty(0)


class Step(Options):
    uses_whole_row: ClassVar[bool] = True
    cost_per_value: ClassVar[int] = 100
    failure: ClassVar[str] = ""
    """What is wrong with a row that `apply` turns into NaN."""

    @property
    def fewest_columns(self) -> int:
        return 2

    def check_width(self, n_features: int) -> None:
        if n_features < self.fewest_columns:
            raise OptionError(
                "too_few_features",
                f"The {self.model_dump()['step']} step needs rows of at least "
                f"{self.fewest_columns} values, but X has {counted(n_features, 'column')}. "
                "Leave the step out, or narrow its window.",
                "preprocessing",
            )

    def depends_on_rows(self, X: Floats) -> bool:
        """Whether its result on X changes with the rows that it learns from."""
        return False

    def learn(self, X: Floats, rows: Indexes) -> Floats:
        """One value for each column, from these rows; or none, for a step that learns nothing."""
        return _NOTHING

    @abstractmethod
    def apply(self, X: Floats, learned: Floats) -> Floats: ...


class Impute(Step):
    """Replace each missing value by its column's mean over the training rows. It must be first."""

    uses_whole_row = False

    step: Literal["impute"] = "impute"
    """Names the step."""

    @property
    def fewest_columns(self) -> int:
        return 1

    def depends_on_rows(self, X: Floats) -> bool:
        return bool(np.isnan(X.min()))

    def learn(self, X: Floats, rows: Indexes) -> Floats:
        means = _column_means(X, rows)
        # A column that is empty in a fold becomes constant there, whatever value fills it.
        if (is_empty := np.isnan(means)).any():
            means[is_empty] = _column_means(X[:, is_empty], np.arange(len(X)))
        return means

    def apply(self, X: Floats, learned: Floats) -> Floats:
        return np.where(np.isnan(X), learned, X)


class Snv(Step):
    """Standard normal variate: give each row a mean of 0 and a standard deviation of 1."""

    failure = "has the same value in every column, so snv cannot scale it"

    step: Literal["snv"] = "snv"
    """Names the step."""

    def apply(self, X: Floats, learned: Floats) -> Floats:
        centred, spreads = _centred_rows(X)
        centred *= 1 / spreads[:, None]
        return centred


class Msc(Step):
    """Multiplicative scatter correction: undo each row's offset and slope on the mean row."""

    failure = "does not rise or fall with the mean row, so msc cannot correct it"

    step: Literal["msc"] = "msc"
    """Names the step."""

    def depends_on_rows(self, X: Floats) -> bool:
        return True

    def learn(self, X: Floats, rows: Indexes) -> Floats:
        mean_row: Floats = np.bincount(rows, minlength=len(X)) @ X / len(rows)
        return mean_row

    def apply(self, X: Floats, learned: Floats) -> Floats:
        centred, spreads = _centred_rows(X)
        (reference,), (reference_spread,) = _centred_rows(learned[None])
        slopes = np.vecdot(centred, reference) / ((len(learned) - 1) * reference_spread**2)
        is_related = np.abs(slopes) * reference_spread > 1e-10 * spreads
        centred *= 1 / np.where(is_related, slopes, np.nan)[:, None]
        centred += learned.mean()
        return centred


class SavitzkyGolay(Step):
    """Smooth or differentiate each row by a moving polynomial fit, as SciPy's `savgol_filter`."""

    cost_per_value = 500

    step: Literal["savitzky_golay"] = "savitzky_golay"
    """Names the step."""
    window: Count = 11
    """The number of neighbouring columns in each fit. It must be odd."""
    degree: Annotated[int, Field(ge=0, le=7), NUMERIC] = 2
    """The degree of the polynomial, below `window`."""
    derivative: Annotated[int, Field(ge=0, le=7), NUMERIC] = 0
    """0 smooths; 1 or 2 gives that derivative, per column. At most `degree`."""

    @model_validator(mode="after")
    def _check_orders(self) -> Self:
        if self.window % 2 == 0:
            raise conflicting(f"window must be odd, to have a middle column; got {self.window}")
        if not self.derivative <= self.degree < self.window:
            raise conflicting(
                f"derivative ({self.derivative}) must be at most degree ({self.degree}), "
                f"and degree below window ({self.window})"
            )
        return self

    @property
    def fewest_columns(self) -> int:
        return self.window

    def apply(self, X: Floats, learned: Floats) -> Floats:
        from scipy.ndimage import correlate1d  # noqa: PLC0415  (slow to import)

        half, width = self.window // 2, X.shape[1]
        fit, evaluate = _moving_polynomial(self.window, self.degree, self.derivative)
        weights = evaluate[half] @ fit
        # SciPy spares half the work where weights are symmetric to within an absolute 1e-16.
        weights += (-1) ** self.derivative * weights[::-1]
        size = np.abs(weights).max()
        result: Floats = correlate1d(X, weights / size, output=np.empty_like(X), mode="nearest")
        result *= size / 2

        def from_window(values: Floats, places: Floats) -> Floats:
            # Unlike BLAS, einsum rounds every row alike, so that equal rows stay equal.
            outputs: Floats = np.einsum("ik,jk->ij", np.einsum("ij,kj->ik", values, fit), places)
            return outputs

        # The first and the last window also serve the columns that are in the middle of none.
        result[:, :half] = from_window(X[:, : self.window], evaluate[:half])
        result[:, width - half :] = from_window(X[:, -self.window :], evaluate[half + 1 :])
        return result


@lru_cache(maxsize=16)
def _moving_polynomial(window: int, degree: int, derivative: int) -> tuple[Floats, Floats]:
    """Two matrices: from a window's values to a polynomial, and from that to its every column.

    Plain powers, which `savgol_filter` fits, lose every digit at degree 7 over 301 columns.
    """
    places, step = np.linspace(-1, 1, window), 2 / max(window - 1, 1)
    fit = np.linalg.pinv(legendre.legvander(places, degree))
    evaluate = legendre.legval(places, legendre.legder(np.eye(degree + 1), derivative, step)).T
    return np.asarray(fit, np.float64), np.asarray(evaluate, np.float64)


StepSpec = TypeAliasType(
    "StepSpec", Annotated[Snv | Msc | SavitzkyGolay | Impute, Field(discriminator="step")]
)


@dataclass(frozen=True)
class LearnedStep:
    step: StepSpec
    learned: Floats

    def on_columns(self, used: Indexes) -> "LearnedStep":
        """For a step that treats each column alone."""
        return LearnedStep(self.step, self.learned[used])

    def apply(self, X: Floats, first_row: int) -> Floats:
        result = self.step.apply(X, self.learned)
        if len(failed := np.flatnonzero(np.isnan(result[:, 0]))):
            row = first_row + int(failed[0])
            raise DataError(
                "unusable_row",
                f"Row {row} of X, counting from 0, {self.step.failure}. "
                "Leave out the row, or the step.",
                "X",
                row,
            )
        return result


def preprocess(
    steps: Sequence[StepSpec], X: Floats, rows: Indexes
) -> tuple[tuple[LearnedStep, ...], Floats]:
    """Learn each step from `rows`, and apply it to all rows. X itself is left as it is."""
    learned_steps, result = [], np.empty_like(X) if steps else X
    for step in steps:
        learned_steps.append(LearnedStep(step, step.learn(X, rows)))
        X = _apply_in_blocks(learned_steps[-1], X, result)
    return tuple(learned_steps), result


def count_fixed_steps(steps: Sequence[StepSpec], X: Floats) -> int:
    """How many leading steps give the same result in every fold, and so need run only once."""
    return next((i for i, step in enumerate(steps) if step.depends_on_rows(X)), len(steps))


def _apply_in_blocks(step: LearnedStep, X: Floats, out: Floats) -> Floats:
    def fill(cut: slice) -> None:
        out[cut] = step.apply(X[cut], cut.start)

    parallel_map(fill, list(blocks(len(X), X.shape[1])), 100 * X.size)
    return out


def _column_means(X: Floats, rows: Indexes) -> Floats:
    """Of the values that are there, and exact for a constant column; NaN where there are none."""
    shift, sums, counts = np.full(X.shape[1], np.nan), np.zeros(X.shape[1]), np.zeros(X.shape[1])
    for cut in blocks(len(rows), X.shape[1]):
        block = take_rows(X, rows[cut])
        if np.isnan(shift).any():
            shift = np.where(np.isnan(shift), np.fmin.reduce(block), shift)
        block = block - shift
        counts += len(block)
        ones = np.ones(len(block))  # on few columns, a product is far quicker than a sum
        if np.isnan(block_sums := ones @ block).any():
            is_missing = np.isnan(block)
            block[is_missing] = 0
            block_sums = ones @ block
            counts -= ones @ is_missing
        sums += block_sums
    means: Floats = shift + sums / np.maximum(counts, 1)
    return means


def _centred_rows(X: Floats) -> tuple[Floats, Floats]:
    """With each row's standard deviation, which is NaN for a flat one."""
    centred = X - X[:, :1]
    centred -= centred.mean(axis=1, keepdims=True)
    spreads = np.sqrt(row_squares(centred) / (X.shape[1] - 1))
    return centred, np.where(varies(X[:, 0], spreads), spreads, np.nan)
