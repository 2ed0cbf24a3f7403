"""Implements `bxctl mcp`, `connect`, `uninstall` and `hook`."""

import gc
import shlex
import subprocess
import sys
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxctl.commands.options import DryRunFlag, SocketOption, TrustedFlag, YesFlag
from boxmaker.bxctl.commands.terminal import confirm, indented, must_agree, output, say, say_json
from boxmaker.bxctl.connect import joining
from boxmaker.bxctl.connect.plans import Change, ConnectionPlan, bxctl_path
from boxmaker.bxctl.hosts.registry import HOSTS, describe, wiring_of
from boxmaker.bxctl.link.admin import target
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.link.launch import ensure_service, stop_service
from boxmaker.bxctl.link.outbox import Outbox
from boxmaker.bxctl.link.units import unit_for, user_units_of

Host = StrEnum("Host", {name: name for name in HOSTS})  # type: ignore[misc]


def mcp(
    trusted: TrustedFlag = False,
    untrusted: Annotated[bool, Option("--untrusted", help="Let it save only untrusted notes.")] = False,
    with_hooks: Annotated[bool, Option("--with-hooks", help="The host runs our hooks too.")] = False,
    socket: SocketOption = None,
) -> None:
    """Serve the memory tools to an MCP host on standard input and output."""
    gc.disable()  # a host waits for this import, which makes a great many objects and no garbage
    from boxmaker.bxctl.tools.mcp_server import serve

    gc.freeze()
    gc.enable()
    serve(Link(target.named_home, socket), trusted=trusted, untrusted=untrusted, with_hooks=with_hooks)


def connect(
    host: Annotated[Host | None, Argument(help="Default: each one that is installed, if you agree.")] = None,
    remove: Annotated[bool, Option("--remove", help="Undo it all. The memory stays.")] = False,
    replace: Annotated[bool, Option("--replace", help="Import its own memory, and turn that off.")] = False,
    socket: SocketOption = None,
    url: Annotated[str | None, Option("--url", metavar="URL", help="Use this `bxctl serve`.")] = None,
    ca_file: Annotated[Path | None, Option(metavar="FILE", help="A certificate to trust for --url.")] = None,
    dry_run: DryRunFlag = False,
    yes: YesFlag = False,
) -> None:
    """Wire an agent host to this memory, keeping all else in its settings.

    With --url the memory is on another machine. Its token is asked for, or read from $BOXMAKER_TOKEN.
    """
    reports, failures = [], []
    for name in [host.value] if host else _offered(remove, yes or dry_run):
        link, first = joining.link_for(name, target.named_home, socket, url, ca_file, remove=remove)
        may_ask = sys.stdin.isatty() and not (output.is_json or dry_run or yes)
        try:
            plan = _plan(name, link, remove=remove, replace=replace, may_ask=may_ask)
        except Failure as failure:  # the other hosts can be connected all the same
            failures.append(failure)
            continue
        if not dry_run:
            _apply(first.changes, name)  # an import needs the link
            _carry_out(name, plan, link, remove=remove)
        plan.changes[:0] = first.changes
        plan.advice += first.advice
        if plan.changes and not remove and (history := describe(name).history) and history.exists():
            command = shlex.join(["bxctl", "import", str(history), *link.options()])
            plan.advice.append(f"To bring past conversations along: {command}")
        changes = [{"path": str(change.path), "lines": change.lines} for change in plan.changes]
        reports.append({"host": name, "dry_run": dry_run, "changes": changes, "advice": plan.advice})
        _say_plan(name, plan, remove=remove, dry_run=dry_run)
    if reports:
        say_json(reports[0] if host else reports)
    if failures:
        raise Failure(failures[0].code, "; also, ".join(failure.text for failure in failures))


