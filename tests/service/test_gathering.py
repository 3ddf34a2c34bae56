"""Gathered requests all go on, and gathered writes keep their order and are never lost."""

import asyncio
import json
import socket

from pcr_service.runtime.gathering import Convoy, Gatherer, next_turn


def test_small_writes_are_joined_and_a_large_one_is_not_held():
    written, large = [], bytes(5_000)

    async def write():
        gatherer = Gatherer(written.append)
        for data in (b"a", b"b", large, b"c", b"d"):
            gatherer.write(data)
        assert written == [b"ab", large]
        await next_turn()
        assert written == [b"ab", large, b"cd"]

    asyncio.run(write())


def test_a_convoy_waits_for_those_just_behind_and_outlives_a_cancelled_member():
    async def travel():
        convoy = Convoy()
        first, cancelled = convoy.join(), convoy.join()
        cancelled.cancel()
        await next_turn()
        straggler = convoy.join()
        await first
        assert straggler.done()
        alone = convoy.join()
        await next_turn()
        assert alone.done()

    asyncio.run(asyncio.wait_for(travel(), 60))


def test_pipelined_answers_all_arrive_in_order_before_the_close(launch, fit, training):
    client = launch().client
    model_id, sizes = fit(client), [1, 600, 2, 3]
    requests = b""
    for size in sizes:
        body = json.dumps({"model_id": model_id, "X": training["X"][:1] * size})
        last = "Connection: close\r\n" if size == sizes[-1] else ""
        head = f"POST /predict HTTP/1.1\r\nHost: localhost\r\n{last}Content-Length: {len(body)}"
        requests += f"{head}\r\n\r\n{body}".encode()
    with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=60) as connection:
        connection.sendall(requests)
        with connection.makefile("rb") as stream:
            answers = stream.read().split(b"HTTP/1.1 200 OK")[1:]
    bodies = [json.loads(answer.partition(b"\r\n\r\n")[2]) for answer in answers]
    assert [len(body["predictions"]["y"]) for body in bodies] == sizes
