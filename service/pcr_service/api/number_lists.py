"""Reads the one long list of numbers in a large JSON body straight into an array.

Making a Python object of each number takes most of the time and memory of parsing. So the list is
cut out of the text and read by simdjson, a block at a time, and only the rest is parsed as usual.
Whatever is not plainly numbers in even rows is left for the usual parser to accept or explain.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import simdjson

from pcr_core.linalg.arrays import Floats

_BLOCK_BYTES = 128 * 1024  # stays in cache, and other threads get their turn between blocks
_BETWEEN_NUMBERS = re.compile(rb",")
_BETWEEN_ROWS = re.compile(rb"\]\s*,")


class Span(NamedTuple):
    start: int
    end: int
    has_rows: bool


def find_list(data: bytes, key: str) -> Span | None:
    """The first list that follows `key` at any depth, supposing that it holds only numbers."""
    opening = re.search(rb'"%b"\s*:\s*(\[)\s*(\[)?' % key.encode(), data)
    if opening is None:
        return None
    start = opening.start(1)
    # The next key, or the end of the object, is the first thing that such a list cannot hold.
    for at in range(start, len(data), _BLOCK_BYTES):
        if stops := [
            stop for mark in b'"}' if (stop := data.find(mark, at, at + _BLOCK_BYTES)) > 0
        ]:
            end = data.rfind(b"]", start, min(stops)) + 1
            return Span(start, end, has_rows=bool(opening[2])) if end else None
    return None


def read_numbers(data: bytes, span: Span, most_bytes: int) -> Floats | None:
    try:
        return _read(_blocks(data, *span), span.has_rows, most_bytes)
    except (ValueError, TypeError, RuntimeError):  # simdjson raises all three
        return None


def _blocks(data: bytes, start: int, end: int, has_rows: bool) -> Iterator[bytes]:
    """The list as shorter lists. If each is valid and not empty, then the whole is valid."""
    view, between = memoryview(data), _BETWEEN_ROWS if has_rows else _BETWEEN_NUMBERS
    while start < end - 1:  # `start` is at the opening bracket, and then at a comma
        cut = between.search(data, start + _BLOCK_BYTES, end)
        stop = cut.end() - 1 if cut else end - 1
        yield b"".join([b"[", view[start + 1 : stop], b"]"])
        start = stop


def _read(blocks: Iterator[bytes], has_rows: bool, most_bytes: int) -> Floats:
    parser, cells, widths = simdjson.Parser(), bytearray(), set[int]()
    for block in blocks:
        # The parser takes 8 bytes for each of the text's, so one huge row must not slip by.
        if len(cells) + 16 * len(block) > most_bytes:
            raise ValueError("too large")
        items: Any = parser.parse(block)
        # This refuses all but numbers and lists. It flattens lists, so brackets are counted.
        cells += items.as_buffer(of_type="d")
        n_lists = np.count_nonzero(np.frombuffer(block, np.uint8) == ord("["))
        if not len(items) or n_lists != 1 + has_rows * len(items):
            raise ValueError("empty, or nested too deeply")
        if has_rows:
            widths.update(map(len, items))
        del items  # the parser cannot be used again while its last result lives
    if not cells or len(widths) > 1:
        raise ValueError("empty or ragged")
    return np.frombuffer(cells).reshape(-1, *widths)
