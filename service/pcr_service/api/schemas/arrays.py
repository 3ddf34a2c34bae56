"""Field types that are lists of numbers on the wire, and NumPy arrays once validated.

Only types and shapes are checked here. NaN and infinity pass, for the core to refuse by place.
"""

import struct
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from pydantic import (
    AfterValidator,
    Discriminator,
    Field,
    GetPydanticSchema,
    Tag,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from pcr_core.linalg.arrays import Floats

_FEW_CELLS = 256  # so few that checking each is quicker than looking for a 0 or 1

_Number = Annotated[float, Field(strict=True, allow_inf_nan=True)]
# Without fail_fast, a matrix of strings would cost one error object for each cell.
_Numbers = Annotated[list[_Number], Field(min_length=1, fail_fast=True)]
_Rows = Annotated[list[_Numbers], Field(min_length=1, fail_fast=True)]
_NumbersOrNulls = Annotated[list[_Number | None], Field(min_length=1, fail_fast=True)]
_RowsWithNulls = Annotated[list[_NumbersOrNulls], Field(min_length=1, fail_fast=True)]


def _to_matrix(rows: Any, check_each_cell: ValidatorFunctionWrapHandler) -> Floats:
    """Pack parsed JSON into a matrix, much faster than checking it and calling `np.array`.

    `struct` refuses all that is not a row of numbers of the right length, except that it reads
    true and false as 1 and 0. So cells are checked one by one only for a fault, null or boolean.
    """
    if isinstance(rows, np.ndarray) and rows.ndim == 2:  # `number_lists` has read and checked it
        return rows
    try:
        pack_row = _row_packer(len(rows[0]))
        cells = np.frombuffer(bytearray().join([pack_row(*row) for row in rows]))
    except (struct.error, TypeError, LookupError):
        checked = check_each_cell(rows)
        if len(set(map(len, checked))) > 1:
            raise ValueError(_describe_ragged(checked)) from None
        return np.array(checked, dtype=np.float64)  # each null becomes NaN
    if cells.size <= _FEW_CELLS or ((cells == 0) | (cells == 1)).any():
        check_each_cell(rows)
    return cells.reshape(len(rows), -1)


@lru_cache(maxsize=16)
def _row_packer(width: int) -> Callable[..., bytes]:
    return struct.Struct(f"{width}d").pack


def _to_vector(cells: Any, check_each_cell: ValidatorFunctionWrapHandler) -> Floats:
    if isinstance(cells, np.ndarray):
        return cells
    return np.array(check_each_cell(cells), dtype=np.float64)


def _layout(data: Any) -> str:
    is_filled = isinstance(data, list | np.ndarray) and len(data)
    return "rows" if is_filled and isinstance(data[0], list | np.ndarray) else "flat"


def _describe_ragged(rows: list[list[float]]) -> str:
    odd = next(index for index, row in enumerate(rows) if len(row) != len(rows[0]))
    return (
        f"row {odd} has length {len(rows[odd])} but row 0 has length {len(rows[0])}; "
        "every row needs one number for each column"
    )


def _sent_as(wire_type: Any) -> GetPydanticSchema:
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(wire_type))


Vector = Annotated[Floats, _sent_as(Annotated[_Numbers, AfterValidator(np.array)])]
Matrix = Annotated[Floats, _sent_as(Annotated[_Rows, WrapValidator(_to_matrix)])]
MatrixWithNulls = Annotated[Floats, _sent_as(Annotated[_RowsWithNulls, WrapValidator(_to_matrix)])]
_Flat = Annotated[_NumbersOrNulls, WrapValidator(_to_vector), Tag("flat")]
FlatOrRows = Annotated[
    Floats,
    _sent_as(Annotated[_Flat | Annotated[MatrixWithNulls, Tag("rows")], Discriminator(_layout)]),
]
