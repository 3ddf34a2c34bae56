"""A file's cells, before anything is known of headers or types. Every format is read into this."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pcr_core.linalg.arrays import Floats, Indexes, Mask
from pcr_service.records.datasets import FileFormat
from pcr_service.tables.text import is_empty, spell_numbers, tidy


@dataclass(frozen=True)
class Grid:
    """Cells lie column after column in one array, so that no step loops over a wide table."""

    format: FileFormat
    n_rows: int
    text: pa.Array
    """Null where there is no cell, or where `numbers` has it."""
    numbers: Floats | None = None
    """The cells that the format itself holds as numbers. NaN elsewhere."""
    row_lengths: Indexes | None = None
    """The fields in each row, in a format where rows can differ."""
    separator: str | None = None
    sheet: str | None = None
    n_index_columns: int = 0
    """The file itself says that so many of its first columns label the rows."""

    @property
    def n_columns(self) -> int:
        return len(self.text) // self.n_rows

    @property
    def has_schema(self) -> bool:
        """Then row 0 holds the schema's names, and is no row of the file."""
        return self.format in ("parquet", "arrow")

    @property
    def first_row_number(self) -> int:
        return 0 if self.has_schema else 1

    def cells(self, rows: Indexes | int, columns: Indexes | int) -> Indexes:
        """Where cells lie in `text` and `numbers`. The arguments are broadcast."""
        return np.asarray(columns, dtype=np.intp) * self.n_rows + rows

    def is_filled(self, cells: Indexes) -> Mask:
        trimmed = pc.utf8_trim_whitespace(self.text.take(cells.ravel()))
        filled = ~is_empty(trimmed).reshape(cells.shape)
        return filled if self.numbers is None else filled | ~np.isnan(self.numbers[cells])

    def spell(self, cells: Indexes) -> pa.Array:
        """The cells as the user sees them, in one flat array."""
        text = tidy(self.text.take(cells.ravel()))
        if self.numbers is None:
            return text.fill_null("")
        return pc.coalesce(text, spell_numbers(self.numbers[cells.ravel()]))
