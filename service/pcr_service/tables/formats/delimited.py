"""CSV and its relatives. Every field is read as text, so the parser has nothing to guess."""

import re
from collections import Counter
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from charset_normalizer import from_bytes
from pyarrow import csv

from pcr_core.linalg.arrays import blocks
from pcr_service.errors import TableError
from pcr_service.tables.grid import Grid
from pcr_service.tables.options import Limits
from pcr_service.tables.text import TEXT, has_any_of, is_present

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = "\t;,|"  # of equals the first wins: 1,5;2,5 has decimal commas, and a|b,1 a gene
_QUOTED_FIELD = re.compile(r'"(?<![^\t;|, \r\n]")[^"]*(?:""[^"]*)*"')
_FEW_LINE_ENDS = re.compile(rb"(?:[^\r\n]*+[\r\n]++){3}")
_HEAD_BYTES = 2**18


def read_delimited(data: bytes, limits: Limits) -> Grid:
    # With so small a sample, the first encoding that decodes the whole file wins. Judged by how
    # natural its text looks, a table of numbers in UTF-8 can pass for Windows-1252.
    match = from_bytes(data, cp_isolation=_ENCODINGS, steps=1, chunk_size=1).best()
    if match is None:
        raise TableError(
            "unreadable_file",
            "The body is not XLSX, Parquet or Arrow, nor text in UTF-8, UTF-16 or Windows-1252. "
            "Save the table as one of these.",
        )
    lines = _first_lines(data, match.encoding)
    separator = _find_separator(lines)
    width = 1 + max(line.count(separator) for line in lines)
    n_line_ends = max(_count(data, end) if end in data else 0 for end in b"\r\n")
    limits.check_shape(n_line_ends, width)

    fields = split_fields(data, match.encoding, separator, width)
    text = pa.concat_arrays([chunk for column in fields.columns for chunk in column.chunks])
    n_rows = fields.num_rows
    if n_line_ends >= n_rows + data.endswith((b"\n", b"\r")):
        _refuse_swallowed_rows(text, n_rows, separator, width)
    lengths = is_present(text).reshape(width, -1).sum(axis=0)
    return Grid("csv", n_rows, text, row_lengths=lengths, separator=separator)


def _count(data: bytes, byte: int) -> int:
    """Faster than `data.count`, and other threads can run meanwhile."""
    content = np.frombuffer(data, np.uint8)
    return sum(int(np.count_nonzero(content[cut] == byte)) for cut in blocks(len(data), 1, 2**20))


def _first_lines(data: bytes, encoding: str) -> list[str]:
    """Whole lines from the start, with each quoted field cut down to one letter."""
    # A few lines more, because in a very wide table the first alone may fill the head.
    more = _FEW_LINE_ENDS.match(data, _HEAD_BYTES)
    head = (data[: more.end()] if more else data).decode(encoding, "ignore").lstrip("\ufeff")
    return _QUOTED_FIELD.sub("q", head).replace("\r", "\n").split("\n")


def _find_separator(lines: list[str]) -> str:
    separator = max(_SEPARATORS, key=lambda mark: _lines_in_agreement(lines, mark))
    # Spaces are R's default, but also part of names and dates, so they are the last resort.
    if any(separator in line or " " not in line.strip() for line in lines if line):
        return separator
    if any("  " in line for line in lines):
        raise TableError(
            "unreadable_file",
            "The columns are lined up with spaces, which would hide an empty cell. "
            "Save the table with commas, semicolons or tabs.",
        )
    return " "


def _refuse_swallowed_rows(text: pa.Array, n_rows: int, separator: str, width: int) -> None:
    """To the parser, all that follows a stray quote is one field with line breaks."""
    broken = np.flatnonzero(has_any_of(text, b"\r\n"))
    n_separators = pc.count_substring(text.take(broken), separator).to_numpy()
    if len(swallowing := broken[n_separators >= max(width - 1, 1)]):
        column, row = divmod(int(swallowing[0]), n_rows)
        raise TableError(
            "unreadable_file",
            f"The quote that opens row {row + 1}, column {column + 1} takes in the rows after it. "
            "Close it, or remove it.",
        )


def _lines_in_agreement(lines: list[str], separator: str) -> int:
    """The most lines that `separator` cuts into the same number of fields, and more than one."""
    counts = Counter(line.count(separator) for line in lines)
    return max((times for count, times in counts.items() if count), default=0)


def split_fields(data: bytes, encoding: str, separator: str, width: int) -> pa.Table:
    """Blank and short rows are kept, so that each row has the number that a spreadsheet shows."""
    names = list(map(str, range(width)))

    def read(*, use_threads: bool) -> pa.Table:
        return csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(
                column_names=names,
                encoding=encoding,
                use_threads=use_threads,
                block_size=max(2**23, 2500 * width),  # a block has a fixed cost for each column
            ),
            csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=b'"' in data,  # looking for them slows the parser
                ignore_empty_lines=False,
                pad_short_rows=True,
            ),
            csv.ConvertOptions(default_column_type=TEXT, check_utf8=False),
        )

    with suppress(pa.ArrowInvalid):
        return read(use_threads=True)
    try:
        return read(use_threads=False)  # only so can the parser number the faulty row
    except pa.ArrowInvalid as error:
        if long_row := re.search(r"Row #(\d+): Expected \d+ columns, got (\d+)", str(error)):
            raise TableError(
                "ragged_rows",
                f"Row {long_row[1]} has {long_row[2]} fields, but those above it have at most "
                f"{width}. Put quotes around any field that holds {separator!r}.",
            ) from None
        raise TableError(
            "unreadable_file", "The text does not divide into rows. Is a quote left open?"
        ) from None
