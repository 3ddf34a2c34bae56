"""Stored datasets. This layout is a released format: add to it, but never change it.

    datasets/<id>.parquet           the table
    dataset-summaries/<id>.jsonl    what the upload answered
    dataset-catalog/<id>.jsonl      the few facts that a listing shows

The Parquet file has the table's columns in order, as doubles (NaN is missing) or as text. After
them come each row's number in the uploaded file, and the spelling of numbers that are labels or
may be codes. Its pages have checksums in place of a signature, which would keep other tools from
opening it.
"""

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pcr_service.errors import DatasetDamagedError, DatasetNotFoundError
from pcr_service.records.base import Record
from pcr_service.records.datasets import ColumnType, DatasetEntry, DatasetSummary
from pcr_service.storage.shelf import Shelf
from pcr_service.tables.table import Places, Table

_TABLE = "datasets/{}.parquet"
_SUMMARY = "dataset-summaries/{}.jsonl"
_NOTES_KEY = b"pcr_service"


class _Notes(Record):
    """What a `Table` has beside its cells, kept in the Parquet file's metadata."""

    format_version: Literal[1] = 1
    types: list[ColumnType]
    first_words: dict[int, int]
    labels: list[int]
    codes: tuple[int, ...] = ()
    file_columns: list[int]
    transposed: bool
    lettered: bool

    @property
    def spelled(self) -> list[int]:
        """The columns of numbers that are stored as text too."""
        return [c for c in (*self.labels, *self.codes) if self.types[c] == "number"]


class DatasetStore(Shelf):
    entry_file = "dataset-catalog/{}.jsonl"
    other_files = (_SUMMARY, _TABLE)
    not_found = DatasetNotFoundError
    damaged = DatasetDamagedError

    def save(self, table: Table, summary: DatasetSummary) -> None:
        with self._saving(summary.dataset_id, DatasetEntry.of(summary)):
            self._blobs.put(_TABLE.format(summary.dataset_id), _to_parquet(table))
            self._write_record(_SUMMARY, summary.dataset_id, summary)

    def load(self, dataset_id: str) -> Table:
        data = self._read(_TABLE, dataset_id)
        try:
            return _from_parquet(data)
        except (pa.ArrowException, OSError, ValueError, LookupError) as error:
            cause = f"{_TABLE.format(dataset_id)} was altered, or stored by a newer version"
            raise DatasetDamagedError(dataset_id, cause) from error

    def summary(self, dataset_id: str) -> DatasetSummary:
        return self._read_record(DatasetSummary, _SUMMARY, dataset_id)

    def entry(self, dataset_id: str) -> DatasetEntry:
        return self._read_record(DatasetEntry, self.entry_file, dataset_id)


def _to_parquet(table: Table) -> memoryview:
    places = table.places
    notes = _Notes(
        types=table.types,
        first_words=table.first_words,
        labels=table.labels,
        codes=tuple(c for c in table.text.keys() - table.labels if table.types[c] == "number"),
        file_columns=places.columns.tolist(),
        transposed=places.transposed,
        lettered=places.lettered,
    )
    numbers, n_rows, spelled = pa.array(table.numbers.ravel()), table.n_rows, notes.spelled
    arrays = [
        numbers.slice(column * n_rows, n_rows) if kind == "number" else table.text[column]
        for column, kind in enumerate(table.types)
    ]
    arrays += [pa.array(places.rows), *(table.text[column] for column in spelled)]
    names = [*table.names, "__file_row__", *(f"__spelling_{column}__" for column in spelled)]
    fields = [
        pa.field(name, array.type, nullable=False)
        for name, array in zip(names, arrays, strict=True)
    ]
    schema, sink = pa.schema(fields), pa.BufferOutputStream()
    # Measurements hardly compress, and trying to would take longer than parsing them did.
    with pq.ParquetWriter(
        sink,
        schema,
        compression="none",
        use_dictionary=False,
        write_statistics=False,
        write_page_checksum=True,
        store_schema=False,
    ) as writer:
        writer.write_table(pa.Table.from_arrays(arrays, schema=schema))
        writer.add_key_value_metadata({_NOTES_KEY: notes.model_dump_json()})
    return memoryview(sink.getvalue()).cast("B")


def _from_parquet(data: bytes) -> Table:
    file = pq.ParquetFile(
        pa.BufferReader(data), page_checksum_verification=True, binary_type=pa.large_binary()
    )
    notes = _Notes.model_validate_json((file.metadata.metadata or {})[_NOTES_KEY])
    stored, width = file.read(), len(notes.types)
    arrays = stored.columns
    numbers, text = np.empty((width, stored.num_rows)), {}
    for column, kind in enumerate(notes.types):
        if kind == "number":
            numbers[column] = arrays[column].to_numpy()
        else:
            numbers[column], text[column] = np.nan, arrays[column].combine_chunks()
    for column, spelling in zip(notes.spelled, arrays[width + 1 :], strict=True):
        text[column] = spelling.combine_chunks()
    rows, columns = arrays[width].to_numpy(), np.array(notes.file_columns)
    places = Places(rows, columns, notes.transposed, notes.lettered)
    names = stored.column_names[:width]
    return Table(names, notes.types, numbers, text, notes.first_words, notes.labels, places)
