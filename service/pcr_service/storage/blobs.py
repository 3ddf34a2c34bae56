"""Named byte strings: all that the rest of storage knows about where data lives."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import pyarrow as pa

Writer = Callable[[pa.NativeFile], object]


class Blobs(ABC):
    """Keys look like `folder/name`. A change is atomic, and durable when its method returns.

    Every method blocks, and raises `StoreError` within seconds if the store is at fault: a blob
    is reported absent only by a store that is in order. A change that raised `StoreFullError` was
    not made. After any other fault it may have been, or may yet be.
    """

    reached: bool
    """Whether the store has answered since this process started. Safe on the event loop."""

    @abstractmethod
    def put(self, key: str, data: bytes | memoryview) -> None:
        """Write a blob, in place of any that has this key."""

    def put_from(self, key: str, write: Writer) -> None:
        """As `put`, for a large blob that `write` makes bit by bit."""
        write(buffer := pa.BufferOutputStream())
        self.put(key, memoryview(buffer.getvalue()).cast("B"))

    @abstractmethod
    def create(self, key: str, data: bytes) -> bool:
        """Write a blob unless its key is taken. Of racing callers, exactly one gets True."""

    @abstractmethod
    def get(self, key: str) -> bytes | None: ...

    @abstractmethod
    def exists(self, key: str) -> bool: ...

    @abstractmethod
    def delete(self, key: str) -> None:
        """Remove a blob, if it is there."""

    @abstractmethod
    def keys(self, folder: str) -> list[str]:
        """The keys directly in a folder, in no particular order. Some may be strangers' files."""

    @abstractmethod
    def sweep(self) -> None:
        """Remove what the writes of a killed process left behind."""
