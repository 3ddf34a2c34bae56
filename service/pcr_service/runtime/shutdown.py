"""Whether this server process has been told to stop."""

import signal
import threading
from types import FrameType

# Set from SIGTERM until the process exits. Requests are still answered, but readiness fails.
draining = threading.Event()


def notice_sigterm() -> None:
    """Set `draining` on SIGTERM, and pass the signal on to the server, which handles it too."""
    stop_server = signal.getsignal(signal.SIGTERM)
    if threading.current_thread() is not threading.main_thread() or not callable(stop_server):
        return  # the application is embedded in a program that owns the signals

    def start_draining(number: int, frame: FrameType | None) -> None:
        draining.set()
        stop_server(number, frame)

    signal.signal(signal.SIGTERM, start_draining)
