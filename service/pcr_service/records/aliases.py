"""Aliases: stable names for models, as they are stored and as clients see them."""

import re
from datetime import datetime

from pydantic import Field

from pcr_service.records.base import Record
from pcr_service.records.ids import is_id
from pcr_service.records.models import ModelId

NAME_RULE = (
    "An alias has up to 100 letters (A to Z), digits, dots, hyphens and underscores, starts with "
    "a letter or a digit, and is not 32 hex digits, like an id."
)


def is_alias_name(text: str) -> bool:
    return bool(re.fullmatch("[A-Za-z0-9][A-Za-z0-9._-]{0,99}", text)) and not is_id(text.lower())


class Alias(Record):
    """A name that stands for a model wherever a model's id is read."""

    name: str = Field(description="The alias.", examples=["production"])
    model_id: ModelId
    updated_at: datetime = Field(description="When the alias was last set.")


class AliasList(Record):
    """Every alias."""

    aliases: list[Alias] = Field(description="In order of name.")
    damaged: list[str] = Field(description="Aliases that cannot be read. Set them again.")
