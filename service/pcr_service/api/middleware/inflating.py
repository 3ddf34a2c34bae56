"""Compressed request bodies, inflated a piece at a time so that limits see their true size."""

import zlib

from starlette.types import Message, Receive

from pcr_core.errors import quote
from pcr_service.errors import InvalidEncodingError, UnknownEncodingError
from pcr_service.runtime.gathering import next_turn

_WINDOW_BITS = {"gzip": zlib.MAX_WBITS | 16, "deflate": zlib.MAX_WBITS}
_PIECE_BYTES = 128 * 1024  # about a millisecond of work


def inflating(receive: Receive, content_encoding: bytes) -> Receive:
    encoding = content_encoding.decode("latin-1").lower()
    if encoding in {"", "identity"}:
        return receive
    if encoding not in _WINDOW_BITS:
        raise UnknownEncodingError(
            f"Content-Encoding is {quote(encoding)}. Use gzip or deflate, or no compression."
        )
    return _Inflater(receive, encoding)


class _Inflater:
    def __init__(self, receive: Receive, encoding: str) -> None:
        self._receive, self._encoding = receive, encoding
        self._stream = zlib.decompressobj(_WINDOW_BITS[encoding])
        self._has_arrived = self._has_ended = False

    async def __call__(self) -> Message:
        if self._has_ended:
            return await self._receive()
        if packed := self._stream.unconsumed_tail:
            await next_turn()  # one chunk can hold many pieces, and other requests wait
        else:
            message = await self._receive()
            if message["type"] != "http.request":
                return message
            packed, self._has_arrived = message.get("body", b""), not message.get("more_body")
        piece = self._inflate(packed)
        return {"type": "http.request", "body": piece, "more_body": not self._has_ended}

    def _inflate(self, packed: bytes) -> bytes:
        try:
            piece = self._stream.decompress(packed, _PIECE_BYTES)
        except zlib.error:
            raise self._fault("it is damaged, or in another format") from None
        if self._stream.unused_data:
            raise self._fault("more bytes follow its end")
        self._has_ended = self._has_arrived and not self._stream.unconsumed_tail
        if self._has_ended and not self._stream.eof:
            raise self._fault("it is cut short")
        return piece

    def _fault(self, cause: str) -> InvalidEncodingError:
        return InvalidEncodingError(
            f"The body cannot be read as {self._encoding}, which Content-Encoding names: {cause}."
        )
