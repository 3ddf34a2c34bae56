"""Stored datasets. This layout is a released format: add to it, but never change it.

    datasets/<id>.parquet           the table
    dataset-summaries/<id>.jsonl    what the upload answered
    dataset-catalog/<id>.jsonl      the few facts that a listing shows

The Parquet file has the table's columns in order, as doubles (NaN is missing) or as text. After
them come each row's number in the uploaded file, and the spelling of numbers that are labels or
may be codes. In version 2, which is for very wide tables, the doubles are instead in one last
column, as a list for each row with a place for every column.

Its pages have checksums in place of a signature, which would keep other tools from opening it.
"""

import threading
from contextlib import suppress
from functools import partial
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from cachetools import LRUCache

from pcr_service.errors import DatasetDamagedError, DatasetNotFoundError
from pcr_service.records.base import Record
from pcr_service.records.datasets import ColumnType, DatasetEntry, DatasetSummary
from pcr_service.storage.blobs import Blobs
from pcr_service.storage.shelf import Shelf
from pcr_service.storage.signing import Signer
from pcr_service.tables.table import Places, Table

_TABLE = "datasets/{}.parquet"
_SUMMARY = "dataset-summaries/{}.jsonl"
_NOTES_KEY = b"pcr_service"
_MOST_SEPARATE_COLUMNS = 5_000  # to Parquet, a column costs as much as thousands of numbers


class _Notes(Record):
    """What a `Table` has beside its cells, kept in the Parquet file's metadata."""

    format_version: Literal[1, 2] = 1
    names: tuple[str, ...] = ()
    """Only in version 2."""
    types: list[ColumnType]
    first_words: dict[int, int]
    labels: list[int]
    codes: tuple[int, ...] = ()
    file_columns: list[int]
    transposed: bool
    lettered: bool

    @property
    def separate(self) -> list[int]:
        """The columns that are columns of the file too."""
        return [
            c for c, kind in enumerate(self.types) if self.format_version == 1 or kind != "number"
        ]

    @property
    def spelled(self) -> list[int]:
        """The columns of numbers that are stored as text too."""
        return [c for c in (*self.labels, *self.codes) if self.types[c] == "number"]


class DatasetStore(Shelf):
    """A dataset never changes, so the tables used last stay in memory, for all threads to read."""

    entry_file = "dataset-catalog/{}.jsonl"
    other_files = (_SUMMARY, _TABLE)
    not_found = DatasetNotFoundError
    damaged = DatasetDamagedError

    def __init__(self, blobs: Blobs, signer: Signer, cache_bytes: int) -> None:
        super().__init__(blobs, signer)
        self._lock = threading.Lock()
        self._tables: LRUCache[str, Table] = LRUCache(cache_bytes, lambda table: table.nbytes)

    def save(self, table: Table, summary: DatasetSummary) -> None:
        dataset_id = summary.dataset_id
        with self._saving(dataset_id, DatasetEntry.of(summary)):
            self._blobs.put_from(_TABLE.format(dataset_id), partial(_write_parquet, table))
            self._write_record(_SUMMARY, dataset_id, summary)
        self._keep(dataset_id, table)

    def load(self, dataset_id: str) -> Table:
        with self._lock:
            table = self._tables.get(dataset_id)
        if table is not None:
            self.require(dataset_id)  # another worker may have deleted it
            return table
        data = self._read(_TABLE, dataset_id)
        try:
            table = _from_parquet(data)
        except (pa.ArrowException, OSError, ValueError, LookupError) as error:
            cause = f"{_TABLE.format(dataset_id)} was altered, or stored by a newer version"
            raise DatasetDamagedError(dataset_id, cause) from error
        self._keep(dataset_id, table)
        return table

    def remove(self, item_id: str) -> None:
        super().remove(item_id)
        with self._lock:
            self._tables.pop(item_id, None)

    def summary(self, dataset_id: str) -> DatasetSummary:
        return self._read_record(DatasetSummary, _SUMMARY, dataset_id)

    def entry(self, dataset_id: str) -> DatasetEntry:
        return self._read_record(DatasetEntry, self.entry_file, dataset_id)

    def _keep(self, dataset_id: str, table: Table) -> None:
        with self._lock, suppress(ValueError):  # it is larger than the whole cache
            self._tables[dataset_id] = table


def _write_parquet(table: Table, file: pa.NativeFile) -> None:
    places, is_wide = table.places, len(table.names) > _MOST_SEPARATE_COLUMNS
    notes = _Notes(
        format_version=2 if is_wide else 1,
        names=tuple(table.names) if is_wide else (),
        types=table.types,
        first_words=table.first_words,
        labels=table.labels,
        codes=tuple(c for c in table.text.keys() - table.labels if table.types[c] == "number"),
        file_columns=places.columns.tolist(),
        transposed=places.transposed,
        lettered=places.lettered,
    )
    stored = [
        (
            table.names[c],
            pa.array(table.numbers[c]) if table.types[c] == "number" else table.text[c],
        )
        for c in notes.separate
    ]
    stored.append(("__file_row__", pa.array(places.rows)))
    stored += [(f"__spelling_{column}__", table.text[column]) for column in notes.spelled]
    if is_wide:
        row_type = pa.list_(pa.field("number", pa.float64(), nullable=False), len(table.names))
        rows = pa.FixedSizeListArray.from_arrays(table.numbers.T.ravel(), type=row_type)
        stored.append(("__numbers__", rows))
    schema = pa.schema(pa.field(name, array.type, nullable=False) for name, array in stored)
    # Measurements hardly compress, and trying to would take longer than parsing them did.
    with pq.ParquetWriter(
        file,
        schema,
        compression="none",
        use_dictionary=False,
        write_statistics=False,
        write_page_checksum=True,
        store_schema=False,
    ) as writer:
        writer.write_table(pa.Table.from_arrays([array for _, array in stored], schema=schema))
        writer.add_key_value_metadata({_NOTES_KEY: notes.model_dump_json()})


def _from_parquet(data: bytes) -> Table:
    file = pq.ParquetFile(
        pa.BufferReader(data), page_checksum_verification=True, binary_type=pa.large_binary()
    )
    notes = _Notes.model_validate_json((file.metadata.metadata or {})[_NOTES_KEY])
    stored, width = file.read(), len(notes.types)
    arrays, text = iter(stored.columns), {}
    if notes.format_version == 1:
        names, numbers = stored.column_names[:width], np.empty((width, stored.num_rows))
    else:
        by_row = pc.list_flatten(stored.columns[-1]).to_numpy()
        names, numbers = list(notes.names), by_row.reshape(-1, width).T.copy()
    for column in notes.separate:
        if notes.types[column] == "number":
            numbers[column] = next(arrays).to_numpy()
        else:
            numbers[column], text[column] = np.nan, next(arrays).combine_chunks()
    rows, columns = next(arrays).to_numpy(), np.array(notes.file_columns)
    text |= {column: next(arrays).combine_chunks() for column in notes.spelled}
    places = Places(rows, columns, notes.transposed, notes.lettered)
    return Table(names, notes.types, numbers, text, notes.first_words, notes.labels, places)
