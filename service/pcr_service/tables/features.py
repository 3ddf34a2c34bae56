"""A table's columns as a model's features and targets. Fitting and predicting share this code."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from pcr_core.linalg.arrays import Floats, Indexes, Mask
from pcr_service.errors import TableError, quote, quote_some
from pcr_service.tables.names import NameIndex
from pcr_service.tables.selection import find_columns
from pcr_service.tables.table import Table

Factors = Mapping[str, Sequence[str]]


def indicator_names(factor: str, levels: Sequence[str]) -> dict[str, str]:
    """Each level's feature. Of two levels, the second says it all, and both would count double."""
    return {level: f"{factor}={level}" for level in (levels[1:] if len(levels) == 2 else levels)}


def read_features(
    table: Table, rows: Indexes, names: Sequence[str], factors: Factors, *, allow_missing: bool
) -> Floats:
    """The matrix of the features `names`: each a column of numbers, or one level of a factor."""
    X = np.empty((len(rows), len(names)))
    factor_of = {
        name: factor
        for factor, levels in factors.items()
        for name in indicator_names(factor, levels).values()
    }
    plain: dict[int, int] = {}
    indicators: defaultdict[str, dict[str, int]] = defaultdict(dict)
    absent: dict[str, None] = {}
    for feature, (name, column) in enumerate(zip(names, table.index.find_each(names), strict=True)):
        factor = factor_of.get(name, name.partition("=")[0])
        if column is not None:
            plain[feature] = column
        elif factor != name and table.index.find(factor) is not None:
            indicators[factor][name[len(factor) + 1 :]] = feature
        else:
            absent[factor_of.get(name, name)] = None
    if absent:
        raise TableError(
            "missing_feature",
            f"The table lacks {quote_some(list(absent))}, which the model needs. "
            f"It has {quote_some(table.names)}.",
        )

    numbers = read_numbers(table, rows, list(plain.values()))
    if not allow_missing:
        _refuse_missing(table, rows, list(plain.values()), np.isnan(numbers))
    if not indicators:
        return numbers
    X[:, list(plain)] = numbers
    for factor, features in indicators.items():
        levels = list(features)
        X[:, list(features.values())] = _one_hot(
            table, rows, factor, levels, factors.get(factor), allow_missing
        )
    return X


def read_numbers(table: Table, rows: Indexes, columns: list[int]) -> Floats:
    """One column for each of `columns`, with NaN where a value is missing."""
    for column in columns:
        if (row := table.first_words.get(column)) is not None:
            word = table.text[column][row]
            raise TableError(
                "not_a_number",
                f"Expected a number at {table.cell(row, column)}, got {quote(word)}. Mend the "
                "cell; or send the file with ?missing=WORD if it stands for no value, or with "
                f"{table.places.option_to_drop_row(row)}. In a fit, dataset.exclude leaves a "
                "column out, and dataset.factors takes its cells for categories.",
            )
    numbers = np.ascontiguousarray(table.numbers[columns].T)
    numbers = numbers if len(rows) == table.n_rows else numbers[rows]
    if (is_infinite := np.isinf(numbers)).any():
        row, place = np.argwhere(is_infinite)[0]
        raise TableError(
            "not_finite",
            f"The number at {table.cell(rows[row], columns[place])} is infinite. Mend the cell, "
            f"or send the file with {table.places.option_to_drop_row(rows[row])}.",
        )
    return numbers


def _one_hot(
    table: Table,
    rows: Indexes,
    factor: str,
    wanted: list[str],
    known: Sequence[str] | None,
    allow_missing: bool,
) -> Floats:
    [column] = find_columns(table, [factor], "dataset")
    every_cell = table.spell(column)
    cells = [every_cell[row] for row in rows.tolist()]
    levels = _levels_implied_by(wanted, cells) if known is None else known
    index = NameIndex(levels)
    # A fit keeps `Aa` apart from `AA`, so a prediction must too.
    find = index.find if known is None else index.find_same_value
    codes = {cell: find(cell) if cell else -1 for cell in dict.fromkeys(cells)}
    for cell, code in codes.items():
        if code is None:
            raise TableError(
                "unknown_level",
                f"The level {quote(cell)} at {table.cell(rows[cells.index(cell)], column)} is new "
                f"to the model, which knows {quote_some(levels)}. Mend the cell, or fit again "
                "with samples of that level.",
            )
    coded = np.array([codes[cell] for cell in cells])[:, None]
    if not allow_missing:
        _refuse_missing(table, rows, [column], coded < 0)
    return np.where(coded < 0, np.nan, coded == [index.find(level) for level in wanted])


def _levels_implied_by(wanted: list[str], cells: list[str]) -> list[str]:
    """A model fitted on JSON knows only feature names. A lone `a=x` implies one other level."""
    if len(wanted) > 1:
        return wanted
    index = NameIndex(wanted)
    return wanted + [cell for cell in cells if cell and index.find(cell) is None][:1]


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
