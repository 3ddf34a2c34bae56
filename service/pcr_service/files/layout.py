"""The part that each column plays in a fit, and whether every file can play it."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from pcr_core.errors import quote, quote_some, shorten
from pcr_service.errors import TableError
from pcr_service.files.access import quote_path
from pcr_service.files.as_table import read_head
from pcr_service.files.parquet import Footer, is_numeric
from pcr_service.records.models import Notice
from pcr_service.tables.factors import BOOLEAN_LEVELS, indicator_names
from pcr_service.tables.selection import (
    ColumnChoice,
    choose_features,
    find_columns,
    numbers_left_out,
)
from pcr_service.tables.table import Table

# Measured at a fit's peak: so many copies of a cell, with its offset, are held at once.
_COPIES_OF_A_LEVEL = 3
_COPIES_OF_A_LABEL = 6  # on its way to the store, too
_OFFSET_BYTES = 8
_GROUP_BYTES = 80  # the core takes a Python string for each row
_FOLDER_KEY = re.compile(r"/([^/=]+)=([^/]*)(?=/)")
_DATASET_FIELD = re.compile(
    r"\bdataset(?=\.(targets|features|exclude|factors)\b)|(?<=\] to )dataset"
)


@dataclass(frozen=True)
class Layout:
    """Columns, by the names that the files give them."""

    features: list[str]
    targets: list[str]
    types: dict[str, pa.DataType]
    """Of every column that the fit needs, as the first file has them."""
    levels: dict[str, int]
    """For each feature that is a factor, the number of levels in the first rows."""
    declared: list[str]
    """The factors that the request named."""
    label: str | None
    text_bytes: int
    """Roughly what the text of one row takes in a fit that loads it."""
    notices: list[Notice]

    @classmethod
    def choose(
        cls, footers: Sequence[Footer], choice: ColumnChoice, groups: str | None
    ) -> "Layout":
        head, columns = read_head(footers), footers[0].columns
        targets = find_columns(head, choice.targets, "files.targets")
        taken = targets + find_columns(head, [] if groups is None else [groups], "cv.groups")
        features = choose_features(head, choice, taken)
        declared = set(find_columns(head, choice.factors, "files.factors"))
        factors = {c for c in features if c in declared or head.types[c] == "text"}
        for column in [*targets, *features]:
            kind = columns.types[column]
            if pa.types.is_nested(kind) or not (column in factors or is_numeric(kind)):
                raise _not_numbers(head, column, kind)

        names, used = head.names, dict.fromkeys([*features, *taken])
        types = {names[column]: columns.types[column] for column in used}
        distinct = {footer.columns: footer for footer in reversed(footers)}
        for footer in reversed(distinct.values()):
            _check_agreement(footers[0], footer, types, takes_all=choice.features is None)
        labels = [
            column
            for column in head.labels
            if column not in used and all(names[column] in other.names for other in distinct)
        ][:1]
        return cls(
            features=[names[column] for column in features],
            targets=[names[column] for column in targets],
            types=types,
            levels={names[column]: len(head.spell(column).unique()) for column in factors},
            declared=[names[column] for column in declared & factors],
            label=names[labels[0]] if labels else None,
            text_bytes=_text_bytes(head, factors, taken[len(targets) :], labels),
            notices=[
                Notice(code=notice.code, message=reword(notice.message))
                for notice in (*numbers_left_out(head, choice), *_keys_left_out(footers, choice))
            ],
        )

    @property
    def n_features(self) -> int:
        """Once the factors are encoded, as far as the first rows tell."""
        return sum(self.levels.get(name, 1) for name in self.features)

    @property
    def open_factors(self) -> list[str]:
        """Those whose levels are not known until every row is read: all but the booleans."""
        factors = (name for name in self.features if name in self.levels)
        return [name for name in factors if not pa.types.is_boolean(self.types[name])]

    @property
    def spelt(self) -> set[str]:
        """The columns to load as text. As floats, long serial numbers would merge."""
        measured = {*self.features, *self.targets} - self.levels.keys()
        return {
            name
            for name, kind in self.types.items()
            if not is_numeric(kind) or (pa.types.is_integer(kind) and name not in measured)
        }

    @property
    def streamed_names(self) -> list[str]:
        """A boolean is read as 0 or 1, under the name that a dataset would give that feature."""
        return [
            indicator_names(name, BOOLEAN_LEVELS)["true"] if name in self.levels else name
            for name in self.features
        ]


def reword(message: str) -> str:
    """The rules for tables give their advice about a request's `dataset`."""
    return _DATASET_FIELD.sub("files", message)


def _text_bytes(head: Table, factors: Collection[int], groups: list[int], labels: list[int]) -> int:
    def size(cells: pa.Array) -> int:
        return _OFFSET_BYTES + int(pc.max(pc.binary_length(cells)).as_py())

    # A row that has no label is called by its place.
    names = [head.places.each_row(head.places.rows), *map(head.spell, labels)]
    levels = sum(size(head.spell(column)) for column in {*factors, *groups})
    return (
        _COPIES_OF_A_LABEL * max(map(size, names))
        + _COPIES_OF_A_LEVEL * levels
        + _GROUP_BYTES * len(groups)
    )


def _keys_left_out(footers: Sequence[Footer], choice: ColumnChoice) -> Iterator[Notice]:
    """Spark and pandas would make a column of the folders `site=north` and `site=south`."""
    pairs = {pair for footer in footers for pair in _FOLDER_KEY.findall(footer.file.name)}
    n_values = Counter(key for key, _ in pairs)
    keys = [key for key in n_values if n_values[key] > 1 and key not in footers[0].columns.names]
    if keys and choice.features is None:
        yield Notice(
            code="folder_keys_left_out",
            message=f"The folders are named by {quote_some(sorted(keys))}, which the files do not "
            "hold, so the fit does without. To fit on such a key, write it into the files.",
        )


def _not_numbers(head: Table, column: int, kind: pa.DataType) -> TableError:
    cells = head.text[column].to_pylist()
    row = next((row for row, cell in enumerate(cells) if cell), 0)
    return TableError(
        "not_a_number",
        f"Expected a number at {head.cell(row, column)}, got {quote(cells[row])}: the column has "
        f"the type {shorten(str(kind))}. Store it as numbers. If it is a feature, files.exclude "
        "leaves it out, and files.factors takes its cells for categories.",
    )


def _check_agreement(
    first: Footer, other: Footer, needed: dict[str, pa.DataType], *, takes_all: bool
) -> None:
    """Columns may come in any order, and numbers in any width."""
    types = dict(zip(other.columns.names, other.columns.types, strict=True))

    def differs(how: str, remedy: str) -> TableError:
        return TableError(
            "schemas_differ",
            f"Unlike {quote_path(first.file.name)}, {quote_path(other.file.name)} {how}. Write "
            f"the files with the same columns, or {remedy}.",
            field="files.paths",
        )

    if absent := [name for name in needed if name not in types]:
        raise differs(f"has no column {quote_some(absent)}", "leave those out of the fit")
    for name, expected in needed.items():
        if not pa.types.is_null(types[name]) and _family(types[name]) != _family(expected):
            found, usual = shorten(str(types[name])), shorten(str(expected))
            raise differs(f"holds {found} in {quote(name)}, not {usual}", "leave it out of the fit")
    known = {*first.columns.names, *other.columns.index}
    if takes_all and (extra := [name for name in types if name not in known]):
        raise differs(f"also has {quote_some(extra)}", "name the ones to use in files.features")


def _family(kind: pa.DataType) -> tuple[bool, bool]:
    return is_numeric(kind), pa.types.is_boolean(kind)
