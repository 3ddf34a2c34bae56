"""Stored models. This layout is a released format: add to it, but never change it.

    models/<id>.joblib      the model's versioned state: builtins and arrays, no class of ours
    summaries/<id>.jsonl    what the fit answered, which grows with the number of features
    catalog/<id>.jsonl      the few facts that a listing shows

Each file is signed and written once. A model exists exactly when its catalog entry does. That
entry is written last and removed first, so a crash never leaves half a model in view.
"""

import io
from pathlib import PurePosixPath
from typing import TypeVar

import joblib
from pydantic import ValidationError

from pcr_core import Model
from pcr_service.errors import ConfigurationError, ModelDamagedError, ModelNotFoundError
from pcr_service.ids import is_model_id
from pcr_service.records import ModelEntry, ModelSummary, Record
from pcr_service.settings import Settings
from pcr_service.storage.blobs import Blobs
from pcr_service.storage.signing import Signer, create_key_file

_STATE = "models/{}.joblib"
_SUMMARY = "summaries/{}.jsonl"
_ENTRY = "catalog/{}.jsonl"
_KEY_FILE = "signing.key"

R = TypeVar("R", bound=Record)


class ModelStore:
    def __init__(self, blobs: Blobs, signer: Signer) -> None:
        self._blobs = blobs
        self._signer = signer

    def save(self, model: Model, summary: ModelSummary) -> None:
        state = io.BytesIO()
        joblib.dump(model.to_state(), state)
        self._write(_STATE, summary.model_id, state.getvalue())
        self._write(_SUMMARY, summary.model_id, summary.model_dump_json().encode())
        self._write(_ENTRY, summary.model_id, ModelEntry.of(summary).model_dump_json().encode())

    def load(self, model_id: str) -> Model:
        return Model.from_state(joblib.load(io.BytesIO(self._read(_STATE, model_id))))

    def summary(self, model_id: str) -> ModelSummary:
        return self._read_record(ModelSummary, _SUMMARY, model_id)

    def entry(self, model_id: str) -> ModelEntry:
        return self._read_record(ModelEntry, _ENTRY, model_id)

    def ids(self) -> list[str]:
        """Every model's id, newest first."""
        return sorted(_stored_ids(self._blobs), reverse=True)

    def require(self, model_id: str) -> None:
        """Raise unless the model exists. Text that is no id never becomes part of a path."""
        if not (is_model_id(model_id) and self._blobs.exists(_ENTRY.format(model_id))):
            raise ModelNotFoundError(model_id)

    def delete(self, model_id: str) -> None:
        self.require(model_id)
        for file in (_ENTRY, _SUMMARY, _STATE):
            self._blobs.delete(file.format(model_id))

    def _write(self, file: str, model_id: str, payload: bytes) -> None:
        key = file.format(model_id)
        self._blobs.put(key, self._signer.sign(key, payload))

    def _read(self, file: str, model_id: str) -> bytes:
        self.require(model_id)
        key = file.format(model_id)
        signed = self._blobs.get(key)
        if signed is None:
            self.require(model_id)  # a deletion under way is not damage
            raise ModelDamagedError(model_id, f"{key} is missing")
        payload = self._signer.verify(key, signed)
        if payload is None:
            raise ModelDamagedError(
                model_id, f"{key} was altered, or signed with a key that this service does not have"
            )
        return payload

    def _read_record(self, record: type[R], file: str, model_id: str) -> R:
        try:
            return record.model_validate_json(self._read(file, model_id))
        except ValidationError as error:
            raise ModelDamagedError(
                model_id, "it was stored by a newer version of pcr-service"
            ) from error


def open_store(settings: Settings) -> ModelStore:
    """Open the configured store, making its folder and its key on first use."""
    settings.store.mkdir(parents=True, exist_ok=True)
    blobs = Blobs(settings.store)
    if settings.signing_keys:
        return ModelStore(blobs, Signer([key.get_secret_value() for key in settings.signing_keys]))

    key_file = settings.store / _KEY_FILE
    # A new key beside old models would only make every one of them look damaged.
    if not key_file.exists() and not _stored_ids(blobs):
        create_key_file(key_file)
    key = key_file.read_text().strip() if key_file.exists() else ""
    if not key:
        raise ConfigurationError(
            f"The store's signing key, {key_file}, is missing or empty. "
            "Restore that file, or give the key in PCR_SIGNING_KEYS."
        )
    return ModelStore(blobs, Signer([key]))


def _stored_ids(blobs: Blobs) -> set[str]:
    names = (PurePosixPath(key).stem for key in blobs.keys("catalog"))
    return set(filter(is_model_id, names))
