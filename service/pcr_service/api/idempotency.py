"""The Idempotency-Key header of a fit, and the fingerprint of the body that came with it."""

import hashlib
import json

from anyio import to_thread
from fastapi import Request

from pcr_service.api.schemas.fit import FitRequest
from pcr_service.errors import InvalidRequestError
from pcr_service.use_cases.jobs.runner import IdempotencyKey

_LONGEST_KEY = 255

# For `openapi_extra`: a `JsonBodyRoute` reads no parameters.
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


async def idempotency_key(request: Request, body: FitRequest, route: str) -> IdempotencyKey | None:
    text = request.headers.get("idempotency-key")
    if text is None:
        return None
    if not 1 <= len(text) <= _LONGEST_KEY:
        raise InvalidRequestError(
            f"Idempotency-Key has {len(text):,} characters; send from 1 to {_LONGEST_KEY}."
        )
    return IdempotencyKey(text, await to_thread.run_sync(_fingerprint, body, route))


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
