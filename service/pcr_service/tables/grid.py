"""A file's cells, before anything is known of headers or types. Every format is read into this."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pcr_core.linalg.arrays import Floats, Indexes, Mask
from pcr_service.records.datasets import FileFormat
from pcr_service.tables.text import is_empty, spell_numbers, tidy

_Some = TypeVar("_Some", slice, Indexes)


@dataclass(frozen=True)
class Grid:
    """Cells are counted column after column, so that no step loops over a wide table."""

    format: FileFormat
    n_rows: int
    text: pa.Array
    """Of every cell, or else of `text_cells`. Null where there is no cell."""
    text_cells: Indexes | None = None
    """Ascending. The other cells are in `numbers`."""
    numbers: Floats | None = None
    """Of every cell, where the format itself holds some as numbers. NaN in an empty one."""
    row_lengths: Indexes | None = None
    """The fields in each row, in a format where rows can differ."""
    separator: str | None = None
    sheet: str | None = None
    n_index_columns: int = 0
    """The file itself says that so many of its first columns label the rows."""

    @property
    def n_columns(self) -> int:
        return len(self.text if self.numbers is None else self.numbers) // self.n_rows

    @property
    def has_schema(self) -> bool:
        """Then row 0 holds the schema's names, and is no row of the file."""
        return self.format in ("parquet", "arrow")

    @property
    def first_row_number(self) -> int:
        return 0 if self.has_schema else 1

    def cells(self, rows: Indexes | int, columns: Indexes | int) -> Indexes:
        """The arguments are broadcast."""
        return np.asarray(columns, dtype=np.intp) * self.n_rows + rows

    def text_at(self, cells: Indexes) -> pa.Array:
        """In one flat array, with null for those that are in `numbers`."""
        if self.text_cells is None:
            return self.text.take(cells.ravel())
        places = self.text_cells.searchsorted(cells.ravel())
        is_number = np.append(self.text_cells, -1)[places] != cells.ravel()
        return self.text.take(pa.array(places, mask=is_number))

    def cells_of_text(self, places: _Some) -> _Some | Indexes:
        """The cells that some `places` in `text` belong to."""
        return places if self.text_cells is None else self.text_cells[places]

    def is_filled(self, cells: Indexes) -> Mask:
        filled = ~is_empty(pc.utf8_trim_whitespace(self.text_at(cells))).reshape(cells.shape)
        return filled if self.numbers is None else filled | ~np.isnan(self.numbers[cells])

    def spell(self, cells: Indexes) -> pa.Array:
        """The cells as the user sees them, in one flat array."""
        text = tidy(self.text_at(cells))
        if self.numbers is None or not text.null_count:
            return text.fill_null("")
        return pc.coalesce(text, spell_numbers(self.numbers[cells.ravel()]))
