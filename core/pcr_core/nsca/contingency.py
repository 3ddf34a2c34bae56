"""Turn what callers pass into a labelled contingency table, or say what is wrong with it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pcr_core.data.inputs import as_floats, check_values, checked_names, default_names
from pcr_core.errors import DataError, counted, quote, quote_some
from pcr_core.linalg.arrays import Floats

MOST_CELLS = 40_000
"""Each contrast takes an eigenvector, so the work grows with the square of the cells."""


@dataclass(frozen=True)
class ContingencyTable:
    counts: Floats
    row_labels: tuple[str, ...]
    column_labels: tuple[str, ...]

    @classmethod
    def checked(
        cls,
        counts: ArrayLike,
        row_labels: Sequence[str] | None,
        column_labels: Sequence[str] | None,
    ) -> "ContingencyTable":
        cells = as_floats(counts, "counts")
        _check_shape(cells)
        rows = _checked_labels(row_labels, cells.shape[0], "row")
        columns = _checked_labels(column_labels, cells.shape[1], "column")
        check_values(cells, "counts")
        if (cells < 0).any():
            row, column = np.argwhere(cells < 0)[0]
            raise DataError(
                "negative_count",
                f"counts has {cells[row, column]:g} at row {row}, column {column}, counting from 0 "
                f"({quote(rows[row])}, {quote(columns[column])}); every count must be 0 or more.",
                "counts",
            )
        _check_margin(cells.sum(axis=1), rows, "row")
        _check_margin(cells.sum(axis=0), columns, "column")
        return cls(cells, rows, columns)


def _check_shape(cells: Floats) -> None:
    if cells.ndim != 2 or min(cells.shape) < 2:
        raise DataError(
            "invalid_shape",
            f"counts has shape {cells.shape}; give a table of at least 2 rows and 2 columns.",
            "counts",
        )
    if cells.size > MOST_CELLS:
        raise DataError(
            "table_too_large",
            f"counts has {cells.shape[0]:,} rows and {cells.shape[1]:,} columns, which is "
            f"{cells.size:,} cells; the limit is {MOST_CELLS:,}. Merge rare categories.",
            "counts",
        )


def _checked_labels(labels: Sequence[str] | None, count: int, side: str) -> tuple[str, ...]:
    if labels is None:
        return default_names(side[0], count)
    return checked_names(labels, count, f"{side}_labels", "counts", side)


def _check_margin(totals: Floats, labels: tuple[str, ...], side: str) -> None:
    if empty := np.flatnonzero(totals == 0).tolist():
        raise DataError(
            "empty_margin",
            f"counts has only zeros in {counted(len(empty), side)} "
            f"({quote_some([labels[place] for place in empty])}), first in {side} {empty[0]}, "
            f"counting from 0; leave out every {side} that has no count.",
            "counts",
        )
