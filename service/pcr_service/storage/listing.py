"""Reads the records of a listing."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from pcr_service.errors import DamagedError, NotFoundError

Item = TypeVar("Item")

_READS_AT_ONCE = 16  # on S3, each is a round trip


def read_each(read: Callable[[str], Item], names: Sequence[str]) -> tuple[list[Item], list[str]]:
    """The items that could be read, in order, and the names of the damaged ones."""
    items, damaged = [], []
    pool = ThreadPoolExecutor(_READS_AT_ONCE)
    try:
        for name, reading in [(name, pool.submit(read, name)) for name in names]:
            try:
                items.append(reading.result())
            except DamagedError:
                damaged.append(name)
            except NotFoundError:
                continue  # deleted since the names were listed
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # after a fault, the rest would fail too
    return items, damaged
