"""How a file writes its numbers: the decimal mark, and marks between thousands."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pcr_core.errors import quote
from pcr_core.linalg.arrays import Indexes, Mask, seeded_sample
from pcr_service.errors import TableError
from pcr_service.records.datasets import DecimalMark
from pcr_service.tables.grid import Grid
from pcr_service.tables.text import has_any_of, matches, only, translate

_CELLS_SAMPLED = 1_000
_ROWS_SAMPLED = 20
_ENOUGH_TO_SUSPECT = 3

_SPACES = r" \x{a0}\x{202f}'’"
_PLAIN = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_GROUPED = rf"^[-+]?[1-9]\d{{0,2}}([,{_SPACES}]\d{{3}})+(\.\d*)?$"
_HUNDREDS = r"^\s*[1-9]\d\d\s*$"
_EITHER_WAY = r"^\s*[-+−]?[1-9]\d{0,2}[%s]\d{3}\s*$"


def with_points(text: pa.Array, decimal: DecimalMark) -> pa.Array:
    return text if decimal == "point" else translate(text, b".,", b"'.")


def plain_numbers(text: pa.Array) -> pa.Array:
    """Without typographic signs or marks between thousands. Null for what is then no number."""
    text = pc.replace_substring(text, "−", "-")
    is_grouped = pc.match_substring_regex(text, _GROUPED).fill_null(False)
    ungrouped = pc.replace_substring_regex(text.filter(is_grouped), f"[,{_SPACES}]", "")
    text = pc.replace_with_mask(text, is_grouped, ungrouped)
    return only(text, matches(text, _PLAIN))


def find_decimal_mark(grid: Grid, is_data: Mask) -> DecimalMark:
    """Numbers such as 0,5 or 1.234,5 show the mark. 1,234 does not."""
    sample = seeded_sample(len(is_data), _CELLS_SAMPLED)
    shown = _mark_shown_by(grid.text_at(sample[is_data[sample]]))
    if shown is None:
        marked = grid.cells_of_text(np.flatnonzero(has_any_of(grid.text, b".,")))
        if not len(marked := marked[is_data[marked]]):
            return "point"
        text = grid.text_at(marked)
        if (shown := _mark_shown_by(text)) is None:
            # A lone point is a decimal point, except where semicolons hint at the other convention.
            marks = ".," if grid.separator == ";" else ","
            _refuse(grid, marked[matches(text, _EITHER_WAY % marks)])
    if (shown, grid.separator) in (("point", ";"), (None, "\t")):
        _refuse(grid, _points_among_whole_numbers(grid, is_data))
    return shown or "point"


def _mark_shown_by(text: pa.Array) -> DecimalMark | None:
    is_telling = has_any_of(text, b".,") & ~matches(text, _EITHER_WAY % ".,")
    telling = pc.utf8_trim_whitespace(text.filter(is_telling))
    marks: tuple[DecimalMark, ...] = ("point", "comma")
    as_point, as_comma = (plain_numbers(with_points(telling, mark)).null_count for mark in marks)
    if as_point == as_comma:
        return None
    return "point" if as_point < as_comma else "comma"  # the one that fails less often


def _points_among_whole_numbers(grid: Grid, is_data: Mask) -> Indexes:
    """A column such as 293, 3.449, 1.624 and 396 counts thousands, whatever the others do."""
    columns = np.arange(grid.n_columns)
    # The first rows clear nearly every column of measurements, and spare the search of the rest.
    for n_rows in (min(_ROWS_SAMPLED, grid.n_rows), grid.n_rows):
        cells = grid.cells(np.arange(n_rows), columns[:, None])
        text = only(grid.text_at(cells), is_data[cells.ravel()])
        has_point = has_any_of(text, b".").reshape(cells.shape)
        doubtful = matches(only(text, has_point.ravel()), _EITHER_WAY % ".").reshape(cells.shape)
        is_suspect = ~(has_point & ~doubtful).any(axis=1)
        columns = columns[is_suspect]
    is_suspect &= doubtful.sum(axis=1) >= _ENOUGH_TO_SUSPECT
    whole = matches(only(text, is_suspect.repeat(grid.n_rows)), _HUNDREDS).reshape(cells.shape)
    is_suspect &= whole.sum(axis=1) >= _ENOUGH_TO_SUSPECT
    return np.asarray(cells[doubtful & is_suspect[:, None]])


def _refuse(grid: Grid, doubtful: Indexes) -> None:
    if len(doubtful):
        column, row = divmod(int(doubtful[0]), grid.n_rows)
        raise TableError(
            "ambiguous_decimal",
            f"Row {row + grid.first_row_number}, column {column + 1} has "
            f"{quote(grid.text_at(doubtful)[0].as_py())}, and the other numbers do not settle "
            "whether that mark is for decimals or thousands. Send ?decimal=point or "
            "?decimal=comma.",
            field="decimal",
        )
