"""The `pcr-service` command."""

import argparse
import sys
from collections.abc import Sequence

from pcr_service.server import tuning


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="pcr-service", description="Principal component regression as a REST service."
    )
    command = parser.add_subparsers(dest="command", required=True).add_parser(
        "serve",
        help="run the service",
        epilog="Other settings are PCR_* environment variables, such as PCR_STORE.",
    )
    command.add_argument("--host", default="127.0.0.1", help="address to listen on (%(default)s)")
    command.add_argument("--port", type=int, default=8000, help="port to listen on (%(default)s)")
    command.add_argument("--workers", type=int, help="server processes (PCR_WORKERS, or 1)")
    options = parser.parse_args(argv)
    if not 1 <= options.port <= 65535:
        command.error("--port must be from 1 to 65535")
    if options.workers is not None and options.workers < 1:
        command.error("--workers must be at least 1")

    tuning.before_imports()
    # Here, because every fit's process imports this module again, and needs no server.
    from pcr_service.errors import ConfigurationError  # noqa: PLC0415
    from pcr_service.server.serving import serve  # noqa: PLC0415

    tuning.after_imports()
    try:
        serve(options.host, options.port, options.workers)
    except ConfigurationError as error:
        sys.exit(f"pcr-service: {error}")
