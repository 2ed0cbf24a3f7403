"""Implements `bxctl status`: the one screen."""

from collections.abc import Iterator
from datetime import date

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

Row = tuple[str, str, bool]  # a name, its value, and whether it needs the owner


def status() -> None:
    """Show the workers, how full memory is, and what waits for you."""
    if remotes := target.remotes:
        return _status_of_servers(remotes)
    reply, hosts = ask(Status()), connected_hosts(Link(target.named_home))
    say_json(reply.data | {"hosts": hosts})
    data = wire.result_of(Status(), reply)
    return _say_rows([*_workers(data), *_memory(data), *_hosts(hosts), *_sync(data), *_jobs(data)])


def _status_of_servers(links: list[Link]) -> None:
    """Shows what a laptop can know: that each server answers, and what waits for it."""
    servers, rows = [], list[Row]()
    for link in links:
        assert link.remote
        wire.checked(link.client().block())
        url, hosts, waiting = link.remote.access()["url"], connected_hosts(link), Outbox(link).waiting_turns()
        servers.append({"url": url, "folder": str(link.home.root), "hosts": hosts, "waiting_turns": waiting})
        rows += [("server", f"{url} answers", False), ("link", str(link.home.root), False), *_hosts(hosts)]
        rows.append(("waiting", f"{count(waiting, 'turn')} to send", waiting > 0))
    say_json({"servers": servers})
    _say_rows(rows)


def _say_rows(rows: list[Row]) -> None:
    previous = ""
    for name, value, attention in rows:
        say(f"{'' if name == previous else name:<11}", bold=True, end="")
        say(value, colour="yellow" if attention else None)
        previous = name


def _hosts(hosts: list[HostStatus]) -> Iterator[Row]:
    for host in hosts:
        last = f"last turn {times.age(host.last_turn)} ago" if host.last_turn else "no turn yet"
        yield "hosts", f"{host.title:<12} {last}", False
    if not hosts:
        yield "hosts", "none; `bxctl connect` finds those that are installed", False


def _workers(data: ServiceStatus) -> Iterator[Row]:
    yield "home", data.home, False
    unit = unit_for(Home(data.home))
    yield "service", f"pid {data.pid}" + (f"; its unit is {unit.name}" if unit else ""), False
    for worker in data.workers:
        details = [f"pid {worker.pid}"] if worker.pid else []
        details += [count(worker.restarts, "restart")] if worker.restarts else []
        line = f"{worker.name:<12} {worker.state:<10} {', '.join(details)}".rstrip()
        yield "workers", line, worker.state not in ("running", "off")


def _memory(data: ServiceStatus) -> Iterator[Row]:
    if not (index := data.index):
        yield "problem", "the memory worker did not answer", True
        return
    for file in data.files:
        share = file.size / file.limit
        bar = ("#" * round(min(share, 1) * BAR_WIDTH)).ljust(BAR_WIDTH, ".")
        entries = count(file.entries, "entry", "entries")
        yield (
            file.name,
            f"[{bar}] {file.size} of {file.limit} characters, {entries}",
            share >= NEARLY_FULL,
        )
    yield "stored", f"{count(data.notes, 'note')}, {count(data.turns, 'turn')}", False
    progress = f"{index.behind} to go" if index.behind else "up to date"
    yield "recall", f"by words{' and meaning' if index.semantic else ''}, {progress}", False
    if data.waiting_since is not None:
        queue = f"{count(data.pending, 'staged write')} and {count(data.unreviewed, 'note')}"
        yield "waiting", f"{queue}, the oldest for {times.age(data.waiting_since)}", True
    if data.withheld:
        yield "waiting", f"the replies of {count(data.withheld, 'session')}, withheld from later ones", True
    if data.withheld or data.waiting_since is not None:
        yield "waiting", "run `bxctl memory review`", True
    else:
        yield "waiting", "nothing", False
    for problem in filter(None, (*data.problems, index.problem)):
        yield "problem", problem, True


def _sync(data: ServiceStatus) -> Iterator[Row]:
    if not (sync := data.sync):
        off = any(worker.name == "honcho_sync" and worker.state == "off" for worker in data.workers)
        yield "sync", "off" if off else "its worker did not answer", not off
        return
    counts = f"{sync.sent} sent, {sync.waiting} waiting, {sync.skipped} skipped, {sync.failed} failed"
    yield "sync", counts, bool(sync.failed)
    if sync.last_error and (sync.waiting or sync.failed):
        yield "sync", f"last error: {sync.last_error}", True


def _jobs(data: ServiceStatus) -> Iterator[Row]:
    jobs = data.jobs
    due = min((job for job in jobs if job.next_run), key=lambda job: job.next_run or "", default=None)
    yield from _learning(data)
    yield "next job", f"{due.name} at {due.next_run}" if due else "none", False
    for job in jobs:
        if job.error or (job.last_result and not job.last_result.ok and job.task != "learn"):
            trouble = "has a bad file" if job.error else "failed last time"
            yield "problem", f"the job {job.name} {trouble}; see `bxctl job list`", True


def _learning(data: ServiceStatus) -> Iterator[Row]:
    if not (job := next((job for job in data.jobs if job.task == "learn"), None)):
        yield "learning", "off; `bxctl learn on` turns it on", False
        return
    today, month = (
        data.spend.get(str(date.today()), Spend()),
        sum(day.characters for day in data.spend.values()),
    )
    spent = f"today {count(today.calls, 'call')} and {today.characters:,} characters"
    yield (
        "learning",
        f"{spent}; {month:,} on its last {count(len(data.spend), 'day')}" if month else "on",
        False,
    )
    if last := job.last_result:
        yield (
            "learning",
            f"{times.age(last.time)} ago{'' if last.ok else ' it failed'}: {last.summary}",
            not last.ok,
        )
