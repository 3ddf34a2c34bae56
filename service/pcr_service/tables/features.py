"""A table's columns as a model's features and targets. Fitting and predicting share this code."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from pcr_core.errors import quote, quote_some
from pcr_core.linalg.arrays import Floats, Indexes, Mask, blocks, take_rows
from pcr_core.linalg.threads import parallel_map
from pcr_service.errors import TableError
from pcr_service.tables.factors import indicator_names, one_hot
from pcr_service.tables.table import Table

Factors = Mapping[str, Sequence[str]]

_TILE_COLUMNS = 256
_DECIMAL = re.compile(r"[-+−]?\d*[.,]\d+([eE][-+]?\d+)?", re.ASCII)
_OR_IN_A_FIT = (
    "In a fit, dataset.exclude leaves a column out, and dataset.factors takes its cells for "
    "categories."
)


def read_features(
    table: Table, rows: Indexes, names: Sequence[str], factors: Factors, *, allow_missing: bool
) -> Floats:
    """The matrix of the features `names`: each a column of numbers, or one level of a factor."""
    factor_of = {
        name: factor
        for factor, levels in factors.items()
        for name in indicator_names(factor, levels).values()
    }
    plain: dict[int, int] = {}
    indicators: defaultdict[tuple[str, int], dict[str, int]] = defaultdict(dict)
    absent: dict[str, None] = {}
    for feature, (name, column) in enumerate(zip(names, table.index.find_each(names), strict=True)):
        if column is not None:
            plain[feature] = column
            continue
        factor = factor_of.get(name, name.partition("=")[0])
        if factor != name and (column := table.index.find(factor)) is not None:
            indicators[factor, column][name[len(factor) + 1 :]] = feature
        else:
            absent[factor_of.get(name, name)] = None
    if absent:
        raise TableError(
            "missing_feature",
            f"The table lacks {quote_some(list(absent))}, which the model needs. "
            f"It has {quote_some(table.names)}.",
        )

    _check_numbers(table, rows, list(plain.values()), allow_missing=allow_missing)
    # Any column will do to hold an indicator's place.
    X = _gather(table, rows, [plain.get(feature, 0) for feature in range(len(names))])
    for (factor, column), features in indicators.items():
        encoded = one_hot(table, rows, column, list(features), factors.get(factor))
        if not allow_missing:
            _refuse_missing(table, rows, [column], np.isnan(encoded[:, :1]))
        X[:, list(features.values())] = encoded
    return X


def read_numbers(table: Table, columns: list[int]) -> Floats:
    """Every row of `columns`, with NaN where a value is missing."""
    rows = np.arange(table.n_rows)
    _check_numbers(table, rows, columns, allow_missing=True)
    return table.numbers[columns].T


def _gather(table: Table, rows: Indexes, columns: list[int]) -> Floats:
    """The table holds a column's numbers together, and the core wants a row's. Turn it by tiles."""
    X, sources = np.empty((len(rows), len(columns))), np.array(columns)

    def copy_tile(tile: tuple[slice, slice]) -> None:
        some_rows, some_columns = rows[tile[0]], sources[tile[1]]
        first, last = some_rows[[0, -1]]
        X[tile] = take_rows(table.numbers[some_columns, first : last + 1].T, some_rows - first)

    width = max(1, min(len(columns), _TILE_COLUMNS))
    tiles = product(blocks(len(rows), width), blocks(len(columns), len(rows), at_least=width))
    parallel_map(copy_tile, list(tiles), 20 * X.size)
    return X


def _check_numbers(table: Table, rows: Indexes, columns: list[int], *, allow_missing: bool) -> None:
    for column in columns:
        if (row := table.first_words.get(column)) is not None:
            raise _not_a_number(table, row, column)
    first = min(columns, default=0)
    span = table.numbers[first : max(columns, default=0) + 1]
    is_faulty = np.isinf(span).any(axis=1) if allow_missing else ~np.isfinite(span).all(axis=1)
    faulty = set((first + np.flatnonzero(is_faulty)).tolist())
    doubtful = [column for column in columns if column in faulty]
    numbers = _gather(table, rows, doubtful)
    if (is_infinite := np.isinf(numbers)).any():
        row, place = np.argwhere(is_infinite)[0]
        raise TableError(
            "not_finite",
            f"The number at {table.cell(rows[row], doubtful[place])} is infinite. Mend the cell, "
            f"or send the file with {table.places.option_to_drop_row(rows[row])}.",
        )
    if not allow_missing:
        _refuse_missing(table, rows, doubtful, np.isnan(numbers))


def _not_a_number(table: Table, row: int, column: int) -> TableError:
    word = table.text[column][row].as_py()
    if _DECIMAL.fullmatch(word):
        remedy = (
            "The file was read with the other decimal mark. Write every number with the same one, "
            "or name it with ?decimal=point or ?decimal=comma."
        )
    elif np.isnan(table.numbers[column]).all():
        remedy = f"That column has no plain number; take off any unit, % or $. {_OR_IN_A_FIT}"
    else:
        remedy = (
            "Mend the cell; or send the file with ?missing=WORD if it stands for no value, or with "
            f"{table.places.option_to_drop_row(row)}. {_OR_IN_A_FIT}"
        )
    message = f"Expected a number at {table.cell(row, column)}, got {quote(word)}. {remedy}"
    return TableError("not_a_number", message)


def _refuse_missing(table: Table, rows: Indexes, columns: list[int], is_missing: Mask) -> None:
    if not is_missing.any():
        return
    row, place = divmod(int(is_missing.argmax()), len(columns))
    gappy = [table.names[columns[place]] for place in np.flatnonzero(is_missing.any(axis=0))]
    raise TableError(
        "missing_value",
        f"There is no value at {table.cell(rows[row], columns[place])}. In all, "
        f"{is_missing.sum():,} missing in {quote_some(gappy)}. Fill them in; or fit with "
        '"preprocessing": [{"step": "impute"}], or with those columns in dataset.exclude.',
    )
