"""Named byte strings in a folder: all that the rest of storage knows about where data lives."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from obstore.store import LocalStore


class Blobs:
    """Keys look like `folder/name`. A change is atomic, and on disk when its method returns."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._objects = LocalStore(root)

    def put(self, key: str, data: bytes | memoryview) -> None:
        # obstore never syncs, so a direct put could leave an empty file after a power cut.
        staged = f"staging/{secrets.token_hex(16)}"
        self._objects.put(staged, data)
        sync(self._root / staged)
        self._objects.rename(staged, key)
        sync((self._root / key).parent)
        sync(self._root)  # the key's folder may be new

    def get(self, key: str) -> bytes | None:
        with suppress(FileNotFoundError):
            return bytes(self._objects.get(key).bytes())
        return None

    def exists(self, key: str) -> bool:
        with suppress(FileNotFoundError):
            self._objects.head(key)
            return True
        return False

    def delete(self, key: str) -> None:
        """Remove a blob, if it is there."""
        with suppress(FileNotFoundError):
            self._objects.delete(key)
            sync((self._root / key).parent)

    def keys(self, folder: str) -> list[str]:
        """The keys in a folder, in no particular order."""
        return [blob["path"] for blob in self._objects.list(folder).collect()]


def sync(path: Path) -> None:
    """Flush a file's contents, or a folder's entries, to disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
