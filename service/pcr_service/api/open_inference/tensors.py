"""Tensors to and from arrays. Binary ones follow the JSON, little-endian and row by row."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from fastapi import Response
from pydantic_core import to_json

from pcr_core.errors import quote, quote_some
from pcr_core.linalg.arrays import Floats
from pcr_service.api.open_inference.messages import InferRequest, Input
from pcr_service.errors import InvalidRequestError

JSON_LENGTH_HEADER = "Inference-Header-Content-Length"
OUTPUT_DATATYPE = "FP64"

_DTYPES: dict[str, np.dtype[np.floating]] = {"FP32": np.dtype("<f4"), "FP64": np.dtype("<f8")}


class Output(NamedTuple):
    name: str
    column: int
    is_binary: bool


def split_body(body: bytes, json_length: str | None) -> tuple[bytes, memoryview]:
    """The JSON, and the binary data after it."""
    if json_length is None:
        return body, memoryview(b"")
    length = int(json_length) if json_length.isdecimal() and len(json_length) < 20 else 0
    if not 0 < length <= len(body):
        raise InvalidRequestError(
            f"{JSON_LENGTH_HEADER} is {quote(json_length)}, and the body has {len(body):,} bytes. "
            "Give the length in bytes of the JSON that starts the body."
        )
    return body[:length], memoryview(body)[length:]


def read_input(tensor: Input, binary: memoryview) -> Floats:
    """The rows as they were sent. NaN and infinity pass, for the core to refuse by place."""
    declared = tensor.parameters.binary_data_size or 0
    if declared != len(binary):
        raise InvalidRequestError(
            f"The input declares {declared:,} bytes in binary_data_size, but {len(binary):,} "
            f"follow the JSON, whose length is given by {JSON_LENGTH_HEADER}."
        )
    shape, data, dtype = tensor.shape, tensor.data, _DTYPES[tensor.datatype]
    count = shape[0] * shape[1]
    if data is None:
        if declared != count * dtype.itemsize:
            raise InvalidRequestError(
                f"The shape {shape} takes {count * dtype.itemsize:,} bytes as {tensor.datatype}, "
                f"but binary_data_size is {declared:,}."
            )
        with np.errstate(invalid="ignore"):  # widening a signalling NaN would warn
            return np.frombuffer(binary, dtype).astype(np.float64).reshape(shape)
    if data.shape not in {(count,), tuple(shape)}:
        raise InvalidRequestError(
            f"The shape is {shape}, but the data has shape {list(data.shape)}. "
            f"Send {count:,} numbers, in one list or in a list for each row."
        )
    return data.reshape(shape)


def choose_outputs(request: InferRequest, targets: Sequence[str]) -> list[Output]:
    """Those that were asked for, in that order, or else every target."""
    by_default = request.parameters.binary_data_output
    if not request.outputs:
        return [Output(name, column, by_default) for column, name in enumerate(targets)]
    unclaimed = {name: column for column, name in enumerate(targets)}
    outputs = []
    for asked in request.outputs:
        if asked.name not in unclaimed:
            fault = "twice" if asked.name in targets else "but the model has no such target"
            raise InvalidRequestError(
                f"The output {quote(asked.name)} is asked for, {fault}. "
                f"The outputs are {quote_some(targets)}."
            )
        own = asked.parameters.binary_data
        outputs.append(
            Output(asked.name, unclaimed.pop(asked.name), by_default if own is None else own)
        )
    return outputs


def write_outputs(head: dict[str, str], outputs: list[Output], predictions: Floats) -> Response:
    tensors, binary = [], []
    for name, column, is_binary in outputs:
        values = predictions[:, column]
        tensor: dict[str, Any] = {"name": name, "datatype": OUTPUT_DATATYPE, "shape": values.shape}
        if is_binary:
            binary.append(values.astype(_DTYPES[OUTPUT_DATATYPE]).tobytes())
            tensor["parameters"] = {"binary_data_size": len(binary[-1])}
        else:
            tensor["data"] = values.tolist()
        tensors.append(tensor)
    text = to_json({**head, "outputs": tensors})
    if not binary:
        return Response(text, media_type="application/json")
    return Response(
        b"".join([text, *binary]),
        headers={JSON_LENGTH_HEADER: str(len(text))},
        media_type="application/octet-stream",
    )
