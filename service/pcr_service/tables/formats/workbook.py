"""XLSX workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from pcr_core.errors import quote, quote_some, shorten
from pcr_core.linalg.arrays import Mask
from pcr_service.errors import TableError
from pcr_service.tables.grid import Grid
from pcr_service.tables.options import Limits
from pcr_service.tables.text import TEXT

_CELL_ADDRESS = re.compile(rb' r="([A-Z]{1,3})([0-9]{1,9})"')
_ROWS_INSPECTED = 50


def read_workbook(data: bytes, sheet_name: str | None, limits: Limits) -> Grid:
    try:
        _check_size(data, limits)
        sheet = _choose_sheet(CalamineWorkbook.from_filelike(io.BytesIO(data)), sheet_name)
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise TableError(
            "unreadable_file",
            f"The body is a zip file, but not a sound XLSX workbook: {shorten(str(error), 200)}.",
        ) from None
    if not rows:
        raise TableError("empty_table", f"The sheet {quote(sheet.name)} is empty.")

    cells = np.array(rows, dtype=object).ravel("F")
    is_number = _are_numbers(cells)
    numbers, others = np.where(is_number, cells, np.nan).astype(float), np.flatnonzero(~is_number)
    text = pa.array(list(map(_spell, cells[others])), TEXT)
    return Grid("xlsx", len(rows), text, others, numbers, sheet=sheet.name)


def _are_numbers(cells: Sequence[object] | NDArray[np.object_]) -> Mask:
    # By the exact type, since `isinstance` would take a boolean too.
    return np.fromiter(map({float, int}.__contains__, map(type, cells)), bool, len(cells))


def _spell(cell: object) -> str | None:
    match cell:
        case None:
            return None
        case CellError():
            return cell.value
        case bool():
            return str(cell).upper()
        case _:
            return str(cell)


def _choose_sheet(workbook: CalamineWorkbook, name: str | None) -> CalamineSheet:
    worksheets = [
        about for about in workbook.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet
    ]
    names = [about.name for about in worksheets]
    load = partial(workbook.get_sheet_by_name, load_merged_cells=False)
    if name in names:
        return load(name)
    visible = [about.name for about in worksheets if about.visible == SheetVisibleEnum.Visible]
    if name is not None or not visible:
        raise TableError(
            "unknown_sheet",
            f"The workbook has no such sheet. Its sheets are {quote_some(names)}.",
            field="sheet",
        )
    sheets = list(map(load, visible))
    tables = list(filter(_holds_numbers, sheets)) if len(sheets) > 1 else sheets
    if len(tables) > 1:
        raise TableError(
            "ambiguous_sheet",
            f"The sheets {quote_some([sheet.name for sheet in tables])} each hold a table. "
            "Name one with ?sheet=NAME.",
            field="sheet",
        )
    return max(tables or sheets, key=lambda sheet: sheet.height * sheet.width)


def _holds_numbers(sheet: CalamineSheet) -> bool:
    """Whether some row has two numbers, which a sheet of notes seldom does."""
    return any(_are_numbers(row).sum() > 1 for row in sheet.to_python(nrows=_ROWS_INSPECTED))


def _check_size(data: bytes, limits: Limits) -> None:
    """The reader allocates a sheet's whole rectangle, so one far-off cell could end the process."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.check_unpacked(sum(member.file_size for member in archive.infolist()))
        if "xl/workbook.xml" not in archive.namelist():
            raise zipfile.BadZipFile("it has no xl/workbook.xml")
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                limits.check_shape(*_extent(archive.read(name)))


def _extent(sheet_xml: bytes) -> tuple[int, int]:
    """From the last cell with content in each row, since the declared dimension is often wrong."""
    n_rows = n_columns = start = 0
    for row_end in re.finditer(b"row>", sheet_xml):
        cell_end = sheet_xml.rfind(b"c>", start, row_end.start())
        address_start = sheet_xml.rfind(b' r="', start, max(cell_end, 0))
        if address_start >= 0 and (address := _CELL_ADDRESS.match(sheet_xml, address_start)):
            letters = enumerate(reversed(address[1]))
            column = sum((letter - ord("A") + 1) * 26**power for power, letter in letters)
            n_rows, n_columns = max(n_rows, int(address[2])), max(n_columns, column)
        start = row_end.end()
    return n_rows, n_columns
