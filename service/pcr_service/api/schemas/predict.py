"""The requests and the answer of the routes that predict."""

from typing import Annotated, Literal, NotRequired

from pydantic import ConfigDict, Field, field_validator, with_config
from typing_extensions import TypeAliasType, TypedDict

from pcr_core import Model
from pcr_core.linalg.arrays import Floats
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


# The answer is plain dicts, which a model would check again at more than the cost of predicting.


@with_config(use_attribute_docstrings=True)
class RowDistances(TypedDict):
    """How far each row lies from the training rows. The limits are at 99%."""

    t2: list[float]
    """Hotelling's T²: the distance along the components."""
    q: list[float] | None
    """The squared distance off the components. Null for a precomputed kernel."""
    t2_limit: float
    """The limit for `t2`."""
    q_limit: float | None
    """The limit for `q`."""
    outside: list[int]
    """The rows above either limit, counted from 0."""


@with_config(use_attribute_docstrings=True)
class PredictResponse(TypedDict):
    """A model's predictions. Fields that do not apply are left out."""

    model_id: ModelId
    row_labels: NotRequired[list[str]]
    """Each row's label, if the dataset has labels."""
    predictions: ValuesByTarget
    """For each target, one prediction for each row."""
    lower: NotRequired[ValuesByTarget]
    """The lower ends of the intervals."""
    upper: NotRequired[ValuesByTarget]
    """The upper ends of the intervals."""
    interval_kind: NotRequired[IntervalKind]
    """Whether the intervals come from cross-validation's residuals or from Student's t."""
    distances: NotRequired[RowDistances]
    """T² and Q, with their limits."""
    scores: NotRequired[list[list[float]]]
    """For each row, a score on each kept component."""


def answer_of(prediction: Prediction, model: Model, model_id: str) -> PredictResponse:
    answer: PredictResponse = {
        "model_id": model_id,
        "predictions": _by_target(model, prediction.values),
    }
    if prediction.row_labels is not None:
        answer["row_labels"] = prediction.row_labels.to_pylist()
    if interval := prediction.interval:
        answer["lower"] = _by_target(model, interval.lower)
        answer["upper"] = _by_target(model, interval.upper)
        answer["interval_kind"] = interval.kind
    if distances := prediction.distances:
        answer["distances"] = {
            "t2": distances.t2.tolist(),
            "q": None if distances.q is None else distances.q.tolist(),
            "t2_limit": distances.t2_limit,
            "q_limit": distances.q_limit,
            "outside": distances.outside.tolist(),
        }
    if prediction.scores is not None:
        answer["scores"] = prediction.scores.tolist()
    return answer


def _by_target(model: Model, values: Floats) -> ValuesByTarget:
    return dict(zip(model.target_names, values.T.tolist(), strict=True))
