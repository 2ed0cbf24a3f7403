"""Sends the owner's typed calls to `admin.sock`, or on a laptop those that its agent may make."""

import os
import sys
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from boxmaker.bxcore.client.blocking import Client
from boxmaker.bxcore.errors import Code, Failure, ServiceUnavailable
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.messages import Call, Listing, Reply, Request
from boxmaker.bxcore.protocol.owner import ReadText, Search, ShowBrief, ShowSession
from boxmaker.bxcore.protocol.status import Status
from boxmaker.bxcore.protocol.views import Conversation
from boxmaker.bxcore.release import RELEASE, is_outdated
from boxmaker.bxctl.link.connection import Link, state_folder
from boxmaker.bxctl.link.launch import ensure_service, is_listening
from boxmaker.bxctl.link.units import unit_for

T = TypeVar("T")

TURNS_AT_ONCE = 100
LAPTOP_SESSION = "bxctl"  # in which a laptop's commands ask the server


class Target:
    """Says which service this run talks to. `app` fills it from the options that every command takes."""

    named_home: Path | None = None
    socket: Path | None = None
    has_asked: bool = False  # after that, a service that is gone was stopped on purpose

    @property
    def home(self) -> Home:
        return Home(self.named_home)

    @property
    def admin_socket(self) -> Path:
        return self.socket or self.home.socket("admin")

    @property
    def remotes(self) -> list[Link]:
        """Lists the links to a server: that of the home, or on a machine with no memory, each host's."""
        if self.socket or self.home.memory.exists():
            return []
        if self.home.remote.exists():
            return [Link(self.home.root)]
        is_named = self.named_home or os.environ.get("BOXMAKER_HOME")
        tokens = [] if is_named else sorted(state_folder().expanduser().glob("remote/*/remote.token"))
        return [link for token in tokens if (link := Link(token.parent)).remote]


target = Target()


def ask(request: Request) -> Reply:
    """Sends one request, and starts the service if need be. A failure is raised, and `app` prints it."""
    if remotes := target.remotes:
        return _ask_as_agent(remotes[0], request)
    if not (isinstance(request, Status) or target.has_asked or target.socket):
        target.has_asked, root = True, target.home.root
        # Under sudo, a service would leave root's files in the owner's home.
        is_ours = not root.exists() or root.stat().st_uid == os.geteuid()
        if is_ours and not is_listening(target.admin_socket):
            start_service(Link(root))
    reply = _send(request)
    if is_outdated(reply.code, reply.text):
        if target.socket or not ensure_service(Link(target.home.root)):
            raise Failure(Code.UNAVAILABLE, "memoryd is older than this bxctl; run `bxctl service stop`")
        reply = _send(request)
    return wire.checked(reply)


def start_service(link: Link) -> None:
    if ensure_service(link):
        print(f"started memoryd on {link.home.root}; it goes on running", file=sys.stderr)


def _ask_as_agent(link: Link, request: Request) -> Reply:
    fields = msgspec.to_builtins(request)
    if isinstance(request, Search):
        if options := sorted(fields.keys() - {"op", "query", "limit"}):
            raise Failure(Code.NOT_ALLOWED, f"--{options[0]} is for the owner; run this on the server")
        fields |= {"op": "recall", "session": LAPTOP_SESSION}
    elif isinstance(request, ReadText):
        fields |= {"session": LAPTOP_SESSION}
    elif not isinstance(request, ShowBrief):
        cause = f"{link.home.root} only links a host to another machine's memory; run this there"
        raise Failure(Code.NOT_RUNNING, cause)
    with link.client() as client:
        return wire.checked(client.request(fields))


def _send(request: Request) -> Reply:
    try:
        # Never sent twice: the owner's requests have no key.
        with Client(socket=target.admin_socket, timeout=None, retry_for=0) as client:
            return client.request({"release": RELEASE} | msgspec.to_builtins(request))
    except ServiceUnavailable as error:
        if not isinstance(error.__cause__, FileNotFoundError | ConnectionRefusedError):
            raise Failure(Code.UNAVAILABLE, f"{error}; check with `bxctl status`") from None
        where = target.socket or target.home.root
        cause = f"memoryd is not running on {where}; start it with `{start_command()}`"
        raise Failure(Code.NOT_RUNNING, cause) from None


def start_command() -> str:
    if unit := unit_for(target.home):
        return unit.command("start")
    if target.named_home:
        return f"memoryd --home {target.home.root}"
    return "memoryd" if target.home.memory.exists() else "bxctl setup"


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
