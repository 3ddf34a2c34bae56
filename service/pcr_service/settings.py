"""Settings, read from `PCR_*` environment variables. docs/deployment.md describes each."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ByteSize,
    Field,
    PositiveInt,
    SecretStr,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from pcr_service import hosts
from pcr_service.files.settings import DaskAddress, DataRoot


def _split_commas(value: object) -> object:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return value


def _check_key(key: SecretStr) -> SecretStr:
    if not re.fullmatch("[!-~]+", key.get_secret_value()):
        raise ValueError("each key must be ASCII with no spaces, and commas go between keys")
    return key


def _as_prefix(path: str) -> str:
    segments = [segment for segment in path.split("/") if segment]
    if not all(re.fullmatch(r"\.*[\w~@-][\w.~@-]*", segment, re.ASCII) for segment in segments):
        raise ValueError("it must be a path such as /pcr, of letters, digits and . _ ~ @ -")
    return "".join(f"/{segment}" for segment in segments)


_ApiKey = Annotated[SecretStr, AfterValidator(_check_key)]
_Host = Annotated[str, AfterValidator(hosts.as_pattern)]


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
    fit_cpus: PositiveInt | None = None
    fit_memory_bytes: Annotated[ByteSize, Field(gt=0)] | None = None
    max_queued_fits: Annotated[int, Field(ge=0)] = 100
    job_lease_seconds: Annotated[int, Field(ge=2, le=86_400)] = 20
    job_retention_seconds: Annotated[int, Field(ge=1, le=10 * 365 * 86_400)] = 7 * 86_400

    # Access and operations
    workers: PositiveInt = 1  # `--workers` sets it, so that each worker knows its share
    api_keys: Annotated[tuple[_ApiKey, ...], NoDecode, BeforeValidator(_split_commas)] = ()
    allow_no_auth: bool = False
    allowed_hosts: Annotated[tuple[_Host, ...], NoDecode, BeforeValidator(_split_commas)] = ()
    root_path: Annotated[str, AfterValidator(_as_prefix)] = ""
    body_memory_bytes: Annotated[ByteSize, Field(gt=0)] | None = None
    drain_seconds: Annotated[int, Field(ge=0)] = 0
    log_level: Annotated[Literal["info", "warning", "error"], BeforeValidator(str.lower)] = "info"

    # Data beyond one machine
    data_roots: Annotated[tuple[DataRoot, ...], NoDecode, BeforeValidator(_split_commas)] = ()
    dask_scheduler: DaskAddress | None = None

    @field_validator("store", mode="before")
    @classmethod
    def _resolve_store(cls, store: str | Path) -> Path | str:
        if re.fullmatch(r"s3://[\w.-]+(/[^/?#]+)*/?", str(store)):
            return store
        # As a path, a URL would quietly become a local folder named after its scheme.
        if "://" in str(store) or str(store).lower().startswith("s3:"):
            raise ValueError("it must be a local folder, s3://bucket or s3://bucket/prefix")
        return Path(store).expanduser().resolve()
