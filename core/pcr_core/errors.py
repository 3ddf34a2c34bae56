"""The core's exceptions. Each names its cause, its place and what would be accepted."""

import json
from collections.abc import Sequence

_LONGEST_QUOTE = 60
_MOST_NAMES_SHOWN = 6


class PcrError(ValueError):
    """Something that the caller can mend. `code` is stable; `field` is the argument at fault."""

    def __init__(
        self, code: str, message: str, field: str | None = None, row: int | None = None
    ) -> None:
        super().__init__(code, message, field, row)  # all, so that the error survives pickling
        self.code = code
        self.message = message
        self.field = field
        self.row = row
        """The one row at fault, counting from 0, if there is one."""

    def __str__(self) -> str:
        return self.message


class DataError(PcrError):
    """The rows, the targets or their names cannot be used."""


class OptionError(PcrError):
    """An option is valid in itself, but not for this data or this model."""


class UnknownFormatError(PcrError):
    """A stored model has a format that this release does not know."""


def quote(value: object) -> str:
    """Show a caller's value in a message, never at length."""
    if isinstance(value, list):
        return f"a list of length {len(value)}"
    if isinstance(value, dict):
        return "an object"
    return shorten(json.dumps(value, ensure_ascii=False))


def quote_some(names: Sequence[str]) -> str:
    """Show the first few of any number of names, ready to be pasted into a JSON list."""
    shown = ", ".join(map(quote, names[:_MOST_NAMES_SHOWN]))
    hidden = len(names) - _MOST_NAMES_SHOWN
    return f"{shown} and {hidden:,} more" if hidden > 0 else shown


def shorten(text: str, length: int = _LONGEST_QUOTE) -> str:
    """Cut out the middle of a long text: its ends tend to say what and where."""
    if len(text) <= length:
        return text
    return f"{text[: length // 2]}…{text[-length // 2 :]}"


def counted(count: int, noun: str) -> str:
    """Write "1 row" or "2 rows"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"
