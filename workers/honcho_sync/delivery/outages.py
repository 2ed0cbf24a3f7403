"""Backs off while Honcho is in trouble, and says so once."""

import random
from collections.abc import Callable

import trio

from boxmaker.bxcore.process.log import log, runbook
from boxmaker.workers.honcho_sync.honcho import KEY_REFUSALS, Trouble

FIRST_PAUSE_SECONDS = 0.05
LONGEST_PAUSE_SECONDS = 30

# A workspace, and whether for messages. Each can fail alone: by its key, or by Honcho's embedding provider.
Route = tuple[str, bool]


def pause(failures: int) -> float:
    doublings = min(failures - 1, 20)  # a long outage must not overflow the power
    return min(FIRST_PAUSE_SECONDS * 2.0**doublings, LONGEST_PAUSE_SECONDS) * random.uniform(0.5, 1)


class Outages:
    def __init__(self) -> None:
        self.last_error: str | None = None
        self._outages: dict[Route, tuple[int, float]] = {}  # its failures in a row, and its next try
        self._asked_to_wait_until = 0.0
        self._key_reported = False

    def open_at(self, route: Route) -> float:
        _, next_try = self._outages.get(route, (0, 0))
        return max(self._asked_to_wait_until, next_try)

    def failed(self, route: Route, trouble: Trouble) -> None:
        if trouble.status in KEY_REFUSALS and not self._key_reported:
            self._key_reported = True
            log(f"Honcho sync is on hold: {trouble.cause}{runbook('honcho-key')}")
        elif not self.last_error:
            log(f"Honcho sync is on hold: {trouble.cause}{runbook('honcho-down')}")
        self.last_error = trouble.cause
        failures, _ = self._outages.get(route, (0, 0))
        self._outages[route] = failures + 1, trio.current_time() + pause(failures + 1)
        self.obey(trouble)

    def obey(self, trouble: Trouble) -> None:
        self._asked_to_wait_until = trio.current_time() + trouble.retry_after

    def worked(self, route: Route, is_in_use: Callable[[Route], bool]) -> None:
        self._outages = {old: self._outages[old] for old in self._outages if old != route and is_in_use(old)}
        if self.last_error and not self._outages:
            log("Honcho sync works again")
            self.last_error, self._key_reported = None, False
