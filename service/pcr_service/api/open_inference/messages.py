"""The JSON of an inference request. The protocol lets a client add fields, so they are ignored."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from pcr_service.api.schemas.arrays import FlatOrRows

INPUT_NAME = "X"

_Size = Annotated[int, Field(ge=0, lt=2**64)]
# To ignore one of these would be to answer with something else than was asked for.
_OTHER_EXTENSIONS = ("classification", "shared_memory_region")


class _Message(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _read_null_as_absent(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if value is not None}


class _Parameters(_Message):
    """Those of the binary extension, for a request, an input and an output in turn."""

    binary_data_output: bool = False
    binary_data_size: _Size | None = None
    binary_data: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _refuse_other_extensions(cls, fields: Any) -> Any:
        for name in _OTHER_EXTENSIONS:
            if isinstance(fields, dict) and fields.get(name):
                raise ValueError(f"{name} belongs to an extension that this server does not have")
        return fields


class Input(_Message):
    name: Literal["X"]
    shape: list[_Size] = Field(fail_fast=True)
    datatype: Literal["FP32", "FP64"]
    parameters: _Parameters = Field(default_factory=_Parameters)
    data: FlatOrRows | None = None

    @field_validator("shape")
    @classmethod
    def _check_is_matrix(cls, shape: list[int]) -> list[int]:
        if len(shape) != 2 or 0 in shape:
            raise ValueError("it must be [rows, features], both above 0, as in [1, 3] for one row")
        return shape

    @model_validator(mode="after")
    def _check_one_source(self) -> Self:
        if (self.data is None) == (self.parameters.binary_data_size is None):
            given = "neither was given" if self.data is None else "both were given"
            raise ValueError(f"send either data or parameters.binary_data_size; {given}")
        return self


class RequestedOutput(_Message):
    name: str
    parameters: _Parameters = Field(default_factory=_Parameters)


class InferRequest(_Message):
    id: str | None = None
    parameters: _Parameters = Field(default_factory=_Parameters)
    inputs: list[Input] = Field(fail_fast=True)
    outputs: list[RequestedOutput] = Field(default_factory=list, fail_fast=True)

    @field_validator("inputs")
    @classmethod
    def _check_one_input(cls, inputs: list[Input]) -> list[Input]:
        if len(inputs) != 1:
            raise ValueError(f"a model takes one input, named {INPUT_NAME}; got {len(inputs)}")
        return inputs