def uninstall(dry_run: DryRunFlag = False, yes: YesFlag = False) -> None:
    """Disconnect every host, remove the service's unit, and stop the service. The memory stays."""
    link, plans, failures = Link(target.home.root), {}, []
    for name in HOSTS:
        try:
            plans[name] = wiring_of(name, link).plan(remove=True, for_good=True)
        except Failure as failure:  # the rest can go all the same
            failures.append(failure.text)
        else:
            plans[name].changes += joining.link_for(name, None, None, None, None, remove=True)[1].changes
    units = user_units_of(link.home)
    _say_changes([change for plan in plans.values() for change in plan.changes])
    _say_changes([Change(unit.path, None, ["- stopped and deleted"]) for unit in units])
    if dry_run:
        say("dry run: nothing was changed")
        return
    must_agree("Disconnect every host and stop memoryd?", yes)
    for name, plan in plans.items():
        _carry_out(name, plan, link, remove=True)
        for line in plan.advice:
            say(line)
    Outbox(link).deliver()
    for unit in units:
        unit.remove()
    if (left := unit_for(link.home)) and left.is_roots:
        failures.append(f"memoryd is a system service; end it with `{left.command('disable --now')}`")
    else:
        say("stopped memoryd" if stop_service(target.admin_socket) else "memoryd is not running")
    if link.home.memory.exists():
        command = shlex.join(["bxctl", "export", "FOLDER", *(link.options() if target.named_home else [])])
        say(f"Your memory is kept in {link.home.root}. To have it as Markdown, run `{command}`.")
    say("To remove the program too, run `pipx uninstall boxmaker-memory`, or the like for your installer.")
    if failures:
        raise Failure(Code.FAILED, "; also, ".join(failures))


def connect_after_import(host: str) -> None:
    """Connects a host for `setup`, which asks its own questions and has offered its history already."""
    link = Link(target.named_home)
    plan = _plan(host, link, remove=False, replace=False, may_ask=False)
    _carry_out(host, plan, link, remove=False)
    _say_plan(host, plan, remove=False, dry_run=False)


def _offered(remove: bool, yes: bool) -> list[str]:
    wirings = [wiring_of(name, Link(target.named_home)) for name in HOSTS]
    found = [wiring.host for wiring in wirings if (wiring.connected() if remove else wiring.installed())]
    if not found:
        state = "connected" if remove else "installed"
        raise Failure(Code.NOT_FOUND, f"no host is {state} here; the hosts are {', '.join(HOSTS)}")
    verb = "Disconnect" if remove else "Connect"
    return [host.name for host in found if confirm(f"{verb} {host.title}?", yes)]


def _plan(host: str, link: Link, *, remove: bool, replace: bool, may_ask: bool) -> ConnectionPlan:
    """Plans a connection. Its `rival` is left only if that is to be imported."""
    plan = wiring_of(host, link).plan(remove=remove, replace=replace)
    if (rival := plan.rival) and not replace:
        if may_ask and confirm(f"{rival.warning}. {rival.remedy.capitalize()}?", False):
            return _plan(host, link, remove=remove, replace=True, may_ask=False)
        plan.advice.append(f"{rival.warning}. To {rival.remedy}: {rival.command}")
        plan.rival = None
    return plan


def _carry_out(host: str, plan: ConnectionPlan, link: Link, *, remove: bool) -> None:
    if plan.rival and plan.rival.paths:
        command = [bxctl_path(), "import", *map(str, plan.rival.paths), *link.options()]
        if subprocess.run(command, stdout=sys.stderr if output.is_json else None).returncode:
            raise Failure(Code.FAILED, "its own memory could not be imported, so the host was left as it was")
    _apply(plan.changes, host)
    if remove:
        Outbox(link).discard(f"{host}.stored")  # or `doctor` would take it for a hookup that broke
    elif not link.foreign:
        try:
            ensure_service(link)
        except Failure as failure:  # the host is connected all the same, and tries again at each start
            plan.advice.append(failure.text)


def _apply(changes: list[Change], host: str) -> None:
    for change in changes:
        change.apply()
    above = {folder for change in changes if change.content is None for folder in change.path.parents}
    for folder in sorted(above, reverse=True):
        if folder.is_relative_to(describe(host).folder):
            with suppress(OSError):
                folder.rmdir()  # only if it is empty now


def _say_changes(changes: list[Change]) -> None:
    for change in changes:
        say(str(change.path), bold=True)
        say(indented("\n".join(change.lines)))


def _say_plan(host: str, plan: ConnectionPlan, *, remove: bool, dry_run: bool) -> None:
    _say_changes(plan.changes)
    if not plan.changes:
        say(f"{host} is {'not' if remove else 'already'} connected; nothing was changed")
    elif dry_run:
        say("dry run: nothing was changed")
    for line in [] if dry_run else plan.advice:
        say(line)


def hook(host: Host, socket: SocketOption = None) -> None:
    """Handle one event of a host, read from standard input. `connect` has the host run this."""
    # Here for the help page: `main` runs hooks before typer is loaded.
