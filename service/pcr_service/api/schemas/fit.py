"""The request of POST /fit and POST /jobs."""

from typing import Annotated, Any

from pydantic import ConfigDict, Field

from pcr_core import FitSpec
from pcr_service.api.schemas.samples import DatasetReference, MeasuredSamplesRequest
from pcr_service.files.roots import MOST_FILES
from pcr_service.records.models import Labels
from pcr_service.tables.selection import ColumnChoice
from pcr_service.use_cases.file_source import Files
from pcr_service.use_cases.fitting import Order
from pcr_service.use_cases.sources import Arrays, Dataset, Source

_EXAMPLE_X = [[1, 2.1, 5], [2, 3.9, 3], [3, 6.2, 6], [4, 8.1, 2], [5, 9.8, 7], [6, 12.2, 4]]
_EXAMPLE_Y = [5.6, 7.4, 12.3, 13.0, 18.4, 20.1]
_FIT_EXAMPLES: list[Any] = [
    {"X": _EXAMPLE_X, "y": _EXAMPLE_Y},
    {
        "X": _EXAMPLE_X,
        "feature_names": ["dose", "time", "heat"],
        "targets": {"yield": _EXAMPLE_Y, "purity": [91, 94, 90, 96, 88, 93]},
        "scale": True,
        "n_components": 2,
        "cv": {"scheme": "loo"},
        "labels": {"batch": "7"},
    },
]


class TrainingDataset(ColumnChoice, DatasetReference):
    """A stored dataset, and the part that its columns play."""


class TrainingFiles(ColumnChoice):
    """Parquet files under `PCR_DATA_ROOTS`, and the part that their columns play."""

    paths: list[Annotated[str, Field(max_length=4096)]] = Field(
        min_length=1,
        max_length=MOST_FILES,
        fail_fast=True,
        description="Full paths of files or folders, or `s3://` URLs of objects or prefixes.",
        examples=[["/data/spectra/2026", "s3://lab/spectra/2027"]],
    )


class FitRequest(FitSpec, MeasuredSamplesRequest):
    """Training data and options. It needs `dataset`, `files`, or `X` with `y` or `targets`."""

    model_config = ConfigDict(json_schema_extra={"examples": _FIT_EXAMPLES})

    dataset: TrainingDataset | None = Field(
        default=None, description="In place of `X`, `feature_names`, `y` and `targets`."
    )
    files: TrainingFiles | None = Field(default=None, description="In place of `dataset`.")
    labels: Labels = Field(default_factory=dict, description="Tags to keep with the model.")

    def order(self) -> Order:
        return Order(self.source(), self.spec(), self.labels)

    def source(self) -> Source:
        if self.files:
            return Files(self.files.paths, self.files)
        if self.dataset:
            return Dataset(self.dataset.id, self.dataset)
        return Arrays(self.matrix(), self.named_targets(), self.feature_names)

    def spec(self) -> FitSpec:
        """The options alone. Those that were left out stay left out."""
        options = self.model_fields_set & FitSpec.model_fields.keys()
        return FitSpec(**{name: getattr(self, name) for name in options})
