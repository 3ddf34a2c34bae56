"""A table's columns as a model's features and targets. Fitting and predicting share this code."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from pcr_core.linalg.arrays import Floats, Indexes, Mask, blocks
from pcr_core.linalg.threads import parallel_map
from pcr_service.errors import TableError, quote, quote_some
from pcr_service.tables.names import NameIndex, as_number
from pcr_service.tables.table import Table
from pcr_service.tables.text import factorize, spell_numbers

Factors = Mapping[str, Sequence[str]]

_TILE_COLUMNS = 256
_BOOLEANS = ["false", "true"]


def indicator_names(factor: str, levels: Sequence[str]) -> dict[str, str]:
    """Each level's feature. Of two levels, the second says it all, and both would count double."""
    return {level: f"{factor}={level}" for level in (levels[1:] if len(levels) == 2 else levels)}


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
        wanted = list(features)
        codes, levels = _find_levels(table, rows, column, factors.get(factor), wanted)
        if not allow_missing:
            _refuse_missing(table, rows, [column], codes[:, None] < 0)
        index = NameIndex(levels)
        one_hot = codes[:, None] == [index.find(level) for level in wanted]
        X[:, list(features.values())] = np.where(codes[:, None] < 0, np.nan, one_hot)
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
        X[tile] = table.numbers[some_columns, first : last + 1].T[some_rows - first]

    width = max(1, min(len(columns), _TILE_COLUMNS))
    tiles = product(blocks(len(rows), width), blocks(len(columns), len(rows), at_least=width))
    parallel_map(copy_tile, list(tiles), 20 * X.size)
    return X


def _check_numbers(table: Table, rows: Indexes, columns: list[int], *, allow_missing: bool) -> None:
    for column in columns:
        if (row := table.first_words.get(column)) is not None:
            word = table.text[column][row].as_py()
            raise TableError(
                "not_a_number",
                f"Expected a number at {table.cell(row, column)}, got {quote(word)}. Mend the "
                "cell; or send the file with ?missing=WORD if it stands for no value, or with "
                f"{table.places.option_to_drop_row(row)}. In a fit, dataset.exclude leaves a "
                "column out, and dataset.factors takes its cells for categories.",
            )
    is_faulty = np.isinf(table.numbers) if allow_missing else ~np.isfinite(table.numbers)
    faulty = set(np.flatnonzero(is_faulty.any(axis=1)).tolist())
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


def _find_levels(
    table: Table, rows: Indexes, column: int, known: Sequence[str] | None, wanted: list[str]
) -> tuple[Indexes, Sequence[str]]:
    """Each row's place among the factor's levels, or -1 if it has none; and those levels."""
    # A model fitted on JSON or on a stream knows only the levels that its features are named for.
    levels = known or (_BOOLEANS if len(wanted) == 1 and wanted[0].lower() in _BOOLEANS else wanted)
    index = NameIndex(levels)
    # A fit keeps `Aa` apart from `AA`, so a prediction must too.
    find = index.find if known is None else index.find_same_value
    cells, codes = factorize(table.spell(column).take(rows))
    places = []
    for code, cell in enumerate(cells.to_pylist()):
        if (place := find(cell) if cell else -1) is None:
            row = rows[(codes == code).argmax()]
            if column not in table.first_words and all(map(as_number, levels)):
                # Among numbers, NA is a gap and 1,200.0 is 1200.
                value = spell_numbers(table.numbers[column, row : row + 1])[0].as_py()
                place = find(value) if value else -1
            if place is None:
                raise _unknown_level(table, row, column, levels, is_named_only=known is None)
        places.append(place)
    return np.array(places)[codes], levels


def _unknown_level(
    table: Table, row: int, column: int, levels: Sequence[str], *, is_named_only: bool
) -> TableError:
    remedy = "fit again with samples of that level"
    if is_named_only:
        feature = quote(f"{table.names[column]}={levels[0]}")
        remedy = (
            "fit again from a dataset: feature_names do not say which other levels a fit saw. If "
            f"it saw this one, you can send features such as {feature} as columns of 0 and 1"
        )
    return TableError(
        "unknown_level",
        f"The level {quote(table.spell(column)[row].as_py())} at {table.cell(row, column)} is new "
        f"to the model, which knows {quote_some(levels)}. Mend the cell, or {remedy}.",
    )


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
