"""Writes against the floor of the socket and the disk, in a large home, under load; and the idle service.

python -m benchmarks.writes
"""

import itertools
import json
import multiprocessing
import os
import random
import socket
import statistics
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import msgspec
import trio

from benchmarks.figures import Figure, print_table, processes, processor_seconds, pss, settle, timed
from boxmaker.bxcore import Client, times
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.records import Edit, Note
from boxmaker.workers.memory.rules import notes
from tests.honcho.double import Double
from tests.service import Memoryd, wait_for

WRITES = ("note", "turn", "add")
ROUNDS = 40
BURST = 25  # calls of one kind in a row; the kinds take turns, so that noise falls on all alike
LARGE = 100_000
CLIENTS = 16
WRITES_IN_A_RACE = 4800
IDLE_SECONDS = 20
WORDS = ["kiln", "glaze", "wheel", "clay", "shelf", "order", "Monday", "studio", "bowl", "blue", "batch"]

choose = random.Random(0)
numbers = itertools.count()


def sentence(words=14):
    return f"Number {next(numbers)} is about the " + " ".join(choose.choices(WORDS, k=words)) + "."


class Line:
    """A bare connection, so that the floor and the service are asked in the same way."""

    def __init__(self, connection):
        self._connection = connection

    def ask(self, line):
        self._connection.sendall(line)
        reply = b""
        while not reply.endswith(b"\n"):
            reply += self._connection.recv(1 << 16)
        assert reply.startswith(b'{"ok":true'), reply

    def time(self, **request):
        return timed(self.ask, json.dumps(request).encode() + b"\n")

    def memory(self, **args):
        return self.time(op="memory", session="s1", key=f"k{os.urandom(8).hex()}", args=args)

    def note(self):
        return self.memory(action="note", text=sentence())

    def turn(self):
        return self.time(
            op="turn", session="s1", key=f"k{next(numbers)}", user=sentence(), reply=sentence(30)
        )

    def add(self):
        taken = self.memory(action="add", file="memory.md", text=(text := sentence()))
        self.memory(action="remove", file="memory.md", old=text)
        return taken

    def block(self):
        return self.time(op="block")


def echo(end):
    async def serve():
        stream = trio.SocketStream(trio.socket.from_stdlib_socket(end))
        async for line in stream:
            await stream.send_all(
                msgspec.json.encode({"ok": True, "text": msgspec.json.decode(line)["op"]}) + b"\n"
            )

    trio.run(serve)


@contextmanager
def running(function, *arguments):
    process = multiprocessing.get_context("fork").Process(target=function, args=arguments)
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


def synced_append(file):
    file.write(b"x" * 300 + b"\n")
    os.fsync(file.fileno())


def atomic_replace(folder):
    with open(folder / "new", "wb", buffering=0) as file:
        file.write(b"x" * 2000)
        os.fsync(file.fileno())
    os.replace(folder / "new", folder / "file")
    descriptor = os.open(folder, os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)


def medians(calls):
    samples = {name: [] for name in calls}
    for _ in range(ROUNDS):
        for name, call in calls.items():
            samples[name] += [call() for _ in range(BURST)]
    return {name: statistics.median(taken) for name, taken in samples.items()}


def fill(home):
    """A home in which `LARGE` notes were taken."""
    (home / "memory").mkdir(parents=True, mode=0o700)
    now = times.now()
    with (home / "memory/journal.jsonl").open("wb") as journal, (home / "memory/notes.md").open("w") as file:
        for seq in range(1, LARGE + 1):
            note = notes.identified(Note(id="", time=now, session="s0", text=sentence()))
            labels = {"session": "s0", "class_": "private", "untrusted": False}
            what = {"action": "note", "to": "notes.md", "notes_added": [note], "answer": "saved in notes.md"}
            edit = Edit(
                seq=seq, id=f"2020-01-01-{seq:04}", time=now, key=f"{seq:024}", delivery="d", **labels, **what
            )
            journal.write(wire.encode(edit))
            file.write(notes.render(note))


def half_full(service):
    settle(service, patience=600)
    line = Line(service.connect())
    for _ in range(18):
        line.memory(action="add", file="memory.md", text=sentence())
    return line


