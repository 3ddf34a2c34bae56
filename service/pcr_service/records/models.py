"""What is kept about a model beside its state."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Self

from pydantic import Field
from typing_extensions import TypeAliasType

from pcr_core import Accuracy, Model
from pcr_core.findings import Details
from pcr_core.linalg.arrays import Floats
from pcr_core.model.fitted import Candidate
from pcr_core.spec import MethodSpec
from pcr_service.records.base import DamagedIds, NextCursor, Record

ModelId = Annotated[
    str, Field(description="The model's id.", examples=["064135a1c2d3e49f3b7a60c4d81e25f7"])
]
ModelReference = Annotated[
    str, Field(description="A model's id, or an alias.", examples=["production"])
]
_LabelText = Annotated[str, Field(max_length=1000)]
Labels = TypeAliasType("Labels", Annotated[dict[_LabelText, _LabelText], Field(max_length=100)])


class TargetSummary(Record):
    """The fitted equation for one target, and its errors in the target's units."""

    intercept: float | None = Field(
        description="The prediction for a row of zeros. Null for a kernel model."
    )
    coefficients: list[float] | None = Field(
        description="One for each feature, in the units of the columns before `scale`. "
        "Null for a kernel model."
    )
    std_errors: list[float] | None = Field(
        description="The coefficients' standard errors, for linear PCR in variance order. They "
        "hold the components fixed and ignore the bias, so they are no test of significance."
    )
    rmse: float = Field(description="Root mean squared error on the training rows.")
    r2: float = Field(description="R² on the training rows.")
    cv_error: float | None = Field(
        description="The model's cross-validated RMSE. Null when nothing was cross-validated."
    )
    cv_rmse: list[float] | None = Field(
        description="Item k is the cross-validated RMSE with k components; item 0 predicts the "
        "training fold's mean. Null for ridge, and when nothing was cross-validated."
    )

    @classmethod
    def of(cls, model: Model, target: int) -> Self:
        def pick(by_target: Floats | None) -> object:
            return None if by_target is None else by_target[..., target].tolist()

        return cls.model_validate(
            {
                "intercept": pick(model.intercepts),
                "coefficients": pick(model.coefficients),
                "std_errors": pick(model.std_errors),
                "rmse": pick(model.rmse),
                "r2": pick(model.r2),
                "cv_error": pick(model.cv_error),
                "cv_rmse": pick(model.cv_rmse),
            }
        )


class Notice(Record):
    """Something about the data or the fit that deserves a look."""

    code: str = Field(description="A stable name for the kind of notice.")
    message: str = Field(description="What was seen, and what to do about it.")


class _ModelFacts(Record):
    model_id: ModelId
    created_at: datetime = Field(description="When the model was stored, in UTC.")
    labels: Labels = Field(description="The tags that were sent with the fit.")
    method: MethodSpec = Field(description="The method, with the settings that were chosen.")
    dataset_id: str | None = Field(
        default=None,
        description="The dataset that it was fitted on, which it does not need. Null for JSON.",
    )
    n_samples: int = Field(description="The number of training rows.")
    n_components: int = Field(description="The number of components kept.")


class TuningCandidate(Record):
    """A setting that cross-validation tried."""

    method: MethodSpec = Field(description="The method at this setting.")
    n_components: int | None = Field(
        description="The number of components with which it competed. Null for ridge."
    )
    cv_error: dict[str, float] = Field(description="Its cross-validated RMSE for each target.")

    @classmethod
    def of(cls, candidate: Candidate, target_names: Sequence[str]) -> Self:
        cv_error = dict(zip(target_names, candidate.cv_error, strict=True))
        return cls(method=candidate.method, n_components=candidate.n_components, cv_error=cv_error)


class ModelSummary(Details, _ModelFacts):
    """A fitted model: its equation, its errors and any notices."""

    components: list[int] = Field(
        description="The kept components in the order of use, numbered from 1 as they were found."
    )
    feature_names: list[str] = Field(description="The features, in column order.")
    explained_variance_ratio: list[float] = Field(
        description="Each kept component's share of the features' total variance."
    )
    targets: dict[str, TargetSummary] = Field(description="The results for each target, by name.")
    tuning: list[TuningCandidate] | None = Field(
        description="Every setting that was tried. Null unless one was chosen by cross-validation."
    )
    notices: list[Notice] = Field(description="What a careful analyst would point out.")

    @classmethod
    def of(
        cls,
        model: Model,
        *,
        model_id: str,
        created_at: datetime,
        labels: dict[str, str],
        dataset_id: str | None,
        table_notices: Sequence[Notice],
    ) -> Self:
        return cls(
            model_id=model_id,
            created_at=created_at,
            labels=labels,
            dataset_id=dataset_id,
            method=model.method,
            n_samples=model.n_samples,
            n_components=model.n_components,
            components=list(model.components),
            feature_names=list(model.feature_names),
            explained_variance_ratio=model.explained_variance_ratio.tolist(),
            targets={
                name: TargetSummary.of(model, target)
                for target, name in enumerate(model.target_names)
            },
            tuning=[TuningCandidate.of(tried, model.target_names) for tried in model.tuning]
            or None,
            **dict(model.details),
            notices=[
                *table_notices,
                *(Notice(code=notice.code, message=notice.message) for notice in model.notices),
            ],
        )


class ModelEntry(_ModelFacts):
    """A model as a listing shows it."""

    n_features: int = Field(description="The number of features.")
    target_names: list[str] = Field(description="What the model predicts.")

    @classmethod
    def of(cls, summary: ModelSummary) -> Self:
        facts = {name: getattr(summary, name) for name in _ModelFacts.model_fields}
        return cls(
            **facts, n_features=len(summary.feature_names), target_names=list(summary.targets)
        )


class Evaluation(Record):
    """A model's errors on a test set."""

    n_samples: int = Field(description="The number of rows that were compared.")
    targets: dict[str, Accuracy] = Field(description="The errors for each target, by name.")
    notices: list[Notice] = Field(description="Anything to know, such as rows that were left out.")


class Encoding(Record):
    """How a table's columns became a model's features. Any other feature is a column of numbers."""

    factors: dict[str, list[str]] = Field(default_factory=dict)
    """The levels of each column that was one-hot encoded."""
    label_column: str | None = None


class ModelPage(Record):
    """One page of the stored models, newest first."""

    models: list[ModelEntry] = Field(description="The models on this page.")
    damaged: DamagedIds
    next_cursor: NextCursor
