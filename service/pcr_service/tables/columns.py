"""What a column holds, and whether it names the rows."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile

import numpy as np

from pcr_core.linalg.arrays import Floats, Mask
from pcr_service.records.datasets import ColumnType

_DAY = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?|\d\d?[- ][a-z]{3,9}[- ]\d{2,4}"
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_PERIOD = rf"\d{{4}}[- :]?[qm]\d\d?|\d{{4}}-\d\d|({_MONTH})[- ]\d\d(\d\d)?"
_TIME = r"\d\d?:\d\d[\d:.,+\- ]*(z|utc|[ap]m)?"
DATE = re.compile(rf"({_DAY})([t ]{_TIME})?|{_PERIOD}|{_TIME}", re.IGNORECASE)

# 12 kg, 5%, $3.50, <0.1, (42), 42- and 1.2 ± 0.3, but not 001.spc. To take these for levels or
# labels would be a silent misreading.
_DECORATED_NUMBER = re.compile(
    r"[-+−(<>~$€£¥ ]*\d++([.,]\d+[ (±dD].*|(?!\.[a-zA-Z])[\d.,' ]*\D{0,12})"
)

_LABEL_HEADING = re.compile(
    r"|unnamed: 0(\.\d+)?|__index_level_\d+__|\.\.\.1|#|id|index|(row|sample)[ ._]?"
    r"(ids?|names?|no\.?|number|#)?",
    re.IGNORECASE,
)
_SERIAL_HEADING = re.compile(r"name|.*[ ._]id|.*(?-i:[a-z]I[dD])", re.IGNORECASE)
# Further right, these may well head a feature.
_FIRST_HEADING = re.compile(r"no\.?|nr\.?|obs|date|year|yyyymm(dd)?|period", re.IGNORECASE)


def type_of(cells: Sequence[str], is_number: Mask, is_word: Mask) -> ColumnType:
    """The type of a column that is not simply numbers."""
    words = [cells[row] for row in np.flatnonzero(is_word).tolist()]
    if not words:
        return "empty"
    n_numbers = int(is_number.sum())
    half = (n_numbers + len(words)) / 2
    if _count(DATE, words) > half:
        return "date"
    if n_numbers + _count(_DECORATED_NUMBER, words) >= half:
        return "mixed"
    # Even where "n.d." fills most of a column, the rest are measurements and not levels.
    numbers = {cells[row] for row in np.flatnonzero(is_number).tolist()}
    return "mixed" if len(numbers) > len(set(words)) else "text"


def find_labels(
    names: Sequence[str],
    types: Sequence[ColumnType],
    numbers: Floats | Sequence[Floats],
    text: Mapping[int, Sequence[str]],
    index_columns: Iterable[int],
) -> list[int]:
    """The columns that name the rows. `index_columns` are those that the file declares to."""
    labels = set(index_columns)
    # Each trip through R or pandas can put one more counter in front.
    labels.update(takewhile(lambda column: is_counter(numbers[column]), range(len(names))))
    labels.update(column for column, cells in text.items() if names_each_row(types[column], cells))
    for column, (name, kind) in enumerate(zip(names, types, strict=True)):
        if is_headed_as_labels(name, numbers[column], is_first=column == 0, is_text=kind == "text"):
            labels.add(column)
    return sorted(labels)


def is_label_heading(name: str) -> bool:
    return _LABEL_HEADING.fullmatch(name) is not None


def is_headed_as_labels(name: str, numbers: Floats, *, is_first: bool, is_text: bool) -> bool:
    """Fractions speak against a heading: `Id` is also a current, and `Index` a price."""
    if is_label_heading(name) and name.lower() not in ("id", "index"):
        return True
    is_serial = _SERIAL_HEADING.fullmatch(name) or (is_first and _FIRST_HEADING.fullmatch(name))
    is_likely = is_label_heading(name) or (bool(is_serial) and not is_text)
    return is_likely and not (numbers > np.floor(numbers)).any()


def is_counter(numbers: Floats) -> bool:
    return numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())


def names_each_row(column_type: ColumnType, cells: Sequence[str]) -> bool:
    return column_type == "date" or (column_type == "text" and len(set(cells)) == len(cells))


def _count(pattern: re.Pattern[str], words: Sequence[str]) -> int:
    return sum(times for word, times in Counter(words).items() if pattern.fullmatch(word))
