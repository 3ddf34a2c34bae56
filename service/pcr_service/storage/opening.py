"""Opens the configured store. A folder and its key are made on first use."""

from dataclasses import dataclass
from pathlib import Path

from obstore.exceptions import BaseError

from pcr_service.errors import ConfigurationError, StoreError
from pcr_service.settings import Settings
from pcr_service.storage.aliases import AliasStore
from pcr_service.storage.blobs import Blobs
from pcr_service.storage.bucket import BucketBlobs
from pcr_service.storage.datasets import DatasetStore
from pcr_service.storage.folder import FolderBlobs
from pcr_service.storage.jobs import JobStore
from pcr_service.storage.models import ModelStore
from pcr_service.storage.signing import Signer, create_key_file


@dataclass(frozen=True)
class Store:
    blobs: Blobs
    models: ModelStore
    datasets: DatasetStore
    aliases: AliasStore
    jobs: JobStore


def open_store(settings: Settings) -> Store:
    """A bucket is not contacted here, so the service starts while it is down."""
    keys = [key.get_secret_value() for key in settings.signing_keys]
    if isinstance(settings.store, Path):
        blobs, signer = _open_folder(settings.store, keys)
    else:
        blobs, signer = _open_bucket(settings.store, keys)
    models = ModelStore(blobs, signer)
    datasets = DatasetStore(blobs, signer, settings.dataset_cache_bytes)
    aliases = AliasStore(blobs, signer, models)
    return Store(blobs, models, datasets, aliases, JobStore(blobs, signer))


def font_cache(settings: Settings) -> Path | None:
    """Beside a bucket, None: Matplotlib then uses the home folder, or else a temporary one."""
    return settings.store / "font-cache" if isinstance(settings.store, Path) else None


def _open_folder(root: Path, keys: list[str]) -> tuple[Blobs, Signer]:
    blobs = FolderBlobs(root)
    try:
        root.mkdir(parents=True, exist_ok=True)
        return blobs, Signer(keys or [_own_key(root / "signing.key", blobs)])
    except (OSError, StoreError) as error:
        cause = error.__cause__ or error
        raise ConfigurationError(f"PCR_STORE: cannot use {root}: {cause}") from error


def _open_bucket(url: str, keys: list[str]) -> tuple[Blobs, Signer]:
    # With the key in the bucket, whoever could write there could run code in every replica.
    if not keys:
        raise ConfigurationError(
            "A store on S3 needs PCR_SIGNING_KEYS: a long random text, the same for every "
            "replica. `openssl rand -hex 32` makes one."
        )
    try:
        return BucketBlobs(url), Signer(keys)
    except (BaseError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise ConfigurationError(f"PCR_STORE: cannot use {url}: {cause}") from error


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
