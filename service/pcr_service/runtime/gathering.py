"""Requests that arrive together go through each step together, and share their writes."""

import asyncio
import types
from collections.abc import Callable, Generator

# A pipe keeps a write of this size whole, so that two workers' log lines cannot mix.
_MOST_GATHERED_BYTES = 4096


@types.coroutine
def next_turn() -> Generator[None, None, None]:
    """Lets other requests catch up, like `asyncio.sleep(0)` but cheaper.

    One step for many requests runs faster than many steps for one, whose code would overflow the
    processor's caches. So a small prediction awaits this between its steps.
    """
    yield


class Gatherer:
    """Joins the small writes of one turn of the event loop, and passes them on in the next."""

    def __init__(self, write: Callable[[bytes], object]) -> None:
        self._write, self._held = write, b""

    def write(self, data: bytes) -> None:
        if len(self._held) + len(data) > _MOST_GATHERED_BYTES:
            self.flush()
            self._write(data)
            return
        if not self._held:
            asyncio.get_running_loop().call_soon(self.flush)
        self._held += data

    def flush(self) -> None:
        if held := self._held:
            self._held = b""
            self._write(held)
