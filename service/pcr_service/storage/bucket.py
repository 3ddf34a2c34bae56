"""Blobs in an S3 bucket, which several replicas can share."""

from __future__ import annotations

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from weakref import WeakValueDictionary

from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import S3Store

from pcr_service.errors import StoreUnavailableError
from pcr_service.storage.blobs import Blobs
from pcr_service.storage.faults import Operation, reported
from pcr_service.storage.s3 import open_s3

_READ_SECONDS = 3.0
_WRITE_SECONDS = 20.0  # a server in good order may pause: a new SeaweedFS does, for 15
_UPLOAD_SECONDS = 120.0
_SMALLEST_UPLOAD = 4 * 2**20
_HEALTHY_PROBE_SECONDS = 0.5


class BucketBlobs(Blobs):
    """After a fault, one caller at a time finds out whether the bucket is back.

    The others are refused meanwhile, so a server that hangs cannot use up the threads.
    """

    def __init__(self, url: str) -> None:
        self.reached = False
        self._bucket = open_s3(url, patience_seconds=_READ_SECONDS)
        self._writer = open_s3(url, patience_seconds=_WRITE_SECONDS)
        self._uploader = open_s3(url, patience_seconds=_UPLOAD_SECONDS)
        self._in_doubt = False
        self._probing = threading.Lock()
        self._probe_due = 0.0
        self._turns: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._turns_lock = threading.Lock()

    def put(self, key: str, data: bytes | memoryview) -> None:
        with self._turn_to_write(key), self._faults("write"):
            # In one piece: the parts of a failed upload would stay, unlisted and paid for.
            self._client_for(data).put(key, data, use_multipart=False)

    def create(self, key: str, data: bytes) -> bool:
        writer = secrets.token_hex(16)
        with self._turn_to_write(key), self._faults("write"):
            with suppress(AlreadyExistsError):
                self._client_for(data).put(key, data, mode="create", attributes={"writer": writer})
                return True
            # A request whose answer was lost is sent again, and then finds its own blob.
            with self._if_present():
                return self._bucket.get(key).attributes.get("writer") == writer
        return False

    def get(self, key: str) -> bytes | None:
        with self._faults("read"), self._if_present():
            return bytes(self._bucket.get(key).bytes())
        return None

    def exists(self, key: str) -> bool:
        with self._faults("read"), self._if_present():
            self._bucket.head(key)
            return True
        return False

    def delete(self, key: str) -> None:
        with self._faults("delete"), self._if_present():
            self._bucket.delete(key)

    def keys(self, folder: str) -> list[str]:
        with self._faults("read"):
            return [blob["path"] for blob in self._bucket.list_with_delimiter(folder)["objects"]]

    def sweep(self) -> None:
        """An upload that is cut short leaves nothing."""

    def _turn_to_write(self, key: str) -> threading.Lock:
        """Queueing here is quicker: SeaweedFS makes each rival writer of a key wait a second."""
        with self._turns_lock:
            return self._turns.setdefault(key, threading.Lock())

    def _client_for(self, data: bytes | memoryview) -> S3Store:
        with suppress(FileNotFoundError):
            self._bucket.head("probe")  # so that no long wait begins on a server that hangs
        return self._writer if len(data) < _SMALLEST_UPLOAD else self._uploader

    def _probe(self) -> None:
        """Raise unless the bucket is there, by listing a folder that is not."""
        self._bucket.list_with_delimiter("probe")

    @contextmanager
    def _if_present(self) -> Iterator[None]:
        with suppress(FileNotFoundError):
            yield
            return
        self._probe()  # a missing bucket, or a proxy with no server behind it, gives 404 too

    @contextmanager
    def _faults(self, operation: Operation) -> Iterator[None]:
        with reported(operation):
            try:
                if self._in_doubt:
                    self._settle_doubt()
                yield
            except (BaseError, OSError) as error:
                self._in_doubt = True
                raise StoreUnavailableError from error
        self.reached = True

    def _settle_doubt(self) -> None:
        """Wait for another caller's probe only as long as a bucket in good order would take."""
        if not self._probing.acquire(timeout=max(self._probe_due - time.monotonic(), 0)):
            raise StoreUnavailableError
        try:
            if self._in_doubt:
                self._probe_due = time.monotonic() + _HEALTHY_PROBE_SECONDS
                self._probe()
                self._in_doubt = False
        finally:
            self._probing.release()
