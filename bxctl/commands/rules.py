"""Implements `bxctl rules`: what was learnt and what is often asked for, with the evidence."""

from itertools import groupby
from typing import Annotated

import typer

from boxmaker.bxcore import times
from boxmaker.bxcore.protocol.learning import AcceptRule, DiscardRule, ListRules, RuleView, as_markdown
from boxmaker.bxcore.text import comparable, count, short_name
from boxmaker.bxctl.commands.options import ProjectOption, Text, only_project
from boxmaker.bxctl.commands.terminal import indented, say, say_json, say_reply
from boxmaker.bxctl.link.admin import ask, fetch

HEADINGS = {
    "waiting": "Waiting for you (`bxctl rules accept ID` or `discard ID`)",
    "rule": "Rules",
    "decision": "Decisions",
    "pitfall": "Pitfalls that the agent found",
    "asked": "Often asked for (`bxctl rules accept ID` or `reword ID TEXT` makes one a rule)",
}
Id = Annotated[str, typer.Argument(metavar="ID", help="From `bxctl rules`.")]


def list_rules(
    context: typer.Context,
    project: ProjectOption = None,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print a project's rules for its AGENTS.md.")
    ] = False,
) -> None:
    """List what was learnt and what you often ask for, with your own words behind each."""
    if not context.invoked_subcommand:
        views = fetch(ListRules(*only_project("." if markdown and not project else project)))
        say_json(views)
        (_say_markdown if markdown else _say_listing)(views)


def _say_listing(views: list[RuleView]) -> None:
    for heading, group in groupby(views, lambda view: HEADINGS["waiting" if view.waiting else view.kind]):
        say(heading, bold=True)
        for view in group:
            _say_rule(view)
    if not views:
        say("Nothing has been learnt yet. `bxctl learn on` has a model learn from your sessions.")


def _say_rule(view: RuleView) -> None:
    again = f"  said again {count(view.again, 'time')}" if view.again else ""
    say(f"  {view.id}  {short_name(view.project) if view.project else 'everywhere'}{again}", colour="cyan")
    say(indented(view.text, "    "))
    if view.replaces:
        say(indented(view.replaces, "    instead of: "), colour="red")
    for quote in view.quotes:
        place = f"{quote.session[:8]}#{quote.turn}, {times.local(quote.time)[:10]}"
        say(indented(f'"{comparable(quote.text)}" ({place})', "      > "))
    say()


def _say_markdown(views: list[RuleView]) -> None:
    say(text := as_markdown(views), end="")
    if not text:
        typer.echo("this project has no rules yet", err=True)


def accept(id: Id) -> None:
    """Put in force one that waits for you, or one that you often ask for."""
    say_reply(ask(AcceptRule(id)))


def reword(id: Id, text: Text) -> None:
    """Accept one in your own words. It keeps its quotes."""
    say_reply(ask(AcceptRule(id, text)))


def discard(id: Id) -> None:
    """Remove one. It is not learnt again."""
    say_reply(ask(DiscardRule(id)))
