"""An adapter keeps these files in `run/hosts/` between calls, so that a service that is down misses nothing.

    SESSION.mark     the session is untrusted, by the tools named, and the service has yet to confirm it
    NUMBER.HOST.turn a `turn` request that waits for the service
    SESSION.seen     a `SessionState`, with the turn that is open
    SESSION.lock     empty: held while a hook works on that state
    HOST.stored      empty: as old as the last turn of that host that the service took
    DIGEST.draft     the session in which an agent wrote a plan or a scheduled prompt
    TOKEN.ticket     what a hook says of one tool call, on its way to the MCP server
    policy.json      `hosts.toml`, parsed

Only turns hold text. Any file may be deleted at any time, but a `.mark`.
"""

import fcntl
import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from math import inf
from pathlib import Path
from typing import BinaryIO

from boxmaker.bxcore import durable, system, text
from boxmaker.bxcore.errors import Code
from boxmaker.bxcore.text import Json
from boxmaker.bxctl.link.connection import Link, encode
from boxmaker.bxctl.link.off_record import OffRecord

DAY = 86400
LIFETIMES = {".seen": 90 * DAY, ".draft": 90 * DAY, ".mark": inf, ".turn": inf, ".stored": inf, ".json": inf}
LONGEST_CAUSE = 10_000  # the service masks secrets in it before it cuts it short
NO_CAUSE = "read outside while the service was away"
FINAL_CODES = (Code.BAD_REQUEST, Code.TOO_LARGE)  # sending it again cannot help
PASSING_CODES = (Code.BUSY, Code.STORAGE)  # a later turn might get through, and must not overtake


