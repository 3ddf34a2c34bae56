"""The request of POST /models/{id}/evaluate."""

from typing import Annotated

from pydantic import ConfigDict, Field

from pcr_service.api.schemas.samples import DatasetReference, MeasuredSamplesRequest
from pcr_service.tables.selection import Names


class EvaluationDataset(DatasetReference):
    """A stored dataset that has measured values beside the model's features."""

    targets: Annotated[Names, Field(min_length=1)] | None = Field(
        default=None, description="By default, those of the model's targets that it has."
    )


class EvaluateRequest(MeasuredSamplesRequest):
    """A test set: `dataset`, or `X` with `y` or with any of the model's `targets`."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"X": [[3.5, 7, 4], [5.5, 11, 6]], "y": [12.4, 19.9]}]}
    )

    dataset: EvaluationDataset | None = Field(
        default=None, description="In place of `X`, `feature_names`, `y` and `targets`."
    )
