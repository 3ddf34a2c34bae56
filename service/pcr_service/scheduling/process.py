"""Runs one function in a process of its own, at low priority.

A pool could not stop a task in mid-run, and would fail every task when one worker dies. The
processes are forked from a helper that has the code loaded, and that starts with the first of them.
"""

import multiprocessing
import os
import signal
import socket
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import anyio
from anyio import to_thread

from pcr_core import PcrError
from pcr_service.errors import ProcessError, RefusedError, ServiceError, UnavailableError
from pcr_service.runtime import logs
from pcr_service.scheduling.channel import receive, send

Result = TypeVar("Result")
Report = Callable[..., object]

_NICENESS = 10  # about a tenth of a contested core; at 19, a busy machine would starve the fit

_context = multiprocessing.get_context("forkserver")
# Each process imports the command's script again, which is quick only if `cli` is loaded.
_context.set_forkserver_preload(["pcr_service.cli", "pcr_service.server.preload"])


async def run_in_process(
    work: Callable[[Report], Result], on_report: Report = lambda *_: None, *, threads: int = 1
) -> Result:
    """Return `work(report)`, whose reports reach `on_report` in a thread. Cancelling kills it."""
    ours, theirs = socket.socketpair()
    process = _context.Process(target=_serve, args=(theirs, threads))
    with ours:
        with theirs:
            await to_thread.run_sync(process.start)
        try:
            result: Result = await to_thread.run_sync(
                partial(_converse, ours, work, on_report),
                abandon_on_cancel=True,
                limiter=anyio.CapacityLimiter(1),  # hours in the shared pool would starve requests
            )
            return result
        finally:
            process.kill()
            with suppress(OSError):
                ours.shutdown(socket.SHUT_RDWR)
            with anyio.CancelScope(shield=True):  # its memory is free only once it has gone
                await to_thread.run_sync(process.join)


def _converse(channel: socket.socket, work: object, on_report: Report) -> Any:
    try:
        send(channel, work)
        while (message := receive(channel))[0] == "report":
            on_report(*message[1])
    except (EOFError, OSError):
        raise UnavailableError(
            "fit_killed",
            "The process for this work was killed, most likely for lack of memory. Try again; if "
            "it recurs, give the service more memory or lower PCR_FIT_MEMORY_BYTES.",
        ) from None
    kind, content = message
    if kind == "error":
        raise content
    return content


def _serve(channel: socket.socket, threads: int) -> None:
    """All that the new process does."""
    _give_way()
    logs.configure("warning")
    os.environ["LOKY_MAX_CPU_COUNT"] = str(threads)  # the core sizes its pools by it
    with suppress(EOFError, ConnectionError):  # the server has gone
        work = receive(channel)
        threading.Thread(target=_exit_with_server, args=(channel,), daemon=True).start()
        try:
            answer = "result", work(lambda *report: send(channel, ("report", report)))
        except Exception as error:  # noqa: BLE001  (the server raises it again)
            answer = "error", _fit_to_show(error)
        send(channel, answer)


def _give_way() -> None:
    os.nice(_NICENESS)
    with suppress(OSError):  # on Linux, be the one to die when memory runs out
        Path("/proc/self/oom_score_adj").write_text("1000")
    # Sent to the whole group, these would end a fit that the draining server still waits for.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)


def _exit_with_server(channel: socket.socket) -> None:
    with suppress(OSError):
        channel.recv(1)  # nothing more is ever sent, so this returns when the other end closes
    os._exit(1)


def _fit_to_show(error: Exception) -> Exception:
    if isinstance(error, ServiceError | PcrError):
        return error
    if isinstance(error, MemoryError):
        return RefusedError(
            "out_of_memory",
            "This work ran out of memory. Send less data, or give the service more memory.",
        )
    # Without the message, which may quote the data, and is bound for the log.
    frames = "".join(traceback.format_tb(error.__traceback__))
    return ProcessError(f"{type(error).__name__} in a fit's process:\n{frames}")
