"""How a file writes its numbers: the decimal mark, and marks between thousands."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pcr_core.linalg.arrays import Mask, seeded_sample
from pcr_service.errors import TableError, quote
from pcr_service.records.datasets import DecimalMark
from pcr_service.tables.grid import Grid
from pcr_service.tables.text import has_any_of, is_present, matches, only, translate

_CELLS_SAMPLED = 2_000
_ROWS_SAMPLED = 20
_ENOUGH_TO_SUSPECT = 3

_SPACES = r" \x{a0}\x{202f}'’"
_PLAIN = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_GROUPED = rf"^[-+]?[1-9]\d{{0,2}}([,{_SPACES}]\d{{3}})+(\.\d*)?$"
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


def find_decimal_mark(grid: Grid, text: pa.Array) -> DecimalMark:
    """Numbers such as 0,5 or 1.234,5 show the mark. 1,234 does not."""
    shown = _mark_shown_by(text.take(seeded_sample(len(text), _CELLS_SAMPLED)))
    if shown is None:
        marked = only(text, has_any_of(text, b".,"))
        if marked.null_count == len(marked):
            return "point"
        if (shown := _mark_shown_by(marked)) is None:
            # A lone point is a decimal point, except where semicolons hint at the other convention.
            _refuse(grid, text, _reads_either_way(marked, ".," if grid.separator == ";" else ","))
    if (shown, grid.separator) in (("point", ";"), (None, "\t")):
        _refuse(grid, text, _points_among_whole_numbers(grid, text))
    return shown or "point"


def _mark_shown_by(text: pa.Array) -> DecimalMark | None:
    marked = text.filter(has_any_of(text, b".,") & is_present(text))
    telling = pc.utf8_trim_whitespace(marked.filter(~_reads_either_way(marked, ".,")))
    marks: tuple[DecimalMark, ...] = ("point", "comma")
    as_point, as_comma = (plain_numbers(with_points(telling, mark)).null_count for mark in marks)
    if as_point == as_comma:
        return None
    return "point" if as_point < as_comma else "comma"  # the one that fails less often


def _points_among_whole_numbers(grid: Grid, text: pa.Array) -> Mask:
    """A column such as 293, 3.449, 1.624 and 396 counts thousands, whatever the others do."""
    # The first rows clear nearly every column of measurements, and spare the search of the rest.
    first_cells = grid.cells(np.arange(grid.n_rows)[:_ROWS_SAMPLED], np.c_[: grid.n_columns])
    is_clear = _has_other_points(text.take(first_cells.ravel()), grid.n_columns)
    text = only(text, np.repeat(~is_clear, grid.n_rows))
    doubtful = _reads_either_way(text, ".").reshape(-1, grid.n_rows)
    text = only(text, np.repeat(doubtful.any(axis=1), grid.n_rows))
    whole = matches(text, r"^\s*[1-9]\d\d\s*$").reshape(-1, grid.n_rows)
    are_enough = np.minimum(doubtful.sum(axis=1), whole.sum(axis=1)) >= _ENOUGH_TO_SUSPECT
    is_suspect = are_enough & ~_has_other_points(text, grid.n_columns)
    cells: Mask = doubtful & is_suspect[:, None]
    return cells.ravel()


def _has_other_points(text: pa.Array, n_columns: int) -> Mask:
    is_decimal = matches(text, r"\.") & ~_reads_either_way(text, ".")
    return np.asarray(is_decimal.reshape(n_columns, -1).any(axis=1))


def _reads_either_way(text: pa.Array, marks: str) -> Mask:
    return matches(text, _EITHER_WAY % marks)


def _refuse(grid: Grid, text: pa.Array, is_doubtful: Mask) -> None:
    if is_doubtful.any():
        place = int(is_doubtful.argmax())
        column, row = divmod(place, grid.n_rows)
        raise TableError(
            "ambiguous_decimal",
            f"Row {row + grid.first_row_number}, column {column + 1} has "
            f"{quote(text[place].as_py())}, and the other numbers do not settle whether that mark "
            "is for decimals or thousands. Send ?decimal=point or ?decimal=comma.",
            field="decimal",
        )
