"""Rows inside a table that are not samples: units, a second header, codes, totals.

None is dropped on a guess. The caller is told which it is, and how to drop or keep it.
"""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from pcr_core.errors import quote
from pcr_core.linalg.arrays import Floats, Indexes
from pcr_service.errors import TableError
from pcr_service.tables.columns import DATE
from pcr_service.tables.numbers import Cells
from pcr_service.tables.table import Table
from pcr_service.tables.text import bytes_at, is_among, matches, to_mask

_SUMMARY = r"(grand )?totals?|sum|summe|gesamt|mean|average|median|std\.? ?(dev)?"
_ANY_SUMMARY = rf"(?i)^({_SUMMARY}):?$"
_LAST_SUMMARY = rf"(?i)^({_SUMMARY}|sd|min|max):?$"  # SD is also a state
_COLUMNS_SUMMED = 50


def refuse_odd_rows(table: Table, cells: Cells, needed: Indexes) -> None:
    """Only the `needed` columns' numbers count as evidence."""
    is_numeric, worded = np.array(table.types) == "number", list(table.first_words)
    n_numbers = (~np.isnan(cells.numbers[worded])).sum(axis=1)
    is_numeric[worded] = n_numbers >= cells.is_word[worded].sum(axis=1)
    numeric = needed[is_numeric[needed]]
    for row, evidence in (
        *_words_among_numbers(table, cells, numeric),
        *_units_without_words(cells, numeric),
        *_ends_without_dates(table),
        *_totals(table, numeric),
    ):
        place = table.places.row(row)
        raise TableError(
            "not_a_sample",
            f"{place[0].upper()}{place[1:]} seems not to be a sample: {evidence}. Skip it with "
            f"{table.places.option_to_drop_row(row)}, or keep it with ?keep_odd_rows=true.",
        )


def _words_among_numbers(table: Table, cells: Cells, numeric: Indexes) -> Iterator[tuple[int, str]]:
    if table.first_words.keys().isdisjoint(numeric.tolist()):
        return
    is_word = cells.is_word[numeric]
    n_words, n_numbers = is_word.sum(axis=0), (~np.isnan(cells.numbers))[numeric].sum(axis=0)
    for row in np.flatnonzero(n_words > n_numbers)[:1].tolist():
        column = int(numeric[is_word[:, row].argmax()])
        evidence = (
            f"it has words where others have numbers, such as {_show(table, row, column)}, as "
            "units or a second header would (if this is the true header, drop the one before it)"
        )
        yield row, evidence


def _units_without_words(cells: Cells, numeric: Indexes) -> Iterator[tuple[int, str]]:
    """A dash stands for "no unit" as often as for "no value"."""
    has_no_numbers = len(numeric) > 1 and np.isnan(cells.numbers[numeric, 0]).all()
    if has_no_numbers and not cells.is_blank[numeric, 0].all():
        yield 0, "it is next to the header and has no numbers, as a row of units would"


def _ends_without_dates(table: Table) -> Iterator[tuple[int, str]]:
    if table.types[0] == "date":
        for row in (0, table.n_rows - 1):
            if (cell := table.text[0][row].as_py()) and not re.match(DATE, cell):
                yield row, f"it has {_show(table, row, 0)}, where others have dates"


def _totals(table: Table, numeric: Indexes) -> Iterator[tuple[int, str]]:
    last = table.n_rows - 1
    for column in table.text.keys() & {0, *table.labels}:  # elsewhere, "Average" may be a level
        cells = table.text[column]
        is_alone = to_mask(pc.equal(cells, cells[last])).sum() == 1
        if last and is_alone and re.match(_LAST_SUMMARY, cells[last].as_py()):
            yield last, f"it has {_show(table, last, column)}"
        if column in table.labels:
            # Most labels end in a digit, and are spared the search.
            rows = np.flatnonzero(~is_among(next(bytes_at(cells[:last], -1)), "0", "9"))
            for row in rows[matches(cells.take(rows), _ANY_SUMMARY)][:1].tolist():
                yield row, f"it has {_show(table, row, column)}"
    columns = [table.numbers[column] for column in numeric[:_COLUMNS_SUMMED]]
    with np.errstate(all="ignore"):  # infinities are refused later, by place
        n_agreeing = sum(map(_ends_with_its_sum, columns))
    if last > 3 and n_agreeing > max(1, len(columns) / 2):
        yield last, "its numbers are the totals of the others"


def _ends_with_its_sum(numbers: Floats) -> bool:
    total = np.nansum(numbers[:-1])
    return bool(abs(numbers[-1] - total) < 1e-4 * abs(total))


def _show(table: Table, row: int, column: int) -> str:
    return f"{quote(table.text[column][row].as_py())} in {table.places.column(column)}"
