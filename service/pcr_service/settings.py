"""Settings, read from `PCR_*` environment variables. docs/deployment.md describes each."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, ByteSize, Field, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict


def _split_commas(value: object) -> object:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return value


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PCR_", env_ignore_empty=True, frozen=True)

    store: Path | str = Path("pcr-store")  # a folder, or an s3:// URL
    signing_keys: Annotated[tuple[SecretStr, ...], NoDecode, BeforeValidator(_split_commas)] = ()
    max_body_bytes: Annotated[ByteSize, Field(gt=0)] = ByteSize(512 * 2**20)
    max_table_cells: PositiveInt = 50_000_000
    max_unpacked_bytes: Annotated[ByteSize, Field(gt=0)] = ByteSize(2**30)
    cache_bytes: ByteSize = ByteSize(512 * 2**20)
    max_concurrent_fits: PositiveInt = 2

    # Fits and jobs

    # Access and operations
    workers: PositiveInt = 1  # `--workers` sets it, so that each worker knows its share

    # Data beyond one machine

    @field_validator("store", mode="before")
    @classmethod
    def _resolve_store(cls, store: str | Path) -> Path | str:
        if re.fullmatch(r"s3://[\w.-]+(/[^/?#]+)*/?", str(store)):
            return store
        # As a path, a URL would quietly become a local folder named after its scheme.
        if "://" in str(store) or str(store).lower().startswith("s3:"):
            raise ValueError("it must be a local folder, s3://bucket or s3://bucket/prefix")
        return Path(store).expanduser().resolve()
