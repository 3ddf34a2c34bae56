"""HTTP connections that send a small answer's head and body in one packet, instead of two."""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from pcr_service.runtime.gathering import Gatherer


class _GatheringTransport:
    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self._gatherer = transport, Gatherer(self._write_if_open)
        self.write, self.is_closing = self._gatherer.write, transport.is_closing

    def close(self) -> None:
        self._gatherer.flush()
        self._transport.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def _write_if_open(self, data: bytes) -> None:
        if not self.is_closing():  # the client may have left since the data was gathered
            self._transport.write(data)


class GatheringProtocol(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast("asyncio.Transport", _GatheringTransport(transport)))