def against_the_floor(scratch, line):
    ours, theirs = socket.socketpair()
    with running(echo, theirs), open(scratch / "log", "ab", buffering=0) as file:
        floors = {
            "trip": lambda: Line(ours).time(op="block"),
            "append": lambda: timed(synced_append, file),
            "replace": lambda: timed(atomic_replace, scratch),
        }
        taken = medians(floors | {kind: getattr(line, kind) for kind in (*WRITES, "block")})
    for kind in WRITES:
        floor = taken["trip"] + taken["append"] + (taken["replace"] if kind == "add" else 0)
        yield Figure(f"`{kind}`, median", taken[kind], "ms", "the floor", floor, at_most=4)
    yield Figure("`block`, median", taken["block"], "ms", "a round trip", taken["trip"], at_most=3)


def against_a_new_home(new, large):
    taken = medians({(line, kind): getattr(line, kind) for kind in WRITES for line in (new, large)})
    for kind in WRITES:
        name = f"`{kind}` with {LARGE:,} notes"
        yield Figure(name, taken[large, kind], "ms", "a new home", taken[new, kind], at_most=1.5)


def write_notes(service, count):
    line = Line(service.connect())
    for _ in range(count):
        line.note()


def notes_a_second(service, clients):
    share = WRITES_IN_A_RACE // clients
    context = multiprocessing.get_context("fork")
    writers = [context.Process(target=write_notes, args=(service, share)) for _ in range(clients)]
    start = time.perf_counter()
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
        assert writer.exitcode == 0
    return share * clients / (time.perf_counter() - start)


def recall_for_ever(service):
    with Client(service.home) as client:
        while True:
            assert client.recall("reader", " ".join(WORDS) + sentence(200), limit=100).hits


def run_jobs_for_ever(service):
    while True:
        assert service.admin(op="job-run", name="tier").ok


def under_load(service, line):
    def spaced_writes():
        return statistics.quantiles([time.sleep(0.01) or line.note() for _ in range(400)], n=20)[-1]

    slow = {
        "recall": timed(service.client.recall, "reader", " ".join(WORDS) + sentence(200), limit=100),
        "job": timed(service.admin, op="job-run", name="tier"),
    }
    for name, load in (("recall", recall_for_ever), ("job", run_jobs_for_ever)):
        with running(load, service) as process:
            taken = spaced_writes()
            assert process.is_alive()
        yield Figure(f"`note` amid slow {name}s, p95", taken, "ms", f"one {name}", slow[name], at_most=0.25)


def idle(scratch):
    with Double() as honcho, Memoryd(scratch / "idle", honcho.settings()) as service:
        service.client.turn("s1", "When is the kiln fired?", "On Mondays.", from_owner=True)
        service.client.recall("s2", "kiln")
        service.admin(op="job-run", name="tier")
        wait_for(lambda: service.status()["sync"]["sent"])
        pids = processes(service)
        time.sleep(2)
        before = processor_seconds(pids)
        time.sleep(IDLE_SECONDS)
        used = processor_seconds(pids) - before
        yield Figure(f"idle, {len(pids)} processes: memory", pss(service), "MiB", at_most=160)
        yield Figure(f"idle, {len(pids)} processes: a core", 100 * used / IDLE_SECONDS, "%", at_most=0.5)


def figures():
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        with Memoryd(scratch / "alone") as service:
            yield from against_the_floor(scratch, half_full(service))
        fill(scratch / "large")
        with Memoryd(scratch / "small") as small, Memoryd(scratch / "large") as large:
            large_line = half_full(large)
            yield from against_a_new_home(half_full(small), large_line)
            rates = [(notes_a_second(small, 1), notes_a_second(small, CLIENTS)) for _ in range(3)]
            alone, together = map(statistics.median, zip(*rates, strict=True))
            yield Figure(f"{CLIENTS} clients' notes", together, "/s", "one client", alone, at_least=1)
            small.stop()
            yield from under_load(large, large_line)
        yield from idle(scratch)


if __name__ == "__main__":
    print_table(list(figures()))
