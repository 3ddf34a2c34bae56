"""Reading the body of a fit, which may be huge, and its idempotency key."""

import hashlib
import json
from collections.abc import Callable, Coroutine
from functools import partial
from pickle import PickleBuffer
from typing import Any

from anyio import to_thread
from fastapi import Request, Response
from fastapi.routing import APIRoute

from pcr_service.api.bodies import parse, parse_large, read_body
from pcr_service.api.resources import resources_of
from pcr_service.api.schemas.fit import FitRequest
from pcr_service.errors import InvalidRequestError
from pcr_service.scheduling.process import Report, run_in_process
from pcr_service.settings import Settings
from pcr_service.use_cases.jobs.runner import IdempotencyKey

# The parser holds the GIL throughout. Up to here, that stalls other requests for about 10 ms.
_LARGEST_BODY_FOR_A_THREAD = 2 * 2**20
_LONGEST_KEY = 255

# For `openapi_extra`: the route below reads no parameters.
KEY_HEADER = {
    "parameters": [
        {
            "name": "Idempotency-Key",
            "in": "header",
            "required": False,
            "description": "Any unique text, such as a UUID. A repeat of the request with the same "
            "key gets the first one's result, and fits nothing.",
            "schema": {"type": "string", "minLength": 1, "maxLength": _LONGEST_KEY},
        }
    ]
}


class FitBodyRoute(APIRoute):
    """Like `JsonBodyRoute`, for a `FitRequest`. A large one is parsed in another process."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        async def handle(request: Request) -> Response:
            response: Response = await self.endpoint(await _receive(request), request)
            return response

        return handle


async def idempotency_key(request: Request, body: FitRequest, route: str) -> IdempotencyKey | None:
    text = request.headers.get("idempotency-key")
    if text is None:
        return None
    if not 1 <= len(text) <= _LONGEST_KEY:
        raise InvalidRequestError(
            f"Idempotency-Key has {len(text):,} characters; send from 1 to {_LONGEST_KEY}."
        )
    return IdempotencyKey(text, await to_thread.run_sync(_fingerprint, body, route))


async def _receive(request: Request) -> FitRequest:
    data, resources = await read_body(request), resources_of(request)
    if len(data) <= _LARGEST_BODY_FOR_A_THREAD:
        return await to_thread.run_sync(parse, data, FitRequest)
    async with resources.parse_process_slot:
        return await run_in_process(partial(_parse, PickleBuffer(data), resources.settings))


def _parse(buffer: PickleBuffer, settings: Settings, _: Report) -> FitRequest:
    return parse_large(bytes(memoryview(buffer)), FitRequest, settings)


def _fingerprint(body: FitRequest, route: str) -> str:
    """Of the meaning, not the spelling: a retry may space or order its JSON differently."""
    arrays = {("targets", name): values for name, values in body.named_targets().items()}
    if body.X is not None:
        arrays["X", ""] = body.X
    digests = [
        [name, values.shape, hashlib.sha256(values.data).hexdigest()]
        for name, values in sorted(arrays.items())
    ]
    # Without the defaults, so that a new option does not change the fingerprints that are stored.
    options = body.model_dump(mode="json", exclude={"X", "y", "targets"}, exclude_unset=True)
    text = json.dumps([route, options, digests], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()
