"""Renders the templates. Every value is escaped, unless it is made here."""

import json
import re
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from urllib.parse import urlencode

import jinja2
import msgspec
from markupsafe import Markup, escape

from boxmaker.bxcore import times, words
from boxmaker.bxcore.protocol import learning, messages, owner
from boxmaker.bxcore.protocol.binding import marks
from boxmaker.bxcore.protocol.jobs import RunJob
from boxmaker.bxcore.protocol.sync import FLEET_SESSION
from boxmaker.bxcore.text import digest, short_name, visible
from boxmaker.bxctl.trust.sources import sources_of
from boxmaker.bxctl.web import diffs, prose

HIGHLIGHTED = 20_000  # characters at the start of a text


def render(name: str, context: Mapping[str, object]) -> str:
    return _templates.get_template(f"{name}.html").render(context, page_name=name)


def link(page: str, base: object = None, /, **parameters: object) -> str:
    """Returns the address of a page, with the parameters of `base`, an `Address`, changed as given."""
    merged = (msgspec.to_builtins(base) or {}) | parameters
    query = urlencode({name: value for name, value in merged.items() if value is not None})
    return f"{page}?{query}" if query else page


def as_json(call: object) -> str:
    return json.dumps(msgspec.to_builtins(call))  # in ASCII, which `_shown` leaves alone


def legible(text: str) -> str:
    return visible(text.replace("\r\n", "\n"))


def marked(text: str, spans: Iterable[diffs.Span]) -> Markup:
    parts, at = [], 0
    for start, end in spans:
        parts += [escape(legible(text[at:start])), Markup("<mark>%s</mark>") % legible(text[start:end])]
        at = end
    return Markup().join([*parts, legible(text[at:])])


def markdown(text: str, terms: frozenset[str] = frozenset()) -> Markup:
    def highlighted(part: str) -> Markup:
        return marked(part, words.matches(part[:HIGHLIGHTED], terms) if terms else ())

    return prose.render(legible(text), highlighted)


def occurrences(text: str, sought: str) -> list[diffs.Span]:
    """Finds a text in any case and spacing, also inside a word."""
    pattern = r"\s+".join(map(re.escape, sought.split()))
    return [match.span() for match in re.finditer(pattern, text, re.IGNORECASE) if pattern]


def sentence(text: str) -> str:
    """Makes a sentence of an answer of the service, without its advice for a model or the command line."""
    text = re.sub(r"; [^;]*`bxctl (memory|session|job|rules)\b[^;]*", "", visible(text))
    text = re.sub(r"consolidate (\S+) to make room", r"shorten or remove an entry of \1", text)
    starts_with_word = re.match(r"(?!memoryd)[a-z]+\b(?!\.\w)", text)  # and not with `memory.md`
    return (text[0].upper() + text[1:] if starts_with_word else text) + "." * (text[-1:] not in ".:")


def with_code(text: str) -> Markup:
    """Sets the commands that an answer names as code."""
    parts = enumerate(visible(text).split("`"))
    return Markup().join(Markup("<code>%s</code>") % part if at % 2 else part for at, part in parts)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def relative(time: str) -> str:
    """Words a time as `3 hours ago` or `in 2 days`, or as a date once it is over a week away."""
    if not (day := times.local(time)[:10]) or abs(datetime.now(UTC) - times.parse(time)) > timedelta(days=8):
        return day or "undated"
    return f"{times.age(time)} ago" if time <= times.now() else f"in {times.age(time)}"


def day_name(day: str) -> str:
    """Names a local date `Today`, `Yesterday` or `Monday, 5 October 2026`."""
    if not day:
        return "Undated"
    then = date.fromisoformat(day)
    near = {0: "Today", 1: "Yesterday"}
    return near.get((date.today() - then).days, f"{then:%A}, {then.day} {then:%B %Y}")


def _shown(value: object) -> object:
    """Writes hidden characters out. What a text box sends back must stay whole, so it goes through `e`."""
    return legible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    finalize=_shown,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(link=link, owner=owner, tool=messages, learning=learning, diffs=diffs)
_templates.globals.update(RunJob=RunJob, FLEET_SESSION=FLEET_SESSION, parse_day=date.fromisoformat)
_OWN = (as_json, counted, day_name, markdown, marked, occurrences, relative, sentence, sources_of, with_code)
_templates.filters.update({use.__name__: use for use in (*_OWN, digest, marks, short_name, times.local)})
