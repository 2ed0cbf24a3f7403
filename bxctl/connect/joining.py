"""Ties a host to a memory on another machine, for `bxctl connect --url`."""

import getpass
import json
import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path

from boxmaker.bxcore.errors import Code, Failure, Misconfigured, explain
from boxmaker.bxcore.home import Home
from boxmaker.bxctl.connect.plans import Change, ConnectionPlan
from boxmaker.bxctl.link.connection import Link, Remote, state_folder


def link_for(
    host: str, home: Path | None, socket: Path | None, url: str | None, ca_file: Path | None, *, remove: bool
) -> tuple[Link, ConnectionPlan]:
    """Returns the link that `host` is to use, and the changes that come before those to its files."""
    if url and socket:
        raise Failure(Code.BAD_REQUEST, "give --url or --socket, not both")
    if ca_file and not url:
        raise Failure(Code.BAD_REQUEST, "--ca-file goes with --url")
    # A folder for each host, so that each can have a token of its own.
    own = Home(home or state_folder() / "remote" / host)
    if url and not remove:
        link = Link(own.root)
        link.remote, link.foreign = Remote(own), True  # as it will be once the changes are made
        return link, _joining(own, url, ca_file)
    token = Remote(own).token_file
    # The address stays, or the hooks of a host that still runs would start a service here.
    leaves = remove and not home and token.exists()
    return Link(home, socket), ConnectionPlan([Change(token, None, ["- the token"])] if leaves else [])


def _joining(home: Home, url: str, ca_file: Path | None) -> ConnectionPlan:
    from boxmaker.bxcore.client.endpoint import TOKEN_VARIABLE, Endpoint, checked_url

    if home.memory.exists():
        raise Failure(Code.CONFLICT, f"{home.root} holds a memory of its own; with --url, leave --home out")
    remote, url, stored = Remote(home), checked_url(url), {}
    with suppress(Misconfigured):
        stored = remote.access()
    kept = stored if stored.get("url") == url else {}  # a token goes to no server but its own
    token = (os.environ.get(TOKEN_VARIABLE) or _typed_token(url, bool(kept)) or kept.get("token", "")).strip()
    trusted = str(ca_file.expanduser().absolute()) if ca_file else kept.get("ca_file")
    try:
        Endpoint(url, token, trusted).post("block", b"{}", timeout=30)
    except OSError as error:
        raise Failure(Code.UNAVAILABLE, f"cannot use {url}: {explain(error)} (nothing was changed)") from None
    address = json.dumps({"url": url} | ({"ca_file": trusted} if trusted else {}))
    wanted = [
        Change(remote.token_file, f"{token}\n".encode(), ["+ the token, which only you can read"]),
        Change(remote.address_file, f"{address}\n".encode(), [f"+ {url}"]),
    ]
    changes = [change for change in wanted if change.is_needed()]
    advice = [
        f"To import to the server, give `bxctl import` the option --home {shlex.quote(str(home.root))}",
        f"Folders that are to stay out of memory go in {home.hosts}",
    ]
    return ConnectionPlan(changes, advice)


def _typed_token(url: str, is_stored: bool) -> str:
    """Reads the token, which is never an option: other users can read a command line."""
    if not sys.stdin.isatty():
        return sys.stdin.read().strip()
    with suppress(EOFError):
        return getpass.getpass(f"Token for {url}{' (Enter keeps the present one)' * is_stored}: ").strip()
    return ""
