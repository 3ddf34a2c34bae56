"""JSON in and out, without FastAPI's general machinery, which is slow for both tiny and huge."""

import io
from collections.abc import Callable, Coroutine, Mapping
from functools import partial
from pickle import PickleBuffer
from typing import Any, get_type_hints

from anyio import to_thread
from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel
from pydantic_core import to_json
from starlette.requests import ClientDisconnect

from pcr_core.errors import quote
from pcr_service.api.parsing import Body, Place, parse, parse_around_numbers, parse_large
from pcr_service.api.resources import resources_of
from pcr_service.errors import InvalidRequestError
from pcr_service.runtime.gathering import next_turn
from pcr_service.scheduling.process import Report, run_in_process

# About a millisecond of parsing. Below this, a hop to a thread is a large part of the cost.
LARGEST_INLINE_BODY = 128 * 1024
# The parser holds the GIL throughout. Up to here, that stalls other requests for about 10 ms.
_LONGEST_TEXT_FOR_A_THREAD = 2 * 2**20

# For `openapi_extra`. Declared as a parameter, the body would be read by its content type.
FILE_BODY = {
    "requestBody": {
        "description": "The bytes of a CSV, TSV, XLSX, Parquet or Arrow file.",
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


class JsonBodyRoute(APIRoute):
    """A route for `async def endpoint(body: Schema, request: Request, *path_params) -> Response`.

    FastAPI still documents the route from that signature, but the body is read here: as JSON
    whatever its content type, and off the event loop when it is large.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        schema = get_type_hints(self.endpoint)["body"]

        async def handle(request: Request) -> Response:
            if query := request.scope["query_string"]:
                raise _misplaced_option(query)
            body = await parse_by_size(request, await read_body(request), schema)
            response: Response = await self.endpoint(body, request, **request.path_params)
            return response

        return handle


def _misplaced_option(query: bytes) -> InvalidRequestError:
    """Ignoring `/fit?scale=true` would give another model than was asked for."""
    name = quote(query.partition(b"=")[0].decode("latin-1"))
    return InvalidRequestError(f"The URL has the option {name}. Put options in the JSON body.")


def json_response(content: BaseModel | Mapping[str, Any], status_code: int = 200) -> Response:
    """FastAPI would validate `content` again, and then serialise it on the event loop."""
    return Response(to_json(content), status_code, media_type="application/json")


async def read_body(request: Request) -> bytes:
    """Unlike `request.body()`, this does not keep the bytes for as long as the request lasts."""
    body = io.BytesIO()  # it grows in place, where joining chunks would hold the body twice
    while (message := await request.receive())["type"] == "http.request":
        body.write(message.get("body", b""))
        if not message.get("more_body"):
            return body.getvalue()
    raise ClientDisconnect


async def parse_by_size(
    request: Request, data: bytes, schema: type[Body], numbers_at: Place = ("X",)
) -> Body:
    """On the event loop, in a thread or in a process: the nearest that stalls no other request."""
    if len(data) <= LARGEST_INLINE_BODY:
        body = parse(data, schema)
        await next_turn()
        return body
    resources = resources_of(request)
    how = (schema, numbers_at, resources.body_memory)
    if len(data) <= _LONGEST_TEXT_FOR_A_THREAD:
        return await to_thread.run_sync(parse_large, data, *how, limiter=resources.parse_slot)
    async with resources.huge_parse_slot:
        # The numbers are read a block at a time, so only the length of the rest counts.
        return await to_thread.run_sync(
            parse_around_numbers, data, *how, _LONGEST_TEXT_FOR_A_THREAD
        ) or await run_in_process(partial(_parse_in_process, PickleBuffer(data), how))


def _parse_in_process(buffer: PickleBuffer, how: tuple[type[Body], Place, int], _: Report) -> Body:
    return parse_large(bytes(memoryview(buffer)), *how)
