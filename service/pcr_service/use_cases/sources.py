"""Where a fit's rows come from. A source is small and picklable, and turns into a checked plan.

The server plans every fit, to refuse bad input at once and to learn the cost. A heavy fit then
drops that plan and makes it again in its own process, so that it holds no table while it waits.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
import pyarrow as pa

import pcr_core
from pcr_core import FitSpec, Model
from pcr_core.cost import Cost
from pcr_core.folds.schemes import Custom, Grouped
from pcr_core.linalg.arrays import Floats
from pcr_core.progress import ProgressCallback
from pcr_service.errors import TableError
from pcr_service.records.models import Encoding, Notice
from pcr_service.settings import Settings
from pcr_service.storage.opening import Store
from pcr_service.tables.factors import doubtful_levels, refuse_in_a_spectrum
from pcr_service.tables.leaks import leak_notices
from pcr_service.tables.options import Limits
from pcr_service.tables.samples import Samples, read_outcomes, samples_to_fit
from pcr_service.tables.selection import ColumnChoice, find_columns, numbers_left_out
from pcr_service.tables.table import Table


@dataclass(frozen=True)
class Fitted:
    """A model, and what its source adds to the record. It is pickled, to leave a fit's process."""

    model: Model
    notices: Sequence[Notice] = ()
    dataset_id: str | None = None
    table_facts: tuple[Encoding, pa.Array] | None = None
    """With a label for each training row."""


@dataclass(frozen=True)
class Plan:
    """A fit that has passed every check that needs no fitting. It is never pickled."""

    run: Callable[[ProgressCallback], Fitted]
    cost: Cost
    """With the rows that it holds."""
    always_heavy: bool = False


class Source(Protocol):
    @property
    def nbytes(self) -> int:
        """The memory that it holds while it waits."""

    def plan(self, spec: FitSpec, store: Store, settings: Settings) -> Plan:
        """Check what can be checked without fitting, and estimate the cost. It may block."""


@dataclass(frozen=True)
class Arrays:
    X: Floats
    targets: Mapping[str, Floats]
    feature_names: Sequence[str] | None

    @property
    def nbytes(self) -> int:
        return self.X.nbytes + sum(values.nbytes for values in self.targets.values())

    def plan(self, spec: FitSpec, store: Store, settings: Settings) -> Plan:
        return self.plan_fit(spec)

    def plan_fit(self, spec: FitSpec) -> Plan:
        Y, names = np.column_stack(list(self.targets.values())), list(self.targets)
        features = self.feature_names
        cost = pcr_core.check_fit(self.X, Y, spec, feature_names=features, target_names=names)
        fit = partial(pcr_core.fit, self.X, Y, spec, feature_names=features, target_names=names)
        return Plan(
            lambda progress: Fitted(fit(progress=progress)), cost + Cost(self.nbytes + Y.nbytes, 0)
        )


@dataclass(frozen=True)
class Dataset:
    dataset_id: str
    choice: ColumnChoice
    nbytes: int = 0

    def plan(self, spec: FitSpec, store: Store, settings: Settings) -> Plan:
        table = store.datasets.load(self.dataset_id)
        limits = Limits(settings.max_table_cells, settings.max_unpacked_bytes)
        return plan_table(table, self.choice, spec, limits, self.dataset_id)


def plan_table(
    table: Table, choice: ColumnChoice, spec: FitSpec, limits: Limits, dataset_id: str | None = None
) -> Plan:
    outcomes, groups = read_outcomes(table, choice.targets), _groups_column(table, spec)
    taken = outcomes.columns if groups is None else [*outcomes.columns, groups]
    samples, encoding = samples_to_fit(
        table, outcomes.rows, choice, taken, limits, allow_missing=spec.accepts_missing
    )
    refuse_in_a_spectrum(list(encoding.factors), spec)
    arrays = Arrays(samples.X, outcomes.by_name, samples.feature_names)
    with samples.placing_errors():
        plan = arrays.plan_fit(_with_folds_for(samples, spec, groups))

    def run(progress: ProgressCallback) -> Fitted:
        with samples.placing_errors():
            model = plan.run(progress).model
        notices = [*outcomes.notices, *doubtful_levels(encoding)]
        notices += [*numbers_left_out(table, choice), *leak_notices(samples, spec)]
        return Fitted(model, notices, dataset_id, (encoding, samples.labels_or_places()))

    # The table stays, and reading it took as much again.
    return Plan(run, plan.cost + Cost(2 * table.nbytes, 0))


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
    groups: list[str] = samples.table.categories(column).take(samples.rows).to_pylist()
    if "" in groups:
        cell = samples.table.cell(samples.rows[groups.index("")], column)
        raise TableError(
            "missing_value", f"There is no group at {cell}. Every row needs one.", field="cv.groups"
        )
    return groups
