"""The requests and answers of the API. Those that are also stored are in `pcr_service.records`."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from pcr_core import FitSpec, Model
from pcr_service.api.arrays import Matrix, Vector
from pcr_service.errors import quote
from pcr_service.ids import ID_PATTERN
from pcr_service.records import ModelId

_Names = Annotated[list[str], Field(fail_fast=True)]
_LabelText = Annotated[str, Field(max_length=1000)]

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


class FitRequest(FitSpec):
    """Training data, and the options of the fit. Only `X`, with `y` or `targets`, is needed."""

    model_config = ConfigDict(json_schema_extra={"examples": _FIT_EXAMPLES})

    X: Matrix = Field(description="The features: one row of numbers for each sample.")
    feature_names: _Names | None = Field(
        default=None, description="A distinct name for each column. By default `x1`, `x2`, …"
    )
    y: Vector | None = Field(
        default=None, description="One outcome, with a number for each row. It is named `y`."
    )
    targets: Annotated[dict[str, Vector], Field(min_length=1)] | None = Field(
        default=None, description="In place of `y`: one or more outcomes, by name."
    )
    labels: dict[_LabelText, _LabelText] = Field(
        default_factory=dict, max_length=100, description="Tags to keep with the model."
    )

    @field_validator("targets")
    @classmethod
    def _check_equal_lengths(cls, targets: dict[str, Vector] | None) -> dict[str, Vector] | None:
        name_by_length = {len(values): name for name, values in (targets or {}).items()}
        if len(name_by_length) > 1:
            one, other, *_ = (f"{quote(name)} has length {n}" for n, name in name_by_length.items())
            raise ValueError(f"{one} but {other}; every target needs one number for each row")
        return targets

    @model_validator(mode="after")
    def _check_one_form_of_outcome(self) -> Self:
        if (self.y is None) == (self.targets is None):
            given = "neither was given" if self.y is None else "both were given"
            raise ValueError(f"send the outcome as either y or targets; {given}")
        return self

    def named_targets(self) -> dict[str, Vector]:
        return {"y": self.y} if self.y is not None else self.targets or {}

    def spec(self) -> FitSpec:
        """The options alone. Those that were left out stay left out."""
        options = self.model_fields_set & FitSpec.model_fields.keys()
        return FitSpec(**{name: getattr(self, name) for name in options})


class PredictRequest(BaseModel):
    """New rows for a stored model."""

    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={
            "examples": [{"model_id": "064135a1c2d3e49f3b7a60c4d81e25f7", "X": [[3.5, 7, 4]]}]
        },
    )

    model_id: ModelId
    X: Matrix = Field(description="One row of numbers for each sample.")
    feature_names: _Names | None = Field(
        default=None,
        description="The names of the columns of `X`, which may then be in any order. "
        "Without names, the columns must be in the order of the fit.",
    )


class PredictResponse(BaseModel):
    """A model's predictions."""

    model_id: ModelId
    predictions: dict[str, list[float]] = Field(
        description="For each target, one prediction for each row."
    )


class PageQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    limit: int = Field(default=100, ge=1, le=1000, description="The most models on a page.")
    cursor: str | None = Field(
        default=None, pattern=ID_PATTERN, description="The previous page's `next_cursor`."
    )


class ModelComponents(BaseModel):
    """The kept components of a model, in the order of use."""

    model_id: ModelId
    components: list[int] = Field(description="The components, numbered from 1 as they were found.")
    feature_names: list[str] = Field(description="The feature that each row of `loadings` is for.")
    eigenvalues: list[float] = Field(
        description="Each component's sum of squared scores: n − 1 times its variance."
    )
    explained_variance_ratio: list[float] = Field(
        description="Each component's share of the features' total variance."
    )
    loadings: list[list[float]] | None = Field(
        description="One row for each feature and one column for each component. "
        "Null for a kernel model."
    )
    scores: list[list[float]] = Field(
        description="One row for each of `score_rows` and one column for each component."
    )
    score_rows: list[int] = Field(
        description="The training rows that have scores, counted from 0: all of them, "
        "or a seeded sample when there are very many."
    )

    @classmethod
    def of(cls, model: Model, model_id: str) -> Self:
        return cls(
            model_id=model_id,
            components=list(model.components),
            feature_names=list(model.feature_names),
            eigenvalues=model.eigenvalues.tolist(),
            explained_variance_ratio=model.explained_variance_ratio.tolist(),
            loadings=None if model.loadings is None else model.loadings.tolist(),
            scores=model.scores.tolist(),
            score_rows=model.score_rows.tolist(),
        )


class Health(BaseModel):
    """The answer to a probe."""

    status: Literal["ok"] = Field(description="Always `ok`.")
