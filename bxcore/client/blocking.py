"""Talks to memoryd from blocking code."""

import socket
import threading
import time
from typing import Self

from boxmaker.bxcore import address
from boxmaker.bxcore.client.calls import RETRY_PAUSE_SECONDS, Calls
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.messages import Reply


class Client(Calls[Reply]):
    """This is a connection to memoryd that mends itself. Threads may share one; their calls take turns."""

    _lock_type = threading.Lock
    _connection: socket.socket | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _exchange(self, op: str, line: bytes) -> Reply:
        deadline = None
        with self._turn:
            while True:
                try:
                    reply: Reply = wire.decode(self._attempt(op, line), Reply)
                    return reply
                except OSError as error:
                    deadline = self._retry_deadline(error, deadline)
                time.sleep(RETRY_PAUSE_SECONDS)

    def _attempt(self, op: str, line: bytes) -> bytes:
        if self._endpoint:
            return self._endpoint.post(op, line, self._timeout)
        try:
            self._connection = self._connection or address.connect(self._path, self._timeout)
            self._connection.sendall(line)
            received = bytearray()
            while not received.endswith(b"\n"):
                if not (data := self._connection.recv(1 << 16)):
                    raise ConnectionResetError("the connection closed before the answer")
                received += data
        except BaseException:
            self.close()  # or a late answer would be taken for the next request's
            raise
        return bytes(received)
