"""The requests and the answer of the routes that predict."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator
from typing_extensions import TypeAliasType

from pcr_core import Model
from pcr_core.linalg.arrays import Floats
from pcr_core.trust.distances import Distances
from pcr_service.api.schemas.samples import SamplesRequest
from pcr_service.records.models import ModelId, ModelReference
from pcr_service.tables.options import ReadOptions
from pcr_service.use_cases.predicting import Extra, Prediction

ValuesByTarget = TypeAliasType("ValuesByTarget", dict[str, list[float]])
IntervalKind = TypeAliasType("IntervalKind", Literal["held_out", "student"])

_Level = Annotated[float, Field(gt=0, lt=1)]
_INTERVAL = "Adds prediction intervals at this level, such as 0.95."
_INCLUDE = "Adds T² and Q with their limits, or the scores on the kept components."


class PredictRequest(SamplesRequest):
    """New rows for a stored model."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"model_id": "064135a1c2d3e49f3b7a60c4d81e25f7", "X": [[3.5, 7, 4]]}]
        },
    )

    model_id: ModelReference
    interval: Annotated[_Level, Field(strict=True)] | None = Field(
        default=None, description=_INTERVAL
    )
    include: list[Extra] = Field(default_factory=list, fail_fast=True, description=_INCLUDE)


class PredictTableQuery(ReadOptions):
    interval: _Level | None = Field(default=None, description=_INTERVAL)
    include: list[Extra] = Field(default_factory=list, description=_INCLUDE)

    @field_validator("include", mode="before")
    @classmethod
    def _split_commas(cls, items: list[str]) -> list[str]:
        return [part for item in items for part in item.split(",")]


class RowDistances(BaseModel):
    """How far each row lies from the training rows. The limits are at 99%."""

    t2: list[float] = Field(description="Hotelling's T²: the distance along the components.")
    q: list[float] | None = Field(
        description="The squared distance off the components. Null for a precomputed kernel."
    )
    t2_limit: float = Field(description="The limit for `t2`.")
    q_limit: float | None = Field(description="The limit for `q`.")
    outside: list[int] = Field(description="The rows above either limit, counted from 0.")

    @classmethod
    def of(cls, distances: Distances) -> Self:
        return cls(
            t2=distances.t2.tolist(),
            q=None if distances.q is None else distances.q.tolist(),
            t2_limit=distances.t2_limit,
            q_limit=distances.q_limit,
            outside=distances.outside.tolist(),
        )


def _optional(description: str) -> Any:
    return Field(default=None, exclude_if=lambda value: value is None, description=description)


class PredictResponse(BaseModel):
    """A model's predictions. Fields that do not apply are left out."""

    model_id: ModelId
    row_labels: list[str] | None = _optional("Each row's label, if the dataset has labels.")
    predictions: ValuesByTarget = Field(description="For each target, one prediction for each row.")
    lower: ValuesByTarget | None = _optional("The lower ends of the intervals.")
    upper: ValuesByTarget | None = _optional("The upper ends of the intervals.")
    interval_kind: IntervalKind | None = _optional(
        "Whether the intervals come from cross-validation's residuals or from Student's t."
    )
    distances: RowDistances | None = _optional("T² and Q, with their limits.")
    scores: list[list[float]] | None = _optional("For each row, a score on each kept component.")

    @classmethod
    def of(cls, prediction: Prediction, model: Model, model_id: str) -> Self:
        def by_target(values: Floats) -> ValuesByTarget:
            return dict(zip(model.target_names, values.T.tolist(), strict=True))

        interval, distances, scores = prediction.interval, prediction.distances, prediction.scores
        return cls(
            model_id=model_id,
            row_labels=prediction.row_labels,
            predictions=by_target(prediction.values),
            lower=by_target(interval.lower) if interval else None,
            upper=by_target(interval.upper) if interval else None,
            interval_kind=interval.kind if interval else None,
            distances=RowDistances.of(distances) if distances else None,
            scores=None if scores is None else scores.tolist(),
        )
