"""From the bytes of a JSON body to a checked request, within a limit on memory. It all blocks."""

import codecs
import secrets
from functools import reduce
from operator import getitem
from typing import Any, TypeVar

import jiter
from pydantic import BaseModel, ValidationError

from pcr_core.errors import shorten
from pcr_service.api.number_lists import find_list, read_numbers
from pcr_service.api.validation import explain
from pcr_service.errors import BodyTooLargeError, InvalidJsonError

# What a value, a list, an object and half a string cost once they are parsed.
_BYTES_PER_MARK = {b",": 56, b"[": 96, b"{": 192, b'"': 48}

Body = TypeVar("Body", bound=BaseModel)
# The keys and indexes that lead to the list which makes a body large.
Place = tuple[*tuple[str | int, ...], str]


def parse(data: bytes, schema: type[Body]) -> Body:
    document = _load(data)
    try:
        return schema.model_validate(document)
    except ValidationError as error:
        raise explain(error.errors(), document, schema.model_fields) from None


def parse_large(data: bytes, schema: type[Body], numbers_at: Place, memory: int) -> Body:
    """As Python's objects, JSON takes from 3 to 30 times its size, so size is no guide."""
    if body := parse_around_numbers(data, schema, numbers_at, memory, longest_rest=len(data)):
        return body
    needed = _bytes_to_parse(data)
    if needed > memory:
        raise BodyTooLargeError(
            f"Parsing this JSON would take about {needed:,} bytes, and the limit is {memory:,}. "
            "Upload the table to /datasets, send fewer rows, or raise PCR_BODY_MEMORY_BYTES."
        )
    return parse(data, schema)


def parse_around_numbers(
    data: bytes, schema: type[Body], place: Place, memory: int, longest_rest: int
) -> Body | None:
    """The quick way, for a faultless body. `parse` alone finds the words for a fault."""
    span = find_list(data, place[-1])
    if span is None or len(data) - (span.end - span.start) > longest_rest:
        return None
    marker = secrets.token_hex()  # shows where in the document the list was
    rest = b'%b"%b"%b' % (data[: span.start], marker.encode(), data[span.end :])
    numbers = read_numbers(data, span, memory - len(data) - _bytes_to_parse(rest))
    if numbers is None:
        return None
    try:
        document = _load(rest)
        holder = reduce(getitem, place[:-1], document)
        if holder[place[-1]] != marker:
            return None
        holder[place[-1]] = numbers
        return schema.model_validate(document)
    except (InvalidJsonError, LookupError, TypeError, ValidationError):
        return None


def _bytes_to_parse(data: bytes) -> int:
    return len(data) + sum(data.count(mark) * cost for mark, cost in _BYTES_PER_MARK.items())


def _load(data: bytes) -> Any:
    try:
        # jiter is pydantic's own parser. Called directly, it can refuse a repeated key, where
        # keeping the last value would silently drop a target.
        return jiter.from_json(data.removeprefix(codecs.BOM_UTF8), catch_duplicate_keys=True)
    except ValueError as error:
        raise InvalidJsonError(f"The body is not valid JSON: {shorten(str(error), 200)}.") from None
