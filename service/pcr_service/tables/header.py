"""Where in a grid the header is: the one thing that no parsing library finds out."""

import numpy as np
import pyarrow as pa

from pcr_core.errors import quote
from pcr_core.linalg.arrays import Floats, Indexes
from pcr_service.errors import TableError
from pcr_service.tables.columns import is_headed_as_labels
from pcr_service.tables.grid import Grid
from pcr_service.tables.names import as_number
from pcr_service.tables.numbers import MISSING_SPELLINGS
from pcr_service.tables.table import Table
from pcr_service.tables.text import matches

_NUMBER = r"^[-+−]?[\d.,]+([eE][-+]?\d+)?$"
_FRACTION = r"^[-+−]?\d*[.,]0*[1-9]\d*$"
_ROWS_SEARCHED = 200
_CELLS_SEARCHED = 500_000
_FEWEST_IN_A_RUN = 5  # fewer are often in order by chance


def find_header(grid: Grid, rows: Indexes, columns: Indexes) -> int:
    """The first of `rows` that is about as full as the table. Titles and notes above are not."""
    if grid.has_schema:
        return 0
    rows = rows[: np.clip(_CELLS_SEARCHED // len(columns), 20, _ROWS_SEARCHED)]
    filled = grid.is_filled(grid.cells(rows[:, None], columns))
    counts, first_column = filled.sum(axis=1), filled.any(axis=0).argmax()
    # Row labels often have no heading, and that must not count against the header.
    counts += (counts > 0) & ~filled[:, first_column]
    fullest = int(rows[counts.argmax()])
    # In a narrow table, "Operator,Ann" is half a row too. Only a header is all words.
    if not matches(grid.spell(grid.cells(fullest, columns)), _NUMBER).any():
        return fullest
    return int(rows[(2 * counts > counts.max()).argmax()])


def read_header(grid: Grid, header: int, rows: Indexes, *, row_names: bool | None) -> list[str]:
    """A heading for each column of the grid, given the `rows` of the data."""
    headings: list[str] = grid.spell(grid.cells(header, np.arange(grid.n_columns))).to_pylist()
    if grid.row_lengths is None:
        return headings
    lengths = grid.row_lengths[rows]
    is_header_short = np.median(lengths) == grid.row_lengths[header] + 1
    if is_header_short and row_names is None:
        row_names = _has_row_names(grid, header, rows, headings)
    if is_header_short and row_names:
        headings = ["", *headings[:-1]]

    width = _width(headings)
    if (is_short := lengths < width).any():
        row = rows[is_short.argmax()]
        raise TableError(
            "ragged_rows",
            f"Row {row + 1} ends after field {grid.row_lengths[row]}, but the table under the "
            f"header in row {header + 1} has {width}. Give the row a field for each column, even "
            f"an empty one, or skip it with ?drop_rows={row + 1}.",
        )
    return headings


def refuse_sample_as_header(table: Table, header: int) -> None:
    """Wavelengths and years are numbers too, but run in order, or are unlike what they head."""
    numeric = [
        column
        for column, (name, kind) in enumerate(zip(table.names, table.types, strict=True))
        if kind in ("number", "mixed") and name and name.lower() not in MISSING_SPELLINGS
    ]
    judged, names = numeric[:_ROWS_SEARCHED], [table.names[column] for column in numeric]
    values = _as_numbers(names[:_ROWS_SEARCHED])
    if len(judged) < 2 or np.isnan(values).any():
        return
    if _are_in_order(values) and (len(values) >= _FEWEST_IN_A_RUN or not (values % 1).any()):
        return
    below = table.numbers[judged, :_ROWS_SEARCHED]
    low, high = np.fmin.reduce(below, axis=1), np.fmax.reduce(below, axis=1)
    with np.errstate(all="ignore"):  # infinities are refused later, by place
        is_alike = (2 * low - high <= values) & (values <= 2 * high - low)
    if 2 * is_alike.sum() > len(judged) and all(map(as_number, names)):
        line = "first column" if table.places.transposed else f"header, row {header + 1},"
        raise TableError(
            "no_header",
            f"The {line} holds numbers like those of the samples, such as {quote(names[0])}, so "
            "it seems to be a sample itself. Add a name for each feature and target. If these "
            "numbers are names, put a letter before one of them.",
        )


def _has_row_names(grid: Grid, header: int, rows: Indexes, headings: list[str]) -> bool:
    """Either R wrote no field above its row names, or each row has a field too many at its end."""
    first, second = (grid.spell(grid.cells(rows, column)) for column in (0, 1))
    last_is_filled = grid.is_filled(grid.cells(rows, np.c_[_width(headings) : grid.n_columns]))
    if _are_fractions(first):
        # They are measurements, unless they run in order, as times and wavelengths do.
        if not (last_is_filled.any() or _run_in_order(first)):
            return False
    elif last_is_filled.any():
        return True
    # A heading such as `Sample` belongs above the first column, unless it suits the second too.
    elif _are_fractions(second) and is_headed_as_labels(
        headings[0], np.empty(0), is_first=True, is_text=False
    ):
        return False
    if len(first.unique()) < len(first):  # R's row names never repeat
        return False
    raise TableError(
        "ragged_rows",
        f"The header in row {header + 1} is a field shorter than the rows. If {quote(headings[0])} "
        f"heads the column that begins with {quote(first[0].as_py())}, send ?row_names=false. If "
        "that column holds row names, as R writes them, send ?row_names=true.",
        field="row_names",
    )


def _are_fractions(cells: pa.Array) -> bool:
    """R numbers repeated names as 7, 7.1, 7.2, so a few fractions are no sign of a measurement."""
    return bool(2 * matches(cells, _FRACTION).sum() > len(cells))


def _run_in_order(cells: pa.Array) -> bool:
    values = _as_numbers(cells[:_ROWS_SEARCHED].to_pylist())
    return _are_in_order(values) and len(values) >= _FEWEST_IN_A_RUN


def _are_in_order(values: Floats) -> bool:
    return bool((values[:-1] < values[1:]).all() or (values[:-1] > values[1:]).all())


def _as_numbers(cells: list[str]) -> Floats:
    """NaN for a word."""
    values = np.array([float(as_number(cell) or "nan") for cell in cells])
    return np.where(np.isfinite(values), values, np.nan)


def _width(headings: list[str]) -> int:
    return max((column + 1 for column, heading in enumerate(headings) if heading), default=0)
