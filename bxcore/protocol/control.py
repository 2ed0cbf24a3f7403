"""Defines what the supervisor and a worker say to each other over their socket pair."""

from typing import Literal

from msgspec import Struct

from boxmaker.bxcore.protocol.messages import Call, Request
from boxmaker.bxcore.settings import Settings

# The start order. Every worker finishes a phase before any begins the next; a restarted one runs them alone.
PHASES = ("check", "recover", "begin", "serve")


class Launch(Struct):
    """This is the first message on the pair."""

    home: str
    settings: Settings
    listeners: dict[str, int]  # inherited descriptors, by socket name; bound just before `serve`


class RunPhase(Request, tag="phase"):
    name: str


class Ping(Request, tag="ping"):
    pass


class Finding(Struct):
    """This is one result of `bxctl doctor`."""

    area: str
    level: Literal["ok", "warning", "error"]
    text: str
    remedy: str = ""


class Checkup(Call[list[Finding]], tag="checkup"):
    """This is the question of `bxctl doctor` to each part's `doctor` module, which answers with findings."""

    home: str
    settings: Settings
    running: bool = False
