"""Servers for the benchmarks to call, each on loopback and in a folder of its own."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path


@dataclass(frozen=True)
class Server:
    port: int
    pid: int


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        probes = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


def request(port: int, method: str, path: str, body: bytes | None = None) -> int:
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request(method, path, body)
        response = connection.getresponse()
        response.read()
        return response.status


def call(connection: HTTPConnection, path: str, body: bytes | None = None) -> bytes:
    """POST a body, or else GET, on a connection that stays open. It must succeed."""
    connection.request("POST" if body else "GET", path, body)
    response = connection.getresponse()
    answer = response.read()
    if response.status >= 300:
        sys.exit(f"{path} was answered with {response.status}: {answer.decode()}")
    return answer


@contextmanager
def running(
    command: list[str], port: int, ready_path: str, folder: Path, variables: Mapping[str, str]
) -> Iterator[Server]:
    log, environment = folder / "log", {**os.environ, **variables}
    with (
        log.open("wb") as file,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=file, stderr=file) as process,  # noqa: S603
    ):
        try:
            while not _answers(port, ready_path):
                if process.poll() is not None:
                    sys.exit(f"{' '.join(command)} failed:\n{log.read_text()}")
                time.sleep(0.1)
            yield Server(port, process.pid)
        finally:
            process.terminate()


@contextmanager
def running_service(**settings: str) -> Iterator[Server]:
    (port,) = free_ports(1)
    command = [sys.executable, "-m", "pcr_service", "serve", "--port", str(port)]
    with tempfile.TemporaryDirectory() as folder:
        variables = {"PCR_STORE": f"{folder}/store", **settings}
        with running(command, port, "/health/ready", Path(folder), variables) as server:
            yield server


def _answers(port: int, path: str) -> bool:
    with suppress(ConnectionError):
        return request(port, "GET", path) == 200
    return False
