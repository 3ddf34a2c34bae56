"""What a caller may say about a file, and how large the operator lets one be."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator
from typing_extensions import TypeAliasType

from pcr_core.linalg.arrays import Mask
from pcr_service.errors import TableTooLargeError
from pcr_service.records.datasets import DecimalMark

MOST_COLUMNS = 500_000  # each costs far more than a cell does

FeaturesIn = TypeAliasType("FeaturesIn", Literal["columns", "rows"])

_SPAN = r"[1-9][0-9]{0,8}(-[1-9][0-9]{0,8})?"
_Spans = Annotated[str, Field(pattern=f"^{_SPAN}(,{_SPAN})*$", max_length=2000)]


class ReadOptions(BaseModel):
    """Rows and columns are numbered from 1, as the file has them."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    sheet: str | None = Field(
        default=None, description="The name of the sheet, if several in a workbook hold a table."
    )
    drop_rows: _Spans | None = Field(
        default=None,
        description="Rows of the file to skip, numbered from 1, as in `2` or `1-3,90`.",
    )
    drop_columns: _Spans | None = Field(default=None, description="The same for its columns.")
    features_in: FeaturesIn = Field(
        default="columns",
        description="`rows` if each sample is a column, and the first column names the features.",
    )
    decimal: DecimalMark | None = Field(
        default=None, description="The decimal mark, if the numbers do not show it."
    )
    missing: str | None = Field(
        default=None, description="One more spelling of a missing value, such as `n.d.` or `-999`."
    )
    row_names: bool | None = Field(
        default=None,
        description="Under a header that is a field short: whether each row begins with a name, "
        "as R writes it, or else ends with a field too many.",
    )
    keep_odd_rows: bool = Field(
        default=False, description="Take a row for a sample even if it looks like units or totals."
    )

    @field_validator("drop_rows", "drop_columns")
    @classmethod
    def _check_order(cls, spans: str | None) -> str | None:
        for first, last in _parse_spans(spans):
            if first > last:
                raise ValueError(f"{first}-{last} runs backwards; write {last}-{first}")
        return spans


def kept(count: int, dropped: str | None, first_number: int = 1) -> Mask:
    """Which of `count` rows or columns remain."""
    remains = np.ones(count, dtype=bool)
    for first, last in _parse_spans(dropped):
        remains[first - first_number : last - first_number + 1] = False
    return remains


def _parse_spans(spans: str | None) -> list[tuple[int, int]]:
    ends = [span.split("-") for span in spans.split(",")] if spans else []
    return [(int(span[0]), int(span[-1])) for span in ends]


@dataclass(frozen=True)
class Limits:
    cells: int
    unpacked_bytes: int

    def check_shape(self, n_rows: int, n_columns: int) -> None:
        if n_columns > MOST_COLUMNS:
            raise TableTooLargeError(
                f"The table has {n_columns:,} columns, and the limit is {MOST_COLUMNS:,}."
            )
        if n_rows * n_columns > self.cells:
            raise TableTooLargeError(
                f"The table spans {n_rows:,} rows of {n_columns:,} columns, and the limit is "
                f"{self.cells:,} cells. Send a smaller one, or raise PCR_MAX_TABLE_CELLS."
            )

    def check_unpacked(self, size: int) -> None:
        if size > self.unpacked_bytes:
            raise TableTooLargeError(
                f"The file unpacks to at least {size:,} bytes, and the limit is "
                f"{self.unpacked_bytes:,}. Send a smaller one, or raise PCR_MAX_UNPACKED_BYTES."
            )
