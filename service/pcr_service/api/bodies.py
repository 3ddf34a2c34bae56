"""JSON in and out, without FastAPI's general machinery, which is slow for both tiny and huge."""

import codecs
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

# About a millisecond of parsing. Below this, a hop to a thread is a large part of the cost.
_LARGEST_INLINE_BODY = 128 * 1024

# For `openapi_extra`. Declared as a parameter, the body would be read with no limit on its size.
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
    whatever its content type, up to the size limit, and off the event loop when it is large.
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


async def _receive(request: Request, schema: type[Body]) -> Body:
    data = await read_body(request)
    if len(data) <= _LARGEST_INLINE_BODY:
        return parse(data, schema)
    return await to_thread.run_sync(parse, data, schema)


async def read_body(request: Request) -> bytes:
    limit = resources_of(request).settings.max_body_bytes
    _check_size(int(request.headers.get("content-length", 0)), limit)
    chunks, size = [], 0
    async for chunk in request.stream():
        size += len(chunk)
        _check_size(size, limit)  # a chunked body declares no length
        chunks.append(chunk)
    return b"".join(chunks)


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise BodyTooLargeError(
            f"The body has at least {size:,} bytes, and the limit is {limit:,}. "
            "Send fewer rows, or raise PCR_MAX_BODY_BYTES."
        )
