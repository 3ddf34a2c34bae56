"""What models, datasets and jobs share: each is a few files named by its id.

An item exists exactly when its catalog entry does. That entry is written last and removed first,
so a crash never leaves half an item in view. A claim marks the files that it may leave unseen.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar, TypeVar

from pcr_service.errors import DamagedError, StoreUnavailableError, UnknownIdError
from pcr_service.records.base import Record
from pcr_service.records.ids import is_id
from pcr_service.storage.blobs import Blobs
from pcr_service.storage.claims import Claims
from pcr_service.storage.signing import Signer, as_damage

R = TypeVar("R", bound=Record)


class Shelf:
    entry_file: ClassVar[str]
    other_files: ClassVar[tuple[str, ...]]
    not_found: ClassVar[type[UnknownIdError]]
    damaged: ClassVar[type[DamagedError]]

    def __init__(self, blobs: Blobs, signer: Signer) -> None:
        self._blobs = blobs
        self._signer = signer
        self._claims = Claims(blobs)

    @classmethod
    def ids_in(cls, blobs: Blobs) -> list[str]:
        folder, suffix = cls.entry_file.split("/{}")
        keys = (key for key in blobs.keys(folder) if key.endswith(suffix))
        stems = {key[len(folder) + 1 : -len(suffix)] for key in keys}
        return sorted(filter(is_id, stems), reverse=True)

    def ids(self) -> list[str]:
        """Every item's id, newest first."""
        return self.ids_in(self._blobs)

    def has(self, item_id: str) -> bool:
        """Text that is no id never becomes part of a path."""
        return is_id(item_id) and self._blobs.exists(self.entry_file.format(item_id))

    def require(self, item_id: str) -> None:
        if not self.has(item_id):
            raise self.not_found(item_id)

    def delete(self, item_id: str) -> None:
        self.require(item_id)
        with self._claims.hold(item_id, "delete"):
            self.remove(item_id)

    def remove(self, item_id: str) -> None:
        """Remove whatever there is of an item, for a caller that holds a claim on it."""
        for file in (self.entry_file, *self.other_files):
            self._blobs.delete(file.format(item_id))

    @contextmanager
    def _saving(self, item_id: str, entry: Record) -> Iterator[None]:
        """Write an item's other files in this block. Its entry follows, if they all were."""
        with self._claims.hold(item_id, "save") as claim:
            try:
                yield
                claim.confirm()
                self._write_record(self.entry_file, item_id, entry)
            except StoreUnavailableError:
                raise  # the entry may yet land, so its files must stay until the sweeper knows
            except BaseException:
                self.remove(item_id)
                raise

    def _write_signed(self, file: str, item_id: str, payload: bytes) -> None:
        key = file.format(item_id)
        self._blobs.put(key, self._signer.sign(key, payload))

    def _write_record(self, file: str, item_id: str, record: Record) -> None:
        self._write_signed(file, item_id, record.model_dump_json().encode())

    def _read(self, file: str, item_id: str) -> bytes:
        key = file.format(item_id)
        if file != self.entry_file:
            self.require(item_id)
        data = self._blobs.get(key) if is_id(item_id) else None
        if data is None:
            self.require(item_id)  # a deletion under way is not damage
            raise self.damaged(item_id, f"{key} is missing")
        return data

    def _read_signed(self, file: str, item_id: str) -> bytes:
        with as_damage(self.damaged, item_id):
            return self._signer.verify(file.format(item_id), self._read(file, item_id))

    def _read_record(self, record: type[R], file: str, item_id: str) -> R:
        with as_damage(self.damaged, item_id):
            return record.model_validate_json(self._read_signed(file, item_id))
