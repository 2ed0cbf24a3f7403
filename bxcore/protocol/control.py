"""What the supervisor and a worker say to each other over their socket pair."""

from typing import Literal

from msgspec import Raw, Struct

from boxmaker.bxcore.protocol.messages import Request
from boxmaker.bxcore.settings import Settings

# The start order. Every worker finishes a phase before any begins the next; a restarted one runs them alone.
PHASES = ("check", "recover", "begin", "index", "serve")


class Launch(Struct):
    """The first line on the pair."""

    home: str
    settings: Settings
    listeners: dict[str, int]  # inherited descriptors, by socket name; bound just before `serve`


class Envelope(Struct):
    """Every later line: a request, or the reply that bears the same id."""

    id: int
    body: Raw


class RunPhase(Request, tag="phase"):
    name: str


class Status(Request, tag="status"):
    """On `admin.sock`, all that `bxctl status` shows. To a worker, its part of that."""


class Ping(Request, tag="ping"):
    pass


class Checkup(Struct):
    """The question of `bxctl doctor` to each part's `check_up` module, which answers with findings."""

    home: str
    settings: Settings
    running: bool = False


class Verdict(Struct):
    """What the sanitizer makes of a text: the answer of `boxmaker.workers.memory.screen`, one a text."""

    outcome: Literal["clean", "flagged", "refused"]
    rule: str | None = None
    offset: int | None = None


class Finding(Struct):
    """One result of `bxctl doctor`."""

    area: str
    level: Literal["ok", "warning", "error"]
    text: str
    remedy: str = ""
