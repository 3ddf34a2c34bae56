"""What a table's labels show of its folds: dates out of order, and samples measured again.

The core sees only numbers, so it can tell neither.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from pcr_core import FitSpec
from pcr_core.errors import quote
from pcr_core.folds.schemes import Custom, Forward, Grouped, make_folds
from pcr_core.linalg.arrays import evenly_spaced
from pcr_core.search.choice import needs_folds
from pcr_service.records.models import Notice
from pcr_service.tables.samples import Samples

_ROWS_JUDGED = 5_000
# The year, and whatever follows it. Before it, a day cannot be told from a month.
_FROM_THE_YEAR = re.compile(
    r"(?i)(?:[^:]*[-/. ])?(\d{4})(?:(?:[-/.]|[- :]?[qm])(\d\d?)(?:[-/.](\d\d?))?)?(?!\d)"
)


def leak_notices(samples: Samples, spec: FitSpec) -> Iterator[Notice]:
    table = samples.table
    labels = [column for column in table.labels if table.names[column] not in samples.feature_names]
    dates = [column for column in labels if table.types[column] == "date"]
    if isinstance(spec.cv, Forward):
        if dates and all(falls := [_first_fall(samples, column) for column in dates]):
            yield Notice(
                code="dates_out_of_order",
                message=f"The forward scheme takes the rows to run from oldest to newest, but "
                f"{falls[0]}. Folds that learn from the future make the cross-validated error too "
                "low; sort the file by date.",
            )
    elif needs_folds(spec) and not isinstance(spec.cv, Grouped | Custom):
        names = [column for column in labels if column not in dates]
        repeats = (_repeated_across_folds(samples, column, spec) for column in names)
        yield from [notice for notice in repeats if notice][:1]


def _first_fall(samples: Samples, column: int) -> str | None:
    rows = samples.rows[evenly_spaced(len(samples.rows), _ROWS_JUDGED)]
    dates = [
        ([int(part) for part in match.groups() if part], cell, row)
        for row, cell in zip(rows, samples.table.spell(column).take(rows).to_pylist(), strict=True)
        if (match := _FROM_THE_YEAR.match(cell))
    ]
    for (before, earlier, _), (after, later, row) in pairwise(dates):
        if after < before:
            return f"{quote(later)} at {samples.table.cell(row, column)} follows {quote(earlier)}"
    return None


def _repeated_across_folds(samples: Samples, column: int, spec: FitSpec) -> Notice | None:
    table, rows = samples.table, samples.rows[:_ROWS_JUDGED]
    labels = table.spell(column).take(rows)
    if len(labels.unique()) in (1, len(labels)):
        return None
    folds = make_folds(spec.cv, len(samples.rows)).fold_of_row()
    first_seen: dict[str, int] = {}
    for place, label in enumerate(labels.to_pylist()):
        if label and folds[first := first_seen.setdefault(label, place)] != folds[place]:
            name = quote(table.names[column])
            return Notice(
                code="repeated_labels",
                message=f"{name} is {quote(label)} in both {table.places.row(rows[first])} and "
                f"{table.places.row(rows[place])}, which are in different folds. If such rows "
                "measure one sample, the cross-validated error is too low; keep them together "
                f'with "cv": {{"scheme": "grouped", "groups": {name}}}.',
            )
    return None
