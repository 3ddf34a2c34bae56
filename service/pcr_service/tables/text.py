"""Arrow arrays of text. A table has too many cells for each to be a Python string."""

import json
import unicodedata
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pcr_core.linalg.arrays import Floats, Indexes, Mask

Bytes = NDArray[np.uint8]

TEXT = pa.large_string()
LARGEST_EXACT_INTEGER = 2**53


def to_mask(booleans: pa.Array) -> Mask:
    """Null counts as false."""
    booleans = booleans.fill_null(False) if booleans.null_count else booleans
    # Several times faster than `to_numpy`.
    bits = np.unpackbits(np.frombuffer(booleans.buffers()[1] or b"", np.uint8), bitorder="little")
    return bits[booleans.offset : booleans.offset + len(booleans)].view(bool)


def is_present(text: pa.Array) -> Mask:
    return to_mask(text.is_valid())


def matches(text: pa.Array, pattern: str) -> Mask:
    return to_mask(pc.match_substring_regex(text, pattern))


def only(text: pa.Array, wanted: Mask) -> pa.Array:
    """The same text, not copied, with null in every other cell."""
    _, offsets, content = text.buffers()
    validity = pa.py_buffer(np.packbits(wanted & is_present(text), bitorder="little"))
    return pa.Array.from_buffers(TEXT, len(text), [validity, offsets[8 * text.offset :], content])


def is_empty(text: pa.Array) -> Mask:
    """Null counts as empty."""
    starts, _ = _unpack(text)
    is_short: Mask = starts[1:] == starts[:-1]
    return is_short | ~is_present(text)


def bytes_at(text: pa.Array, *places: int) -> Iterator[Bytes]:
    """For each place, every cell's byte there, or 0 if it is too short. A search is far slower."""
    starts, content = _unpack(text)
    lengths = np.diff(starts)
    for place in places:
        found = content.take((starts[1:] if place < 0 else starts[:-1]) + place, mode="clip")
        yield found * (lengths > max(place, ~place))


def is_among(characters: Bytes, first: str, last: str) -> Mask:
    return (characters >= ord(first)) & (characters <= ord(last))


def has_any_of(text: pa.Array, characters: bytes) -> Mask:
    """Quick where few cells do."""
    starts, content = _unpack(text)
    has_any = np.zeros(len(text), dtype=bool)
    for character in characters:
        places = starts[0] + np.flatnonzero(content[starts[0] : starts[-1]] == character)
        has_any[starts[1:].searchsorted(places, "right")] = True
    return has_any & is_present(text)


def translate(text: pa.Array, old: bytes, new: bytes) -> pa.Array:
    """Swap ASCII characters, far faster than Arrow replaces substrings."""
    starts, content = _unpack(text)
    swapped = content[starts[0] : starts[-1]].tobytes().translate(bytes.maketrans(old, new))
    buffers = [None, pa.py_buffer(starts - starts[0]), pa.py_buffer(swapped)]
    return only(pa.Array.from_buffers(TEXT, len(text), buffers), is_present(text))


def factorize(text: pa.Array) -> tuple[pa.Array, Indexes]:
    """The different texts in the order of first appearance, and which of them each cell has."""
    encoded = text.dictionary_encode()
    return encoded.dictionary, encoded.indices.to_numpy()


def spell_numbers(numbers: Floats) -> pa.Array:
    """Each in its shortest form, but whole numbers with all their digits. NaN is empty."""
    is_whole = (numbers == np.floor(numbers)) & (np.abs(numbers) <= LARGEST_EXACT_INTEGER)
    wholes = pa.array(numbers, mask=~is_whole).cast(pa.int64())
    others = pa.array(numbers, mask=is_whole | np.isnan(numbers))
    return pc.coalesce(wholes.cast(TEXT), others.cast(TEXT), "")


def to_json(text: pa.Array) -> bytes:
    """A list of one or more strings. Only the cells that may need an escape become Python's."""
    is_odd = has_any_of(text, b'"\\') | ~to_mask(pc.utf8_is_printable(text))
    odd = text.filter(is_odd).to_pylist()
    escaped = pa.array([json.dumps(cell, ensure_ascii=False)[1:-1] for cell in odd], TEXT)
    cells = pa.LargeListArray.from_arrays(
        [0, len(text)], pc.replace_with_mask(text, is_odd, escaped)
    )
    return b'["%b"]' % pc.binary_join(cells, pa.scalar('","', TEXT))[0].as_buffer()


def tidy(text: pa.Array) -> pa.Array:
    """Undo the differences that cannot be seen: padding, kinds of space, decomposed accents."""
    first, last = bytes_at(text, 0, -1)
    is_untidy = (first == ord(" ")) | (first == ord('"')) | (last == ord(" "))
    is_untidy |= to_mask(pc.match_substring(text, "  ")) | ~to_mask(pc.ascii_is_printable(text))
    is_untidy &= is_present(text)
    if not is_untidy.any():
        return text
    untidy, codes = factorize(text.filter(is_untidy))
    tidied = pa.array(map(_tidy_cell, untidy.to_pylist()), TEXT)
    return pc.replace_with_mask(text, is_untidy, tidied.take(codes))


def _tidy_cell(cell: str) -> str:
    cell = " ".join(cell.replace("\0", "").split())
    if len(cell) > 1 and cell[0] == cell[-1] == '"':  # after `, ` a parser sees no quotation
        cell = cell[1:-1].strip()
    return unicodedata.normalize("NFC", cell)


def _unpack(text: pa.Array) -> tuple[Indexes, Bytes]:
    """Where each cell starts and the last one ends, and the bytes that those places refer to."""
    _, offsets, content = text.buffers()
    starts = np.frombuffer(offsets, np.int64, len(text) + 1, 8 * text.offset)
    return starts, np.frombuffer(content or b"\0", np.uint8)
