"""The `files` of a fit."""

from typing import Annotated

from pydantic import Field

from pcr_service.files.roots import MOST_FILES
from pcr_service.tables.selection import ColumnChoice


class TrainingFiles(ColumnChoice):
    """Parquet files under `PCR_DATA_ROOTS`, and the part that their columns play."""

    paths: list[Annotated[str, Field(max_length=4096)]] = Field(
        min_length=1,
        max_length=MOST_FILES,
        fail_fast=True,
        description="Full paths of files or folders, or `s3://` URLs of objects or prefixes.",
        examples=[["/data/spectra/2026", "s3://lab/spectra/2027"]],
    )
