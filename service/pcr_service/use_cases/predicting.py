"""Predictions, and the means to judge them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pyarrow as pa
from typing_extensions import TypeAliasType

from pcr_core import Model
from pcr_core.linalg.arrays import Floats
from pcr_core.trust.distances import Distances
from pcr_core.trust.intervals import Interval
from pcr_service.records.models import Encoding
from pcr_service.tables.samples import samples_to_predict
from pcr_service.tables.table import Table
from pcr_service.tables.writing import Column

Extra = TypeAliasType("Extra", Literal["distances", "scores"])


@dataclass(slots=True)
class Prediction:
    """Every array has a row for each sample. The service fits `y` as a matrix, so all are 2-D."""

    values: Floats
    interval: Interval | None
    distances: Distances | None
    scores: Floats | None
    row_labels: pa.Array | None = None
    label_column: str = ""


def predict_arrays(
    model: Model,
    X: Floats,
    feature_names: Sequence[str] | None,
    *,
    level: float | None,
    include: Collection[Extra],
) -> Prediction:
    interval = None if level is None else model.interval(X, level, feature_names)
    return Prediction(
        interval.predictions if interval else model.predict(X, feature_names),
        interval,
        model.distances(X, feature_names) if "distances" in include else None,
        model.transform(X, feature_names) if "scores" in include else None,
    )


def predict_table(
    model: Model,
    encoding: Encoding,
    table: Table,
    *,
    level: float | None,
    include: Collection[Extra],
) -> Prediction:
    samples = samples_to_predict(table, np.arange(table.n_rows), model, encoding)
    with samples.placing_errors():
        prediction = predict_arrays(
            model, samples.X, samples.feature_names, level=level, include=include
        )
    if samples.label_column is None:
        return prediction
    heading = table.names[samples.label_column]
    return replace(prediction, row_labels=samples.labels(), label_column=heading)


def as_columns(prediction: Prediction, model: Model) -> Iterator[Column]:
    """The prediction as a flat table."""
    n_rows, interval, distances = len(prediction.values), prediction.interval, prediction.distances
    if prediction.row_labels is not None:
        yield prediction.label_column or "label", prediction.row_labels.cast(pa.string())
    yield from zip(model.target_names, prediction.values.T, strict=True)
    if interval:
        for target, name in enumerate(model.target_names):
            yield f"{name}_lower", interval.lower[:, target]
            yield f"{name}_upper", interval.upper[:, target]
        yield "interval_kind", [interval.kind] * n_rows
    if distances:
        yield "t2", distances.t2
        yield "t2_limit", np.full(n_rows, distances.t2_limit)
        if distances.q is not None:
            yield "q", distances.q
            yield "q_limit", np.full(n_rows, distances.q_limit)
        yield "outside", np.isin(np.arange(n_rows), distances.outside)
    if prediction.scores is not None:
        for component, scores in zip(model.components, prediction.scores.T, strict=True):
            yield f"score_{component}", scores
