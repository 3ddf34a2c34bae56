"""What a careful analyst would point out about a fit."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Notice:
    """The code is stable; the wording is not."""

    code: str
    message: str
