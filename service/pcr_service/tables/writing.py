"""A table of results as the bytes of a file."""

import codecs
import io
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray
from pyarrow import csv

from pcr_service.tables.text import TEXT, bytes_at, has_any_of

OutputFormat = Literal["csv", "parquet", "arrow_file", "arrow_stream"]
Column = tuple[str, list[str] | NDArray[Any] | pa.Array]

_FORMULA_STARTS = list(b"=+-@\t\r")


def write_table(columns: Sequence[Column], file_format: OutputFormat) -> bytes:
    names = _distinct([name for name, _ in columns])
    table = pa.table([pa.array(cells) for _, cells in columns], names=names)
    if file_format == "csv":
        return _write_csv(table)
    sink = io.BytesIO()
    if file_format == "parquet":
        pq.write_table(table, sink)
    else:
        open_ = pa.ipc.new_file if file_format == "arrow_file" else pa.ipc.new_stream
        with open_(sink, table.schema) as writer:
            writer.write_table(table)
    return sink.getvalue()


def _write_csv(table: pa.Table) -> bytes:
    names = _as_text(pa.array(table.column_names))
    columns = [_for_csv(column.combine_chunks()) for column in table.columns]
    text = [column for column in columns if column.type == TEXT]
    options = csv.WriteOptions(quoting_header=_quoting([names]), quoting_style=_quoting(text))
    csv.write_csv(pa.table(columns, names=names.to_pylist()), sink := io.BytesIO(), options)
    content = sink.getvalue()
    # Without a byte-order mark, Excel garbles accents. Plain ASCII needs none.
    return content if content.isascii() else codecs.BOM_UTF8 + content


def _for_csv(cells: pa.Array) -> pa.Array:
    if pa.types.is_boolean(cells.type):
        return pc.if_else(cells, "True", "False")
    return _as_text(cells) if cells.type in (pa.string(), TEXT) else cells


def _as_text(cells: pa.Array) -> pa.Array:
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    cells = cells.cast(TEXT)
    is_formula = np.isin(next(bytes_at(cells, 0)), _FORMULA_STARTS)
    guarded = pc.binary_replace_slice(cells.filter(is_formula), 0, 0, "'")
    return pc.replace_with_mask(cells, is_formula, guarded)


def _quoting(text: Sequence[pa.Array]) -> str:
    """Arrow quotes either all text or none."""
    return "needed" if any(has_any_of(cells, b',"\r\n').any() for cells in text) else "none"


def _distinct(names: list[str]) -> list[str]:
    """A target may be called `q`, like a column of ours. The earlier keeps the name."""
    taken: dict[str, None] = {}
    for name in names:
        free = name
        while free in taken:
            free += "_"
        taken[free] = None
    return list(taken)
