"""Finds the day that a name, a heading or a line gives. `01/02/2026` is ambiguous, and gives none."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date

# In English, German, French, Spanish, Italian, Portuguese, Dutch and Russian; no short form that is a word.
_MONTHS = (
    "jan january januar jänner janv janvier ene enero gennaio janeiro januari янв января январь",
    "feb february februar févr février fevrier febrero febbraio fev fevereiro februari фев февраля февраль",
    "mar march mär märz maerz mars marzo março mrt maart мар марта март",
    "apr april avr avril abr abril aprile апр апреля апрель",
    "may mai mayo maggio maio mei мая май",
    "jun june juni juin junio giu giugno junho июн июня июнь",
    "jul july juli juil juillet julio luglio julho июл июля июль",
    "aug august août aout agosto augustus авг августа август",
    "sep sept september septembre septiembre settembre setembro сен сентября сентябрь",
    "oct okt october oktober octobre octubre ott ottobre outubro окт октября октябрь",
    "nov november novembre noviembre novembro ноя ноября ноябрь",
    "dec dez déc dic december dezember décembre decembre diciembre dicembre dezembro дек декабря декабрь",
)
_NUMBERS = {name: str(number) for number, names in enumerate(_MONTHS, 1) for name in names.split()}
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_MONTH = rf"(?P<month>{'|'.join(_NUMBERS)})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?"
_LATE_DAY = r"(?P<day>1[3-9]|[23]\d)"  # which cannot be a month
_GAP = r"(?: de |,? |[-_])"
_FORMS = [
    re.compile(rf"(?<![a-z\d#])(?<!\d\.){form}(?!\d|\.\d|[a-su-z])", re.IGNORECASE)  # a time may follow a T
    for form in (
        rf"{_YEAR}(?P<gap>[-_/] ?|\. )(?P<month>\d\d?)(?P=gap)(?P<day>\d\d?)",
        rf"{_YEAR}(?P<gap>\.?)(?P<month>\d\d)(?P=gap)(?P<day>\d\d)",  # `2024.1.2` is a version
        rf"{_YEAR}[年년] ?(?P<month>\d\d?)[月월] ?(?P<day>\d\d?)[日일]?",
        rf"(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}",
        rf"{_LATE_DAY}[-/](?P<month>\d\d?)[-/]{_YEAR}",
        rf"(?P<month>\d\d?)[-/]{_LATE_DAY}[-/]{_YEAR}",
        rf"(?<![^\W_]){_MONTH}{_GAP}{_DAY}{_GAP}{_YEAR}",
        rf"{_DAY}{_GAP}{_MONTH}{_GAP}{_YEAR}",
    )
]
_ISO = re.compile(r"\d{4}-\d\d-\d\d")
# After one of these words a number counts or names something, unless it is written as a date beyond doubt.
_COUNTER = re.compile(
    r"(?<![a-z])(?:top|best|v|version|build|firmware|id|no|nr|number|serial|account|order|invoice|ticket|issue"
    r"|bug|pr|case|part|chapter|episode|lesson|step|room|week|sprint)[-_ .:]+\Z",
    re.IGNORECASE,
)
_WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?"
_BESIDE_A_DATE = re.compile(rf"[\W_]*(?:(?:date|{_WEEKDAY})\b[\W_]*)?", re.IGNORECASE)
SEARCHED = 200  # characters


def day_in(text: str, today: date, *, at_start: bool = False) -> date | None:
    """Finds the day that a text gives. One still to come is a plan, and not when something was written."""
    for match, day in _dates_in(text[:SEARCHED]):
        opens_a_sentence = match[0].isdigit() and re.match(r" \w", text[match.end() :])
        opens = _BESIDE_A_DATE.fullmatch(text, 0, match.start()) and not opens_a_sentence
        if day <= today and (opens or not at_start):
            return day
    return None


def is_a_date(text: str) -> bool:
    rest = without_dates(text) if len(text) < SEARCHED else text
    return rest != text and bool(_BESIDE_A_DATE.fullmatch(rest))


def without_dates(text: str) -> str:
    for match, _ in _dates_in(text):
        text = text.replace(match[0], "")
    return text


def _dates_in(text: str) -> Iterator[tuple[re.Match[str], date]]:
    for form in _FORMS if re.search(_YEAR, text) else []:
        for match in form.finditer(text):
            is_counted = match[0][0].isdigit() and _COUNTER.search(text, 0, match.start())
            if not is_counted or _ISO.fullmatch(match[0]):
                with suppress(ValueError):
                    month = _NUMBERS.get(match["month"].lower(), match["month"])
                    yield match, date(int(match["year"]), int(month), int(match["day"]))
