"""The rows that the core is given from a table: to fit, to predict or to evaluate."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pcr_core import Model, PcrError
from pcr_core.errors import quote_some
from pcr_core.linalg.arrays import Floats, Indexes
from pcr_service.errors import TableError
from pcr_service.records.models import Encoding, Notice
from pcr_service.tables.factors import find_levels, indicator_names
from pcr_service.tables.features import read_features, read_numbers
from pcr_service.tables.options import Limits
from pcr_service.tables.reading import Needs
from pcr_service.tables.selection import ColumnChoice, choose_features, find_columns
from pcr_service.tables.table import Table
from pcr_service.tables.text import is_empty

_CORE_ROW = re.compile(r"[Rr]ow \d+( of X)?")


@dataclass(frozen=True)
class Samples:
    """Some `rows` of a table, as features."""

    table: Table
    rows: Indexes
    X: Floats
    feature_names: Sequence[str]
    label_column: int | None

    def labels(self) -> pa.Array | None:
        if self.label_column is None:
            return None
        labels = self.table.spell(self.label_column)
        return labels if len(self.rows) == len(labels) else labels.take(self.rows)

    def labels_or_places(self) -> pa.Array:
        if (labels := self.labels()) is None:
            return self.table.places.each_row(self.rows)
        lacks = is_empty(labels)
        return pc.replace_with_mask(labels, lacks, self.table.places.each_row(self.rows[lacks]))

    @contextmanager
    def placing_errors(self) -> Iterator[None]:
        """The core counts the rows of X from 0. Say where that is in the file."""
        try:
            yield
        except PcrError as error:
            if error.row is None:
                raise
            place = self.table.places.row(self.rows[error.row])
            message = _CORE_ROW.sub(f"{place} of the file", error.message, count=1)
            message = re.sub(r", counting from 0,?|, column \d+", "", message)
            raise TableError(error.code, message[0].upper() + message[1:]) from None


@dataclass(frozen=True)
class Outcomes:
    """The `rows` of a table that have every target, and those targets."""

    rows: Indexes
    columns: list[int]
    by_name: dict[str, Floats]
    notices: list[Notice]


def read_outcomes(table: Table, names: Sequence[str]) -> Outcomes:
    columns = find_columns(table, names, "dataset.targets")
    Y = read_numbers(table, columns)
    is_complete = ~np.isnan(Y).any(axis=1)
    first_left_out = table.places.row(int(is_complete.argmin()))
    notices = rows_without_target(names, int(is_complete.sum()), table.n_rows, first_left_out)
    by_name = dict(zip(names, Y[is_complete].T, strict=True))
    return Outcomes(np.flatnonzero(is_complete), columns, by_name, notices)


def rows_without_target(
    names: Sequence[str], n_kept: int, n_rows: int, first_left_out: str
) -> list[Notice]:
    """The notice, if any rows were left out. If all were, a refusal."""
    if not n_kept:
        raise TableError(
            "no_targets", f"No row has a value for {quote_some(names)}.", field="dataset.targets"
        )
    message = (
        f"Left out {n_rows - n_kept:,} of {n_rows:,} rows for lack of a target value. "
        f"The first is {first_left_out}."
    )
    return [Notice(code="rows_without_target", message=message)] if n_kept < n_rows else []


def samples_to_fit(
    table: Table,
    rows: Indexes,
    choice: ColumnChoice,
    taken: Collection[int],
    limits: Limits,
    *,
    allow_missing: bool,
) -> tuple[Samples, Encoding]:
    columns = choose_features(table, choice, taken)
    declared = set(find_columns(table, choice.factors, "dataset.factors"))
    names: list[str] = []
    factors = {}
    for column in columns:
        name = table.names[column]
        if column in declared or table.types[column] == "text":
            factors[name] = find_levels(table, rows, column, is_declared=column in declared)
            names += indicator_names(name, factors[name]).values()
        else:
            names.append(name)
    limits.check_shape(len(rows), len(names))

    X = read_features(table, rows, names, factors, allow_missing=allow_missing)
    label = _first_label(table, {*columns, *table.index.find_each(choice.targets)})
    encoding = Encoding(factors=factors, label_column=None if label is None else table.names[label])
    return Samples(table, rows, X, names, label), encoding


def needs_of(model: Model, encoding: Encoding) -> Needs:
    label = [] if encoding.label_column is None else [encoding.label_column]
    return Needs(model.required_features, [*label, *_factors_of(model, encoding)])


def samples_to_predict(table: Table, rows: Indexes, model: Model, encoding: Encoding) -> Samples:
    """Read by the model's own names and levels. The roles that this table suggests play no part."""
    names = model.required_features
    X = read_features(
        table, rows, names, encoding.factors, allow_missing=model.spec.accepts_missing
    )
    label = None if encoding.label_column is None else table.index.find(encoding.label_column)
    if label is None and table.labels:
        known = [*model.feature_names, *model.target_names, *_factors_of(model, encoding)]
        label = _first_label(table, set(map(table.index.find, known)))
    return Samples(table, rows, X, names, label)


def _factors_of(model: Model, encoding: Encoding) -> list[str]:
    """A model fitted on JSON shows its factors only in names such as `League=N`."""
    implied = (name.partition("=")[0] for name in model.feature_names if "=" in name)
    return list(encoding.factors or dict.fromkeys(implied))


def _first_label(table: Table, in_use: Collection[int | None]) -> int | None:
    return next((column for column in table.labels if column not in in_use), None)
