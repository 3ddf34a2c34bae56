"""JSON in and out, without FastAPI's general machinery, which is slow for both tiny and huge."""

import codecs
import io
import secrets
from collections.abc import Callable, Coroutine, Mapping
from functools import reduce
from operator import getitem
from typing import Any, TypeVar, get_type_hints

import jiter
from anyio import to_thread
from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json
from starlette.requests import ClientDisconnect

from pcr_service.api.number_lists import find_numbers
from pcr_service.api.resources import resources_of
from pcr_service.api.validation import explain
from pcr_service.errors import BodyTooLargeError, InvalidJsonError, shorten
from pcr_service.runtime.gathering import next_turn
from pcr_service.scheduling.budget import memory_limit
from pcr_service.settings import Settings

# About a millisecond of parsing. Below this, a hop to a thread is a large part of the cost.
LARGEST_INLINE_BODY = 128 * 1024

# What a value, a list, an object and half a string cost once they are parsed.
_BYTES_PER_MARK = {b",": 56, b"[": 96, b"{": 192, b'"': 48}

# For `openapi_extra`. Declared as a parameter, the body would be read by its content type.
FILE_BODY = {
    "requestBody": {
        "description": "The bytes of a CSV, TSV, XLSX, Parquet or Arrow file.",
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}

Body = TypeVar("Body", bound=BaseModel)
# The keys and indexes that lead to the list which makes a body large.
_Place = tuple[*tuple[str | int, ...], str]


class JsonBodyRoute(APIRoute):
    """A route for `async def endpoint(body: Schema, request: Request, *path_params) -> Response`.

    FastAPI still documents the route from that signature, but the body is read here: as JSON
    whatever its content type, and off the event loop when it is large.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        schema = get_type_hints(self.endpoint)["body"]

        async def handle(request: Request) -> Response:
            body = await parse_by_size(request, await read_body(request), schema)
            response: Response = await self.endpoint(body, request, **request.path_params)
            return response

        return handle


def json_response(content: BaseModel | Mapping[str, Any], status_code: int = 200) -> Response:
    """FastAPI would validate `content` again, and then serialise it on the event loop."""
    return Response(to_json(content), status_code, media_type="application/json")


def parse(data: bytes, schema: type[Body]) -> Body:
    document = _load(data)
    try:
        return schema.model_validate(document)
    except ValidationError as error:
        raise explain(error.errors(), document, schema.model_fields) from None


async def read_body(request: Request) -> bytes:
    """Unlike `request.body()`, this does not keep the bytes for as long as the request lasts."""
    body = io.BytesIO()  # it grows in place, where joining chunks would hold the body twice
    while (message := await request.receive())["type"] == "http.request":
        body.write(message.get("body", b""))
        if not message.get("more_body"):
            return body.getvalue()
    raise ClientDisconnect


def body_memory(settings: Settings) -> int:
    """This worker's share of the memory for bodies that are arriving or being parsed."""
    return (settings.body_memory_bytes or memory_limit() // 3) // settings.workers


async def parse_by_size(
    request: Request, data: bytes, schema: type[Body], numbers_at: _Place = ("X",)
) -> Body:
    if len(data) <= LARGEST_INLINE_BODY:
        body = parse(data, schema)
        await next_turn()
        return body
    resources = resources_of(request)
    return await to_thread.run_sync(
        parse_large, data, schema, resources.settings, numbers_at, limiter=resources.parse_slot
    )


def parse_large(
    data: bytes, schema: type[Body], settings: Settings, numbers_at: _Place = ("X",)
) -> Body:
    """As Python's objects, JSON takes from 3 to 30 times its size, so size is no guide."""
    limit = body_memory(settings)
    if body := _parse_around_numbers(data, schema, numbers_at, limit - len(data)):
        return body
    needed = _bytes_to_parse(data)
    if needed > limit:
        raise BodyTooLargeError(
            f"Parsing this JSON would take about {needed:,} bytes, and the limit is {limit:,}. "
            "Upload the table to /datasets, send fewer rows, or raise PCR_BODY_MEMORY_BYTES."
        )
    return parse(data, schema)


def _parse_around_numbers(data: bytes, schema: type[Body], place: _Place, room: int) -> Body | None:
    """The quick way, for a faultless body. `parse` alone finds the words for a fault."""
    found = find_numbers(data, place[-1], room)
    if found is None:
        return None
    marker = secrets.token_hex()  # shows where in the document the list was
    rest = b'%b"%b"%b' % (data[: found.start], marker.encode(), data[found.end :])
    if found.numbers.nbytes + _bytes_to_parse(rest) > room:
        return None
    try:
        document = _load(rest)
        holder = reduce(getitem, place[:-1], document)
        if holder[place[-1]] != marker:
            return None
        holder[place[-1]] = found.numbers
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
