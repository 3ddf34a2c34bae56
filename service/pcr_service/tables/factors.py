"""Columns of categories: the levels that a fit finds, and each row's level in a later table."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from pcr_core import FitSpec
from pcr_core.errors import quote, quote_some
from pcr_core.linalg.arrays import Floats, Indexes
from pcr_service.errors import TableError
from pcr_service.records.models import Encoding, Notice
from pcr_service.tables.names import NameIndex, as_number
from pcr_service.tables.numbers import MISSING_SPELLINGS
from pcr_service.tables.table import Table
from pcr_service.tables.text import factorize, spell_numbers

BOOLEAN_LEVELS = ("false", "true")

# Past these, a text column is more likely a note or a sample's name than a factor.
_FEW_LEVELS = 5
_MOST_LEVELS = 100
_LEAST_ROWS_PER_LEVEL = 4


def indicator_names(factor: str, levels: Sequence[str]) -> dict[str, str]:
    """Each level's feature. Of two levels, the second says it all, and both would count double."""
    return {level: f"{factor}={level}" for level in (levels[1:] if len(levels) == 2 else levels)}


def find_levels(table: Table, rows: Indexes, column: int, *, is_declared: bool) -> list[str]:
    cells, name = table.categories(column).take(rows), quote(table.names[column])
    levels: list[str] = sorted(filter(None, cells.unique().to_pylist()))
    most = np.clip(len(rows) // _LEAST_ROWS_PER_LEVEL, _FEW_LEVELS, _MOST_LEVELS)
    if not levels:
        raise TableError("empty_feature", f"{name} has no values. Add it to dataset.exclude.")
    if len(levels) > most and not is_declared:
        raise TableError(
            "too_many_levels",
            f"{name} has {len(levels):,} different texts in {len(rows):,} rows, such as "
            f'{quote(levels[0])}. Add "exclude": [{name}] to dataset, or "factors": [{name}] to '
            "make a feature of each.",
        )
    return levels


def refuse_in_a_spectrum(factors: Sequence[str], spec: FitSpec) -> None:
    """A step along the row would take their columns of 0 and 1 for wavelengths."""
    steps = [step.step for step in spec.preprocessing if step.uses_whole_row]
    if factors and steps:
        raise TableError(
            "factor_in_spectrum",
            f"The {steps[0]} step treats all features as one spectrum, but they include the "
            f'categories in {quote_some(factors)}. Add "exclude": [{quote_some(factors)}] to '
            "dataset, or leave the step out.",
            field="preprocessing",
        )


def doubtful_levels(encoding: Encoding) -> Iterator[Notice]:
    """`NA` may be North America, and 1.10 the lot after 1.9. The caller should know."""
    for factor, levels in encoding.factors.items():
        if doubtful := [level for level in levels if level.lower() in MISSING_SPELLINGS]:
            yield Notice(
                code="level_or_missing",
                message=f"{quote_some(doubtful)} in {quote(factor)} was taken for a level. "
                "If it means that the value is missing, empty those cells.",
            )
        times = Counter(filter(None, map(as_number, levels)))
        if twins := [level for level in levels if times[as_number(level) or ""] > 1]:
            yield Notice(
                code="levels_of_one_value",
                message=f"{quote_some(twins)} in {quote(factor)} were kept apart as levels, though "
                "some are equal as numbers. If they mean the same, spell them alike.",
            )


def one_hot(
    table: Table, rows: Indexes, column: int, wanted: list[str], known: Sequence[str] | None
) -> Floats:
    """A column for each `wanted` level, with NaN in rows that have none. The fit saw `known`."""
    # A model fitted on JSON or on a stream knows only the levels that its features are named for.
    is_boolean = len(wanted) == 1 and wanted[0].lower() in BOOLEAN_LEVELS
    levels = known or (BOOLEAN_LEVELS if is_boolean else wanted)
    index = NameIndex(levels)
    # A fit keeps `Aa` apart from `AA`, so a prediction must too.
    find = index.find_same_value if known else index.find
    cells, codes = factorize(table.spell(column).take(rows))

    def find_place(code: int, cell: str) -> float:
        if (place := find(cell) if cell else np.nan) is not None:
            return place
        row = rows[(codes == code).argmax()]
        if column not in table.first_words and all(map(as_number, levels)):
            # Among numbers, NA is a gap and 1,200.0 is 1200.
            [value] = spell_numbers(table.numbers[column, row : row + 1]).to_pylist()
            if (place := find(value) if value else np.nan) is not None:
                return place
        raise _unknown_level(table, row, column, levels, has_only_names=not known)

    places = np.array([[find_place(*each)] for each in enumerate(cells.to_pylist())])
    encoded = np.where(np.isnan(places), np.nan, places == list(map(index.find, wanted)))
    return encoded.take(codes, axis=0)


def _unknown_level(
    table: Table, row: int, column: int, levels: Sequence[str], *, has_only_names: bool
) -> TableError:
    remedy = "fit again with samples of that level"
    if has_only_names:
        feature = quote(f"{table.names[column]}={levels[-1]}")
        remedy = (
            "fit again from a dataset: feature_names do not say which other levels a fit saw. If "
            f"it saw this one, you can send features such as {feature} as columns of 0 and 1"
        )
    return TableError(
        "unknown_level",
        f"The level {quote(table.spell(column)[row].as_py())} at {table.cell(row, column)} is new "
        f"to the model, which knows {quote_some(levels)}. Mend the cell, or {remedy}.",
    )
