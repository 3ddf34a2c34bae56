"""What all records share."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

# The fields of a page, after its items.
DamagedIds = Annotated[
    list[str], Field(description="The ids of any others on this page whose entries cannot be read.")
]
NextCursor = Annotated[
    str | None,
    Field(description="Send it as `cursor` to get the next page. Null on the last page."),
]


def _require_every_field(schema: dict[str, Any]) -> None:
    # A default is for reading an older record. Clients get the field whether it has one or not.
    schema["required"] = list(schema["properties"])


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,  # JSON would turn a NaN into null, which could not be read back
        json_schema_extra=_require_every_field,
    )
