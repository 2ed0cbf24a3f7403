"""Sends the owner's typed calls to `admin.sock`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from boxmaker.bxcore.client.blocking import Client
from boxmaker.bxcore.errors import Code, Failure, ServiceUnavailable
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.messages import Call, Listing, Reply, Request
from boxmaker.bxcore.protocol.owner import ShowSession
from boxmaker.bxcore.protocol.status import ServiceStatus, Status
from boxmaker.bxcore.protocol.views import Conversation
from boxmaker.bxcore.release import RELEASE, is_outdated
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.link.launch import ensure_service
from boxmaker.bxctl.link.units import unit_for

T = TypeVar("T")

TURNS_AT_ONCE = 100


@dataclass
class Target:
    """Says which service this run talks to. `app` fills it from the options that every command takes."""

    named_home: Path | None = None
    socket: Path | None = None

    @property
    def home(self) -> Home:
        return Home(self.named_home)

    @property
    def admin_socket(self) -> Path:
        return self.socket or self.home.socket("admin")


target = Target()


def ask(request: Request) -> Reply:
    """Send one request to `admin.sock`. A failure is raised, and `app` prints it."""
    reply = _send(request)
    if is_outdated(reply.code, reply.text):
        if target.socket or not ensure_service(Link(target.home.root)):
            raise Failure(Code.UNAVAILABLE, "memoryd is older than this bxctl; run `bxctl service stop`")
        reply = _send(request)
    return wire.checked(reply)


def _send(request: Request) -> Reply:
    try:
        # Never sent twice: the owner's requests have no key.
        with Client(socket=target.admin_socket, timeout=None, retry_for=0) as client:
            return client.request({"release": RELEASE} | msgspec.to_builtins(request))
    except ServiceUnavailable as error:
        if not isinstance(error.__cause__, FileNotFoundError | ConnectionRefusedError):
            raise Failure(Code.UNAVAILABLE, f"{error}; check with `bxctl status`") from None
        if target.home.remote.exists():
            cause = f"{target.home.root} only links a host to another machine's memory; run this there"
            raise Failure(Code.NOT_RUNNING, cause) from None
        where = target.socket or target.home.root
        raise Failure(
            Code.NOT_RUNNING, f"memoryd is not running on {where}; start it with `{start_command()}`"
        ) from None


def start_command() -> str:
    if unit := unit_for(target.home):
        return unit.command("start")
    return f"memoryd --home {target.home.root}" if target.named_home else "memoryd"


def fetch(call: Call[T]) -> T:
    return wire.result_of(call, ask(call))


def fetch_all(listing: Listing[list[T]]) -> list[T]:
    return list(wire.all_of(listing, ask))


def fetch_conversation(id: str) -> Conversation:
    """Fetches a conversation with all of its turns and edits."""
    whole = page = fetch(ShowSession(id, limit=TURNS_AT_ONCE))
    while len(page.turns) == TURNS_AT_ONCE:
        page = fetch(ShowSession(whole.session.id, start=len(whole.turns), limit=TURNS_AT_ONCE))
        whole = replace(page, turns=whole.turns + page.turns, edits=whole.edits + page.edits)
    return whole


def status_if_running() -> ServiceStatus | None:
    try:
        return fetch(Status())
    except Failure as failure:
        if failure.code != Code.NOT_RUNNING:
            raise
        return None
