"""`bxctl hook HOST`: one event on standard input, and the answer on standard output."""

import json
import sys

from boxmaker.bxcore.errors import Code, Failure, explain
from boxmaker.bxcore.text import decode, one_line
from boxmaker.bxctl.hosts.link import Link
from boxmaker.bxctl.hosts.outbox import Outbox
from boxmaker.bxctl.hosts.registry import HOSTS, part_of


def run(words: list[str], home: str | None, socket: str | None) -> None:
    """Never fails: to Claude Code, a hook's exit status can mean "block this prompt"."""
    try:
        if len(words) != 1 or words[0] not in HOSTS:
            raise Failure(
                Code.BAD_REQUEST, f"usage: bxctl hook {'|'.join(HOSTS)} [--home DIR] [--socket PATH]"
            )
        link = Link(home, socket)
        link.time_left = link.patience
        if answer := part_of(words[0], "events").handle(_read_event(), Outbox(link, words[0])):
            print(json.dumps(answer), flush=True)
    except Failure as failure:
        _complain(failure.text)
    except OSError as error:
        _complain(f"the hook could not do its work: {explain(error)}; check with `bxctl status`")
    except Exception as error:
        _complain(f"the hook could not handle this event ({type(error).__name__})")


def _read_event() -> dict[str, object]:
    try:
        event = json.loads(decode(sys.stdin.buffer.read()))
    except ValueError:
        event = None
    if not isinstance(event, dict) or not isinstance(event.get("session_id"), str):
        raise Failure(Code.BAD_REQUEST, "a hook reads one JSON object with a `session_id` on standard input")
    return event


def _complain(cause: str) -> None:
    print(f"bxctl: {one_line(cause)}", file=sys.stderr, flush=True)
