"""Turn what callers pass into checked arrays and names, or say exactly what is wrong with it."""

from collections import Counter
from collections.abc import Sequence, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcr_core.errors import DataError, counted, quote, quote_some
from pcr_core.linalg.arrays import LARGEST_VALUE, SMALLEST_SPREAD, Floats
from pcr_core.linalg.moments import varies

MOST_TARGETS = 1_000  # the moments hold the product of every pair


@dataclass(frozen=True)
class TrainingData:
    """Checked rows. `Y` has one column for each target, however `y` was shaped."""

    X: Floats
    Y: Floats
    feature_names: tuple[str, ...]
    target_names: tuple[str, ...]
    y_is_vector: bool

    @classmethod
    def checked(
        cls,
        X: ArrayLike,
        y: ArrayLike,
        feature_names: Sequence[str] | None,
        target_names: Sequence[str] | None,
    ) -> "TrainingData":
        matrix = as_matrix(X)
        n_rows, n_features = matrix.shape
        if n_rows == 1:
            raise DataError("too_few_rows", "X has 1 row; a fit needs at least 2.", "X")
        if feature_names is None:
            feature_names = column_names(X) or default_names("x", n_features)
        features = checked_names(feature_names, n_features, "feature_names", "X")
        check_values(matrix, "X", features)

        outcome = as_floats(y, "y")
        if outcome.ndim not in (1, 2) or outcome.shape[1:] == (0,):
            raise DataError(
                "invalid_shape",
                f"y has shape {outcome.shape}; give one number, or one row of them, for each row.",
                "y",
            )
        Y = outcome[:, None] if outcome.ndim == 1 else outcome
        if Y.shape[1] > MOST_TARGETS:
            raise DataError(
                "too_many_targets",
                f"There are {Y.shape[1]} targets; one model takes at most {MOST_TARGETS}.",
                "targets",
            )
        if target_names is None:
            numbered = ("y",) if Y.shape[1] == 1 else default_names("y", Y.shape[1])
            target_names = column_names(y) or numbered
        targets = checked_names(target_names, Y.shape[1], "target_names", "y")
        for name, values in zip(targets, Y.T, strict=True):
            _check_target(name, values, n_rows)
        return cls(matrix, Y, features, targets, outcome.ndim == 1)


def as_floats(values: ArrayLike, field: str) -> Floats:
    """C-ordered float64, copied only if `values` is something else."""
    try:
        array: NDArray[Any] = np.asanyarray(values)
    except ValueError:
        raise DataError("ragged_rows", _describe_ragged(values, field), field) from None
    if array.dtype.kind not in "fiub":
        array = _from_objects(np.array(values, dtype=object), field)
    return np.asarray(np.ma.filled(array.astype(np.float64, copy=False), np.nan), order="C")


def as_matrix(X: ArrayLike) -> Floats:
    matrix = as_floats(X, "X")
    if matrix.ndim != 2 or not matrix.size:
        raise DataError(
            "invalid_shape",
            f"X has shape {matrix.shape}; give one or more rows of numbers, such as [[1, 2]].",
            "X",
        )
    return matrix


def check_values(values: Floats, field: str, names: Sequence[str] = ()) -> None:
    """Refuse NaN, infinity, and numbers whose products would overflow."""
    if np.vdot(values, values) <= LARGEST_VALUE**2:  # one quick pass clears ordinary data
        return
    unusable = ~(np.abs(values) <= LARGEST_VALUE)
    if unusable.any():
        place = np.unravel_index(unusable.argmax(), values.shape)
        raise DataError(
            "number_out_of_range" if np.isfinite(values[place]) else "not_finite",
            f"{field} has {values[place]} at {_describe_place(place, names)}; "
            f"every value must be a finite number within ±{LARGEST_VALUE:g}.",
            field,
        )


def column_names(table: object) -> tuple[str, ...] | None:
    """The names that a data frame carries."""
    columns = getattr(table, "columns", None)
    return None if columns is None else tuple(map(str, columns))


def default_names(prefix: str, count: int) -> tuple[str, ...]:
    return tuple([f"{prefix}{number}" for number in range(1, count + 1)])


def checked_names(
    names: Sequence[str], count: int, field: str, of: str, item: str = "column"
) -> tuple[str, ...]:
    """One distinct name for each of `count` items."""
    names = tuple(map(str, names))
    if len(names) != count:
        raise DataError(
            "length_mismatch",
            f"{field} has {counted(len(names), 'name')} but {of} has {counted(count, item)}; "
            f"give one name for each {item}.",
            field,
        )
    if len(set(names)) != count:
        repeated = [name for name, times in Counter(names).items() if times > 1]
        raise DataError(
            "repeated_name",
            f"{field} repeats {quote_some(repeated)}; each {item} needs a name of its own.",
            field,
        )
    return names


def _check_target(name: str, values: Floats, n_rows: int) -> None:
    field, shown = ("y", "y") if name == "y" else ("targets", f"Target {quote(name)}")
    if len(values) != n_rows:
        raise DataError(
            "length_mismatch",
            f"{shown} has {counted(len(values), 'value')} but X has {n_rows} rows; "
            "give one value for each row.",
            field,
        )
    try:
        check_values(values, shown)
    except DataError as error:
        raise DataError(error.code, error.message, field) from None
    if not varies(values[0], (values - values[0]).std()):
        raise DataError(
            "constant_target",
            f"{shown} is {values[0]:g} in every row (or varies by less than {SMALLEST_SPREAD:g}), "
            "so there is nothing to predict; a target needs at least two different values.",
            field,
        )


def _from_objects(objects: NDArray[np.object_], field: str) -> Floats:
    numbers = np.empty(objects.shape)
    for place, value in np.ndenumerate(objects):
        try:
            if isinstance(value, str | bytes):
                raise TypeError  # float() would read "1.5" as a number
            numbers[place] = float(value)
        except (TypeError, OverflowError):
            raise DataError(
                "not_a_number",
                f"{field} has {quote(str(value))} ({type(value).__name__}) at "
                f"{_describe_place(place)}; give a dense array of numbers.",
                field,
            ) from None
    return numbers


def _describe_place(place: Sequence[int | np.intp], names: Sequence[str] = ()) -> str:
    axes = [f"{axis} {index}" for axis, index in zip(("row", "column"), place, strict=False)]
    name = f" ({quote(names[int(place[1])])})" if names else ""
    return f"{', '.join(axes)}{name}, counting from 0" if axes else "its top level"


def _describe_ragged(rows: Any, field: str) -> str:
    widths = [len(row) if isinstance(row, Sized) else 1 for row in rows]
    for row, width in enumerate(widths):
        if width != widths[0]:
            return (
                f"{field} has {counted(width, 'value')} in row {row} but {widths[0]} in row 0; "
                "every row must be as long as the first."
            )
    return f"{field} has lists nested inside its rows; each row must be a flat list of numbers."
