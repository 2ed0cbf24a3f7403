"""Implements `bxctl doctor`, `sanitize` and `runbook`. They work with the service up or down."""

import os
import re
import shlex
import stat
import textwrap
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.process.offline import ask_offline
from boxmaker.bxcore.protocol.control import Checkup, Finding
from boxmaker.bxcore.protocol.status import Status
from boxmaker.bxcore.settings import load_settings
from boxmaker.bxcore.system import FINDER_FILE
from boxmaker.bxcore.text import count
from boxmaker.bxctl.commands.options import Text
from boxmaker.bxctl.commands.terminal import say, say_json
from boxmaker.bxctl.hosts import checks
from boxmaker.bxctl.link.admin import fetch, start_command, target
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.link.units import unit_for
from boxmaker.bxctl.trust.policy import Policy

PARTS = {
    "files": "boxmaker.workers.memory.doctor",
    "jobs": "boxmaker.supervisor.doctor",
    "honcho": "boxmaker.workers.honcho_sync.doctor",
}
COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}
WIDTH = 80
MARGIN = 21
LOW_DISK = 100  # MiB


def doctor(
    config: Annotated[Path | None, Option(metavar="FILE", help="Default: the last one used.")] = None,
) -> None:
    """Check the home, each host's hookup and the way to Honcho, and give remedies."""
    findings = list(_findings(target.home, config))
    say_json(findings)
    for finding in findings:
        say(f"{finding.level:<8}", colour=COLOURS[finding.level], end="")
        say(f"{finding.area:<13}{_wrapped(finding.text)}")
        if finding.remedy:
            say(" " * MARGIN + _wrapped(f"remedy: {finding.remedy}"))
    if errors := sum(finding.level == "error" for finding in findings):
        raise Failure(Code.FAILED, f"{count(errors, 'error')} to mend; each has its remedy above")


def _wrapped(text: str) -> str:
    lines = textwrap.wrap(text, WIDTH - MARGIN, break_long_words=False, break_on_hyphens=False)
    return ("\n" + " " * MARGIN).join(lines)


def _findings(home: Home, config: Path | None) -> Iterator[Finding]:
    if remotes := target.remotes:  # the memory, and all else to check, is on another machine
        yield from (finding for link in remotes for finding in checks.findings(link))
        return
    if not home.root.is_dir():
        yield Finding("home", "error", f"there is no home at {home.root}", "run `bxctl setup` to make one")
        return
    service = list(_service(home))
    yield from service
    yield from _permissions(home)
    yield _disk(home)
    try:
        settings = load_settings(home, config := config or home.last_config())
        Policy(home)
    except Failure as failure:
        yield Finding("settings", "error", failure.text, "mend the file, then run this again for the rest")
        return
    yield Finding("settings", "ok", "valid" if config or home.settings.exists() else "the defaults")
    yield from checks.findings(Link(target.named_home))
    question = Checkup(str(home.root), settings, running=service[0].level == "ok")
    for area, module in PARTS.items():
        try:
            yield from ask_offline(module, question)
        except Failure as failure:
            yield Finding(area, "error", f"could not be checked: {failure.text}", "mend that first")


def _service(home: Home) -> Iterator[Finding]:
    unit = unit_for(home)
    restart = f"run `{unit.command('restart')}`" if unit else "restart memoryd"
    try:
        workers = fetch(Status()).workers
    except Failure as failure:
        cause, remedy = failure.text, restart
        if failure.code == Code.NOT_RUNNING:
            cause, remedy = f"memoryd is not running on {home.root}", f"start it with `{start_command()}`"
        yield Finding("service", "warning", cause, remedy)
        return
    yield Finding("service", "ok", f"running; its unit is {unit.name}" if unit else "running")
    for worker in workers:
        if worker.state == "failed":
            remedy = f"read memoryd's log for the cause, then {restart}"
            yield Finding("service", "error", f"the {worker.name} worker has failed", remedy)


def _permissions(home: Home) -> Iterator[Finding]:
    folders = (home.root, home.memory, home.recalls, home.sessions, home.jobs, home.index, home.run)
    files = (path for folder in (home.memory, home.recalls, home.sessions) for path in folder.glob("*"))
    owner = home.root.stat().st_uid
    troubles = []
    for path in dict.fromkeys((*folders, *files, home.settings)):
        if not path.exists() or path.name == FINDER_FILE:
            continue
        status, quoted = path.stat(), shlex.quote(str(path))
        if stat.S_IMODE(status.st_mode) & 0o077:
            remedy = f"chmod {700 if path.is_dir() else 600} {quoted}"
            troubles.append(Finding("permissions", "warning", f"{path} is open to other users", remedy))
        if status.st_uid != owner and path != home.settings:
            remedy = f"chown {owner} {quoted}"
            troubles.append(Finding("permissions", "warning", f"{path} is not the home's owner's", remedy))
        if not os.access(path, os.R_OK | (0 if path == home.settings or path.name == "soul.md" else os.W_OK)):
            remedy = f"run this as the home's owner; else chmod u+rw {quoted}, or remount its disk"
            troubles.append(Finding("permissions", "error", f"{path} cannot be read or written", remedy))
    yield from troubles or [Finding("permissions", "ok", "only the owner can read the home")]


def _disk(home: Home) -> Finding:
    disk = os.statvfs(home.root)
    free = disk.f_bavail * disk.f_frsize >> 20
    if free < LOW_DISK:
        return Finding("disk", "warning", f"only {free} MiB free", "make room: a full disk stops writes")
    return Finding("disk", "ok", f"{free:,} MiB free")


def sanitize(text: Text) -> None:
    """Show which rule a text meets, and where. Nothing is stored."""
    from boxmaker.workers.memory import sanitizer

    verdict = sanitizer.verdict(text)
    say_json(verdict._asdict())
    if verdict.offset is None:
        say("clean: no rule matches")
    else:
        # The place and not the text, which may be a secret.
        before = text[: verdict.offset]
        line, column = before.count("\n") + 1, len(before.rpartition("\n")[2]) + 1
        place = f"line {line}, column {column} (offset {verdict.offset})"
        say(f"{verdict.outcome} by the rule {verdict.rule}, at {place}")


def runbook(
    anchor: Annotated[str | None, Argument(metavar="ANCHOR", help="What follows `runbook.md#`.")] = None,
) -> None:
    """Show the runbook entry that a message points to, or list them all."""
    page = resources.files("boxmaker.docs").joinpath("runbook.md").read_text(encoding="utf-8")
    entries = dict(re.findall(r"(?ms)^## (\S+)\n(.*?)(?=^## |\Z)", page))
    if anchor is None:
        say("\n".join(entries))
    elif entry := entries.get(anchor.rpartition("#")[2]):
        say(entry.strip())
    else:
        raise Failure(Code.NOT_FOUND, f"the runbook has no entry {anchor}; `bxctl runbook` lists them")
