"""Parquet rows as a `Table`, so that they meet the same rules as an uploaded dataset."""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pcr_core.linalg.arrays import Floats, Indexes
from pcr_service.files.access import quote_path
from pcr_service.files.parquet import Footer, RowGroup, describe_row, is_numeric, read_batches
from pcr_service.records.datasets import ColumnType
from pcr_service.tables.columns import find_labels, is_headed_as_labels, types_of
from pcr_service.tables.table import Places, Table
from pcr_service.tables.text import TEXT, is_empty

_HEAD_ROWS = 1_000
_MOST_COUNTERS = 4  # each trip through R or pandas can put one more in front


@dataclass(frozen=True)
class _FilePlaces(Places):
    groups: Sequence[RowGroup]
    starts: Sequence[int]

    @classmethod
    def of(cls, groups: Sequence[RowGroup], n_rows: int) -> "_FilePlaces":
        starts = [0, *accumulate(group.n_rows for group in groups)]
        return cls(np.arange(n_rows), np.arange(0), False, False, groups, starts)

    def row(self, row: int) -> str:
        place = bisect_right(self.starts, row) - 1
        group = self.groups[place]
        return describe_row(group.file, group.first_row + row - self.starts[place])

    def each_row(self, rows: Indexes) -> pa.Array:
        places = np.searchsorted(self.starts, rows, "right") - 1
        files = pa.array([quote_path(group.file.name) for group in self.groups], TEXT)
        shifts = np.subtract([group.first_row + 1 for group in self.groups], self.starts[:-1])
        numbers = pa.array(rows + shifts[places]).cast(TEXT)
        return pc.binary_join_element_wise(files.take(places), numbers, pa.scalar(", row ", TEXT))

    def column(self, column: int) -> str:
        return "column"  # files may order their columns differently, so only the name counts

    def option_to_drop_row(self, row: int) -> str:
        return "that row removed"


class _Head(Table):
    def is_constant_text(self, column: int) -> bool:
        return False  # later rows may differ


def read_head(footers: Sequence[Footer]) -> Table:
    """The first rows, to choose columns by. Numbers are read only where they might be labels."""
    columns = footers[0].columns
    names = list(columns.names)
    groups = [group for footer in footers if footer.columns == columns for group in footer.groups]
    spelt = {name for name, kind in zip(names, columns.types, strict=True) if not is_numeric(kind)}
    headed = (n for n in names if is_headed_as_labels(n, np.empty(0), is_first=True, is_text=False))
    read = list(dict.fromkeys([*names[:_MOST_COUNTERS], *headed, *spelt]))
    n_rows = min(_HEAD_ROWS, sum(group.n_rows for group in groups))
    values, cells = _read(groups, read, spelt, n_rows)
    numbers = dict(zip(read, values, strict=True))

    text = {column: cells[name] for column, name in enumerate(names) if name in spelt}
    types = [_type_of(text[column]) if column in text else "number" for column in range(len(names))]
    no_numbers = np.broadcast_to(np.nan, (len(names), n_rows))
    known = [numbers.get(name, no_numbers[0]) for name in names]
    index = (column for column, name in enumerate(names) if name in columns.index)
    labels = find_labels(names, types, known, text, index)
    return _Head(names, types, no_numbers, text, {}, labels, _FilePlaces.of(groups, n_rows))


def load_table(
    groups: Sequence[RowGroup], names: Sequence[str], spelt: Collection[str], label: str | None
) -> Table:
    """Every row of the columns `names`. Those in `spelt` are read as text."""
    n_rows = sum(group.n_rows for group in groups)
    numbers, cells = _read(groups, names, spelt, n_rows)
    text = {column: cells[name] for column, name in enumerate(names) if name in spelt}
    types: list[ColumnType] = ["text" if name in spelt else "number" for name in names]
    labels = [] if label is None else [names.index(label)]
    for column in labels:
        types[column] = _type_of(text[column][:_HEAD_ROWS])
    return Table(list(names), types, numbers, text, {}, labels, _FilePlaces.of(groups, n_rows))


def _type_of(cells: pa.Array) -> ColumnType:
    is_word = ~is_empty(cells)[None]
    return types_of(cells, np.zeros_like(is_word), is_word)[0] if is_word.any() else "text"


def _read(
    groups: Sequence[RowGroup], names: Sequence[str], spelt: Collection[str], n_rows: int
) -> tuple[Floats, dict[str, pa.Array]]:
    """The first `n_rows`. The numbers have a row for each name, which is NaN if it is `spelt`."""
    numbers = np.full((len(names), n_rows), np.nan)
    places = [place for place, name in enumerate(names) if name not in spelt]
    counted = [names[place] for place in places]
    text: dict[str, list[pa.Array]] = {name: [] for name in spelt}
    start = 0
    for batch in read_batches(groups, names):
        count = min(batch.cells.num_rows, n_rows - start)
        numbers[places, start : start + count] = batch.numbers(counted)[:, :count]
        for name, pieces in text.items():
            pieces.append(_spell(batch.cells[name][:count]))
        if (start := start + count) == n_rows:
            break
    return numbers, {name: pa.concat_arrays(pieces) for name, pieces in text.items()}


def _spell(cells: pa.Array) -> pa.Array:
    try:
        return pc.utf8_trim_whitespace(cells.cast(TEXT)).fill_null("")
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # lists, or raw bytes
        return pa.repeat(pa.scalar(f"<{cells.type}>", TEXT), len(cells))
