"""Uvicorn's connections, with a small answer in one packet, and a bound on a slow client's stay."""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from pcr_service.runtime.gathering import Gatherer

# Once the server is stopping. The time that the service itself takes does not count.
PATIENCE_SECONDS = 20
_TICK_SECONDS = 0.125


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


class Connection(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast("asyncio.Transport", _GatheringTransport(transport)))

    def shutdown(self) -> None:
        super().shutdown()
        self._count_down(PATIENCE_SECONDS)

    def _count_down(self, patience: float) -> None:
        """Uvicorn would wait for ever for a body that trickles in, or an unread answer."""
        if self not in self.connections:
            return
        if (self.cycle and self.cycle.more_body) or self.transport.get_write_buffer_size():
            patience -= _TICK_SECONDS
        if patience < 0:
            self.transport.abort()
        else:
            self.loop.call_later(_TICK_SECONDS, self._count_down, patience)
