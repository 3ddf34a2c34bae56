"""How a file writes its numbers: the decimal mark, and marks between thousands."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pcr_core.linalg.arrays import Mask
from pcr_service.errors import TableError, quote
from pcr_service.records.datasets import DecimalMark
from pcr_service.tables.grid import Grid, only, to_mask

_CELLS_SAMPLED = 5_000
_ENOUGH_TO_SUSPECT = 3

_SPACES = r" \x{a0}\x{202f}'’"
_PLAIN = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_GROUPED = rf"^[-+]?[1-9]\d{{0,2}}([,{_SPACES}]\d{{3}})+(\.\d*)?$"
_EITHER_WAY = r"^\s*[-+−]?[1-9]\d{0,2}%s\d{3}\s*$"


def with_points(text: pa.Array, decimal: DecimalMark) -> pa.Array:
    if decimal == "point":
        return text
    return pc.replace_substring(pc.replace_substring(text, ".", "'"), ",", ".")


def plain_numbers(text: pa.Array) -> pa.Array:
    """Without typographic signs or marks between thousands. Null for what is then no number."""
    text = pc.replace_substring(text, "−", "-")
    is_grouped = pc.match_substring_regex(text, _GROUPED).fill_null(False)
    ungrouped = pc.replace_substring_regex(text.filter(is_grouped), f"[,{_SPACES}]", "")
    text = pc.replace_with_mask(text, is_grouped, ungrouped)
    return only(text, _matches(text, _PLAIN))


def find_decimal_mark(grid: Grid, text: pa.Array) -> DecimalMark:
    """Numbers such as 0,5 or 1.234,5 show the mark. 1,234 does not."""
    if text.null_count == len(text):
        return "point"
    sample = text.take(np.random.default_rng(0).integers(len(text), size=_CELLS_SAMPLED))
    shown = _mark_shown_by(sample) or _mark_shown_by(text)
    # A lone point is a decimal point, except where semicolons hint at the other convention.
    has_semicolons = grid.separator == ";"
    if shown is None:
        _refuse(grid, text, _matches(text, _EITHER_WAY % ("[.,]" if has_semicolons else ",")))
    if (shown, grid.separator) in (("point", ";"), (None, "\t")):
        _refuse(grid, text, _points_among_whole_numbers(grid, text))
    return shown or "point"


def _mark_shown_by(text: pa.Array) -> DecimalMark | None:
    marked = text.filter(pc.or_(*(pc.match_substring(text, mark) for mark in ".,")))
    telling = pc.utf8_trim_whitespace(marked.filter(~_matches(marked, _EITHER_WAY % "[.,]")))
    marks: tuple[DecimalMark, ...] = ("point", "comma")
    as_point, as_comma = (plain_numbers(with_points(telling, mark)).null_count for mark in marks)
    if as_point == as_comma:
        return None
    return "point" if as_point < as_comma else "comma"  # the one that fails less often


def _points_among_whole_numbers(grid: Grid, text: pa.Array) -> Mask:
    """A column such as 293, 3.449, 1.624 and 396 counts thousands, whatever the others do."""
    doubtful, other_points, whole = (
        _matches(text, pattern).reshape(-1, grid.n_rows)
        for pattern in (_EITHER_WAY % r"\.", r"\.", r"^\s*[1-9]\d\d\s*$")
    )
    other_points &= ~doubtful
    are_enough = np.minimum(doubtful.sum(axis=1), whole.sum(axis=1)) >= _ENOUGH_TO_SUSPECT
    is_suspect = np.logical_and(are_enough, ~other_points.any(axis=1))
    cells: Mask = doubtful & is_suspect[:, None]
    return cells.ravel()


def _matches(text: pa.Array, pattern: str) -> Mask:
    return to_mask(pc.match_substring_regex(text, pattern))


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
