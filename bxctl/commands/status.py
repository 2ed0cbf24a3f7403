"""Implements `bxctl status`: the one screen."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from boxmaker.bxcore import times
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.jobs import Spend
from boxmaker.bxcore.protocol.status import ServiceStatus, Status
from boxmaker.bxcore.text import count
from boxmaker.bxctl.commands.terminal import say, say_json
from boxmaker.bxctl.hosts.checks import HostStatus, connected_hosts
from boxmaker.bxctl.link.admin import ask, target
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.link.outbox import Outbox
from boxmaker.bxctl.link.units import unit_for

BAR_WIDTH = 20
NEARLY_FULL = 0.9


class Row(NamedTuple):
    name: str
    value: str
    needs_owner: bool = False


def status() -> None:
    """Show the workers, how full memory is, and what waits for you."""
    previous = ""
    for row in _of_servers(remotes) if (remotes := target.remotes) else _of_service():
        say(f"{'' if row.name == previous else row.name:<11}", bold=True, end="")
        say(row.value, colour="yellow" if row.needs_owner else None)
        previous = row.name


def _of_servers(links: list[Link]) -> list[Row]:
    """Tells what a laptop can know: that each server answers, and what waits for it."""
    servers, rows = [], []
    for link in links:
        assert link.remote
        wire.checked(link.client().block())
        url, hosts, waiting = link.remote.access()["url"], connected_hosts(link), Outbox(link).waiting_turns()
        servers.append({"url": url, "folder": str(link.home.root), "hosts": hosts, "waiting_turns": waiting})
        rows += [Row("server", f"{url} answers"), Row("link", str(link.home.root)), *_hosts(hosts)]
        rows.append(Row("waiting", f"{count(waiting, 'turn')} to send", waiting > 0))
    say_json({"servers": servers})
    return rows


def _of_service() -> list[Row]:
    reply, hosts = ask(Status()), connected_hosts(Link(target.named_home))
    say_json(reply.data | {"hosts": hosts})
    data = wire.result_of(Status(), reply)
    return [*_workers(data), *_memory(data), *_hosts(hosts), *_sync(data), *_learning(data), *_jobs(data)]


def _hosts(hosts: list[HostStatus]) -> Iterator[Row]:
    for host in hosts:
        last = f"last turn {times.age(host.last_turn)} ago" if host.last_turn else "no turn yet"
        yield Row("hosts", f"{host.title:<12} {last}")
    if not hosts:
        yield Row("hosts", "none; `bxctl connect` finds those that are installed")


def _workers(data: ServiceStatus) -> Iterator[Row]:
    yield Row("home", data.home)
    unit = unit_for(Home(data.home))
    yield Row("service", f"pid {data.pid}" + (f"; its unit is {unit.name}" if unit else ""))
    for worker in data.workers:
        details = [f"pid {worker.pid}"] if worker.pid else []
        details += [count(worker.restarts, "restart")] if worker.restarts else []
        line = f"{worker.name:<12} {worker.state:<10} {', '.join(details)}".rstrip()
        yield Row("workers", line, worker.state not in ("running", "off"))


def _memory(data: ServiceStatus) -> Iterator[Row]:
    if not (index := data.index):
        yield Row("problem", "the memory worker did not answer", True)
        return
    for file in data.files:
        share = file.size / file.limit
        bar = ("#" * round(min(share, 1) * BAR_WIDTH)).ljust(BAR_WIDTH, ".")
        size = f"{file.size} of {file.limit} characters, {count(file.entries, 'entry', 'entries')}"
        yield Row(file.name, f"[{bar}] {size}", share >= NEARLY_FULL)
    yield Row("stored", f"{count(data.notes, 'note')}, {count(data.turns, 'turn')}")
    progress = f"{index.behind} to go" if index.behind else "up to date"
    yield Row("recall", f"by words{' and meaning' if index.semantic else ''}, {progress}")
    if data.waiting_since is not None:
        queue = f"{count(data.pending, 'staged write')} and {count(data.unreviewed, 'note')}"
        yield Row("waiting", f"{queue}, the oldest for {times.age(data.waiting_since)}", True)
    if data.withheld:
        replies = f"the replies of {count(data.withheld, 'session')}"
        yield Row("waiting", f"{replies}, withheld from later ones", True)
    waits = bool(data.withheld) or data.waiting_since is not None
    yield Row("waiting", "run `bxctl memory review`" if waits else "nothing", waits)
    for problem in filter(None, (*data.problems, index.problem)):
        yield Row("problem", problem, True)


def _sync(data: ServiceStatus) -> Iterator[Row]:
    if not (sync := data.sync):
        off = any(worker.name == "honcho_sync" and worker.state == "off" for worker in data.workers)
        yield Row("sync", "off" if off else "its worker did not answer", not off)
        return
    counts = f"{sync.sent} sent, {sync.waiting} waiting, {sync.skipped} skipped, {sync.failed} failed"
    yield Row("sync", counts, bool(sync.failed))
    if sync.last_error and (sync.waiting or sync.failed):
        yield Row("sync", f"last error: {sync.last_error}", True)


def _learning(data: ServiceStatus) -> Iterator[Row]:
    if not (job := next((job for job in data.jobs if job.task == "learn"), None)):
        yield Row("learning", "off; `bxctl learn on` turns it on")
        return
    today = data.spend.get(str(date.today()), Spend())
    spent = f"today {count(today.calls, 'call')} and {today.characters:,} characters"
    total, since = sum(day.characters for day in data.spend.values()), min(data.spend, default="")
    yield Row("learning", f"{spent}; {total:,} since {since}" if total else "on")
    if last := job.last_result:
        when = f"{times.age(last.time)} ago{'' if last.ok else ' it failed'}"
        yield Row("learning", f"{when}: {last.summary}", not last.ok)


def _jobs(data: ServiceStatus) -> Iterator[Row]:
    due = min((job for job in data.jobs if job.next_run), key=lambda job: job.next_run or "", default=None)
    yield Row("next job", f"{due.name} at {due.next_run}" if due else "none")
    for job in data.jobs:
        if job.error or (job.last_result and not job.last_result.ok and job.task != "learn"):
            trouble = "has a bad file" if job.error else "failed last time"
            yield Row("problem", f"the job {job.name} {trouble}; see `bxctl job list`", True)
