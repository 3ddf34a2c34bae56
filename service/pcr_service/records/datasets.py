"""What is kept about a dataset beside its table."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field
from typing_extensions import TypeAliasType

from pcr_service.records.base import DamagedIds, NextCursor, Record

DatasetId = Annotated[
    str, Field(description="The dataset's id.", examples=["064135a0f1e2d39a41c07be2d5f86c13"])
]
FileFormat = TypeAliasType("FileFormat", Literal["csv", "xlsx", "parquet", "arrow"])
DecimalMark = TypeAliasType("DecimalMark", Literal["point", "comma"])
ColumnRole = TypeAliasType("ColumnRole", Literal["label", "feature", "factor", "unused"])
ColumnType = TypeAliasType("ColumnType", Literal["number", "text", "date", "mixed", "empty"])


class Reading(Record):
    """What was found out about a file."""

    format: FileFormat = Field(description="`csv` stands for any separator.")
    sheet: str | None = Field(description="The sheet that was read, for a workbook.")
    separator: str | None = Field(description="What separates the fields, for `csv`.")
    decimal: DecimalMark = Field(description="The decimal mark of numbers written as text.")
    header_row: int | None = Field(
        description="The row with the names, from 1. Rows above it were skipped. "
        "Null for Parquet and Arrow."
    )


class DatasetColumn(Record):
    """How one column was read."""

    name: str = Field(description="Its heading. Empty for unnamed row labels.")
    type: ColumnType = Field(
        description="`mixed` is mostly numbers, but with words or units that a fit would refuse."
    )
    role: ColumnRole = Field(
        description="Its part in a fit that does not name it. A factor is one-hot encoded. "
        "Text that is the same in every row is unused."
    )
    missing: int = Field(description="The number of rows that have no value.")


class _DatasetFacts(Record):
    dataset_id: DatasetId
    created_at: datetime = Field(description="When the dataset was stored, in UTC.")
    n_rows: int = Field(description="The number of samples.")
    read_as: Reading = Field(description="What was found out about the file.")


class DatasetSummary(_DatasetFacts):
    """A stored table, and how it was read."""

    columns: list[DatasetColumn] = Field(description="The columns, in order.")


class DatasetEntry(_DatasetFacts):
    """A dataset as a listing shows it."""

    n_columns: int = Field(description="The number of columns.")

    @classmethod
    def of(cls, summary: DatasetSummary) -> Self:
        facts = {name: getattr(summary, name) for name in _DatasetFacts.model_fields}
        return cls(**facts, n_columns=len(summary.columns))


class DatasetPage(Record):
    """One page of the stored datasets, newest first."""

    datasets: list[DatasetEntry] = Field(description="The datasets on this page.")
    damaged: DamagedIds
    next_cursor: NextCursor
