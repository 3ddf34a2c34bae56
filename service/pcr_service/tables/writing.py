"""A table of results as the bytes of a file."""

import csv
import io
from collections.abc import Sequence
from typing import Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

OutputFormat = Literal["csv", "parquet", "arrow_file", "arrow_stream"]
Column = tuple[str, list[str] | NDArray[Any]]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_table(columns: Sequence[Column], file_format: OutputFormat) -> bytes:
    names = _distinct([name for name, _ in columns])
    if file_format == "csv":
        return _write_csv(names, [cells for _, cells in columns])
    table = pa.table([pa.array(cells) for _, cells in columns], names=names)
    sink = io.BytesIO()
    if file_format == "parquet":
        pq.write_table(table, sink)
    else:
        open_ = pa.ipc.new_file if file_format == "arrow_file" else pa.ipc.new_stream
        with open_(sink, table.schema) as writer:
            writer.write_table(table)
    return sink.getvalue()


def _write_csv(names: list[str], columns: Sequence[list[str] | NDArray[Any]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_as_text, names))
    cells = (map(_as_text, each) if isinstance(each, list) else each.tolist() for each in columns)
    writer.writerows(zip(*cells, strict=True))
    content = text.getvalue()
    # Without a byte-order mark, Excel garbles accents. Plain ASCII needs none.
    return content.encode("ascii" if content.isascii() else "utf-8-sig")


def _as_text(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running the cell as a formula."""
    return f"'{cell}" if cell.startswith(_FORMULA_STARTS) else cell


def _distinct(names: list[str]) -> list[str]:
    """A target may be called `q`, like a column of ours. The earlier keeps the name."""
    taken: dict[str, None] = {}
    for name in names:
        free = name
        while free in taken:
            free += "_"
        taken[free] = None
    return list(taken)
