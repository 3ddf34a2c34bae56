"""Pickles over a socket between two of our own processes.

Arrays travel beside the pickle, straight from and into their own memory. A `multiprocessing` pipe
would copy them with the GIL held, and stall the server's other requests meanwhile.
"""

import pickle
import socket
import struct
from typing import Any

import numpy as np

_LENGTH = struct.Struct("Q")


def send(channel: socket.socket, message: object) -> None:
    buffers: list[pickle.PickleBuffer] = []
    pickled = pickle.dumps(message, protocol=5, buffer_callback=buffers.append)
    channel.sendall(_LENGTH.pack(1 + len(buffers)))
    for part in (memoryview(pickled), *(buffer.raw() for buffer in buffers)):
        channel.sendall(_LENGTH.pack(part.nbytes))
        channel.sendall(part)


def receive(channel: socket.socket) -> Any:
    """The next message. Raises `EOFError` if the other end has gone."""
    pickled, *buffers = [
        _read(channel, _read_length(channel)) for _ in range(_read_length(channel))
    ]
    return pickle.loads(pickled, buffers=buffers)  # noqa: S301  (only our own process writes here)


def _read_length(channel: socket.socket) -> int:
    length: int = _LENGTH.unpack(_read(channel, _LENGTH.size))[0]
    return length


def _read(channel: socket.socket, size: int) -> memoryview:
    whole = rest = np.empty(size, np.uint8).data  # a bytearray would first be zeroed, under the GIL
    while rest:
        if not (count := channel.recv_into(rest, 0, socket.MSG_WAITALL)):
            raise EOFError
        rest = rest[count:]
    return whole
