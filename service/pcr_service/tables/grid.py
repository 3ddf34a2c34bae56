"""A file's cells, before anything is known of headers or types. Every format is read into this."""

import unicodedata
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pcr_core.linalg.arrays import Floats, Indexes, Mask
from pcr_service.records.datasets import FileFormat

TEXT = pa.large_string()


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
        lengths = pc.binary_length(pc.utf8_trim_whitespace(self.text.take(cells.ravel())))
        filled = to_mask(pc.greater(lengths, 0)).reshape(cells.shape)
        return filled if self.numbers is None else filled | ~np.isnan(self.numbers[cells])

    def spell(self, cells: Indexes) -> list[str]:
        """The cells as the user sees them."""
        raw = self.text.take(cells).to_pylist()
        tidied = {text: _tidy(text or "") for text in set(raw)}  # equal cells share one string
        spelled = [tidied[text] for text in raw]
        if self.numbers is None:
            return spelled
        numbers = self.numbers[cells].tolist()
        return [text or spell_number(number) for text, number in zip(spelled, numbers, strict=True)]


def spell_number(number: float) -> str:
    return "" if number != number else repr(number).removesuffix(".0")


def to_mask(booleans: pa.Array) -> Mask:
    """Null counts as false."""
    booleans = booleans.fill_null(False)
    # Several times faster than `to_numpy`.
    bits = np.unpackbits(np.frombuffer(booleans.buffers()[1] or b"", np.uint8), bitorder="little")
    return bits[booleans.offset : booleans.offset + len(booleans)].view(bool)


def is_present(cells: pa.Array) -> Mask:
    return to_mask(cells.is_valid())


def only(text: pa.Array, wanted: Mask) -> pa.Array:
    """The same text, not copied, with null in every other cell."""
    validity = np.packbits(wanted & is_present(text), bitorder="little")
    return pa.Array.from_buffers(TEXT, len(text), [pa.py_buffer(validity), *text.buffers()[1:]])


def _tidy(text: str) -> str:
    """Undo the differences that cannot be seen: padding, kinds of space, decomposed accents."""
    text = " ".join(text.replace("\0", "").split())
    if len(text) > 1 and text[0] == text[-1] == '"':  # after `, ` a parser sees no quotation
        text = text[1:-1].strip()
    return unicodedata.normalize("NFC", text)
