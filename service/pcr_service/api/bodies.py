"""JSON in and out, without FastAPI's general machinery, which is slow for both tiny and huge."""

import codecs
import io
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar, get_type_hints

import jiter
from anyio import to_thread
from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from pcr_service.api.resources import resources_of
from pcr_service.api.validation import explain
from pcr_service.errors import BodyTooLargeError, InvalidJsonError, shorten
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


class JsonBodyRoute(APIRoute):
    """A route for `async def endpoint(body: Schema, request: Request, *path_params) -> Response`.

    FastAPI still documents the route from that signature, but the body is read here: as JSON
    whatever its content type, and off the event loop when it is large.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        schema = get_type_hints(self.endpoint)["body"]

        async def handle(request: Request) -> Response:
            body = await _receive(request, schema)
            response: Response = await self.endpoint(body, request, **request.path_params)
            return response

        return handle


def json_response(content: BaseModel, status_code: int = 200) -> Response:
    """FastAPI would validate `content` again, and then serialise it on the event loop."""
    return Response(to_json(content), status_code, media_type="application/json")


def parse(data: bytes, schema: type[Body]) -> Body:
    try:
        # jiter is pydantic's own parser. Called directly, it can refuse a repeated key, where
        # keeping the last value would silently drop a target.
        document = jiter.from_json(data.removeprefix(codecs.BOM_UTF8), catch_duplicate_keys=True)
    except ValueError as error:
        raise InvalidJsonError(f"The body is not valid JSON: {shorten(str(error), 200)}.") from None
    try:
        return schema.model_validate(document)
    except ValidationError as error:
        raise explain(error.errors(), document, schema.model_fields) from None


async def read_body(request: Request) -> bytes:
    """Unlike `request.body()`, this does not keep the bytes for as long as the request lasts."""
    body = io.BytesIO()  # it grows in place, where joining chunks would hold the body twice
    async for chunk in request.stream():
        body.write(chunk)
    return body.getvalue()


def body_memory(settings: Settings) -> int:
    """This worker's share of the memory for bodies that are arriving or being parsed."""
    return (settings.body_memory_bytes or memory_limit() // 3) // settings.workers


async def _receive(request: Request, schema: type[Body]) -> Body:
    data = await read_body(request)
    if len(data) <= LARGEST_INLINE_BODY:
        return parse(data, schema)
    resources = resources_of(request)
    return await to_thread.run_sync(
        parse_large, data, schema, resources.settings, limiter=resources.parse_slot
    )


def parse_large(data: bytes, schema: type[Body], settings: Settings) -> Body:
    """As Python's objects, JSON takes from 3 to 30 times its size, so size is no guide."""
    limit = body_memory(settings)
    needed = len(data) + sum(data.count(mark) * cost for mark, cost in _BYTES_PER_MARK.items())
    if needed > limit:
        raise BodyTooLargeError(
            f"Parsing this JSON would take about {needed:,} bytes, and the limit is {limit:,}. "
            "Upload the table to /datasets, send fewer rows, or raise PCR_BODY_MEMORY_BYTES."
        )
    return parse(data, schema)
