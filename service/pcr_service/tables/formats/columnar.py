"""Parquet and Arrow files, whose columns come named and typed."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pcr_core.errors import quote, shorten
from pcr_core.linalg.arrays import blocks
from pcr_core.linalg.threads import parallel_map
from pcr_service.errors import TableError
from pcr_service.records.datasets import FileFormat
from pcr_service.tables.grid import Grid
from pcr_service.tables.options import Limits
from pcr_service.tables.text import LARGEST_EXACT_INTEGER, TEXT

ARROW_FILE = b"ARROW1\0\0"
ARROW_STREAM = b"\xff\xff\xff\xff"


def read_parquet(data: bytes, limits: Limits) -> Grid:
    with _refusing_damage("Parquet"):
        file = pq.ParquetFile(pa.BufferReader(data))
        about, schema = file.metadata, file.schema_arrow
        _check_flat(schema)
        limits.check_shape(about.num_rows, about.num_columns)
        groups = map(about.row_group, range(about.num_row_groups))
        limits.check_unpacked(sum(group.total_byte_size for group in groups))
        # As dictionaries, repeated texts stay packed until `_to_grid` has measured them.
        if texts := [field.name for field in schema if field.type in (pa.string(), TEXT)]:
            file = pq.ParquetFile(pa.BufferReader(data), metadata=about, read_dictionary=texts)
        return _to_grid("parquet", file.read(), limits)


def read_arrow(data: bytes, limits: Limits) -> Grid:
    with _refusing_damage("Arrow"):
        schema = _open_arrow(data).schema
        _check_flat(schema)
        # No header gives the number of rows, so one column is unpacked to count them.
        n_rows = 0
        for batch in _batches(data, fields=[0]):
            n_rows += batch.num_rows
            limits.check_shape(n_rows, len(schema))
        batches, size = [], 0
        for batch in _batches(data):
            size += batch.get_total_buffer_size()
            limits.check_unpacked(size)
            batch.validate(full=True)
            batches.append(batch)
        return _to_grid("arrow", pa.Table.from_batches(batches, schema), limits)


def _open_arrow(data: bytes, fields: list[int] | None = None) -> pa.RecordBatchReader:
    open_ = pa.ipc.open_file if data.startswith(ARROW_FILE) else pa.ipc.open_stream
    return open_(data, options=pa.ipc.IpcReadOptions(included_fields=fields))


def _batches(data: bytes, fields: list[int] | None = None) -> Iterator[pa.RecordBatch]:
    reader = _open_arrow(data, fields)
    if isinstance(reader, pa.RecordBatchFileReader):
        return map(reader.get_batch, range(reader.num_record_batches))
    batches: Iterator[pa.RecordBatch] = iter(reader)
    return batches


@contextmanager
def _refusing_damage(format_name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError) as error:
        raise TableError(
            "unreadable_file",
            f"The body begins as {format_name}, but cannot be read: {shorten(str(error), 200)}",
        ) from None


def _check_flat(schema: pa.Schema) -> None:
    if not len(schema):
        raise TableError("empty_table", "The table has no columns.")
    for field in schema:
        if pa.types.is_nested(field.type):
            raise TableError(
                "unreadable_file",
                f"Column {quote(field.name)} has the type {shorten(str(field.type))}. "
                "Give each value a column of its own.",
            )


def _to_grid(file_format: FileFormat, table: pa.Table, limits: Limits) -> Grid:
    names, columns = table.column_names, table.columns
    limits.check_unpacked(sum(map(_unpacked_size, columns)))
    # pandas writes its index last, and lists it in the metadata.
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    order = sorted(range(len(names)), key=lambda column: names[column] not in index)

    columns = [columns[column] for column in order]

    numbers = np.empty((len(names), 1 + table.num_rows))
    is_text = np.zeros(numbers.shape, dtype=bool)
    numbers[:, 0], is_text[:, 0] = np.nan, True
    header, text = pa.array([names[column] for column in order], TEXT), []
    for place, values in enumerate(columns):
        text.append(header.slice(place, 1))
        if not _fits_a_float(values):
            text.extend(values.cast(TEXT).chunks)
            is_text[place] = True

    def copy_numbers(some: slice) -> None:
        for place in range(some.start, some.stop):
            numbers[place, 1:] = np.nan if is_text[place, -1] else columns[place].to_numpy()

    parallel_map(copy_numbers, list(blocks(*numbers.shape)), 20 * numbers.size)
    return Grid(
        file_format,
        1 + table.num_rows,
        pa.concat_arrays(text),
        np.flatnonzero(is_text),
        numbers.ravel(),
        n_index_columns=sum(name in index for name in names),
    )


def _unpacked_size(column: pa.ChunkedArray) -> int:
    if not pa.types.is_dictionary(column.type):
        return int(column.get_total_buffer_size())
    lengths = (
        pc.binary_length(chunk.dictionary.cast(TEXT)).take(chunk.indices) for chunk in column.chunks
    )
    return sum(pc.sum(length).as_py() or 0 for length in lengths)


def _fits_a_float(column: pa.ChunkedArray) -> bool:
    """A long serial number does not, and must keep its digits in case it labels the rows."""
    if pa.types.is_integer(column.type):
        return bool((pc.max(column).as_py() or 0) <= LARGEST_EXACT_INTEGER)
    return bool(pa.types.is_floating(column.type))
