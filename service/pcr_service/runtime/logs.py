"""The log: a JSON object to a line, on standard error, with nothing in it that a caller sent.

Any exception's message, and any library's, may quote data, a column's name or a key. So the log
keeps their types and places in the code, and leaves out their words.
"""

import errno
import json
import logging
import sys
import time
import traceback
import warnings
from contextlib import suppress
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

from pcr_service.errors import ProcessError
from pcr_service.runtime.gathering import Gatherer

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_LOGGERS_WITH_SAFE_MESSAGES = ("pcr_service", "uvicorn")

_log = logging.getLogger(__name__)


def configure(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for name in _LOGGERS_WITH_SAFE_MESSAGES:
        logging.getLogger(name).setLevel(level.upper())
    warnings.showwarning = _log_warning


def log_request(method: str, route: str, status: int, code: str | None, seconds: float) -> None:
    """From the event loop. Written directly, since a `logging` record is dear beside a prediction.

    No value needs escaping: each comes from a fixed set, except the id, which has been checked.
    """
    if not _log.isEnabledFor(logging.INFO):
        return
    error = f',"code":"{code}"' if code else ""
    line = (
        f'{{"time":"{_timestamp(time.time_ns() // 10**6)}","level":"info","message":"request",'
        f'"request_id":"{request_id.get()}","method":"{method}","route":"{route}",'
        f'"status":{status}{error},"duration_ms":{seconds * 1000:.3f}}}\n'
    )
    _request_lines.write(line.encode())


def _write_lines(lines: bytes) -> None:
    with suppress(OSError):  # the log's disk may be full
        sys.stderr.write(lines.decode())


_request_lines = Gatherer(_write_lines)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        is_safe = record.name.partition(".")[0] in _LOGGERS_WITH_SAFE_MESSAGES
        place = f"{record.pathname}:{record.lineno}"
        entry: dict[str, Any] = {
            "time": _timestamp(int(record.created * 1000)),
            "level": record.levelname.lower(),
            "message": record.getMessage().strip() if is_safe else f"A message from {place}",
            "logger": record.name,
        }
        if current_request := request_id.get():
            entry["request_id"] = current_request
        if record.exc_info and record.exc_info[1]:
            entry["exception"] = _describe(record.exc_info[1])
        return json.dumps(entry, separators=(",", ":"))


def _describe(error: BaseException, depth: int = 8) -> dict[str, Any]:
    frames = traceback.extract_tb(error.__traceback__)
    description: dict[str, Any] = {
        "type": f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins."),
        "frames": [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames],
    }
    if isinstance(error, ProcessError):
        description["in_process"] = str(error)
    if isinstance(error, OSError) and error.errno:
        description["errno"] = errno.errorcode.get(error.errno)
    cause = error.__cause__ or error.__context__
    if isinstance(error, BaseExceptionGroup):
        cause = error.exceptions[0]
    if cause and depth:  # a chain of causes can be a loop
        description["cause"] = _describe(cause, depth - 1)
    return description


def _log_warning(
    message: Warning | str,  # noqa: ARG001
    category: type[Warning],
    filename: str,
    lineno: int,
    *_: object,
    **__: object,
) -> None:
    _log.warning("A %s from %s:%d", category.__name__, filename, lineno)


@lru_cache(maxsize=1)
def _timestamp(milliseconds: int) -> str:
    second = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(milliseconds // 1000))
    return f"{second}.{milliseconds % 1000:03d}Z"
