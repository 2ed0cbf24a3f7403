"""Prints for the owner or for a program, and asks the owner."""

import json
import sys
from typing import TypeVar

import msgspec
import typer

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.messages import Reply
from boxmaker.bxcore.text import visible

T = TypeVar("T")


class Output:
    """Says whom this run prints for. Under `--json`, `say_json` prints and `say` is silent."""

    is_json: bool = False


output = Output()


def say(text: str = "", *, colour: str | None = None, bold: bool = False, end: str = "\n") -> None:
    """Print text that may be stored text. Colour shows only on a terminal."""
    if not output.is_json:
        typer.secho(visible(text), fg=colour, bold=bold or None, nl=False)
        typer.echo(end, nl=False)


def warn(text: str) -> None:
    say(text, colour="yellow")


def indented(text: str, prefix: str = "  ") -> str:
    """Indents every line, so that stored text cannot pose as a line of ours."""
    lines = text.split("\n")
    if sys.stdout.isatty():
        # Left to the terminal, the rest of a long line would start at the margin, as ours do.
        lines = [part for line in lines for part in _wrapped(visible(line).expandtabs(4), len(prefix))]
    return "\n".join(prefix + line for line in lines)


def _wrapped(line: str, margin: int) -> list[str]:
    from rich.console import Console
    from rich.text import Text

    console = Console()
    return [part.plain.rstrip() for part in Text(line).wrap(console, max(console.width - margin, 20))]


def say_json(value: object) -> None:
    if output.is_json:
        # ASCII escapes keep stored text from steering a terminal.
        typer.echo(json.dumps(msgspec.to_builtins(value, str_keys=True)))


def say_reply(reply: Reply) -> None:
    say_json(reply)
    say(reply.text)


def listed(items: list[T], otherwise: str) -> list[T]:
    """Prints a listing as JSON, or `otherwise` if it is empty, and returns it for the caller to word."""
    say_json(items)
    if not items:
        say(otherwise)
    return items


def confirm(question: str, yes: bool, *, by_default: bool = False) -> bool:
    """Asks until it gets a yes or a no, unless `yes` is given. With no input left, the command ends."""
    answers = {"y": True, "yes": True, "n": False, "no": False, "": by_default}
    while not yes:
        typer.echo(f"{visible(question)} [{'Y/n' if by_default else 'y/N'}] ", err=True, nl=False)
        line = sys.stdin.readline()
        if not (line and sys.stdin.isatty()):
            typer.echo(err=True)  # no terminal has echoed a newline
        if not line:
            raise Failure(Code.NOT_CONFIRMED, "nothing was changed; pass --yes to go on without a question")
        if (word := line.strip().lower()) in answers:
            return answers[word]
    return True


def must_agree(question: str, yes: bool) -> None:
    if not confirm(question, yes):
        raise Failure(Code.NOT_CONFIRMED, "nothing was changed")
