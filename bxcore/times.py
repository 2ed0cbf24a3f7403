"""Times as they are stored: UTC to the millisecond, in one width, so that they sort as text."""

import re
from datetime import UTC, datetime

from boxmaker.bxcore.text import count

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))
_RFC_3339 = re.compile(r"(\d{4}-\d\d-\d\d)[Tt ](\d\d:\d\d):(\d\d)(\.\d+)?([Zz]|[+-]\d\d:\d\d)")


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def now() -> str:
    return stamp(datetime.now(UTC))


def restamp(text: str) -> str:
    """Returns any RFC 3339 time in the stored form. Raises as `parse` does."""
    return stamp(parse(text))


def parse(text: str) -> datetime:
    """Parses any RFC 3339 time into UTC. Raises ValueError for all else, a time without an offset too."""
    match = _RFC_3339.fullmatch(text)
    if not match:
        raise ValueError("not an RFC 3339 time such as 2026-10-03T07:30:00Z")
    day, minute, second, fraction, offset = match.groups("")
    second = "59" if second == "60" else second  # a leap second
    try:
        return datetime.fromisoformat(f"{day}T{minute}:{second}{fraction}{offset.upper()}").astimezone(UTC)
    except OverflowError:
        raise ValueError("a time outside the years 1 to 9999") from None


def local(stored: str) -> str:
    """Returns a stored time as `2026-10-03 09:30` in this machine's zone. Empty if there is none."""
    try:
        return parse(stored).astimezone().isoformat(" ", "minutes")[:16]
    except (ValueError, OverflowError):
        return ""


def age(stored: str) -> str:
    """Words how far a stored time lies from now, in either direction: `3 hours`."""
    seconds = int(abs(datetime.now(UTC) - parse(stored)).total_seconds())
    return next((count(seconds // size, unit) for unit, size in _UNITS if seconds >= size), "under a minute")
