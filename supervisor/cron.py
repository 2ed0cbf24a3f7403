"""Says when a schedule next comes round, in local time."""

import os
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

FIELDS = 5
SYSTEM_ZONE = "/etc/localtime"


def next_run(schedule: str, after: datetime, zone: tzinfo | None) -> datetime:
    """Returns the first time of `schedule` past `after`, in UTC. Raises ValueError for a schedule with none.

    A time of day that a change of the clocks leaves out comes just after the change, and one that it
    repeats comes once. With no `zone`, the C library's idea of local time is used.
    """
    if len(schedule.split()) != FIELDS:
        raise ValueError("it needs five fields: minute, hour, day of month, month and day of week")
    start = after.astimezone(zone) if zone else after.astimezone().replace(tzinfo=None)
    try:
        for moment in CronSim(schedule, start):
            due = datetime.fromtimestamp(moment.timestamp(), UTC)
            if due > after:  # in the second pass of a repeated hour, the library offers times of the first
                return due
    except CronSimError as error:
        raise ValueError(str(error).lower()) from None
    raise ValueError("no date matches it")


def local_zone() -> tzinfo | None:
    """Returns the machine's zone as it is set now, or None if no zone file describes it."""
    name = os.environ.get("TZ", SYSTEM_ZONE).removeprefix(":")
    try:
        if not os.path.isabs(name):
            return ZoneInfo(name)
        with open(name, "rb") as file:
            return ZoneInfo.from_file(file)
    except (OSError, KeyError, ValueError):
        return None
