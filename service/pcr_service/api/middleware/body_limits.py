"""Limits on request bodies: each one's size, the memory of all together, and a sender's pauses."""

import asyncio
from collections.abc import Awaitable

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pcr_service.api.bodies import LARGEST_INLINE_BODY
from pcr_service.api.middleware.inflating import inflating
from pcr_service.errors import BodyTimeoutError, BodyTooLargeError, UnavailableError

# Or a sender that has stalled would hold its share of the memory for ever.
LONGEST_PAUSE_SECONDS = 60


class LimitBodies:
    def __init__(self, app: ASGIApp, *, max_bytes: int, memory_bytes: int) -> None:
        self._app = app
        self._capacity = memory_bytes // 2  # the other half is for what is made from the bytes
        self._limit, self._setting = min(
            (max_bytes, "PCR_MAX_BODY_BYTES"), (self._capacity, "PCR_BODY_MEMORY_BYTES")
        )
        self._held = 0

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        headers = dict(scope["headers"])
        declared = int(headers.get(b"content-length", 0))
        self._check_size(declared)
        if b"content-encoding" in headers:
            return self._meter(scope, inflating(receive, headers[b"content-encoding"]), send)
        # A small body that is all here can break no limit, and is spared the cost of a timer.
        if (
            declared <= LARGEST_INLINE_BODY
            and b"transfer-encoding" not in headers
            and _has_arrived(receive)
        ):
            return self._app(scope, receive, send)
        return self._meter(scope, receive, send)

    async def _meter(self, scope: Scope, receive: Receive, send: Send) -> None:
        size, is_complete = 0, False

        async def receive_within_limits() -> Message:
            nonlocal size, is_complete
            if is_complete:  # all that can still come is news that the client has left
                return await receive()
            message = await _soon(receive)
            is_complete, length = not message.get("more_body"), len(message.get("body", b""))
            size += length
            self._held += length
            self._check_size(size)  # a chunked or compressed body does not declare it
            # Small requests are never turned away because of large ones.
            if self._held > self._capacity and size > LARGEST_INLINE_BODY:
                raise UnavailableError(
                    "too_many_bodies",
                    "Other large requests fill PCR_BODY_MEMORY_BYTES. Try again shortly.",
                )
            return message

        try:
            await self._app(scope, receive_within_limits, send)
        finally:
            self._held -= size

    def _check_size(self, size: int) -> None:
        if size > self._limit:
            raise BodyTooLargeError(
                f"The body has at least {size:,} bytes, and the limit is {self._limit:,}. "
                f"Send fewer rows, or raise {self._setting}."
            )


def _has_arrived(receive: Receive) -> bool:
    """ASGI has no way to ask, but Uvicorn's `receive` is a method of a request that knows."""
    return not getattr(getattr(receive, "__self__", None), "more_body", True)


async def _soon(receive: Receive) -> Message:
    try:
        async with asyncio.timeout(LONGEST_PAUSE_SECONDS):
            return await receive()
    except TimeoutError:
        raise BodyTimeoutError(
            f"No part of the body came for {LONGEST_PAUSE_SECONDS} seconds. Send it again."
        ) from None
