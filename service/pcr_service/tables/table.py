"""A table as read: named columns, a row for each sample, and the way back to the file."""

from dataclasses import dataclass
from functools import cached_property
from string import ascii_uppercase

from pcr_core.linalg.arrays import Floats, Indexes
from pcr_service.errors import quote
from pcr_service.records.datasets import ColumnType
from pcr_service.tables.grid import spell_number
from pcr_service.tables.names import NameIndex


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
    text: dict[int, list[str]]
    """The cells of each column that has another type, or is a label."""
    first_words: dict[int, int]
    """For each column that has one, the first row whose cell is neither a number nor missing."""
    labels: list[int]
    """The columns that seem to name the rows, and not to measure them."""
    places: Places

    @property
    def n_rows(self) -> int:
        return len(self.places.rows)

    @cached_property
    def index(self) -> NameIndex:
        return NameIndex(self.names)

    def spell(self, column: int) -> list[str]:
        if column in self.text:
            return self.text[column]
        return list(map(spell_number, self.numbers[column].tolist()))

    def is_constant_text(self, column: int) -> bool:
        return self.types[column] == "text" and len(set(self.text[column])) == 1

    def cell(self, row: int, column: int) -> str:
        named = f"{self.places.column(column)} ({quote(self.names[column])})"
        across = self.places.row(row)
        return f"{named}, {across}" if self.places.transposed else f"{across}, {named}"


def _letters(number: int) -> str:
    before, last = divmod(number - 1, 26)
    return (_letters(before) if before else "") + ascii_uppercase[last]
