"""Checks that each host still captures, for `status` and `doctor`. It needs no service, and never raises."""

import shlex
from datetime import UTC, datetime

from msgspec import Struct

from boxmaker.bxcore import times
from boxmaker.bxcore.errors import Failure, explain
from boxmaker.bxcore.protocol.control import Finding
from boxmaker.bxcore.text import count
from boxmaker.bxctl.hosts.registry import HOSTS, wiring_of
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.link.outbox import Outbox

STALE = "{} names a bxctl or a home other than this one, or is from an earlier release"


class HostStatus(Struct):
    host: str
    title: str
    last_turn: str | None  # when this home last took a turn from it


def connected_hosts(link: Link) -> list[HostStatus]:
    """Lists the connected hosts, and those with unreadable settings that have ever stored a turn."""
    statuses = []
    for host in _hosts_of(link):
        wiring, stored = wiring_of(host, link), Outbox(link).last_stored(host)
        try:
            is_connected = wiring.connected()
        except (Failure, OSError):
            is_connected = stored is not None
        if is_connected:
            last_turn = None if stored is None else times.stamp(datetime.fromtimestamp(stored, UTC))
            statuses.append(HostStatus(host, wiring.host.title, last_turn))
    return statuses


def findings(link: Link) -> list[Finding]:
    found: list[Finding] = []
    for host in _hosts_of(link):
        try:
            found += _of_host(host, link)
        except (Failure, OSError) as error:
            cause = error.text if isinstance(error, Failure) else explain(error)
            found.append(Finding(host, "warning", f"could not be checked: {cause}"))
    if waiting := Outbox(link).waiting_turns():
        text = f"{count(waiting, 'turn')} in {link.state} could not be stored yet"
        found.append(Finding("hosts", "warning", text, "have the service run; the next prompt sends them"))
    return found


def _hosts_of(link: Link) -> list[str]:
    """Lists the hosts that may use a link. `connect --url` gives each a folder of its own name."""
    return [link.home.root.name] if link.remote and link.home.root.name in HOSTS else list(HOSTS)


def _of_host(host: str, link: Link) -> list[Finding]:
    wiring = wiring_of(host, link)
    connect = f"run `{shlex.join(['bxctl', 'connect', host, *link.options()])}`"
    if not wiring.connected():
        gone = Finding(host, "warning", "it has stored turns before, and is no longer connected", connect)
        return [] if Outbox(link).last_stored(host) is None else [gone]
    stale = [(STALE.format(change.path), connect) for change in wiring.plan().changes[:1]]
    warnings = [Finding(host, "warning", text, remedy) for text, remedy in (*stale, *wiring.findings())]
    return warnings or [Finding(host, "ok", "connected")]
