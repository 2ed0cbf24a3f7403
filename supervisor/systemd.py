"""Tells systemd how the service is doing. Without `$NOTIFY_SOCKET`, all of it does nothing."""

import os
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress

import trio

from boxmaker.bxcore.text import one_line

FEEDS_PER_TIMEOUT = 3


class Systemd:
    def __init__(self) -> None:
        # Taken out of the environment, since they are not meant for the workers.
        address = os.environ.pop("NOTIFY_SOCKET", "")
        microseconds = os.environ.pop("WATCHDOG_USEC", "")
        watched = os.environ.pop("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._watchdog_seconds = int(microseconds) / 1e6 if watched and microseconds.isdecimal() else 0

    def notify(self, **fields: object) -> None:
        if not self._address:
            return
        lines = [f"{name}={one_line(str(value))}" for name, value in fields.items()]
        # A manager that has gone, or has stopped reading, must not stop memory.
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as connection:
            connection.sendto("\n".join(lines).encode(), socket.MSG_DONTWAIT, self._address)

    async def feed_watchdog(self, answers: Callable[[], Awaitable[bool]]) -> None:
        """Feed it only on the heels of a fresh answer."""
        while self._address and self._watchdog_seconds:
            if await answers():
                self.notify(WATCHDOG=1)
            await trio.sleep(self._watchdog_seconds / FEEDS_PER_TIMEOUT)