class Outbox:
    def __init__(self, link: Link, host: str = "") -> None:
        self.link = link
        self.host = host
        self._folder = link.state
        self.off_record = OffRecord(link.home)
        self.fault: OSError | None = None  # what `despite_faults` passed over

    @contextmanager
    def despite_faults(self) -> Iterator[None]:
        """Passes over a file that cannot be written, so that a session on a full disk gets its memory."""
        try:
            yield
        except OSError as error:
            self.fault = error

    def send(self, request: Json) -> Json:
        """Ask the service, after all that waits for it. Raises OSError if it does not answer."""
        self._deliver_backlog()
        return self._ask(request)

    def deliver(self) -> None:
        with suppress(OSError):
            self._deliver_backlog()

    def mark(self, session: str, cause: str = "") -> None:
        """Make a session untrusted. The file comes first, since the host may kill a hook that waits."""
        kind = cause.partition(":")[0]
        told = kind if self.off_record.may_repeat(session) else text.without_private(cause)[:LONGEST_CAUSE]
        try:
            durable.make_folder(self._folder)
            # What follows the colon may quote the conversation, and a forget does not reach this file.
            durable.append(self._path(f"{session}.mark"), encode({"cause": kind}))
        except OSError:  # then the service must take it, or the caller hear of it
            self._deliver_marks(session, {kind: told})
        else:
            with suppress(OSError):
                self._deliver_marks(session, {kind: told})

    def inherit(self, session: str, parent: str) -> None:
        """Give a session the labels of the one whose context it carries; if they are unknown, the worst."""
        if self.off_record.may_repeat(parent):
            self.off_record.add(session, "private")
        with suppress(OSError):
            labels = self.send({"op": "mark", "session": parent})
            raised: Json = {name: labels[name] for name in ("class", "untrusted") if name in labels}
            if raised.get("untrusted"):
                raised["cause"] = f"carries on from the untrusted session {parent}"
            if labels["ok"] and self._ask({"op": "mark", "session": session, **raised})["ok"]:
                return
        self.mark(session, "carries on from a session whose labels could not be read")

    def report(self, turn: Mapping[str, object]) -> None:
        """Store a turn, now or when the service is back, and after all that wait."""
        with suppress(OSError):
            if self._deliver_backlog() and _is_final(self._deliver_turn(dict(turn), self.host)):
                return
        self.keep(f"{time.time_ns()}.{self.host}.turn", turn)

    def last_stored(self, host: str) -> float | None:
        try:
            return self._path(f"{host}.stored").stat().st_mtime
        except OSError:
            return None

    def waiting_turns(self) -> int:
        return sum(name.endswith(".turn") for name in self._names())

    def lock(self, session: str) -> BinaryIO:
        """Locks a session until the file is closed. A host runs hooks side by side."""
        durable.make_folder(self._folder)
        path = self._path(f"{session}.lock")
        lock = os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, durable.FILE_MODE), "wb")
        fcntl.flock(lock, fcntl.LOCK_EX)
        return lock

    def issue_ticket(self, terms: Json) -> str:
        self.keep(f"{(ticket := os.urandom(16).hex())}.ticket", terms)
        return ticket

    def redeem(self, ticket: object) -> Json | None:
        """Gives what a hook vouched for, once. A model cannot name a session: it cannot guess a ticket."""
        if not (isinstance(ticket, str) and ticket.isascii() and ticket.isalnum()):
            return None
        if terms := self.read(f"{ticket}.ticket"):
            self.discard(f"{ticket}.ticket")
        return terms

    def expired(self) -> Iterator[str]:
        """Names what hosts that crashed have left. A turn stays until the service has taken it."""
        for name in self._names():
            with suppress(FileNotFoundError):
                age = time.time() - self._path(name).stat().st_mtime
                if age > LIFETIMES.get(os.path.splitext(name)[1], DAY):
                    yield name

    def keep(self, name: str, content: Mapping[str, object]) -> None:
        durable.make_folder(self._folder)
        durable.replace(self._path(name), encode(content))

    def has(self, name: str) -> bool:
        return os.path.exists(self._path(name))

    def read(self, name: str) -> Json | None:
        try:
            content = json.loads(self._path(name).read_bytes())
        except (OSError, ValueError):
            return None
        return content if isinstance(content, dict) else None

    def discard(self, name: str) -> None:
        self._path(name).unlink(missing_ok=True)

    def _ask(self, request: Json) -> Json:
        # Labels apply before the request, so a mark that is still here cannot come too late.
        if "session" in request and self.has(f"{request['session']}.mark"):
            request = request | {"untrusted": True}
        return self.link.ask(request)

    def _deliver_marks(self, session: str, details: Mapping[str, str]) -> None:
        """Sends each kind of cause that waits. `details` has the whole of those that are still at hand."""
        kinds: list[str] = []
        with suppress(OSError, ValueError, LookupError, TypeError):
            lines = self._path(f"{session}.mark").read_bytes().splitlines()
            kinds += (json.loads(line)["cause"] for line in lines)
        request = {"op": "mark", "session": session, "untrusted": True}
        causes = [details.get(kind, kind) for kind in dict.fromkeys([*kinds, *details]) if kind]
        if all(self._ask(request | {"cause": cause})["ok"] for cause in causes or [NO_CAUSE]):
            self.discard(f"{session}.mark")

    def _deliver_turn(self, turn: Json, host: str) -> Json:
        reply = self._ask(turn)
        if reply["ok"] and host:
            with suppress(OSError):
                self._path(f"{host}.stored").touch(durable.FILE_MODE)
        return reply

    def _deliver_backlog(self) -> bool:
        """Sends what waits, the oldest turn first. Returns whether it came to the end."""
        deadline = time.monotonic() + self.link.timeout() / 2  # a long backlog is spread over several calls
        for name in self._names():
            stem, _, kind = name.rpartition(".")
            if kind in ("mark", "turn") and time.monotonic() > deadline:
                return False
            if kind == "mark":
                self._deliver_marks(stem, {})
            elif kind == "turn" and (turn := self.read(name)):
                reply = self._deliver_turn(turn, host=stem.partition(".")[2])
                if _is_final(reply):
                    self.discard(name)
                elif reply.get("code") in PASSING_CODES:
                    return False
        return True

    def _path(self, name: str) -> Path:
        return self._folder / system.file_name(name)

    def _names(self) -> list[str]:
        try:
            return sorted(map(system.name_of, os.listdir(self._folder)))
        except (FileNotFoundError, PermissionError):
            return []


def _is_final(reply: Json) -> bool:
    return bool(reply["ok"]) or reply.get("code") in FINAL_CODES
