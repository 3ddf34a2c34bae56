"""A server that is stopping waits for its own work, but not for a slow client."""

import asyncio
import socket

import pytest
import uvicorn
from starlette.requests import Request
from starlette.responses import Response

from pcr_service.server import connections

POST = b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n"


@pytest.fixture
def stop_during(monkeypatch):
    """Stops a server in mid-request, and only then reads what it sent."""
    monkeypatch.setattr(connections, "PATIENCE_SECONDS", 0)

    async def stop_during(request, answer, seconds_of_work=0):
        async def app(scope, receive, send):
            server.should_exit = True
            await Request(scope, receive).body()
            await asyncio.sleep(seconds_of_work)
            await Response(answer)(scope, receive, send)

        config = uvicorn.Config(app, http=connections.Connection, lifespan="off", log_config=None)
        server = uvicorn.Server(config)
        with (
            socket.create_server(("127.0.0.1", 0)) as listener,
            socket.create_connection(listener.getsockname(), timeout=60) as client,
        ):
            client.sendall(request)
            await asyncio.wait_for(server.serve([listener]), 60)
            with client.makefile("rb") as stream:
                return stream.read()

    return lambda *arguments, **options: asyncio.run(stop_during(*arguments, **options))


def test_a_body_that_is_still_coming_is_cut_off(stop_during):
    assert stop_during(POST + b"{", b"done") == b""


def test_an_answer_that_is_not_read_is_cut_off(stop_during):
    answer = bytes(2**26)  # more than the kernel will hold
    assert 0 < len(stop_during(POST + b"{}", answer)) < len(answer)


def test_work_under_way_is_waited_for(stop_during):
    assert stop_during(POST + b"{}", b"done", seconds_of_work=0.5).endswith(b"done")
