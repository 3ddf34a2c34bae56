"""The `pcr-service` command."""

import argparse
import os
import sys
from collections.abc import Sequence

import uvicorn
from pydantic import ValidationError

from pcr_service.errors import ConfigurationError
from pcr_service.settings import Settings
from pcr_service.storage.opening import open_store


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="pcr-service", description="Principal component regression as a REST service."
    )
    command = parser.add_subparsers(dest="command", required=True).add_parser(
        "serve",
        help="run the service",
        epilog="Other settings are PCR_* environment variables, such as PCR_STORE.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    command.add_argument("--host", default="127.0.0.1", help="address to listen on")
    command.add_argument("--port", type=int, default=8000, help="port to listen on")
    command.add_argument("--workers", type=int, default=1, help="number of server processes")
    options = parser.parse_args(argv)
    if not 1 <= options.port <= 65535:
        command.error("--port must be from 1 to 65535")
    if options.workers < 1:
        command.error("--workers must be at least 1")
    try:
        _serve(options.host, options.port, options.workers)
    except ConfigurationError as error:
        sys.exit(f"pcr-service: {error}")


def _serve(host: str, port: int, workers: int) -> None:
    os.environ["PCR_WORKERS"] = str(workers)
    settings = _read_settings()
    try:
        open_store(settings)  # before any worker starts, so that a fault is reported once
    except OSError as error:
        raise ConfigurationError(f"PCR_STORE: cannot use {settings.store}: {error}") from error

    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    print(f"pcr-service on {url}, docs at {url}/docs, store in {settings.store}", flush=True)
    uvicorn.run(
        "pcr_service.api.app:create_app",
        factory=True,
        host=host,
        port=port,
        workers=workers,
        access_log=False,  # a line for each request costs about as much as a prediction
    )


def _read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        # Not str(error): it shows the values, and a value may be a key.
        faults = (f"PCR_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        raise ConfigurationError("; ".join(faults)) from None
