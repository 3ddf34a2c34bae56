"""What every group of options shares: frozen, closed to unknown fields, strict about numbers."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from pydantic_core import PydanticCustomError


def _require_tags(schema: dict[str, Any]) -> None:
    # A tag has a default for Python's sake, but JSON cannot pick a union's member without it.
    if tags := [name for name, field in schema["properties"].items() if "const" in field]:
        schema["required"] = [*tags, *schema.get("required", [])]


class Options(BaseModel):
    """A group of options. The docstring under each field is its description in the schema."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        json_schema_extra=_require_tags,
    )


def conflicting(reason: str) -> PydanticCustomError:
    """The error for options that are each valid, but not together."""
    return PydanticCustomError("conflicting_options", "{reason}", {"reason": reason})


def _refuse_lookalikes(value: object) -> object:
    # Pydantic's strict mode would refuse these too, but also 5.0 and NumPy's integers.
    if isinstance(value, bool | str | bytes):
        raise PydanticCustomError("number_type", "Input should be a number")
    return value


NUMERIC = BeforeValidator(_refuse_lookalikes)
LARGEST_INTEGER = 2**31 - 1

Natural = Annotated[int, Field(ge=0, le=LARGEST_INTEGER), NUMERIC]
Count = Annotated[int, Field(ge=1, le=LARGEST_INTEGER), NUMERIC]
