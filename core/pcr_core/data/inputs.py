"""Turn what callers pass into checked arrays and names, or say exactly what is wrong with it."""

from collections import Counter
from collections.abc import Iterator, Sequence, Sized
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcr_core.errors import DataError, counted, quote, quote_some
from pcr_core.linalg.arrays import LARGEST_VALUE, SMALLEST_SPREAD, Floats, blocks
from pcr_core.linalg.moments import sum_of_squares, varies
from pcr_core.linalg.threads import parallel_map

MOST_TARGETS = 1_000  # the moments hold the product of every pair


@dataclass(frozen=True)
class Targets:
    """Checked outcomes. `Y` has one column for each, however `y` was shaped."""

    Y: Floats
    names: tuple[str, ...]
    is_vector: bool

    @classmethod
    def checked(cls, y: ArrayLike, names: Sequence[str] | None, n_rows: int) -> "Targets":
        outcome = as_floats(y, "y")
        if outcome.ndim not in (1, 2) or outcome.shape[1:] == (0,):
            raise DataError(
                "invalid_shape",
                f"y has shape {outcome.shape}; give one number, or one row of them, for each row.",
                "y",
            )
        Y = outcome[:, None] if outcome.ndim == 1 else outcome
        count = Y.shape[1]
        if count > MOST_TARGETS:
            raise DataError(
                "too_many_targets",
                f"There are {count} targets; one model takes at most {MOST_TARGETS}.",
                "targets",
            )
        if names is None:
            names = column_names(y) or (("y",) if count == 1 else default_names("y", count))
        targets = cls(Y, checked_names(names, count, "target_names", "y"), outcome.ndim == 1)
        for field, shown, values in targets._described():
            if len(values) != n_rows:
                raise DataError(
                    "length_mismatch",
                    f"{shown} has {counted(len(values), 'value')} but X has "
                    f"{counted(n_rows, 'row')}; give one value for each row.",
                    field,
                )
            check_values(values, field, shown=shown)
        return targets

    def check_they_vary(self) -> None:
        for field, shown, values in self._described():
            if not varies(values[0], (values - values[0]).std()):
                raise DataError(
                    "constant_target",
                    f"{shown} is {values[0]:g} in every row (or varies by less than "
                    f"{SMALLEST_SPREAD:g}), so there is nothing to predict; a target needs at "
                    "least two different values.",
                    field,
                )

    def _described(self) -> Iterator[tuple[str, str, Floats]]:
        """Each target's field, its name in a message, and its values."""
        for name, values in zip(self.names, self.Y.T, strict=True):
            yield (
                ("y", "y", values) if name == "y" else ("targets", f"Target {quote(name)}", values)
            )


@dataclass(frozen=True)
class TrainingData:
    X: Floats
    feature_names: tuple[str, ...]
    targets: Targets

    @classmethod
    def checked(
        cls,
        X: ArrayLike,
        y: ArrayLike,
        feature_names: Sequence[str] | None,
        target_names: Sequence[str] | None,
        allow_missing: bool,
    ) -> "TrainingData":
        matrix = as_floats(as_matrix(X), "X")
        n_rows, n_features = matrix.shape
        if n_rows == 1:
            raise DataError("too_few_rows", "There is 1 row; a fit needs at least 2.", "X")
        if feature_names is None:
            feature_names = column_names(X)
        if feature_names is None:
            names = default_names("x", n_features)
        else:
            names = checked_names(feature_names, n_features, "feature_names", "X")
        check_values(matrix, "X", names, allow_missing=allow_missing)
        gappy = np.flatnonzero(np.isnan(matrix[0]))
        if len(empty := gappy[np.isnan(matrix[:, gappy]).all(axis=0)]):
            raise DataError(
                "empty_feature",
                f"No row has a value for {quote_some([names[column] for column in empty])}, so "
                "there is nothing to impute from; leave such columns out.",
                "X",
            )
        targets = Targets.checked(y, target_names, n_rows)
        targets.check_they_vary()
        return cls(matrix, names, targets)


