"""Finding a name that was saved or typed a little differently."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

_GAPS = re.compile(r"(?<!\d)[\s_]+|[\s_]++(?!\d)")  # but not between digits: x1_2 is not x12
_EXACT_DIGITS = 15  # as floats, longer serial numbers would be equal to their neighbours


class NameIndex:
    """An exact match wins. Otherwise case, spaces, underscores and a number's form are ignored."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._exact = {name: place for place, name in enumerate(names)}

    def find(self, name: str) -> int | None:
        place = self._exact.get(name)
        return self._loose.get(_essence(name)) if place is None else place

    def find_same_value(self, name: str) -> int | None:
        """Only a number's form may differ, as when a spreadsheet has saved 01 as 1."""
        return self._exact.get(name) if as_number(name) is None else self.find(name)

    def find_each(self, names: Sequence[str]) -> list[int | None]:
        """As `find`, but if `T` and `t` are both wanted, one cannot stand in for the other."""
        places = list(map(self.find, names))
        claims = Counter(places)
        return [
            place if name in self._exact or claims[place] == 1 else None
            for name, place in zip(names, places, strict=True)
        ]

    @cached_property
    def _loose(self) -> dict[str, int]:
        essences = list(map(_essence, self._names))
        times = Counter(essences)
        return {essence: place for place, essence in enumerate(essences) if times[essence] == 1}


def _essence(name: str) -> str:
    name = unicodedata.normalize("NFKC", name).casefold()
    return as_number(name) or _GAPS.sub("", name)


def as_number(name: str) -> str | None:
    if name.isdecimal() and len(name) > _EXACT_DIGITS:
        return name
    if "_" not in name:  # Python would read 1_2 as twelve
        with suppress(ValueError):
            return repr(float(name.replace(",", ".")))
    return None
