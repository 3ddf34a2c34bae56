"""Names and numbers as a reader sees them. Escaping is left to the template and to Matplotlib."""

import unicodedata
from collections.abc import Sequence

# Controls, surrogates and unassigned codes are not legal in SVG, and the marks that set the
# direction of writing would reverse the text around them.
_UNPRINTABLE = {"Cc", "Cs", "Cn", "Zl", "Zp"}
_DIRECTION_MARKS = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def readable(text: str, width: int = 60) -> str:
    """At most `width` printable characters. A cut keeps both ends, where names tend to differ."""
    if len(text) > width:
        tail = width // 3
        text = f"{text[: width - tail - 1]}…{text[-tail:]}"
    return "".join(map(_printable, text))


def plot_label(text: str, width: int) -> str:
    """Like `readable`, for a fixed space, in which an East Asian character takes two places."""
    is_wide = any(unicodedata.east_asian_width(character) == "W" for character in text[:width])
    return readable(text, width // 2 if is_wide else width)


def number(value: float) -> str:
    """Three significant digits, or all of those before the point."""
    return f"{value:,.0f}" if value == 0 or 99.95 <= abs(value) < 1e7 else f"{value:#.3g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listing(items: Sequence[object], most: int = 8) -> str:
    shown = ", ".join(readable(_plain(item), 40) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def setting(value: object) -> str:
    return listing(value) if isinstance(value, list | tuple) else _plain(value)


def _plain(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _printable(character: str) -> str:
    if character in "\t\r\n":
        return " "
    is_unprintable = unicodedata.category(character) in _UNPRINTABLE
    is_mark = unicodedata.bidirectional(character) in _DIRECTION_MARKS
    return "\N{REPLACEMENT CHARACTER}" if is_unprintable or is_mark else character
