"""Implements `bxctl recall`: the owner's search."""

import re
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Annotated

import typer

from boxmaker.bxcore import times
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.hits import heading, remarks
from boxmaker.bxcore.protocol.messages import MOST_HITS
from boxmaker.bxcore.protocol.owner import Search
from boxmaker.bxcore.text import visible
from boxmaker.bxctl.commands.options import ProjectOption, only_project
from boxmaker.bxctl.commands.terminal import indented, output, say, say_reply
from boxmaker.bxctl.link.admin import ask

_HOURS = {"h": 1, "d": 24, "w": 24 * 7}


class Kind(StrEnum):
    note = "note"
    noted = "noted"  # as a hit names it
    turn = "turn"


def recall(
    query: Annotated[list[str], typer.Argument(metavar="QUERY", help="Any words, or a question.")],
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=MOST_HITS, help="The most hits.")] = 5,
    since: Annotated[
        str | None, typer.Option(metavar="WHEN", help="A day (2026-10-03), a time, or an age (12h, 7d, 2w).")
    ] = None,
    project: ProjectOption = None,
    session: Annotated[str | None, typer.Option(metavar="ID", help="Only this session.")] = None,
    kind: Annotated[Kind | None, typer.Option(help="Only notes, or only turns.")] = None,
) -> None:
    """Search the block, notes and conversations. Your searches are not logged.

    For example: bxctl recall "what did we decide about the kiln last week"
    """
    text = " ".join(query)
    name, aliases = only_project(project)
    search = Search(
        query=text,
        limit=limit,
        since=None if since is None else _moment(since),
        project=name,
        project_aliases=aliases,
        session=session,
        kind=None if kind is None else "turn" if kind is Kind.turn else "noted",
    )
    reply = ask(search)
    if output.is_json or reply.data is None:  # a server's answer, which is worded as an agent gets it
        return say_reply(reply)
    from boxmaker.bxcore import words

    terms = frozenset(words.query_terms(text))
    hits, coverage = reply.hits or [], wire.result_of(search, reply)
    results = [(f"in the block · {file}", entry, False) for file, entry in coverage.entries]
    results += ((heading(place, hit), hit.text, hit.untrusted) for place, hit in enumerate(hits, 1))
    for line, stored, is_untrusted in results:
        say(line, colour="red" if is_untrusted else "cyan")
        shown = indented(visible(stored))
        for start, end in reversed(list(words.matches(shown, terms))):
            shown = shown[:start] + typer.style(shown[start:end], fg="yellow", bold=True) + shown[end:]
        typer.echo(shown)
    for remark in remarks(hits, coverage.complete, has_more=bool(coverage.entries)):
        say(remark)
    return None


def _moment(since: str) -> str:
    try:
        if age := re.fullmatch(r"(\d+) ?([hdw])", since):
            return times.stamp(datetime.now(UTC) - timedelta(hours=int(age[1]) * _HOURS[age[2]]))
        return times.stamp(datetime.fromisoformat(since.upper()))  # without an offset, in local time
    except (ValueError, OverflowError):
        forms = "a day such as 2026-10-03, a time such as 2026-10-03T07:30:00Z, or an age such as 7d"
        raise typer.BadParameter(f"give {forms}", param_hint="--since") from None
