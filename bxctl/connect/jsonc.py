"""Changes values in a JSON file, which may have comments, so that all its other text stays."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import json5

from boxmaker.bxcore.text import Json

_TOKEN = re.compile(
    r"""(?P<comment>//.*|(?s:/\*.*?\*/))|(?s:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')|[][{}:,]|[^][{}:,\s/]+"""
)


@dataclass
class Span:
    """Says where a value is written."""

    start: int
    end: int
    lead: int  # where its key starts, if it has one
    key: str | None = None
    comma: int | None = None  # the one after it
    members: list["Span"] = field(default_factory=list)


def parse(written: str, *, has_comments: bool = True) -> Json:
    """Parses settings. A ValueError has the line but none of its text, which may hold a key."""
    if not any(_tokens(written)):
        return {}
    try:
        settings = json5.loads(written) if has_comments else json.loads(written)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except ValueError as error:
        line = re.search(r"(?:line |>:)(\d+)", str(error))
        raise ValueError(f"{f'line {line[1]}' if line else 'it'} is not valid JSON") from None
    if not isinstance(settings, dict):
        raise ValueError("it does not hold a JSON object")
    return settings


def amended(written: str, old: Any, new: Any, path: Sequence[str] = ()) -> str:
    """Writes only what differs at `path`, so that comments beside it stay. A value of None is taken out."""
    if not any(_tokens(written)):
        written = f"{written.strip()}\n{{}}\n".lstrip()
    if isinstance(old, dict) and isinstance(new, dict):
        for key in new | old:  # additions come first, as an object goes with its last member
            if old.get(key) != new.get(key):
                written = amended(written, old.get(key), new.get(key), (*path, key))
        return written
    if new is None:
        return _without_value(written, path)
    *_, span = trail = _trail(written, path)
    if len(trail) <= len(path):
        return _with_member(written, span, f"{json.dumps(path[-1])}: ", new)
    kept = [item for item in old if item in new] if isinstance(old, list) and isinstance(new, list) else None
    if kept is None or kept != new[: len(kept)]:
        value = _dumped(new, written, _margin(written, span.lead))
        return written[: span.start] + value + written[span.end :]
    for item in new[len(kept) :]:
        written = _with_member(written, _trail(written, path)[-1], "", item)
    for at in reversed([at for at, item in enumerate(old) if item not in new]):
        holder = _trail(written, path)[-1]
        written = _without_member(written, holder, holder.members[at])
    return written


def _without_value(written: str, path: Sequence[str]) -> str:
    """Takes out the value at `path`, and the objects that held nothing else."""
    trail = _trail(written, path)
    if len(trail) <= len(path):
        return written
    written = _without_member(written, trail[-2], trail[-1])
    holder = _trail(written, path[:-1])[-1]
    is_bare = not written[holder.start + 1 : holder.end - 1].strip()
    return _without_value(written, path[:-1]) if is_bare and len(path) > 1 else written


def _with_member(written: str, holder: Span, key: str, value: object) -> str:
    """Adds it last: Codex trusts a hook by its place in a list."""
    head = written[: holder.end - 1].rstrip()
    tail = written[len(head) :]
    if not holder.members:
        outer = _margin(written, holder.start)
        margin = outer + _indent_of(written)
        closing = outer if head.endswith(("{", "[")) else ""
        return f"{head}{margin}{key}{_dumped(value, written, margin)}{closing}{tail}"
    last = holder.members[-1]
    if "\n" in written[holder.start : holder.end]:
        margin = _margin(written, last.lead)
        member = margin + key + _dumped(value, written, margin)
    else:
        member = f" {key}{json.dumps(value, ensure_ascii=False)}"
    return f"{head}{member},{tail}" if last.comma else f"{head[: last.end]},{head[last.end :]}{member}{tail}"


def _margin(written: str, at: int) -> str:
    line = written[written.rfind("\n", 0, at) + 1 : at]
    return "\n" + line[: len(line) - len(line.lstrip())]


def _indent_of(written: str) -> str:
    indent = re.search(r"(?m)^[ \t]+(?=\S)", written)
    return indent[0] if indent else "  "


def _dumped(value: object, written: str, margin: str) -> str:
    return json.dumps(value, indent=_indent_of(written), ensure_ascii=False).replace("\n", margin)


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
    """Returns the whole document, then each value along `path` for as far as they exist."""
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
