"""The day that a file's name, a heading or a line gives. `01/02/2026` is ambiguous, and gives none."""

import re
from contextlib import suppress
from datetime import date

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_FORMS = [
    re.compile(rf"(?<![a-z\d]){form}(?!\d)", re.IGNORECASE)
    for form in (
        rf"{_YEAR}[-_./年] ?(?P<month>\d\d?)[-_./月] ?(?P<day>\d\d?)日?",
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)",
        rf"(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}",
        rf"{_MONTH} {_DAY},? {_YEAR}",
        rf"{_DAY} {_MONTH},? {_YEAR}",
    )
]
_BEFORE_A_DATE = re.compile(r"[\W_]*(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+)?", re.IGNORECASE)
SEARCHED = 200  # characters


def day_in(text: str, today: date, *, at_start: bool = False) -> date | None:
    """A day still to come is a plan, and not when something was written."""
    for form in _FORMS:
        match = form.search(text[:SEARCHED])
        if match and (not at_start or _BEFORE_A_DATE.fullmatch(text, 0, match.start())):
            month = match["month"].lower()
            with suppress(ValueError):
                number = _MONTHS.index(month) + 1 if month in _MONTHS else int(month)
                if (day := date(int(match["year"]), number, int(match["day"]))) <= today:
                    return day
    return None


def without_dates(text: str) -> str:
    for form in _FORMS:
        text = form.sub("", text)
    return text
