"""Backs off while Honcho is in trouble, and says so once."""

import random
from collections.abc import Callable
from dataclasses import dataclass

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


@dataclass
class Outage:
    failures: int = 0
    until: float = 0


class Outages:
    def __init__(self) -> None:
        self.last_error: str | None = None
        self._outages: dict[Route, Outage] = {}
        self._asked_to_wait_until = 0.0
        self._key_reported = False

    def open_at(self, route: Route) -> float:
        outage = self._outages.get(route)
        return max(self._asked_to_wait_until, outage.until if outage else 0)

    def failed(self, route: Route, trouble: Trouble) -> None:
        if trouble.status in KEY_REFUSALS and not self._key_reported:
            self._key_reported = True
            log(f"Honcho sync is on hold: {trouble.cause}{runbook('honcho-key')}")
        elif not self.last_error:
            log(f"Honcho sync is on hold: {trouble.cause}{runbook('honcho-down')}")
        self.last_error = trouble.cause
        outage = self._outages.setdefault(route, Outage())
        outage.failures += 1
        outage.until = trio.current_time() + pause(outage.failures)
        self.obey(trouble)

    def obey(self, trouble: Trouble) -> None:
        self._asked_to_wait_until = trio.current_time() + trouble.retry_after

    def worked(self, route: Route, is_in_use: Callable[[Route], bool]) -> None:
        self._outages = {old: it for old, it in self._outages.items() if old != route and is_in_use(old)}
        if self.last_error and not self._outages:
            log("Honcho sync works again")
            self.last_error, self._key_reported = None, False
