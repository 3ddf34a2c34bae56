"""Settings, read from `PCR_*` environment variables. docs/deployment.md describes each."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal, TypeVar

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

from pcr_service.runtime import hosts

Item = TypeVar("Item")

_S3_URL = re.compile(r"s3://[\w.-]+(/[^/?#]+)*/?")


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


def _check_root(root: str) -> str:
    if _S3_URL.fullmatch(root):
        return root
    if not (folder := Path(root).expanduser()).is_absolute():
        raise ValueError("each must be a folder's full path, s3://bucket or s3://bucket/prefix")
    return str(folder)


def _check_address(address: str) -> str:
    if not re.fullmatch(r"((tcp|tls)://)?[\w.:\[\]-]+:\d+", address):
        raise ValueError("it must be tcp://host:port or tls://host:port")
    if find_spec("distributed") is None:
        raise ValueError("it needs the dask extra, which pip install '.[dask]' adds")
    return address


_CommaList = Annotated[tuple[Item, ...], NoDecode, BeforeValidator(_split_commas)]
_Size = Annotated[ByteSize, Field(gt=0)]
_ApiKey = Annotated[SecretStr, AfterValidator(_check_key)]
_Host = Annotated[str, AfterValidator(hosts.as_pattern)]
_DataRoot = Annotated[str, AfterValidator(_check_root)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PCR_", env_ignore_empty=True, frozen=True)

    # Access
    api_keys: _CommaList[_ApiKey] = ()
    allow_no_auth: bool = False
    allowed_hosts: _CommaList[_Host] = ()
    root_path: Annotated[str, AfterValidator(_as_prefix)] = ""

    # Operations
    workers: PositiveInt = 1  # `--workers` sets it, so that each worker knows its share
    drain_seconds: Annotated[int, Field(ge=0)] = 0
    log_level: Annotated[Literal["info", "warning", "error"], BeforeValidator(str.lower)] = "info"

    # The store
    store: Path | str = Path("pcr-store")  # a folder, or an s3:// URL
    signing_keys: _CommaList[SecretStr] = ()
    cache_bytes: ByteSize = ByteSize(512 * 2**20)
    dataset_cache_bytes: ByteSize = ByteSize(256 * 2**20)

    # Requests
    max_body_bytes: _Size = ByteSize(512 * 2**20)
    body_memory_bytes: _Size | None = None
    max_table_cells: PositiveInt = 50_000_000
    max_unpacked_bytes: _Size = ByteSize(2**30)

    # Fits and jobs
    fit_cpus: PositiveInt | None = None
    fit_memory_bytes: _Size | None = None
    max_concurrent_fits: PositiveInt = 2
    max_queued_fits: Annotated[int, Field(ge=0)] = 100
    job_lease_seconds: Annotated[int, Field(ge=2, le=86_400)] = 20
    job_retention_seconds: Annotated[int, Field(ge=1, le=10 * 365 * 86_400)] = 7 * 86_400

    # Large data
    data_roots: _CommaList[_DataRoot] = ()
    dask_scheduler: Annotated[str, AfterValidator(_check_address)] | None = None

    @field_validator("store", mode="before")
    @classmethod
    def _resolve_store(cls, store: str | Path) -> Path | str:
        if _S3_URL.fullmatch(str(store)):
            return store
        # As a path, a URL would quietly become a local folder named after its scheme.
        if "://" in str(store) or str(store).lower().startswith("s3:"):
            raise ValueError("it must be a local folder, s3://bucket or s3://bucket/prefix")
        return Path(store).expanduser().resolve()
