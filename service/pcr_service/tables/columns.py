"""What a column holds, and whether it names the rows."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile

import numpy as np
import pyarrow as pa

from pcr_core.linalg.arrays import Floats, Indexes, Mask
from pcr_service.records.datasets import ColumnType
from pcr_service.tables.text import bytes_at, factorize, is_among, matches

_DAY = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?|\d\d?[- ][a-z]{3,9}[- ]\d{2,4}"
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_PERIOD = rf"\d{{4}}[- :]?[qm]\d\d?|\d{{4}}-\d\d|({_MONTH})[- ]\d\d(\d\d)?"
_TIME = r"\d\d?:\d\d[\d:.,+\- ]*(z|utc|[ap]m)?"
DATE = rf"(?i)^(({_DAY})([t ]{_TIME})?|{_PERIOD}|{_TIME})$"

# 12 kg, 5%, $3.50, <0.1, (42), 42- and 1.2 ± 0.3. To take these for levels or labels would be a
# silent misreading.
_DECORATED_NUMBER = r"^[-+−(<>~$€£¥ ]*\d+([.,]\d+[ (±dD].*|[\d.,' ]*\D{0,12})$"
_FILE_NAME = r"^\D*\d+\.[a-zA-Z]"  # 001.spc

_ROWS_JUDGED = 1_000
_FEW_CODES = 20

_LABEL_HEADING = re.compile(
    r"|unnamed: 0(\.\d+)?|__index_level_\d+__|\.\.\.1|#|id|index|(row|sample)[ ._]?"
    r"(ids?|names?|no\.?|number|#)?",
    re.IGNORECASE,
)
_SERIAL_HEADING = re.compile(r"name|.*[ ._]id|.*(?-i:[a-z]I[dD])", re.IGNORECASE)
# Further right, these may well head a feature.
_FIRST_HEADING = re.compile(r"no\.?|nr\.?|obs|date|year|yyyymm(dd)?|period", re.IGNORECASE)


def types_of(text: pa.Array, is_number: Mask, is_word: Mask) -> list[ColumnType]:
    """The types of columns that are not simply numbers. Their cells lie end to end in `text`."""
    is_date, is_decorated = _dates_and_decorated_numbers(text).reshape(2, *is_word.shape) & is_word
    n_numbers, n_words = is_number.sum(axis=1), is_word.sum(axis=1)
    half = (n_numbers + n_words) / 2
    tests = {
        "empty": n_words == 0,
        "date": is_date.sum(axis=1) > half,
        "mixed": (n_numbers + is_decorated.sum(axis=1) >= half)
        | _has_more_values_than_words(text, is_number, is_word),
    }
    types: list[ColumnType] = np.select(list(tests.values()), list(tests), "text").tolist()
    return types


def find_codes(numbers: Floats, has_spare_digits: Mask) -> list[int]:
    """The columns whose spelling may matter: 007 could be a label, and 1.10 another lot than 1.1.

    Measurements printed to a fixed number of decimals are not among them. They show themselves by
    having many values, and never a 1.1.
    """
    columns = np.flatnonzero(has_spare_digits.any(axis=1))
    head = numbers[columns, :_ROWS_JUDGED]
    fractions = np.where(head > np.floor(head), head, np.nan)
    has_tenths = (fractions == fractions.round(1)) & ~has_spare_digits[columns, :_ROWS_JUDGED]
    has_few = _count_distinct(np.abs(fractions), ~np.isnan(fractions)) <= _FEW_CODES
    codes: list[int] = columns[has_tenths.any(axis=1) | has_few].tolist()
    return codes


def find_labels(
    names: Sequence[str],
    types: Sequence[ColumnType],
    numbers: Floats | Sequence[Floats],
    text: Mapping[int, pa.Array],
    index_columns: Iterable[int],
) -> list[int]:
    """The columns that name the rows. `index_columns` are those that the file declares to."""
    labels = set(index_columns)
    # Each trip through R or pandas can put one more counter in front.
    labels.update(takewhile(lambda column: _is_counter(numbers[column]), range(len(names))))
    labels.update(column for column in text if _names_each_row(types[column], text[column]))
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


def _dates_and_decorated_numbers(text: pa.Array) -> Mask:
    """A row for each. Patterns are slow, and of what starts with a letter only Jan-20 can match."""
    first, fourth = bytes_at(text, 0, 3)
    is_letter = is_among(first, "a", "z") | is_among(first, "A", "Z")
    may_match = ~is_letter | (fourth == ord("-")) | (fourth == ord(" "))
    spellings, codes = factorize(text.filter(may_match))
    is_decorated = matches(spellings, _DECORATED_NUMBER)
    is_decorated[is_decorated] = ~matches(spellings.filter(is_decorated), _FILE_NAME)
    found = np.zeros((2, len(text)), dtype=bool)
    found[:, may_match] = matches(spellings, DATE)[codes], is_decorated[codes]
    return found


def _has_more_values_than_words(text: pa.Array, is_number: Mask, is_word: Mask) -> Mask:
    """Even where "n.d." fills most of a column, the rest are measurements and not levels."""
    has_more = np.asarray(is_number.any(axis=1))
    is_number, is_word = is_number[has_more], is_word[has_more]
    codes = factorize(text.filter(has_more.repeat(is_word.shape[1])))[1].reshape(is_word.shape)
    has_more[has_more] = _count_distinct(codes, is_number) > _count_distinct(codes, is_word)
    return has_more


def _is_counter(numbers: Floats) -> bool:
    return numbers[0] in (0, 1) and np.array_equal(numbers, numbers[0] + np.arange(len(numbers)))


def _names_each_row(column_type: ColumnType, cells: pa.Array) -> bool:
    return column_type == "date" or (column_type == "text" and len(cells.unique()) == len(cells))


def _count_distinct(values: Floats | Indexes, is_counted: Mask) -> Indexes:
    """In each row, of values that are not negative."""
    ordered = np.sort(np.where(is_counted, values, -1), axis=1)
    return np.asarray(np.count_nonzero(np.diff(ordered, prepend=-1), axis=1))
