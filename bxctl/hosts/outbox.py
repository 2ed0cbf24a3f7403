"""What an adapter keeps between calls, in `run/hosts/`, so that a service that is down misses nothing.

    SESSION.mark     empty: the session is untrusted, and the service has yet to confirm it
    SESSION.prompt   a `turn` request that waits for its reply
    NUMBER.turn      a `turn` request that waits for the service
    SESSION.seen     how often each prompt was given, by digest
    SESSION.answer   the last turn's key and a digest of its reply, in case the agent goes on
    TOKEN.ticket     the session of one tool call, on its way from the hook to the MCP server
    policy.json      `hosts.toml`, parsed

Only `.prompt` and `.turn` files hold text. Any file may be deleted at any time, but a `.mark`.
"""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress

from boxmaker.bxcore import durable
from boxmaker.bxcore.errors import Code
from boxmaker.bxctl.hosts.link import Link, encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from boxmaker.bxctl.hosts.link import Json

DAY = 86400
LIFETIMES = {".prompt": DAY, ".ticket": DAY, ".new": DAY, ".answer": DAY, ".seen": 90 * DAY}
LONGEST_SIDE = 300_000  # characters of a prompt or a reply, so that both fit a request line however escaped
FINAL_CODES = (Code.BAD_REQUEST, Code.TOO_LARGE)  # sending it again cannot help


class Outbox:
    def __init__(self, link: Link) -> None:
        self.link = link
        self._folder = link.state

    def send(self, request: Json) -> Json:
        """Ask the service, after all that waits for it. Raises OSError if it does not answer."""
        self._deliver_backlog()
        return self._ask(request)

    def deliver(self) -> None:
        with suppress(OSError):
            self._deliver_backlog()

    def mark(self, session: str) -> None:
        """Make a session untrusted. The file comes first, since the host may kill a hook that waits."""
        try:
            durable.make_folder(self._folder)
            durable.append(self._folder / f"{session}.mark", b"")
        except OSError:
            self.link.ask({"op": "mark", "session": session, "untrusted": True})
        else:
            with suppress(OSError):
                self._deliver_mark(session)

    def inherit(self, session: str, parent: str) -> None:
        """Give a session the labels of the one whose context it carries; if they are unknown, the worst."""
        with suppress(OSError):
            labels = self.send({"op": "mark", "session": parent})
            raised: Json = {name: labels[name] for name in ("class", "untrusted") if name in labels}
            if labels["ok"] and self._ask({"op": "mark", "session": session, **raised})["ok"]:
                return
        self.mark(session)

    def report(self, turn: Json) -> None:
        """Store a turn, now or when the service is back."""
        turn = clipped(turn)
        with suppress(OSError):
            if _is_settled(self.send(turn)):
                return
        self.keep(f"{time.time_ns()}.turn", turn)

    def close_turn(self, session: str, reply: str | None = None) -> None:
        """Report the session's waiting prompt, if it has one."""
        if turn := self.read(f"{session}.prompt"):
            self.report(turn | {"reply": reply})
            self.discard(f"{session}.prompt")

    def issue_ticket(self, call: Json) -> str:
        ticket = os.urandom(16).hex()
        self.keep(f"{ticket}.ticket", call)
        return ticket

    def redeem(self, ticket: object) -> Json | None:
        """What a hook vouched for, once. A model cannot name a session: it cannot guess a ticket."""
        if not (isinstance(ticket, str) and ticket.isascii() and ticket.isalnum()):
            return None
        call = self.read(f"{ticket}.ticket")
        if call:
            self.discard(f"{ticket}.ticket")
        return call

    def sweep(self) -> None:
        """Clear away what hosts that crashed have left. A turn stays until the service has taken it."""
        for name in self._names():
            stem, kind = os.path.splitext(name)
            with suppress(FileNotFoundError):
                if (
                    kind in LIFETIMES
                    and time.time() - (self._folder / name).stat().st_mtime > LIFETIMES[kind]
                ):
                    if kind == ".prompt":
                        self.close_turn(stem)
                    self.discard(name)

    def keep(self, name: str, content: Json) -> None:
        durable.make_folder(self._folder)
        durable.replace(self._folder / name, encode(content))

    def read(self, name: str) -> Json | None:
        try:
            content = json.loads((self._folder / name).read_bytes())
        except (OSError, ValueError):
            return None
        return content if isinstance(content, dict) else None

    def discard(self, name: str) -> None:
        (self._folder / name).unlink(missing_ok=True)

    def _ask(self, request: Json) -> Json:
        # Labels apply before the request, so a mark that is still here cannot come too late.
        if "session" in request and (self._folder / f"{request['session']}.mark").exists():
            request = request | {"untrusted": True}
        return self.link.ask(request)

    def _deliver_mark(self, session: str) -> None:
        if self.link.ask({"op": "mark", "session": session, "untrusted": True})["ok"]:
            self.discard(f"{session}.mark")

    def _deliver_backlog(self) -> None:
        deadline = time.monotonic() + self.link.timeout() / 2  # a long backlog is spread over several calls
        for name in self._names():
            if time.monotonic() > deadline:
                return
            if name.endswith(".mark"):
                self._deliver_mark(name.removesuffix(".mark"))
            elif name.endswith(".turn") and (turn := self.read(name)) and _is_settled(self._ask(turn)):
                self.discard(name)

    def _names(self) -> list[str]:
        try:
            return sorted(os.listdir(self._folder))
        except (FileNotFoundError, PermissionError):
            return []


def clipped(turn: Json) -> Json:
    return turn | {side: turn[side][:LONGEST_SIDE] for side in ("user", "reply") if turn.get(side)}


def _is_settled(reply: Json) -> bool:
    return bool(reply["ok"]) or reply.get("code") in FINAL_CODES
