"""Checks the set-up once, and then runs the application in one process or several."""

import errno
import multiprocessing
import os
import signal
import socket
import sys
import threading
from contextlib import ExitStack
from tempfile import TemporaryDirectory

import uvicorn
from fastapi import FastAPI
from pydantic import ValidationError

from pcr_service.api.app import create_app
from pcr_service.errors import ConfigurationError
from pcr_service.runtime import hosts, logs, metrics
from pcr_service.server import tuning
from pcr_service.server.connections import Connection
from pcr_service.settings import Settings
from pcr_service.storage.opening import open_store

# Longer than load balancers keep an idle connection, or they send on one as it is being closed.
_KEEP_ALIVE_SECONDS = 75
# A worker that is parsing a large body cannot answer its parent, which must not take it for hung.
_WORKER_SILENCE_SECONDS = 120


def serve(host: str, port: int, workers: int | None) -> None:
    settings = _read_settings(workers)
    check_exposure(host, settings)
    app = create_app(settings)
    open_store(settings)  # before any worker starts, so that a fault is reported once
    _check_port_is_free(host, port)

    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    print(f"pcr-service on {url}, docs at {url}/docs, store in {settings.store}", flush=True)
    logs.configure(settings.log_level)
    # Uvicorn raises the signal again once it has drained, and that is no failure.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with ExitStack() as cleanup:
        if has_workers := settings.workers > 1:
            folder = cleanup.enter_context(TemporaryDirectory(prefix="pcr-metrics-"))
            os.environ |= {metrics.FOLDER_VARIABLE: folder, "PCR_WORKERS": str(settings.workers)}
        uvicorn.run(
            f"{__name__}:start_worker" if has_workers else app,
            factory=has_workers,
            host=host,
            port=port,
            workers=settings.workers,
            lifespan="on",
            http=Connection,
            ws="none",
            log_config=None,
            access_log=False,  # its lines hold paths and addresses
            proxy_headers=False,  # nothing here depends on the client's address or scheme
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_lame_duck=settings.drain_seconds,
            timeout_worker_healthcheck=_WORKER_SILENCE_SECONDS,
        )


def start_worker() -> FastAPI:
    tuning.after_imports()
    settings = Settings()
    logs.configure(settings.log_level)
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    return create_app(settings)


def _stop_with_parent() -> None:
    """A parent that is killed cannot stop its workers, which would hold the port for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _read_settings(workers: int | None) -> Settings:
    try:
        return Settings(workers=workers) if workers else Settings()
    except ValidationError as error:
        # Not str(error): it shows the values, and a value may be a key.
        faults = (f"PCR_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        raise ConfigurationError("; ".join(faults).replace("Value error, ", "")) from None


def _check_port_is_free(host: str, port: int) -> None:
    """Uvicorn finds out only after the address has been announced. Other faults are left to it."""
    try:
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)  # as Uvicorn does
            probe.bind((host, port))
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise ConfigurationError(
                f"Port {port} is in use. Stop what listens there, or choose another with "
                "`pcr-service serve --port`."
            ) from None


def check_exposure(host: str, settings: Settings) -> None:
    if not (hosts.is_loopback(host) or settings.api_keys or settings.allow_no_auth):
        raise ConfigurationError(
            f"With --host {host!r} and no keys, anyone on the network could read and delete "
            "models. Set PCR_API_KEYS (`openssl rand -hex 32` makes a key), or set "
            "PCR_ALLOW_NO_AUTH=true if something else controls who reaches the port."
        )
