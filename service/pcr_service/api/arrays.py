"""Field types that are lists of numbers on the wire, and NumPy arrays once validated.

Only types and shapes are checked here. NaN and infinity pass, for the core to refuse by place.
"""

import struct
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, Field, GetPydanticSchema, StrictFloat

# Without fail_fast, a matrix of strings would cost one error object for each cell.
_Numbers = Annotated[list[StrictFloat], Field(min_length=1, fail_fast=True)]
_Rows = Annotated[list[_Numbers], Field(min_length=1, fail_fast=True)]


def _to_matrix(rows: list[list[float]]) -> NDArray[np.float64]:
    width = len(rows[0])
    matrix = np.empty((len(rows), width))
    pack_row = struct.Struct(f"{width}d").pack_into  # twice as fast as np.array(rows)
    buffer = matrix.data
    for index, row in enumerate(rows):
        if len(row) != width:
            raise ValueError(
                f"row {index} has length {len(row)} but row 0 has length {width}; "
                "every row needs one number for each feature"
            )
        pack_row(buffer, index * width * matrix.itemsize, *row)
    return matrix


def _sent_as(wire_type: Any, convert: Callable[[Any], NDArray[np.float64]]) -> GetPydanticSchema:
    return GetPydanticSchema(
        lambda _, handler: handler.generate_schema(Annotated[wire_type, AfterValidator(convert)])
    )


Vector = Annotated[NDArray[np.float64], _sent_as(_Numbers, np.array)]
Matrix = Annotated[NDArray[np.float64], _sent_as(_Rows, _to_matrix)]
