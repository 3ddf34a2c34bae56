"""Blobs in a local folder.

These are plain system calls because obstore's local store never syncs, hides the error number
that tells a full disk from a broken one, and fails a whole listing on one oddly named file.
"""

import errno
import os
import secrets
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import pyarrow as pa

from pcr_service.errors import StoreFullError, StoreUnavailableError
from pcr_service.storage.blobs import Blobs, Writer
from pcr_service.storage.faults import Operation, reported

_NO_ROOM = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
ABANDONED_SECONDS = 600
_SECONDS_BETWEEN_SYNCS = 0.01


class FolderBlobs(Blobs):
    reached = True

    def __init__(self, root: Path) -> None:
        self._root = root
        self._staging = root / "staging"

    def put(self, key: str, data: bytes | memoryview) -> None:
        with self._faults("write"):
            self._publish(key, lambda file: file.write(data), os.replace)

    def put_from(self, key: str, write: Writer) -> None:
        with self._faults("write"):
            self._publish(key, partial(_sync_while_writing, write), os.replace)

    def create(self, key: str, data: bytes) -> bool:
        with self._faults("write"):
            return self._publish(key, lambda file: file.write(data), os.link)

    def get(self, key: str) -> bytes | None:
        with self._faults("read"), self._if_present():
            return (self._root / key).read_bytes()
        return None

    def exists(self, key: str) -> bool:
        with self._faults("read"), self._if_present():
            (self._root / key).stat()
            return True
        return False

    def delete(self, key: str) -> None:
        with self._faults("delete"), self._if_present():
            (self._root / key).unlink()
            sync((self._root / key).parent)

    def keys(self, folder: str) -> list[str]:
        with self._faults("read"), self._if_present(), os.scandir(self._root / folder) as entries:
            files = (entry for entry in entries if entry.is_file(follow_symlinks=False))
            return [f"{folder}/{file.name}" for file in files]
        return []

    def sweep(self) -> None:
        for key in self.keys(self._staging.name):
            with self._faults("delete"), self._if_present():
                if time.time() - (self._root / key).stat().st_mtime > ABANDONED_SECONDS:
                    (self._root / key).unlink()

    def _publish(self, key: str, write: Writer, name: Callable[[Path, Path], None]) -> bool:
        """Write a draft, and give it its name only when it is whole and on disk."""
        draft, path = self._staging / secrets.token_hex(16), self._root / key
        # Never the root itself: if its volume has gone, a new one would swallow the writes.
        self._staging.mkdir(exist_ok=True)
        path.parent.mkdir(exist_ok=True, parents=True)
        try:
            with pa.OSFile(str(draft), "wb") as file:
                write(file)
                os.fsync(file)
            name(draft, path)
        except FileExistsError:
            return False
        finally:
            draft.unlink(missing_ok=True)
        for folder in Path(key).parents:  # any of them may be new
            sync(self._root / folder)
        return True

    @contextmanager
    def _if_present(self) -> Iterator[None]:
        with suppress(FileNotFoundError):
            yield
            return
        self._root.stat()  # a file is absent only if the store is not

    @contextmanager
    def _faults(self, operation: Operation) -> Iterator[None]:
        with reported(operation):
            try:
                yield
            except OSError as error:
                fault = StoreFullError if error.errno in _NO_ROOM else StoreUnavailableError
                raise fault from error


def _sync_while_writing(write: Writer, file: pa.NativeFile) -> None:
    """The disk takes as long as the writer does, and would otherwise start only at the end."""
    buffered = pa.BufferedOutputStream(file, 2**20)
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write, buffered)
        while wait([writing], _SECONDS_BETWEEN_SYNCS).not_done:
            os.fsync(file)
        writing.result()
    buffered.detach()  # which flushes it, and leaves the file open


def sync(folder: Path) -> None:
    """Flush a folder's entries to disk."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
