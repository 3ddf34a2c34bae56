"""A model as a plain dict of builtins and numeric arrays, and back.

The keys are the names of the model's fields, so renaming or adding one changes the format: raise
`FORMAT_VERSION`, migrate the older dict in `load`, and keep a file of each version in the tests.
"""

import dataclasses
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, TypeAdapter

from pcr_core.errors import UnknownFormatError

FORMAT_VERSION = 1

Stored = TypeVar("Stored")


def dump(model: object) -> dict[str, Any]:
    return {"format_version": FORMAT_VERSION, **_plain(model)}


def load(model_type: Callable[..., Stored], stored: Mapping[str, Any]) -> Stored:
    fields = dict(stored)
    version = fields.pop("format_version", None)
    if version != FORMAT_VERSION:
        raise UnknownFormatError(
            "unknown_model_format",
            f"The model is stored in format {version!r}, but this release reads format "
            f"{FORMAT_VERSION}; open it with the release that wrote it, or a later one.",
        )
    model: Stored = _reader(model_type).validate_python([fields])[0]
    return model


def arrays_in(value: object) -> Iterator[NDArray[Any]]:
    """The arrays of a dataclass, and of the dataclasses inside it."""
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, tuple) and value and dataclasses.is_dataclass(value[0]):
        for item in value:
            yield from arrays_in(item)
    elif dataclasses.is_dataclass(value):
        for item in vars(value).values():
            yield from arrays_in(item)


def size_of(value: object) -> int:
    if isinstance(value, np.ndarray):
        return value.nbytes
    if isinstance(value, tuple):
        return sys.getsizeof(value) + sum(map(size_of, value))
    if isinstance(value, dict):
        return size_of(tuple(value.values()))
    if isinstance(value, BaseModel) or dataclasses.is_dataclass(value):
        return sum(map(size_of, vars(value).values()))
    return sys.getsizeof(value)


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if isinstance(value, tuple):
        return [item if isinstance(item, str) else _plain(item) for item in value]
    if dataclasses.is_dataclass(value):
        fields = dataclasses.fields(value)
        return {field.name: _plain(getattr(value, field.name)) for field in fields}
    return value


@cache
def _reader(model_type: Any) -> TypeAdapter[Any]:
    # In a list, because pydantic takes no config for a bare dataclass.
    return TypeAdapter(list[model_type], config=ConfigDict(arbitrary_types_allowed=True))
