"""What the requests share: samples come as `X`, or as a stored dataset."""

from typing import Annotated, Self, cast

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator
from typing_extensions import TypeAliasType

from pcr_core.errors import quote
from pcr_service.api.schemas.arrays import MatrixWithNulls, Vector
from pcr_service.records.datasets import DatasetId
from pcr_service.tables.selection import Names

MeasuredTargets = TypeAliasType(
    "MeasuredTargets", Annotated[dict[str, Vector], Field(min_length=1)]
)

_REFERENCE_FIELDS = ("dataset", "files")
_INLINE_FIELDS = ("X", "feature_names", "y", "targets")


class DatasetReference(BaseModel):
    """A stored dataset. Its columns are matched to the model's by name, and others are ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    id: DatasetId


class SamplesRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    X: MatrixWithNulls | None = Field(
        default=None,
        description="The features: one row of numbers for each sample. A cell may be null if the "
        "model has the `impute` step.",
    )
    feature_names: Names | None = Field(
        default=None,
        description="A distinct name for each column of `X`. A fit calls them `x1`, `x2`, … by "
        "default. Later requests match them by name, or without names must keep the fit's order.",
    )
    dataset: DatasetReference | None = Field(default=None, description="In place of `X`.")

    @model_validator(mode="after")
    def _check_one_source(self) -> Self:
        if not (references := self._given(_REFERENCE_FIELDS)):
            if self.X is None:
                raise ValueError("send the samples as either X or dataset; neither was given")
        elif others := " and ".join(references[1:] + self._given(_INLINE_FIELDS)):
            raise ValueError(f"{references[0]} takes the place of {others}; send only one")
        return self

    def _given(self, fields: tuple[str, ...]) -> list[str]:
        values = vars(self)  # `getattr` is slow for a field that this request does not have
        return [name for name in fields if values.get(name) is not None]

    def matrix(self) -> MatrixWithNulls:
        """`X`, which every request without a dataset has."""
        return cast("MatrixWithNulls", self.X)


class MeasuredSamplesRequest(SamplesRequest):
    y: Vector | None = Field(
        default=None, description="One outcome, with a number for each row. It is named `y`."
    )
    targets: MeasuredTargets | None = Field(
        default=None, description="In place of `y`: one or more outcomes, by name."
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
        if self.X is not None and (self.y is None) == (self.targets is None):
            given = "neither was given" if self.y is None else "both were given"
            raise ValueError(f"send the outcome as either y or targets; {given}")
        return self

    def named_targets(self) -> dict[str, Vector]:
        return {"y": self.y} if self.y is not None else self.targets or {}
