"""Finds the periods that a query names: `on 3 May 2026`, `in June`, `last week`. English and ISO forms."""

import calendar
import re
from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

YEARS_BACK, OLDEST_YEAR = 8, 20  # of a date without a year, and of a year by itself
MOST_PERIODS = 2 * YEARS_BACK

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_AMOUNTS = {"a": 1, "an": 1, "couple": 2, "few": 3} | {name: value for value, name in enumerate(_NUMBERS)}
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}

NAMES = frozenset(_MONTHS + _WEEKDAYS) - {"may"}

# After one of these, or at the end, `may` is no verb and 2024 is no amount.
_DATE_ENDS = (
    r"(?! (?!(?:i|we|you|he|she|they|the|an?|and|or|of|about|when|what|did|was|at|on|for|with)\b)[a-z])"
)
_VERB = re.compile(rf"\b(?:may|march)\b(?!{_DATE_ENDS})")  # in lower case only
_MONTH = "(?P<month>{})".format("|".join([*_MONTHS, "sept", *(name[:3] for name in _MONTHS)]))
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_AMOUNT = r"(?P<amount>\d{{1,3}}|{})(?: of)?".format("|".join(_AMOUNTS))
_UNIT = "(?P<unit>day|week|month|year)s?"
_LEAD = "(?:in|during|of|since|from|last|this|early|late|mid)"


class Period(NamedTuple):
    first: date
    last: date


def _calendar(parts: dict[str, str], today: date) -> Iterator[Period]:
    """Reads a day, month or year. Without a year it is that of each recent year."""
    name = parts.get("month", "")
    month = int(name) if name.isdigit() else name and [m[:3] for m in _MONTHS].index(name[:3]) + 1
    if not month and not today.year - OLDEST_YEAR <= int(parts["year"]) <= today.year:
        return  # as in `a limit of 2000`
    for year in [int(parts["year"])] if "year" in parts else range(today.year, today.year - YEARS_BACK, -1):
        if not month:
            yield Period(date(year, 1, 1), date(year, 12, 31))
        else:
            length = calendar.monthrange(year, month)[1]
            first, last = (int(parts["day"]),) * 2 if "day" in parts else (1, length)
            if 1 <= first <= length:
                yield Period(date(year, month, first), date(year, month, last))


def _relative(parts: dict[str, str], today: date) -> Iterator[Period]:
    """Reads a period that counts from today."""
    amount, unit = parts.get("amount", "one"), _UNIT_DAYS.get(parts.get("unit", ""), 0)
    most, least = (_AMOUNTS[amount] if amount in _AMOUNTS else int(amount)) * unit, 0
    if "weekday" in parts:
        most = least = (today.weekday() - _WEEKDAYS.index(parts["weekday"])) % 7 or 7
    elif "yesterday" in parts:
        most = least = 1 + ("before" in parts)
    elif "ago" in parts:
        slack = unit if amount in ("few", "couple") else unit // 2
        most, least = most + slack, most - slack
    elif "which" in parts:
        most = _days_into(parts["unit"], today)
        if parts["which"] == "last":
            least = most + 1
            is_weekend = not unit
            most = least + (1 if is_weekend else _days_into(parts["unit"], today - timedelta(least)))
    yield Period(today - timedelta(most), today - timedelta(least))


def _days_into(unit: str, day: date) -> int:
    return {"month": day.day - 1, "year": day.timetuple().tm_yday - 1}.get(unit, day.weekday())


# The first pattern to match a stretch of the query takes it.
_WRITTEN = (
    rf"{_YEAR}[-/](?P<month>0[1-9]|1[0-2])(?:[-/](?P<day>[0-3]\d)(?:t[\d:.]+z?)?)?",
    rf"{_DAY}(?: of)? {_MONTH}(?:[.,]* ?{_YEAR})?",
    rf"{_MONTH}\.? {_DAY}(?:(?:, ?| ){_YEAR})?",
    rf"{_MONTH}[.,]*(?: of)? {_YEAR}",
    rf"{_LEAD}[ -]{_MONTH}",
    rf"(?:{_LEAD}|spring|summer|autumn|fall|winter) {_YEAR}{_DATE_ENDS}",
)
_RELATIVE = (
    "(?P<before>day before )?(?P<yesterday>yesterday|last night)",
    "today|tonight|this (?:morning|afternoon|evening)",
    f"{_AMOUNT} {_UNIT} (?P<ago>ago)",
    f"(?:last|past) {_AMOUNT} {_UNIT}",
    f"past {_UNIT}",
    "(?P<which>this|last) (?P<unit>weekend|week|month|year)",
    "(?:last|on|since|do|done) (?P<weekday>{})".format("|".join(_WEEKDAYS)),
)

_ASKS_WHEN = re.compile(
    r"^\W*(?:(?:since )?when|how long|(?:in |on )?(?:what|which) (?:day|date|month|year))\b"
)
_LOWER_LETTERS = bytes(code if bytes([code]).isalpha() else ord(" ") for code in range(256)).lower()
_TIME_WORDS = frozenset(
    [name + ending for name in (*_WEEKDAYS, *_UNIT_DAYS, "weekend") for ending in ("", "s")]
    + ["yesterday", "today", "tonight", "tomorrow", "night", "ago", "recently", "since", "summer", "winter"]
    + _MONTHS
) - {"may", "day"}


def periods(query: str, today: date) -> tuple[list[Period], str]:
    """Returns the periods, and the rest of the query.

    Beside a written date, `last week` counts from that date and not from today, so it is passed over.
    """
    text = _VERB.sub("can", " ".join(query.split())).lower()
    for patterns, read in ((_WRITTEN, _calendar), (_RELATIVE, _relative)):
        found: list[Period] = []
        for pattern in patterns:
            for match in re.finditer(rf"\b(?:{pattern})\b", text, re.ASCII):
                named = list(read({name: part for name, part in match.groupdict().items() if part}, today))
                if match[0].startswith("since") or match.string.endswith("since ", 0, match.start()):
                    named = [Period(first, today) for first, _ in named if first <= today][:1]
                found += named
                text = text.replace(match[0], "|", 1)
        if found:
            return list(dict.fromkeys(found))[:MOST_PERIODS], text
    return [], text


def asks_when(query: str) -> bool:
    return bool(_ASKS_WHEN.search(query.lower()))


def tells_when(text: str) -> bool:
    return not _TIME_WORDS.isdisjoint(text.encode(errors="ignore").translate(_LOWER_LETTERS).decode().split())
