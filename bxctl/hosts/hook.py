"""Runs `bxctl hook HOST`: one event on standard input, and the answer on standard output."""

import json
import sys

from boxmaker.bxcore.errors import Code, Failure, explain
from boxmaker.bxcore.release import RELEASE
from boxmaker.bxcore.text import one_line
from boxmaker.bxctl.capture.logs import object_in
from boxmaker.bxctl.hosts.registry import HOSTS, part_of, wiring_of
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.link.outbox import Outbox

NO_EVENT = "a hook reads one JSON object with a `session_id` on standard input"


def run(words: list[str], home: str | None, socket: str | None, release: str | None) -> None:
    """Handles one event, and never fails: to Claude Code, a hook's exit status can mean "block this"."""
    try:
        if len(words) != 1 or words[0] not in HOSTS or not (events := part_of(words[0], "events")):
            raise Failure(Code.BAD_REQUEST, "usage: bxctl hook HOST [--home DIR] [--socket PATH]")
        event = object_in(sys.stdin.buffer.read())
        if "cursor_version" in event:
            return  # Cursor runs Claude Code's hooks too, with tools and transcripts that we cannot judge
        if not isinstance(event.get("session_id"), str):
            raise Failure(Code.BAD_REQUEST, NO_EVENT)
        link = Link(home, socket)
        link.time_left = link.patience
        if answer := events.handle(event, outbox := Outbox(link, words[0])):
            print(json.dumps(answer), flush=True)
        if outbox.fault:
            raise outbox.fault
        if event.get("event") in ("tools", "start") and release != str(RELEASE):
            wiring = wiring_of(words[0], link)  # renews the plugin; the old copy runs on, and loses no turn
            for change in wiring.plugin(remove=False) if wiring.connected() else ():
                change.apply()
    except Failure as failure:
        _complain(failure.text)
    except OSError as error:
        _complain(f"the hook could not do its work: {explain(error)}; check with `bxctl status`")
    except Exception as error:
        _complain(f"the hook could not handle this event ({type(error).__name__})")


def _complain(cause: str) -> None:
    print(f"bxctl: {one_line(cause)}", file=sys.stderr, flush=True)
