"""Finds the day that a name, a heading or a line gives. `01/02/2026` is ambiguous, and gives none."""

import re
from contextlib import suppress
from datetime import date

# How each month's name starts in English, German, French, Spanish, Italian, Portuguese, Dutch and Russian.
_MONTHS = (
    *("jan|jän|ene|gen|янв", "feb|f[ée]v|фев", "mar|mär|maa|мар", "apr|a[vb]r|апр"),
    *("ma[yig]|mei|ма[йя]", "jun|juin|giu|июн", "jul|juil|lug|июл", "aug|ao[uû]|ago|авг"),
    *("se[pt]|сен", "o[cktu]t|окт", "nov|ноя", "d[eéi]c|dez|дек"),
)
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[^\W\d_]{{0,7}}\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?"
_LATE_DAY = r"(?P<day>1[3-9]|[23]\d)"  # which cannot be a month
_GAP = r"(?: de |,? |[-_])"
_FORMS = [
    re.compile(rf"(?<![a-z\d]){form}(?!\d)", re.IGNORECASE)
    for form in (
        rf"{_YEAR}[-_./年년] ?(?P<month>\d\d?)[-_./月월] ?(?P<day>\d\d?)[日일]?",
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)",
        rf"(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}",
        rf"{_LATE_DAY}[-/](?P<month>\d\d?)[-/]{_YEAR}",
        rf"(?P<month>\d\d?)[-/]{_LATE_DAY}[-/]{_YEAR}",
        rf"{_MONTH}{_GAP}{_DAY}{_GAP}{_YEAR}",
        rf"{_DAY}{_GAP}{_MONTH}{_GAP}{_YEAR}",
    )
]
_BESIDE_A_DATE = re.compile(
    r"[\W_]*(?:(?:date|(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*)\b[\W_]*)?", re.IGNORECASE
)
SEARCHED = 200  # characters


def day_in(text: str, today: date, *, at_start: bool = False) -> date | None:
    """Finds the day that a text gives. One still to come is a plan, and not when something was written."""
    for form in _FORMS if re.search(_YEAR, text[:SEARCHED]) else []:
        match = form.search(text[:SEARCHED])
        if match and (not at_start or _BESIDE_A_DATE.fullmatch(text, 0, match.start())):
            named = (at for at, it in enumerate(_MONTHS, 1) if re.fullmatch(it, match["month"].lower()))
            with suppress(ValueError):
                month = next(named, None) or int(match["month"])
                if (day := date(int(match["year"]), month, int(match["day"]))) <= today:
                    return day
    return None


def is_a_date(text: str) -> bool:
    return bool(
        len(text) < SEARCHED and day_in(text, date.max) and _BESIDE_A_DATE.fullmatch(without_dates(text))
    )


def without_dates(text: str) -> str:
    for form in _FORMS:
        text = form.sub("", text)
    return text
