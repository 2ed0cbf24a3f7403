"""Holds what the commands share: their common flags, printing, and asking."""

import json
import sys
from dataclasses import dataclass
from typing import Annotated

import msgspec
import typer

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.messages import Reply
from boxmaker.bxcore.text import decode, undecoded_line, visible

YesFlag = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
DryRunFlag = Annotated[bool, typer.Option("--dry-run", help="Show what would happen, and change nothing.")]


@dataclass
class Output:
    """Says whom this run prints for. Under `--json`, `say_json` prints and `say` is silent."""

    is_json: bool = False


output = Output()


def say(text: str = "", *, colour: str | None = None, bold: bool = False, end: str = "\n") -> None:
    """Print text that may be stored text. Colour shows only on a terminal."""
    if not output.is_json:
        typer.secho(visible(text), fg=colour, bold=bold or None, nl=False)
        typer.echo(end, nl=False)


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


def text_argument(text: str) -> str:
    """Returns an argument's text, or with `-` all of standard input."""
    text = decode(sys.stdin.buffer.read()) if text == "-" else text
    if line := undecoded_line(text):
        raise Failure(
            Code.BAD_REQUEST, f"line {line} of the text is not UTF-8; check your terminal's encoding"
        )
    return text


def answer_to(question: str, yes_is_to: str) -> str:
    """Reads a line, in lower case. With no input left, the command ends and says what `--yes` would do."""
    typer.echo(f"{visible(question)} ", err=True, nl=False)
    answer = sys.stdin.readline()
    if not (answer and sys.stdin.isatty()):
        typer.echo(err=True)  # no terminal has echoed a newline
    if not answer:
        raise Failure(Code.NOT_CONFIRMED, f"nothing was changed; pass --yes to {yes_is_to}")
    return answer.strip().lower()


def confirm(question: str, yes: bool) -> bool:
    return yes or answer_to(f"{question} [y/N]", "go on without a question") in ("y", "yes")


def must_agree(question: str, yes: bool) -> None:
    if not confirm(question, yes):
        raise Failure(Code.NOT_CONFIRMED, "nothing was changed")
