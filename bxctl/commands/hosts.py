"""`bxctl mcp`, `connect` and `hook`."""

import gc
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from boxmaker.bxctl.admin import target
from boxmaker.bxctl.commands.terminal import DryRunFlag, JsonFlag, end_with_json, indented, say
from boxmaker.bxctl.hosts.link import Link
from boxmaker.bxctl.hosts.registry import HOSTS, part_of
from boxmaker.bxctl.remote import joining

SocketOption = Annotated[
    Path | None,
    typer.Option(
        metavar="PATH", help="The agent socket of another user's service. Default: $BOXMAKER_SOCKET."
    ),
]
Host = StrEnum("Host", {name: name for name in HOSTS})  # type: ignore[misc]


def mcp(
    untrusted: Annotated[
        bool,
        typer.Option("--untrusted", help="Start the session untrusted: it can save only untrusted notes."),
    ] = False,
    with_hooks: Annotated[
        bool,
        typer.Option("--with-hooks", help="The host's hooks bring the block and name each call's session."),
    ] = False,
    socket: SocketOption = None,
) -> None:
    """Serve the memory tools to an MCP host on standard input and output."""
    gc.disable()  # a host waits for this import, which makes a great many objects and no garbage
    from boxmaker.bxctl.hosts.mcp_server import serve

    gc.freeze()
    gc.enable()

    serve(Link(target.named_home, socket), untrusted=untrusted, with_hooks=with_hooks)


def connect(
    host: Host,
    remove: Annotated[bool, typer.Option("--remove", help="Take it out again. The memory stays.")] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Displace Hermes's present provider.")] = False,
    socket: SocketOption = None,
    url: Annotated[
        str | None,
        typer.Option(
            "--url",
            metavar="URL",
            help="Use the memory behind this `bxctl serve`. Asks for its token, or reads $BOXMAKER_TOKEN.",
        ),
    ] = None,
    ca_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="With --url: a certificate to trust.")
    ] = None,
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Wire an agent host to this memory, keeping all else in its settings."""
    link, first = joining.link_for(host, target.named_home, socket, url, ca_file, remove=remove)
    plan = part_of(host, "setup").plan(link, remove=remove, replace=replace)
    plan.changes[:0] = first.changes
    plan.advice += first.advice
    for change in [] if dry_run else plan.changes:
        change.apply()
    for folder in sorted({change.path.parent for change in plan.changes if change.content is None})[::-1]:
        with suppress(OSError):
            folder.rmdir()  # only if it is empty now
    changes = [{"path": str(change.path), "lines": change.lines} for change in plan.changes]
    end_with_json(
        as_json, {"host": host.value, "dry_run": dry_run, "changes": changes, "advice": plan.advice}
    )
    for change in plan.changes:
        say(str(change.path), bold=True)
        say(indented("\n".join(change.lines)))
    if not plan.changes:
        say(f"{host} is {'not' if remove else 'already'} connected; nothing was changed")
    else:
        say("dry run: nothing was changed" if dry_run else "\n".join(plan.advice))


def hook(host: Host, socket: SocketOption = None) -> None:
    """Handle one event of a host, read from standard input. `connect` has the host run this."""
    # Here for the help page: `main` runs hooks before typer is loaded.
