"""One version of a file on a disk or in S3. It holds no key, so it may be sent to any process."""

import io
import json
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

import pyarrow as pa
from obstore import exceptions
from obstore.store import S3Store

from pcr_core.errors import shorten
from pcr_service.errors import ConflictError, RefusedError, UnavailableError
from pcr_service.storage.s3 import open_s3

S3 = "s3://"


@lru_cache(maxsize=8)  # so that thousands of files share connections
def _bucket(name: str) -> S3Store:
    return open_s3(S3 + name)


def quote_path(path: str) -> str:
    """A name on a disk need not be valid Unicode, but a response must."""
    return json.dumps(shorten(path, 200).encode(errors="replace").decode(), ensure_ascii=False)


def changed(file: "File") -> ConflictError:
    return ConflictError(
        "file_changed",
        f"{quote_path(file.name)} was changed or removed during the fit. Fit again "
        "once nothing writes to it. Dask workers must see it at the same path as the service.",
    )


@dataclass(frozen=True)
class LocalFile:
    name: str
    """As the request would spell it."""
    address: str
    """With every link resolved."""
    version: tuple[int, int]

    @classmethod
    def at(cls, real: Path, name: str) -> Self:
        status = real.stat()
        if not stat.S_ISREG(status.st_mode):  # opening a pipe would wait for ever
            raise OSError(0, "it is not a regular file")
        return cls(name, str(real), _version(status))

    @contextmanager
    def open(self) -> Iterator[pa.NativeFile]:
        try:
            file = pa.OSFile(os.fsencode(self.address))
        except FileNotFoundError:
            raise changed(self) from None
        with file:
            # Of the open file, so that a link swapped in since the roots were checked is caught.
            if _version(os.fstat(file.fileno())) != self.version:
                raise changed(self)
            yield file
            if _version(os.fstat(file.fileno())) != self.version:
                raise changed(self)


def _version(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class S3File:
    bucket: str
    key: str
    size: int
    version: str | None

    @property
    def name(self) -> str:
        return f"{S3}{self.bucket}/{self.key}"

    address = name

    @contextmanager
    def open(self) -> Iterator[pa.NativeFile]:
        with _asking_s3(self.name), pa.PythonFile(_RangeReader(self), mode="r") as file:
            try:
                yield file
            except (exceptions.PreconditionError, FileNotFoundError):
                raise changed(self) from None


File = LocalFile | S3File


def list_objects(bucket: str, prefix: str) -> Iterator[S3File]:
    """The objects under `prefix/`, and the one that is named `prefix`."""
    with _asking_s3(f"{S3}{bucket}/{prefix}"):
        store = _bucket(bucket)
        with suppress(FileNotFoundError):
            if prefix:
                found = store.head(prefix)
                if found["size"]:
                    yield S3File(bucket, prefix, found["size"], found["e_tag"])
                    return
        for page in store.list(prefix):
            yield from (S3File(bucket, item["path"], item["size"], item["e_tag"]) for item in page)


@contextmanager
def _asking_s3(url: str) -> Iterator[None]:
    """S3's own words are left out: they can hold an endpoint, or a key's id."""
    try:
        yield
    except (exceptions.PermissionDeniedError, exceptions.UnauthenticatedError):
        message = f"S3 does not let the service read {quote_path(url)}."
        raise RefusedError("unreadable_file", message, field="files.paths") from None
    except exceptions.BaseError:
        message = f"S3 failed to answer for {quote_path(url)}."
        raise UnavailableError("files_unavailable", message) from None


class _RangeReader(io.RawIOBase):
    """obstore's own reader cannot insist on one version of the object."""

    def __init__(self, file: S3File) -> None:
        self._file = file
        self._position = 0

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._file.size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        file, start = self._file, self._position
        self._position = file.size if size < 0 else min(start + size, file.size)
        if self._position <= start:
            return b""
        answer = _bucket(file.bucket).get(
            file.key, options={"range": (start, self._position), "if_match": file.version}
        )
        return answer.bytes().to_bytes()
