"""Opens the configured store, making its folder and its key on first use."""

from dataclasses import dataclass
from pathlib import Path

from pcr_service.errors import ConfigurationError
from pcr_service.settings import Settings
from pcr_service.storage.blobs import Blobs
from pcr_service.storage.datasets import DatasetStore
from pcr_service.storage.models import ModelStore
from pcr_service.storage.signing import Signer, create_key_file


@dataclass(frozen=True)
class Store:
    models: ModelStore
    datasets: DatasetStore


def open_store(settings: Settings) -> Store:
    settings.store.mkdir(parents=True, exist_ok=True)
    blobs = Blobs(settings.store)
    keys = [key.get_secret_value() for key in settings.signing_keys]
    signer = Signer(keys or [_own_key(settings.store / "signing.key", blobs)])
    return Store(ModelStore(blobs, signer), DatasetStore(blobs, signer))


def _own_key(key_file: Path, blobs: Blobs) -> str:
    # A new key beside old files would only make every one of them look damaged.
    if not (key_file.exists() or ModelStore.ids_in(blobs) or DatasetStore.ids_in(blobs)):
        create_key_file(key_file)
    key = key_file.read_text().strip() if key_file.exists() else ""
    if not key:
        raise ConfigurationError(
            f"The store's signing key, {key_file}, is missing or empty. "
            "Restore that file, or give the key in PCR_SIGNING_KEYS."
        )
    return key
