"""Changing one value of a JSON file that has comments (JSONC or JSON5), so that all its other text stays."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import json5

from boxmaker.bxctl.hosts.connection import read_if_there
from boxmaker.bxctl.hosts.host_settings import fault_in

_TOKEN = re.compile(
    r"""(?P<comment>//.*|(?s:/\*.*?\*/))|(?s:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')|[][{}:,]|[^][{}:,\s/]+"""
)


@dataclass
class Span:
    """Where a value is written."""

    start: int
    end: int
    lead: int  # where its key starts, if it has one
    key: str | None = None
    comma: int | None = None  # the one after it
    members: list["Span"] = field(default_factory=list)


def read(path: Path) -> dict[str, Any]:
    """Empty if there is no such file."""
    written = read_if_there(path)
    try:
        return parse(written)
    except ValueError as error:
        raise fault_in(path, error) from None


def parse(written: str) -> dict[str, Any]:
    """Raises ValueError, with the line but none of its text, which may hold a key."""
    if not any(_tokens(written)):
        return {}
    try:
        settings = json5.loads(written)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except ValueError as error:
        line = re.search(r":(\d+)", str(error))
        raise ValueError(f"{f'line {line[1]}' if line else 'it'} is not valid JSON") from None
    if not isinstance(settings, dict):
        raise ValueError("it does not hold a JSON object")
    return settings


def with_value(written: str, path: Sequence[str], value: object) -> str:
    """Set the value at `path`, making the objects on the way. The text must have passed `parse`."""
    if not any(_tokens(written)):
        written = f"{written.strip()}\n{{}}\n".lstrip()
    *_, span = trail = _trail(written, path)
    if not (missing := path[len(trail) - 1 :]):
        return written[: span.start] + json.dumps(value) + written[span.end :]
    if written[span.start] != "{":
        raise ValueError(f"`{'.'.join(path[: len(trail) - 1])}` is not an object")
    for key in reversed(missing[1:]):
        value = {key: value}
    return _with_member(written, span, f"{json.dumps(missing[0])}: ", value)


def without_value(written: str, path: Sequence[str]) -> str:
    """Take out the value at `path`, and the objects that held nothing else."""
    trail = _trail(written, path)
    if len(trail) <= len(path):
        return written
    written = _without_member(written, trail[-2], trail[-1])
    holder = _trail(written, path[:-1])[-1]
    is_bare = not written[holder.start + 1 : holder.end - 1].strip()
    return without_value(written, path[:-1]) if is_bare and len(path) > 1 else written


def with_item(written: str, path: Sequence[str], item: str) -> str:
    """Add to the list at `path`, which must be there."""
    return _with_member(written, _trail(written, path)[-1], "", item)


def without_item(written: str, path: Sequence[str], item: str) -> str:
    holder = _trail(written, path)[-1]
    found = (span for span in holder.members if json5.loads(written[span.start : span.end]) == item)
    return _without_member(written, holder, next(found))


def _with_member(written: str, holder: Span, key: str, value: object) -> str:
    # First, since the last member may have a comment where its comma would go.
    at = holder.start + 1
    inside = written[at : holder.members[0].lead if holder.members else holder.end]
    indents: list[str] = re.findall(r"\n[ \t]*", inside)
    if indents:
        member = indents[-1] + key + json.dumps(value, indent=2).replace("\n", indents[-1])
    else:
        member = " " * inside.startswith(" ") + key + json.dumps(value)
    return written[:at] + member + "," * bool(holder.members) + written[at:]


def _without_member(written: str, holder: Span, member: Span) -> str:
    head, tail = written[: member.lead], written[member.end :]
    if member.comma:
        tail = written[member.end : member.comma] + written[member.comma + 1 :]
    elif len(holder.members) > 1 and (comma := holder.members[-2].comma):
        head = head[:comma] + head[comma + 1 :]
    # The line break before it may be what ends a comment.
    *_, before = _TOKEN.finditer(head, holder.start)
    return (head if before[0].startswith("//") and not tail.startswith("\n") else head.rstrip()) + tail


def _trail(written: str, path: Sequence[str]) -> list[Span]:
    """The whole document, then each value along `path` for as far as they exist."""
    tokens = _tokens(written)
    trail = [_span(next(tokens), tokens)]
    for key in path:
        if not (member := {member.key: member for member in trail[-1].members}.get(key)):
            break
        trail.append(member)
    return trail


def _tokens(written: str) -> Iterator[re.Match[str]]:
    return (token for token in _TOKEN.finditer(written) if not token["comment"])


def _span(first: re.Match[str], tokens: Iterator[re.Match[str]]) -> Span:
    span = Span(first.start(), first.end(), lead=first.start())
    if first[0] not in ("{", "["):
        return span
    while (token := next(tokens))[0] not in ("}", "]"):
        if token[0] == ",":
            span.members[-1].comma = token.start()
        elif first[0] == "[":
            span.members.append(_span(token, tokens))
        else:
            next(tokens)  # the colon
            member = _span(next(tokens), tokens)
            member.lead, member.key = token.start(), token[0].strip("\"'")
            span.members.append(member)
    span.end = token.end()
    return span
