"""Parquet files as one run of rows, read a batch at a time."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from operator import attrgetter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pcr_core.errors import quote, shorten
from pcr_core.linalg.arrays import Floats
from pcr_service.errors import TableError
from pcr_service.files.access import File, S3File, quote_path

_FOOTERS_AT_ONCE = 8
_BATCH_CELLS = 2**18
_LEAST_BATCH_ROWS = 1_000
_READ_BYTES = 2**16  # at a time from each column, however long its row group is
_COLUMN_BYTES = 3 * 2**20  # that buffer, a page and a dictionary, at the usual writers' sizes
_FETCH_WHOLE_BYTES = 2**27  # from S3, where many small reads are slow


@dataclass(frozen=True)
class Columns:
    names: tuple[str, ...]
    types: tuple[pa.DataType, ...]
    index: tuple[str, ...]
    """Those that pandas wrote as its index."""


@dataclass(frozen=True, slots=True)
class RowGroup:
    file: File
    number: int
    first_row: int
    """In its file, from 0."""
    n_rows: int
    n_bytes: int


@dataclass(frozen=True)
class Footer:
    file: File
    columns: Columns
    groups: list[RowGroup]


@dataclass(frozen=True)
class Batch:
    file: File
    first_row: int
    cells: pa.RecordBatch

    def place(self, row: int) -> str:
        return describe_row(self.file, self.first_row + row)

    def numbers(self, names: Sequence[str]) -> Floats:
        """A row for each column, with NaN for null."""
        numbers = np.empty((len(names), self.cells.num_rows))
        for row, name in zip(numbers, names, strict=True):
            row[:] = self.cells[name].cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        return numbers


def describe_row(file: File, row: int) -> str:
    return f"{quote_path(file.name)}, row {row + 1}"


def is_numeric(kind: pa.DataType) -> bool:
    tests = (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_null)
    return any(test(kind) for test in tests)


def read_footers(files: Sequence[File]) -> list[Footer]:
    """Of the files that have rows. Writers leave empty ones, often with columns of no type."""
    shared: dict[Columns, Columns] = {}  # one copy for thousands of files

    def read(file: File) -> Footer:
        with _opening(file) as source:
            parquet = pq.ParquetFile(source)
            about, schema = parquet.metadata, parquet.schema_arrow
            groups, first_row = [], 0
            for number, group in enumerate(map(about.row_group, range(about.num_row_groups))):
                if n_rows := group.num_rows:
                    groups.append(RowGroup(file, number, first_row, n_rows, group.total_byte_size))
                    first_row += n_rows
            index = (schema.pandas_metadata or {}).get("index_columns", [])
        stored_index = tuple(name for name in index if isinstance(name, str))
        columns = Columns(tuple(schema.names), tuple(schema.types), stored_index)
        _refuse_repeated_names(file, columns.names)
        return Footer(file, shared.setdefault(columns, columns), groups)

    with ThreadPoolExecutor(_FOOTERS_AT_ONCE) as pool:
        footers = [footer for footer in pool.map(read, files) if footer.groups]
    if not footers:
        raise TableError("empty_table", "The files have no rows.", field="files.paths")
    return footers


def read_batches(groups: Sequence[RowGroup], names: Sequence[str]) -> Iterator[Batch]:
    batch_rows = max(_BATCH_CELLS // len(names), _LEAST_BATCH_ROWS)
    for file, groups_of_file in itertools.groupby(groups, attrgetter("file")):
        with _opening(file) as source:
            about = pq.read_metadata(source)
            for group in groups_of_file:
                parquet = pq.ParquetFile(
                    source,
                    metadata=about,
                    buffer_size=_READ_BYTES,
                    pre_buffer=_is_fetched_whole(group),
                    page_checksum_verification=True,
                )
                row = group.first_row
                for cells in parquet.iter_batches(
                    batch_rows, [group.number], list(names), use_threads=False
                ):
                    yield Batch(file, row, cells)
                    row += cells.num_rows
                if row != group.first_row + group.n_rows:
                    raise pa.ArrowInvalid(f"row group {group.number} lacks some of its rows")


def reading_bytes(groups: Sequence[RowGroup], n_columns: int) -> int:
    """Roughly the most that `read_batches` holds."""
    largest = max(group.n_rows for group in groups) * n_columns
    batch = min(largest, max(_BATCH_CELLS, _LEAST_BATCH_ROWS * n_columns))
    fetched = max(group.n_bytes * _is_fetched_whole(group) for group in groups)
    return min(24 * largest, _COLUMN_BYTES * n_columns) + 24 * batch + fetched


def _is_fetched_whole(group: RowGroup) -> bool:
    return isinstance(group.file, S3File) and group.n_bytes <= _FETCH_WHOLE_BYTES


@contextmanager
def _opening(file: File) -> Iterator[pa.NativeFile]:
    try:
        with file.open() as source:
            yield source
    except MemoryError:  # Arrow's is an ArrowException too, but no fault of the file's
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise TableError(
            "unreadable_file",
            f"{quote_path(file.name)} cannot be read as Parquet: {shorten(str(error).strip(), 200)}"
            " (In a folder, only names that begin with _ or . are passed over.)",
            field="files.paths",
        ) from None


def _refuse_repeated_names(file: File, names: Sequence[str]) -> None:
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        message = f"{quote_path(file.name)} has two columns named {quote(repeated[0])}. Rename one."
        raise TableError("repeated_name", message, field="files.paths")
