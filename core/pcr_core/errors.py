"""The core's exceptions. Each names its cause, its place and what would be accepted."""

from collections.abc import Sequence

_NAMES_SHOWN = 5
_CHARACTERS_SHOWN = 60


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


def quote(name: str) -> str:
    """Show a caller's text in a message, cut short if it is long."""
    return repr(name if len(name) <= _CHARACTERS_SHOWN else name[:_CHARACTERS_SHOWN] + "…")


def quote_some(names: Sequence[str]) -> str:
    """Show the first few of any number of names."""
    shown = ", ".join(map(quote, names[:_NAMES_SHOWN]))
    hidden = len(names) - _NAMES_SHOWN
    return f"{shown} and {hidden} more" if hidden > 0 else shown


def counted(count: int, noun: str) -> str:
    """Write "1 row" or "2 rows"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"
