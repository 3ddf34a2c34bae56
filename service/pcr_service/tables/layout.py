"""Where in a grid the table is: the one thing that no parsing library finds out."""

import re

import numpy as np

from pcr_core.linalg.arrays import Indexes
from pcr_service.errors import TableError, quote
from pcr_service.tables.columns import is_label_heading
from pcr_service.tables.grid import Grid

_NUMBER = re.compile(r"[-+−]?[\d.,]+([eE][-+]?\d+)?")
_FRACTION = re.compile(r"[-+−]?\d*[.,]0*[1-9]\d*")
_ROWS_SEARCHED = 200
_CELLS_SEARCHED = 500_000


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
    if not any(map(_NUMBER.fullmatch, grid.spell(grid.cells(fullest, columns)))):
        return fullest
    return int(rows[(2 * counts > counts.max()).argmax()])


def read_header(grid: Grid, header: int, rows: Indexes, last_column: int) -> list[str]:
    """A heading for each column of the grid, given the data's `rows` and last filled column."""
    headings = grid.spell(grid.cells(header, np.arange(grid.n_columns)))
    if grid.row_lengths is None:
        return headings
    lengths = grid.row_lengths[rows]
    if np.median(lengths) == grid.row_lengths[header] + 1:
        # Either R wrote no field above its row names, or each row has a field too many at its end.
        first = grid.spell(grid.cells(rows, 0))
        if not headings[last_column] and _could_be_row_names(first):
            headings = ["", *headings[:-1]]
        elif _counts_from_one(first) and not is_label_heading(headings[0]):
            raise TableError(
                "ragged_rows",
                f"The header in row {header + 1} is a field shorter than the rows, which end in an "
                f"empty one. If {quote(headings[0])} heads the column 1, 2, 3, …, end the header "
                "with a separator. If those are row names, start it with one.",
            )

    width = max((column + 1 for column, heading in enumerate(headings) if heading), default=0)
    if (is_short := lengths < width).any():
        row = rows[is_short.argmax()]
        raise TableError(
            "ragged_rows",
            f"Row {row + 1} ends after field {grid.row_lengths[row]}, but the table under the "
            f"header in row {header + 1} has {width}. Give the row a field for each column, even "
            f"an empty one, or skip it with ?drop_rows={row + 1}.",
        )
    return headings


def _could_be_row_names(cells: list[str]) -> bool:
    """R numbers repeated names as 7, 7.1, 7.2, so a few fractions are no sign of a measurement."""
    return 2 * sum(_FRACTION.fullmatch(cell) is not None for cell in cells) <= len(cells)


def _counts_from_one(cells: list[str]) -> bool:
    return len(cells) > 2 and all(cell == str(row) for row, cell in enumerate(cells, 1))
