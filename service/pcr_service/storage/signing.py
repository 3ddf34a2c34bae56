r"""Signatures on stored files. Loading a joblib file runs code, so only our own are ever loaded.

A signed file is its payload, then `\n{"hmac_sha256":"<64 hex digits>"}\n`. The signature comes
last so that ordinary tools still read the payload: joblib stops before it, and to jq it is one
more line of JSON. It covers the file's name too, so one model's file cannot pass for another's.
"""

import hmac
import os
import secrets
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import ValidationError

from pcr_service.errors import DamagedError
from pcr_service.storage.folder import sync

_TRAILER = b'\n{"hmac_sha256":"%s"}\n'
_TRAILER_BYTES = len(_TRAILER % (b"0" * 64))


class SignatureError(Exception):
    """None of our keys signed this file under its name."""


class Signer:
    """The first key signs and any key verifies, so that keys can be rotated."""

    def __init__(self, keys: Sequence[str]) -> None:
        self._keys = [key.encode() for key in keys]

    def sign(self, name: str, payload: bytes) -> bytes:
        return payload + _trailer(self._keys[0], name, payload)

    def verify(self, name: str, signed: bytes) -> bytes:
        payload, trailer = signed[:-_TRAILER_BYTES], signed[-_TRAILER_BYTES:]
        if any(hmac.compare_digest(trailer, _trailer(key, name, payload)) for key in self._keys):
            return payload
        raise SignatureError(
            f"{name} was altered, or signed with a key that this service does not have"
        )


@contextmanager
def as_damage(damaged: type[DamagedError], item_id: str) -> Iterator[None]:
    """Around the verifying and parsing of one of an item's files."""
    try:
        yield
    except SignatureError as error:
        raise damaged(item_id, str(error)) from None
    except ValidationError as error:
        raise damaged(item_id, "it was stored by a newer version of pcr-service") from error


def _trailer(key: bytes, name: str, payload: bytes) -> bytes:
    signature = hmac.new(key, name.encode() + b"\0", "sha256")
    signature.update(payload)
    return _TRAILER % signature.hexdigest().encode()


def create_key_file(path: Path) -> None:
    """Write a random key that only its owner can read. Of racing processes, the first wins."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:  # created with mode 0600
        print(secrets.token_hex(32), file=draft, flush=True)
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            path.hardlink_to(draft.name)
    sync(path.parent)
