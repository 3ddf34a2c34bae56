"""Reading what is stored: the query of a listing, and a model's components."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field

from pcr_core import Model
from pcr_service.records.ids import ID_PATTERN
from pcr_service.records.models import ModelId


class PageQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    limit: int = Field(default=100, ge=1, le=1000, description="The most items on a page.")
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
