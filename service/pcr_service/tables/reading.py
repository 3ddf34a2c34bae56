"""From a file's bytes to a `Table`."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pcr_core.errors import quote
from pcr_core.linalg.arrays import Indexes
from pcr_service.errors import TableError
from pcr_service.records.datasets import ColumnType, Reading
from pcr_service.tables.columns import find_codes, find_labels, types_of
from pcr_service.tables.formats import read_grid
from pcr_service.tables.grid import Grid
from pcr_service.tables.header import find_header, read_header, refuse_sample_as_header
from pcr_service.tables.names import NameIndex
from pcr_service.tables.numbers import Cells, read_cells
from pcr_service.tables.odd_rows import refuse_odd_rows
from pcr_service.tables.options import Limits, ReadOptions, kept
from pcr_service.tables.table import Places, Table
from pcr_service.tables.text import TEXT


@dataclass(frozen=True)
class _Body:
    """The cells under the header, turned if need be so that each column is a variable."""

    names: list[str]
    cells: Cells
    spell: Callable[[Indexes], pa.Array]
    """The cells of some columns, given in ascending order, end to end."""
    places: Places


@dataclass(frozen=True)
class Needs:
    """The columns that a model will look for. Faults in the others do not matter to it."""

    numbers: Sequence[str]
    text: Sequence[str]
    """These keep their spelling, even if this file has nothing but digits in them."""


def read_table(
    data: bytes, options: ReadOptions, limits: Limits, needs: Needs | None = None
) -> tuple[Table, Reading]:
    grid = read_grid(data, options.sheet, limits)
    is_kept_row = kept(grid.n_rows, options.drop_rows, grid.first_row_number)
    is_kept_column = kept(grid.n_columns, options.drop_columns)
    if not (is_kept_row.any() and is_kept_column.any()):
        raise TableError("empty_table", "drop_rows or drop_columns leaves nothing of the table.")
    header = find_header(grid, np.flatnonzero(is_kept_row), np.flatnonzero(is_kept_column))
    is_kept_row[: header + 1] = False
    is_data = np.zeros((grid.n_columns, grid.n_rows), dtype=bool)
    is_data[is_kept_column] = is_kept_row
    cells, decimal = read_cells(grid, is_data, options)

    # Blank lines mean nothing in a text or a sheet, but a schema's row is a sample even so.
    rows = np.flatnonzero(is_kept_row if grid.has_schema else ~cells.is_blank.all(axis=0))
    has_cells = ~cells.is_blank.all(axis=1)
    if not has_cells.any():
        raise TableError(
            "empty_table",
            "The file has no data under its header. If you sent it with curl -d, which removes "
            "line ends, use --data-binary @FILE.",
        )
    headings = read_header(grid, header, rows, row_names=options.row_names)
    columns = np.flatnonzero(is_kept_column & (has_cells | np.array(list(map(bool, headings)))))

    cut_out = _samples_in_columns if options.features_in == "rows" else _samples_in_rows
    body = cut_out(grid, cells, headings, rows, columns)
    limits.check_shape(len(body.places.rows), len(body.names))
    needed, as_text = _columns_to_keep(body, needs)
    table = _typed(body, grid.n_index_columns, as_text)
    if needs is None and not grid.has_schema:  # a model will say which names it misses
        refuse_sample_as_header(table, header)
    _refuse_unnamed_columns(body)
    _refuse_repeated_names(body, {*needed, *as_text})
    if not options.keep_odd_rows:
        refuse_odd_rows(table, body.cells, np.array(needed))
    return table, Reading(
        format=grid.format,
        sheet=grid.sheet,
        separator=grid.separator,
        decimal=decimal,
        header_row=None if grid.has_schema else header + 1,
    )


def _samples_in_rows(
    grid: Grid, cells: Cells, headings: list[str], rows: Indexes, columns: Indexes
) -> _Body:
    return _Body(
        [headings[column] for column in columns.tolist()],
        cells.map(lambda array: array[_run(columns)][:, _run(rows)]),
        lambda some: grid.spell(grid.cells(rows, columns[some, None])),
        Places(rows + grid.first_row_number, columns + 1, False, grid.format == "xlsx"),
    )


def _samples_in_columns(
    grid: Grid, cells: Cells, headings: list[str], rows: Indexes, columns: Indexes
) -> _Body:
    """The first column has the names, and the header becomes a first, unnamed column of labels."""
    if len(columns) == 1:
        raise TableError("empty_table", "The file has a column of names, but none of samples.")
    samples, lines = columns[1:], np.r_[rows[0] - 1, rows]  # no line above the first has data

    def spell(some: Indexes) -> pa.Array:
        labels = [headings[sample] for sample in samples.tolist()] if 0 in some else []
        others = grid.spell(grid.cells(lines[some[some > 0], None], samples))
        return pa.concat_arrays([pa.array(labels, TEXT), others])

    turned = cells.map(lambda array: array[_run(samples)][:, _run(lines)].T.copy())
    turned.numbers[0], turned.is_word[0] = np.nan, True
    return _Body(
        ["", *grid.spell(grid.cells(rows, columns[0])).to_pylist()],
        turned,
        spell,
        Places(samples + 1, lines + grid.first_row_number, True, grid.format == "xlsx"),
    )


def _run(indexes: Indexes) -> Indexes | slice:
    """A slice where the indexes have no gap, which spares a copy of the table."""
    first, last = int(indexes[0]), int(indexes[-1])
    return slice(first, last + 1) if last - first + 1 == len(indexes) else indexes


def _columns_to_keep(body: _Body, needs: Needs | None) -> tuple[list[int], list[int]]:
    """Those that must be sound, and those that keep their spelling even if they hold numbers."""
    every_column = list(range(len(body.names)))
    if needs is None:
        return every_column, find_codes(body.cells.numbers, body.cells.has_spare_digits)
    index = NameIndex(body.names)
    numbers, text = (
        sorted({column for column in map(index.find, names) if column is not None})
        for names in (needs.numbers, needs.text)
    )
    return numbers or every_column, text


def _refuse_unnamed_columns(body: _Body) -> None:
    names, places = body.names, body.places
    unnamed = [column for column, name in enumerate(names) if not name]
    # One column may go unnamed, as row labels do: the first, or one that has a word in every row.
    if unnamed and (unnamed[0] == 0 or body.cells.is_word[unnamed[0]].all()):
        del unnamed[0]
    if unnamed:
        column = unnamed[0]
        row = int(body.cells.is_blank[column].argmin())
        raise TableError(
            "unnamed_column",
            f"There is a value at {places.row(row)}, {places.column(column)}, which has no name in "
            "the header. Mend a stray separator, add the name, or skip it with "
            f"{places.option_to_drop_column(column)}.",
        )


def _refuse_repeated_names(body: _Body, needed: Collection[int]) -> None:
    names, places, times = body.names, body.places, Counter(body.names)
    if repeated := [names[column] for column in needed if times[names[column]] > 1]:
        name = repeated[0]
        first = names.index(name)
        second = names.index(name, first + 1)
        raise TableError(
            "repeated_name",
            f"Both {places.column(first)} and {places.column(second)} are named {quote(name)}. "
            f"Rename one, or skip it with {places.option_to_drop_column(second)}. If the names are "
            "in a later row, skip those above it with ?drop_rows=1-N.",
        )


def _typed(body: _Body, n_index_columns: int, as_text: Collection[int]) -> Table:
    numbers, is_word = body.cells.numbers, body.cells.is_word
    is_number, has_words = ~np.isnan(numbers), is_word.any(axis=1)
    types: list[ColumnType] = ["number"] * len(body.names)
    text: dict[int, pa.Array] = {}

    def keep_text(columns: Indexes) -> pa.Array:
        cells, n_rows = body.spell(columns), numbers.shape[1]
        text.update((c, cells.slice(n * n_rows, n_rows)) for n, c in enumerate(columns.tolist()))
        return cells

    if len(others := np.flatnonzero(has_words | ~is_number.any(axis=1))):
        found = types_of(keep_text(others), is_number[others], is_word[others])
        for column, kind in zip(others.tolist(), found, strict=True):
            types[column] = kind
    labels = find_labels(body.names, types, numbers, text, range(n_index_columns))
    if spelt := sorted({*labels, *as_text} - text.keys()):
        keep_text(np.array(spelt))  # 007 stays 007
    first_words = {c: int(is_word[c].argmax()) for c in np.flatnonzero(has_words).tolist()}
    return Table(body.names, types, numbers, text, first_words, labels, body.places)
