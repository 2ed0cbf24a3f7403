"""Implements `bxctl mcp`, `connect` and `hook`."""

import gc
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxctl.commands.terminal import DryRunFlag, JsonFlag, YesFlag, confirm, indented, print_json, say
from boxmaker.bxctl.connect import joining
from boxmaker.bxctl.connect.plans import Change, ConnectionPlan, bxctl_path
from boxmaker.bxctl.hosts.registry import HOSTS, describe, wiring_of
from boxmaker.bxctl.link.admin import target
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.link.launch import ensure_service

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
    from boxmaker.bxctl.tools.mcp_server import serve

    gc.freeze()
    gc.enable()

    serve(Link(target.named_home, socket), untrusted=untrusted, with_hooks=with_hooks)


def connect(
    host: Annotated[
        Host | None, typer.Argument(help="Default: each one that is installed, if you agree.")
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Take it out again. The memory stays.")] = False,
    replace: Annotated[
        bool,
        typer.Option(
            "--replace", help="Displace Hermes's provider; import Claude Code's own memory and turn it off."
        ),
    ] = False,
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
    yes: YesFlag = False,
) -> None:
    """Wire an agent host to this memory, keeping all else in its settings."""
    reports, failures = [], []
    for name in [host.value] if host else _offered(remove, yes or dry_run):
        link, first = joining.link_for(name, target.named_home, socket, url, ca_file, remove=remove)
        may_ask = sys.stdin.isatty() and not (as_json or dry_run or yes)
        try:
            plan = _plan(name, link, remove=remove, replace=replace, may_ask=may_ask)
        except Failure as failure:  # the other hosts can be connected all the same
            failures.append(failure)
            continue
        if not dry_run:
            _apply(first.changes)  # an import needs the link
            _carry_out(plan, link, remove=remove, quiet=as_json)
        plan.changes[:0] = first.changes
        plan.advice += first.advice
        if plan.changes and not remove:
            plan.advice += _advice_to_import(name, link)
        changes = [{"path": str(change.path), "lines": change.lines} for change in plan.changes]
        reports.append({"host": name, "dry_run": dry_run, "changes": changes, "advice": plan.advice})
        if not as_json:
            _say_plan(name, plan, remove=remove, dry_run=dry_run)
    if as_json and reports:
        print_json(reports[0] if host else reports)
    if failures:
        raise Failure(failures[0].code, "; also, ".join(failure.text for failure in failures))


def connect_after_import(host: str) -> None:
    """Connects a host for `setup`, which asks its own questions and has offered its history already."""
    link = Link(target.named_home)
    plan = _plan(host, link, remove=False, replace=False, may_ask=False)
    _carry_out(plan, link, remove=False, quiet=False)
    _say_plan(host, plan, remove=False, dry_run=False)


def _offered(remove: bool, yes: bool) -> Iterator[str]:
    wirings = [wiring_of(name, Link(target.named_home)) for name in HOSTS]
    found = [wiring.host for wiring in wirings if (wiring.connected() if remove else wiring.installed())]
    if not found:
        state = "connected" if remove else "installed"
        raise Failure(Code.NOT_FOUND, f"no host is {state} here; the hosts are {', '.join(HOSTS)}")
    verb = "Disconnect" if remove else "Connect"
    return (host.name for host in found if confirm(f"{verb} {host.title}?", yes))


def _plan(host: str, link: Link, *, remove: bool, replace: bool, may_ask: bool) -> ConnectionPlan:
    """Plans a connection. Its `own_memory` is left only if that is to be imported."""
    plan = wiring_of(host, link).plan(remove=remove, replace=replace)
    if (own := plan.own_memory) and not replace:
        if may_ask and confirm(f"{own.warning}. Import it and turn it off?", False):
            return _plan(host, link, remove=remove, replace=True, may_ask=False)
        plan.advice.append(f"{own.warning}. To import it and turn it off: {own.command}")
        plan.own_memory = None
    return plan


def _advice_to_import(host: str, link: Link) -> Iterator[str]:
    if (history := describe(host).history) and history.exists():
        command = shlex.join(["bxctl", "import", str(history), *link.options()])
        yield f"To bring past conversations along: {command}"


def _carry_out(plan: ConnectionPlan, link: Link, *, remove: bool, quiet: bool) -> None:
    if plan.own_memory and plan.own_memory.paths:
        _import_first(plan.own_memory.paths, link, quiet)
    _apply(plan.changes)
    if not (remove or link.foreign):
        try:
            ensure_service(link)
        except Failure as failure:  # the host is connected all the same, and tries again at each start
            plan.advice.append(failure.text)


def _apply(changes: list[Change]) -> None:
    for change in changes:
        change.apply()
    for folder in sorted({change.path.parent for change in changes if change.content is None})[::-1]:
        with suppress(OSError):
            folder.rmdir()  # only if it is empty now


def _import_first(paths: list[Path], link: Link, quiet: bool) -> None:
    command = [bxctl_path(), "import", *map(str, paths), *link.options()]
    if subprocess.run(command, stdout=sys.stderr if quiet else None).returncode:
        raise Failure(Code.FAILED, "the host's own memory could not be imported, so its settings were left")


def _say_plan(host: str, plan: ConnectionPlan, *, remove: bool, dry_run: bool) -> None:
    for change in plan.changes:
        say(str(change.path), bold=True)
        say(indented("\n".join(change.lines)))
    if not plan.changes:
        say(f"{host} is {'not' if remove else 'already'} connected; nothing was changed")
    elif dry_run:
        say("dry run: nothing was changed")
    for line in [] if dry_run else plan.advice:
        say(line)


def hook(host: Host, socket: SocketOption = None) -> None:
    """Handle one event of a host, read from standard input. `connect` has the host run this."""
    # Here for the help page: `main` runs hooks before typer is loaded.
