"""Counts what learning asks of its model, in `jobs/spend.json`. A call is counted before it is made."""

import time
from contextlib import suppress
from datetime import date

import msgspec
from msgspec.structs import astuple

from boxmaker.bxcore import durable
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.protocol.jobs import Spend

DAYS_KEPT = 30
MOST_FAILURES, REST_SECONDS = 8, 3600  # in a day; after each further one


class Books(msgspec.Struct):
    days: dict[str, Spend] = {}
    attempts: dict[int, int] = {}  # that came to nothing, by the `seq` of the first turn that they held
    failed_at: float = 0


class Spending:
    """Losing the file costs only the day's count, so a damaged one stops nothing."""

    def __init__(self, home: Home) -> None:
        self._path, self.books = home.jobs / "spend.json", Books()
        with suppress(OSError, ValueError):
            self.books = msgspec.json.decode(self._path.read_bytes(), type=Books)

    @property
    def today(self) -> Spend:
        return self.books.days.get(str(date.today()), Spend())

    def is_resting(self, now: float) -> bool:
        return self.today.failures >= MOST_FAILURES and now < self.books.failed_at + REST_SECONDS

    def count(self, calls: int = 0, characters: int = 0, caught_up: int = 0, failures: int = 0) -> None:
        self.books.failed_at = time.time() if failures else self.books.failed_at
        counts = zip(astuple(self.today), (calls, characters, caught_up, failures), strict=True)
        days = self.books.days | {str(date.today()): Spend(*map(sum, counts))}
        self.books.days = dict(sorted(days.items())[-DAYS_KEPT:])
        durable.replace(self._path, msgspec.json.encode(self.books))