def as_floats(values: ArrayLike, field: str) -> Floats:
    """C-ordered float64, copied only if `values` is something else."""
    numbers = _as_numbers(values, field)
    if numbers.ndim != 2 or (numbers.dtype == np.float64 and numbers.flags.c_contiguous):
        return np.asarray(numbers, np.float64, order="C")
    # A data frame lies column by column, and turning it over is quickest in blocks.
    floats, cuts = np.empty(numbers.shape), list(blocks(len(numbers), numbers.shape[1], 64))
    parallel_map(lambda cut: np.copyto(floats[cut], numbers[cut]), cuts, 100 * numbers.size)
    return floats


def _as_numbers(values: Any, field: str) -> NDArray[Any]:
    if _is_numeric_frame(values):  # with dummy or nullable columns, it would box every value
        return np.asarray(values.astype(np.float64))
    try:
        array: NDArray[Any] = np.asanyarray(values)
    except ValueError:
        raise DataError("ragged_rows", _describe_ragged(values, field), field) from None
    if array.dtype.kind not in "fiub":
        return _from_objects(np.array(values, dtype=object), field)
    if np.ma.isMaskedArray(array):
        array = np.ma.filled(array.astype(np.float64), np.nan)
    return np.asarray(array)


def _is_numeric_frame(table: Any) -> bool:
    if not (hasattr(type(table), "columns") and hasattr(table, "dtypes")):
        return False
    return all(getattr(column_type, "kind", "O") in "fiub" for column_type in set(table.dtypes))


def as_matrix(X: ArrayLike) -> NDArray[Any]:
    """Numbers, of any type and in any layout."""
    matrix = _as_numbers(X, "X")
    if matrix.ndim != 2 or not matrix.size:
        raise DataError(
            "invalid_shape",
            f"X has shape {matrix.shape}; give one or more rows of numbers, such as [[1, 2]].",
            "X",
        )
    return matrix


def check_values(
    values: Floats,
    field: str,
    names: Sequence[str] = (),
    *,
    shown: str | None = None,
    allow_missing: bool = False,
    first_row: int = 0,
) -> None:
    """Refuse NaN, infinity, and numbers whose products would overflow."""
    if sum_of_squares(values) <= LARGEST_VALUE**2:  # one quick pass clears ordinary data
        return
    unusable = (values > LARGEST_VALUE) | (values < -LARGEST_VALUE)
    if not allow_missing:
        unusable |= np.isnan(values)
    if unusable.any():
        place = np.unravel_index(unusable.argmax(), values.shape)
        value, row = values[place], first_row + int(place[0])
        found = "a missing value (null or NaN)" if np.isnan(value) else value
        can_impute = field == "X" and np.isnan(value)
        raise DataError(
            "number_out_of_range" if np.isfinite(value) else "not_finite",
            f"{shown or field} has {found} at {_describe_place((row, *place[1:]), names)}; "
            f"every value must be a finite number within ±{LARGEST_VALUE:g}"
            + (", unless the model has the impute step." if can_impute else "."),
            field,
            row,
        )


def column_names(table: object) -> tuple[str, ...] | None:
    """The names that a data frame carries."""
    columns = getattr(table, "columns", None)
    return None if columns is None else tuple(map(str, np.asarray(columns, dtype=object)))


@lru_cache(maxsize=2)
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


def _from_objects(objects: NDArray[np.object_], field: str) -> Floats:
    if set(map(type, objects.flat)) <= {float, bool, type(None)}:  # these cannot fail
        return objects.astype(np.float64)
    numbers = np.empty(objects.shape)
    for place, value in np.ndenumerate(objects):
        try:
            if isinstance(value, str | bytes):
                raise TypeError  # float() would read "1.5" as a number
            numbers[place] = np.nan if value is None else float(value)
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
