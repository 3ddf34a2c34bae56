"""Reading a file once, and keeping it as a dataset."""

from datetime import UTC, datetime

import numpy as np

from pcr_service.records.datasets import ColumnRole, DatasetColumn, DatasetSummary
from pcr_service.records.ids import new_id
from pcr_service.storage.datasets import DatasetStore
from pcr_service.tables.options import Limits, ReadOptions
from pcr_service.tables.reading import read_table
from pcr_service.tables.table import Table
from pcr_service.tables.text import is_empty


def store_dataset(
    store: DatasetStore, data: bytes, options: ReadOptions, limits: Limits
) -> DatasetSummary:
    """Once this returns, the dataset is on disk."""
    table, reading = read_table(data, options, limits)
    now = datetime.now(UTC)
    summary = DatasetSummary(
        dataset_id=new_id(now),
        created_at=now,
        n_rows=table.n_rows,
        read_as=reading,
        columns=_describe_columns(table),
    )
    store.save(table, summary)
    return summary


def _describe_columns(table: Table) -> list[DatasetColumn]:
    n_gaps = np.count_nonzero(np.isnan(table.numbers), axis=1).tolist()
    for column in table.first_words:
        n_gaps[column] = int(is_empty(table.text[column]).sum())
    return [
        DatasetColumn(name=name, type=kind, role=_role(table, column), missing=n_gaps[column])
        for column, (name, kind) in enumerate(zip(table.names, table.types, strict=True))
    ]


def _role(table: Table, column: int) -> ColumnRole:
    if column in table.labels:
        return "label"
    if table.is_constant_text(column):
        return "unused"
    return "factor" if table.types[column] == "text" else "feature"
