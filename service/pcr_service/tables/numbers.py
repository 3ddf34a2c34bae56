"""Which cells are numbers, and their values, however the file spells them."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pcr_core.linalg.arrays import Floats, Mask, blocks
from pcr_core.linalg.threads import parallel_map
from pcr_service.records.datasets import DecimalMark
from pcr_service.tables.grid import Grid
from pcr_service.tables.notation import find_decimal_mark, plain_numbers, with_points
from pcr_service.tables.options import ReadOptions
from pcr_service.tables.text import (
    LARGEST_EXACT_INTEGER,
    TEXT,
    Bytes,
    bytes_at,
    is_among,
    is_empty,
    only,
    to_mask,
)

MISSING_SPELLINGS = (
    *("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none"),
    *("-", "--", ".", "..", "...", ":", "?"),
)

_CELLS_TRIED_FIRST = 64


class Cells(NamedTuple):
    """Arrays of one shape."""

    numbers: Floats
    """NaN where a cell is no number."""
    is_word: Mask
    """It is neither a number, nor blank, nor a spelling of "missing"."""
    is_blank: Mask
    has_spare_digits: Mask
    """It is a number with digits that its value does not keep, as 007 and 1.10 are."""

    def map(self, rearrange: Callable[[NDArray[Any]], NDArray[Any]]) -> "Cells":
        return Cells(*map(rearrange, self))


def read_cells(grid: Grid, is_data: Mask, options: ReadOptions) -> tuple[Cells, DecimalMark]:
    """Read the cells that are marked in `is_data`, which has a row for each column of the grid.

    The others count as blank. To spare a copy, what is read joins the grid's own `numbers`.
    """
    is_wanted = is_data.ravel()
    decimal = options.decimal or find_decimal_mark(grid, is_wanted)
    missing = pa.array([*MISSING_SPELLINGS, (options.missing or "").strip().lower()], TEXT)
    numbers = np.empty(is_data.size) if grid.numbers is None else grid.numbers
    is_word, has_spare_digits = np.zeros((2, is_data.size), dtype=bool)
    is_blank = ~is_wanted if grid.numbers is None else np.isnan(numbers) | ~is_wanted
    cells = Cells(numbers, is_word, is_blank, has_spare_digits)

    def read_block(cut: slice) -> None:
        places = grid.cells_of_text(cut)
        block = _parse(only(grid.text[cut], is_wanted[places]), decimal, missing)
        for whole, part in zip(cells, block, strict=True):
            whole[places] = part

    parallel_map(read_block, list(blocks(len(grid.text), 1)))
    with suppress(ValueError):  # a code such as -999 is missing however it is written
        code = float((options.missing or "").replace(",", "."))
        cells = cells._replace(numbers=np.where(numbers == code, np.nan, numbers))
    return cells.map(lambda flat: flat.reshape(is_data.shape)), decimal


def _parse(text: pa.Array, decimal: DecimalMark, missing: pa.Array) -> Cells:
    """Most cells are empty, or bare numbers. Only the others are trimmed and looked up."""
    is_blank = is_empty(text)
    first, second, last = bytes_at(text, 0, 1, -1)
    is_bare = is_among(first, "+", "9") & is_among(last, "0", "9")
    numbers, is_word = _to_floats(only(text, is_bare), decimal), np.zeros_like(is_blank)
    has_spare_digits = _has_spare_digits(numbers, first, second, last)

    if len(others := np.flatnonzero(np.isnan(numbers) & ~is_blank)):
        text = pc.ascii_lower(pc.utf8_trim(pc.utf8_trim_whitespace(text.take(others)), '"'))
        first, second, last = bytes_at(text, 0, 1, -1)
        is_blank[others] = is_empty(text)
        is_filled = ~(is_blank[others] | to_mask(pc.is_in(text, missing)))
        may_be_number = ~is_among(first, "a", "z") | to_mask(pc.starts_with(text, "inf"))
        numbers[others] = values = _to_floats(only(text, is_filled & may_be_number), decimal)
        is_word[others] = is_filled & np.isnan(values)
        has_spare_digits[others] = _has_spare_digits(values, first, second, last)
    return Cells(numbers, is_word, is_blank, has_spare_digits)


def _to_floats(text: pa.Array, decimal: DecimalMark) -> Floats:
    text = with_points(text, decimal)
    try:
        # A cast goes on after a fault, and words each one, so it is slow to fail.
        text[:_CELLS_TRIED_FIRST].cast(pa.float64())
        numbers = text.cast(pa.float64())
    except pa.ArrowInvalid:
        numbers = plain_numbers(text).cast(pa.float64())
    floats: Floats = numbers.fill_null(np.nan).to_numpy(zero_copy_only=False, writable=True)
    return floats


def _has_spare_digits(numbers: Floats, first: Bytes, second: Bytes, last: Bytes) -> Mask:
    """Given those bytes of each number's text."""
    leads = (first == ord("0")) & is_among(second, "0", "9")
    trails = (last == ord("0")) & (numbers > np.floor(numbers))
    trails[trails] = numbers[trails] == numbers[trails].round(2)  # 0.318470 is nobody's code
    has_spare: Mask = leads | trails | (np.abs(numbers) >= LARGEST_EXACT_INTEGER)
    return has_spare
