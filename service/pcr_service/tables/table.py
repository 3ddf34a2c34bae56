"""A table as read: named columns, a row for each sample, and the way back to the file."""

from dataclasses import dataclass
from functools import cached_property
from string import ascii_uppercase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pcr_core.errors import quote
from pcr_core.linalg.arrays import Floats, Indexes
from pcr_service.records.datasets import ColumnType
from pcr_service.tables.names import NameIndex
from pcr_service.tables.text import TEXT, spell_numbers

_COLUMN_BYTES = 500  # of the Python objects that name and index it


@dataclass(frozen=True)
class Places:
    """Says where a table's rows and columns are, as the user sees them in the file."""

    rows: Indexes
    """For each row of the table, its number in the file: a column's, if `transposed`."""
    columns: Indexes
    transposed: bool
    lettered: bool

    def row(self, row: int) -> str:
        return self._line(int(self.rows[row]), is_column=self.transposed)

    def each_row(self, rows: Indexes) -> pa.Array:
        if self.transposed:
            return pa.array(map(self.row, rows.tolist()), TEXT)
        return pc.binary_replace_slice(pa.array(self.rows[rows]).cast(TEXT), 0, 0, "row ")

    def column(self, column: int) -> str:
        return self._line(int(self.columns[column]), is_column=not self.transposed)

    def option_to_drop_row(self, row: int) -> str:
        return f"?drop_{'columns' if self.transposed else 'rows'}={self.rows[row]}"

    def option_to_drop_column(self, column: int) -> str:
        return f"?drop_{'rows' if self.transposed else 'columns'}={self.columns[column]}"

    def _line(self, number: int, *, is_column: bool) -> str:
        if not is_column:
            return f"row {number}"
        return f"column {_letters(number) if self.lettered else number}"


@dataclass(frozen=True)
class Table:
    names: list[str]
    types: list[ColumnType]
    numbers: Floats
    """One row for each column. Meaningful where the type is "number", with NaN for missing."""
    text: dict[int, pa.Array]
    """The cells of each column that has another type, or whose spelling may matter."""
    first_words: dict[int, int]
    """For each column that has one, the first row whose cell is neither a number nor missing."""
    labels: list[int]
    """The columns that seem to name the rows, and not to measure them."""
    places: Places

    @property
    def n_rows(self) -> int:
        return len(self.places.rows)

    @cached_property
    def nbytes(self) -> int:
        """The memory that it holds. Its numbers may be a view of those of a whole file."""
        numbers = self.numbers if self.numbers.base is None else self.numbers.base
        arrays = numbers, self.places.rows, *self.text.values()
        return sum(array.nbytes for array in arrays) + _COLUMN_BYTES * len(self.names)

    @cached_property
    def index(self) -> NameIndex:
        return NameIndex(self.names)

    def spell(self, column: int) -> pa.Array:
        return self.text[column] if column in self.text else spell_numbers(self.numbers[column])

    def categories(self, column: int) -> pa.Array:
        """The cells as levels or groups: 1,50 is 1.5, unless the column has both 1,5 and 1,50."""
        if self.types[column] != "number" or column in self.labels or column not in self.text:
            return self.spell(column)
        plain = spell_numbers(self.numbers[column])
        as_written = pc.if_else(np.isnan(self.numbers[column]), plain, self.text[column])
        return as_written if len(as_written.unique()) > len(plain.unique()) else plain

    def is_constant_text(self, column: int) -> bool:
        if self.types[column] != "text":
            return False
        return bool(pc.all(pc.equal(self.text[column], self.text[column][0])).as_py())

    def cell(self, row: int, column: int) -> str:
        named = f"{self.places.column(column)} ({quote(self.names[column])})"
        across = self.places.row(row)
        return f"{named}, {across}" if self.places.transposed else f"{across}, {named}"


def _letters(number: int) -> str:
    before, last = divmod(number - 1, 26)
    return (_letters(before) if before else "") + ascii_uppercase[last]
