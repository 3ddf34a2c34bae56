"""Requests that arrive together go through each step together, and share their writes."""

import asyncio
import types
from collections.abc import Callable, Generator

# A pipe keeps a write of this size whole, so that two workers' log lines cannot mix.
_MOST_GATHERED_BYTES = 4096
# As many as a prediction takes, so that the members of the last convoy can come back and join.
_TURNS_TO_FORM_A_CONVOY = 10


@types.coroutine
def next_turn() -> Generator[None, None, None]:
    """Lets other requests catch up, like `asyncio.sleep(0)` but cheaper.

    One step for many requests runs faster than many steps for one, whose code would overflow the
    processor's caches. So a small prediction awaits this between its steps.
    """
    yield


class Convoy:
    """Requests that arrive within a few turns set off together, so that they stay in step.

    An idle server gets through those turns in microseconds, and a lone request skips them.
    """

    def __init__(self) -> None:
        self._waiting: list[asyncio.Future[None]] = []

    def join(self) -> asyncio.Future[None]:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._set_off_in, _TURNS_TO_FORM_A_CONVOY)
        self._waiting.append(place := loop.create_future())
        return place

    def _set_off_in(self, turns: int) -> None:
        if turns and len(self._waiting) > 1:
            asyncio.get_running_loop().call_soon(self._set_off_in, turns - 1)
            return
        for place in self._waiting:
            if not place.cancelled():
                place.set_result(None)
        self._waiting.clear()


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
