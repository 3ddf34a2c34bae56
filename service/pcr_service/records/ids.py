"""Ids: 32 hex digits that sort by time of creation, so a listing needs only file names."""

import re
import secrets
import time
from datetime import UTC, datetime, timedelta

ID_PATTERN = "^[0-9a-f]{32}$"

_ID = re.compile(ID_PATTERN)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def new_id(created_at: datetime) -> str:
    """14 digits of microseconds since the epoch, then 18 random ones."""
    microseconds = (created_at - _EPOCH) // timedelta(microseconds=1)
    return f"{microseconds:014x}{secrets.token_hex(9)}"


def seconds_since(item_id: str) -> float:
    """How long ago an id was made."""
    return time.time() - int(item_id[:14], 16) / 1e6


def is_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None
