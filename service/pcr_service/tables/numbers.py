"""Which cells are numbers, and their values, however the file spells them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pcr_core.linalg.arrays import Floats, Mask
from pcr_service.records.datasets import DecimalMark
from pcr_service.tables.grid import TEXT, Grid, is_present, only, to_mask
from pcr_service.tables.notation import find_decimal_mark, plain_numbers, with_points
from pcr_service.tables.options import ReadOptions

MISSING_SPELLINGS = (
    *("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none"),
    *("-", "--", ".", "..", "...", ":", "?"),
)

_CELLS_PER_BLOCK = 2**16  # one odd cell sends its whole block down the slow path


@dataclass(frozen=True)
class Cells:
    """Three arrays of one shape."""

    numbers: Floats
    """NaN where a cell is no number."""
    is_word: Mask
    """It is neither a number, nor blank, nor a spelling of "missing"."""
    is_blank: Mask

    def map(self, rearrange: Callable[[NDArray[Any]], NDArray[Any]]) -> "Cells":
        return Cells(rearrange(self.numbers), rearrange(self.is_word), rearrange(self.is_blank))


def read_cells(grid: Grid, is_data: Mask, options: ReadOptions) -> tuple[Cells, DecimalMark]:
    """Read the cells that are marked in `is_data`, which has a row for each column of the grid."""
    text = only(grid.text, is_data.ravel())
    decimal = options.decimal or find_decimal_mark(grid, text)
    missing = pa.array([*MISSING_SPELLINGS, (options.missing or "").strip().lower()], TEXT)
    numbers, is_word, is_blank = np.empty(len(text)), *np.zeros((2, len(text)), dtype=bool)

    def read_block(start: int) -> None:
        cut = slice(start, start + _CELLS_PER_BLOCK)
        numbers[cut], is_word[cut], is_blank[cut] = _parse(text[cut], decimal, missing)

    with ThreadPoolExecutor(joblib.cpu_count()) as pool:
        list(pool.map(read_block, range(0, len(text), _CELLS_PER_BLOCK)))

    if grid.numbers is not None:
        is_typed = ~np.isnan(grid.numbers) & is_data.ravel()
        np.copyto(numbers, grid.numbers, where=is_typed)
        is_blank &= ~is_typed
    with suppress(ValueError):  # a code such as -999 is missing however it is written
        numbers[numbers == float((options.missing or "").replace(",", "."))] = np.nan
    return Cells(numbers, is_word, is_blank).map(lambda flat: flat.reshape(is_data.shape)), decimal


def _parse(text: pa.Array, decimal: DecimalMark, missing: pa.Array) -> tuple[Floats, Mask, Mask]:
    with suppress(pa.ArrowInvalid):  # most blocks hold nothing but plain numbers
        numbers = _to_floats(with_points(text, decimal))
        return numbers, np.zeros(len(text), dtype=bool), ~is_present(text)

    text = pc.utf8_trim(pc.utf8_trim_whitespace(text), '"')
    is_blank = ~to_mask(pc.not_equal(text, ""))
    is_absent = is_blank | to_mask(pc.is_in(pc.ascii_lower(text), missing))
    text = with_points(only(text, ~is_absent), decimal)
    try:
        numbers = _to_floats(text)
    except pa.ArrowInvalid:
        numbers = _to_floats(plain_numbers(text))
    return numbers, np.isnan(numbers) & ~is_absent, is_blank


def _to_floats(text: pa.Array) -> Floats:
    numbers: Floats = text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return numbers
