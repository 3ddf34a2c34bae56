"""Fitting a model and storing it. Once either function returns, the model is on disk."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

import numpy as np

import pcr_core
from pcr_core import FitSpec, Model
from pcr_core.folds import Custom, Grouped
from pcr_service.errors import TableError
from pcr_service.ids import new_id
from pcr_service.records import ModelSummary, Notice, RowLabels
from pcr_service.storage.models import ModelStore
from pcr_service.tables.grid import Floats
from pcr_service.tables.options import Limits
from pcr_service.tables.samples import Samples, doubtful_levels, read_outcomes, samples_to_fit
from pcr_service.tables.selection import ColumnChoice, find_columns
from pcr_service.tables.table import Table


def fit_arrays(
    store: ModelStore,
    X: Floats,
    targets: Mapping[str, Floats],
    spec: FitSpec,
    *,
    feature_names: Sequence[str] | None,
    labels: dict[str, str],
) -> ModelSummary:
    model = _fit(X, targets, spec, feature_names)
    summary = _summarise(model, labels)
    store.save(model, summary)
    return summary


def fit_table(
    store: ModelStore,
    table: Table,
    choice: ColumnChoice,
    spec: FitSpec,
    limits: Limits,
    *,
    dataset_id: str,
    labels: dict[str, str],
) -> ModelSummary:
    outcomes, groups = read_outcomes(table, choice.targets), _groups_column(table, spec)
    taken = outcomes.columns if groups is None else [*outcomes.columns, groups]
    samples, encoding = samples_to_fit(
        table, outcomes.rows, choice, taken, limits, allow_missing=spec.accepts_missing
    )
    spec = _with_folds_for(samples, spec, groups)
    with samples.placing_errors():
        model = _fit(samples.X, outcomes.by_name, spec, samples.feature_names)
    summary = _summarise(model, labels, dataset_id, [*outcomes.notices, *doubtful_levels(encoding)])
    store.save(model, summary, (encoding, RowLabels(labels=samples.labels_or_places())))
    return summary


def _fit(
    X: Floats, targets: Mapping[str, Floats], spec: FitSpec, feature_names: Sequence[str] | None
) -> Model:
    Y = np.column_stack(list(targets.values()))
    return pcr_core.fit(X, Y, spec, feature_names=feature_names, target_names=list(targets))


def _summarise(
    model: Model,
    labels: dict[str, str],
    dataset_id: str | None = None,
    table_notices: Sequence[Notice] = (),
) -> ModelSummary:
    now = datetime.now(UTC)
    return ModelSummary.of(
        model,
        model_id=new_id(now),
        created_at=now,
        labels=labels,
        dataset_id=dataset_id,
        table_notices=table_notices,
    )


def _groups_column(table: Table, spec: FitSpec) -> int | None:
    if isinstance(spec.cv, Grouped) and isinstance(spec.cv.groups, str):
        return find_columns(table, [spec.cv.groups], "cv.groups")[0]
    return None


def _with_folds_for(samples: Samples, spec: FitSpec, groups_column: int | None) -> FitSpec:
    """Give the core one group or fold for each row that it will see."""
    per_row: Sequence[int | str]
    match spec.cv:
        case Grouped() if groups_column is not None:
            field, per_row = "groups", _read_groups(samples, groups_column)
        case Grouped(groups=given) | Custom(assignments=given) if (
            len(given) == samples.table.n_rows
        ):
            field = "groups" if isinstance(spec.cv, Grouped) else "assignments"
            per_row = [given[row] for row in samples.rows.tolist()]
        case _:
            return spec
    return spec.model_copy(update={"cv": spec.cv.model_copy(update={field: tuple(per_row)})})


def _read_groups(samples: Samples, column: int) -> list[str]:
    groups = samples.spell(column)
    if "" in groups:
        cell = samples.table.cell(samples.rows[groups.index("")], column)
        raise TableError(
            "missing_value", f"There is no group at {cell}. Every row needs one.", field="cv.groups"
        )
    return groups
