"""Tells a file's format from its first bytes. Each format's reader is one library."""

import re

from pcr_service.errors import TableError
from pcr_service.tables.formats.columnar import ARROW_FILE, ARROW_STREAM, read_arrow, read_parquet
from pcr_service.tables.formats.delimited import read_delimited
from pcr_service.tables.formats.workbook import read_workbook
from pcr_service.tables.grid import Grid
from pcr_service.tables.options import Limits

_MISTAKES = {
    rb"\s*\Z": "is empty; send a file's bytes, as with curl --data-binary @FILE",
    rb"\x1f\x8b": "is compressed with gzip; unpack it, or send it with Content-Encoding: gzip",
    rb"\xd0\xcf\x11\xe0": "is an .xls or password-protected workbook; save it as plain .xlsx",
    rb"(?:[^\0]\0){4}|(?:\0[^\0]){4}": "is UTF-16 without a byte-order mark; save it as UTF-8",
    rb"--\S+\r\n(?i:content-)": "is a form; send the bare file, as with curl --data-binary @FILE",
    rb'\[?\s*\{\s*"': "is JSON; send the bytes of a CSV, TSV, XLSX, Parquet or Arrow file",
}


def read_grid(data: bytes, sheet: str | None, limits: Limits) -> Grid:
    if data.startswith(b"PK\x03\x04"):
        return read_workbook(data, sheet, limits)
    if sheet is not None:
        raise TableError(
            "unknown_sheet", "The file is not a workbook, so it has no sheets.", field="sheet"
        )
    if data.startswith(b"PAR1\x15"):
        return read_parquet(data, limits)
    if data.startswith((ARROW_FILE, ARROW_STREAM)):
        return read_arrow(data, limits)
    _refuse_common_mistakes(data)
    return read_delimited(data, limits)


def _refuse_common_mistakes(data: bytes) -> None:
    for start, mistake in _MISTAKES.items():
        if re.match(start, data):
            raise TableError("unreadable_file", f"The body {mistake}.")
