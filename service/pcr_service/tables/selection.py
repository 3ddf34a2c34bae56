"""Which columns of a table are the targets and the features of a fit."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypeAliasType

from pcr_core.errors import quote, quote_some
from pcr_service.errors import TableError
from pcr_service.records.models import Notice
from pcr_service.tables.columns import is_label_heading
from pcr_service.tables.table import Table

_SHORTEST_RUN = 20
_NUMBERED = re.compile(r"(\D*)\d+(?:[.,]\d+)?(?:[eE][-+]\d+)?(\D*|\s*cm\^?-1)")

Names = Annotated[list[str], Field(fail_fast=True)]


class ColumnRange(BaseModel):
    """Neighbouring columns, with both ends included."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    first: str = Field(description="The name of the column at one end.")
    last: str = Field(description="The name of the column at the other end.")


NameOrRange = TypeAliasType("NameOrRange", str | ColumnRange)
_Columns = Annotated[list[NameOrRange], Field(fail_fast=True)]


class ColumnChoice(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    targets: Names = Field(min_length=1, description="The columns to predict.")
    features: Annotated[_Columns, Field(min_length=1)] | None = Field(
        default=None,
        description="Names and ranges. By default, every column that is not a target, a row "
        "label, `cv.groups` or excluded.",
    )
    exclude: _Columns | None = Field(
        default=None, description="Names and ranges that are not to be features."
    )
    factors: Names = Field(
        default_factory=list,
        description="Features to one-hot encode even though they hold numbers or many levels.",
    )


def find_columns(table: Table, names: Sequence[str], field: str) -> list[int]:
    places = table.index.find_each(names)
    if unknown := [name for name, place in zip(names, places, strict=True) if place is None]:
        names_a_row = 0 in table.text and table.text[0].index(unknown[0]).as_py() >= 0
        hint = " If each sample is a column, upload with ?features_in=rows." if names_a_row else ""
        raise TableError(
            "unknown_column",
            f"The table has no column {quote_some(unknown)}. It has {quote_some(table.names)}."
            + hint,
            field=field,
        )
    return [place for place in places if place is not None]


def choose_features(table: Table, choice: ColumnChoice, taken: Collection[int]) -> list[int]:
    """The feature columns, given those that are `taken` as targets or groups."""
    _refuse_repeats(table, choice.targets, "dataset.targets")
    _refuse_repeats(table, choice.features or [], "dataset.features")
    excluded = set(_expand(table, choice.exclude or [], "dataset.exclude"))
    if choice.features is None:
        unwanted = {*taken, *table.labels, *excluded, *filter(table.is_constant_text, table.text)}
        features = [column for column in range(len(table.names)) if column not in unwanted]
        if choice.exclude is None:
            _refuse_strays_beside_a_run(table, features)
    else:
        named = {table.index.find(item) for item in choice.features if isinstance(item, str)}
        _refuse_targets_as_features(table, choice.targets, named)
        unwanted = excluded | (set(taken) - named)  # a range passes over what is taken
        listed = _expand(table, choice.features, "dataset.features")
        features = [column for column in listed if column not in unwanted]
    if not features:
        raise TableError(
            "no_features",
            "No column is left to be a feature. If one was taken for row labels, name it in "
            "dataset.features.",
            field="dataset.features",
        )
    return features


def numbers_left_out(table: Table, choice: ColumnChoice) -> Iterator[Notice]:
    """A dose of 0, 1, 2 looks like a counter, and a year may be a trend. The caller should know."""
    settled = set(table.index.find_each(choice.targets))
    doubtful = [
        table.names[column]
        for column in table.labels
        if table.types[column] == "number"
        and column not in settled
        and not is_label_heading(table.names[column])
    ]
    if doubtful and choice.features is None:
        yield Notice(
            code="label_or_feature",
            message=f"The numbers in {quote_some(doubtful)} were taken for row labels. "
            "To fit on them, list them in dataset.features.",
        )


def _expand(table: Table, items: Sequence[str | ColumnRange], field: str) -> list[int]:
    columns: dict[int, None] = {}
    for item in items:
        ends = [item] if isinstance(item, str) else [item.first, item.last]
        places = find_columns(table, ends, field)
        columns |= dict.fromkeys(range(min(places), max(places) + 1))
    return list(columns)


def _refuse_repeats(table: Table, items: Sequence[str | ColumnRange], field: str) -> None:
    """Ranges may overlap, but a name that stands twice is most likely a slip for another."""
    times = Counter(find_columns(table, [item for item in items if isinstance(item, str)], field))
    if repeated := [table.names[column] for column, count in times.items() if count > 1]:
        message = f"{field} repeats {quote_some(repeated)}; name each column once."
        raise TableError("repeated_name", message, field=field)


def _refuse_targets_as_features(
    table: Table, targets: Sequence[str], features: Collection[int | None]
) -> None:
    for target in targets:
        if table.index.find(target) in features:
            raise TableError(
                "target_is_feature",
                f"{quote(target)} is both a target and a feature, so it would predict itself.",
                field="dataset.features",
            )


def _refuse_strays_beside_a_run(table: Table, features: list[int]) -> None:
    """Beside a spectrum, other numbers are usually other outcomes, which new samples will lack."""
    numeric = [table.names[column] for column in features if table.types[column] == "number"]
    runs, strays = [], []
    for pattern, group in itertools.groupby(numeric, _numbering):
        names = list(group)
        if pattern is not None and len(names) >= _SHORTEST_RUN:
            runs.append(names)
        else:
            strays += names
    if runs and strays:
        run = max(runs, key=len)
        first, last = quote(run[0]), quote(run[-1])
        raise TableError(
            "ambiguous_features",
            f"Beside the {len(run)} numbered columns from {first} to {last}, the table has "
            f"{quote_some(strays)}. If those are other outcomes, using them as features would make "
            'the model look better than it is. To leave them out, add "features": '
            f'[{{"first": {first}, "last": {last}}}] to dataset. To use them, add "exclude": [].',
            field="dataset.features",
        )


def _numbering(name: str) -> tuple[str, ...] | None:
    """What stands around the number in a name such as `900`, `wl7` or `NIR.900 nm`."""
    match = _NUMBERED.fullmatch(name)
    return match.groups() if match else None
