"""SIGKILLs of the service's processes, under 16 writing clients and a flaky Honcho."""

import os
import random
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil

from boxmaker.bxcore import Client
from boxmaker.bxcore.errors import Failure
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.process.lock import lock_home
from tests.faults.effort import effort
from tests.honcho.double import Double, wait_until_drained
from tests.service import is_alive, wait_for

CLIENTS = 16
KILLS = effort(8, 1000)
PATIENCE = 300


class Writer:
    """One session, with an entry of its own. It sends each write until it has an answer."""

    def __init__(self, home, number):
        self.session = f"s{number}"
        self.client = Client(home, retry_for=PATIENCE, timeout=PATIENCE)
        self.chance = random.Random(number)
        self.entry, self.notes, self.turns, self.edits = None, [], [], []

    @property
    def answered(self):
        return len(self.edits) + len(self.turns)

    def run(self, go, done):
        with self.client:
            while go.wait() and not done.is_set():
                self.write(f"{self.session} says {self.session}n{self.answered}")

    def write(self, text):
        kind = self.chance.choices(["turn", "note", "entry"], [2, 2, 1])[0]
        if kind == "turn":
            reply = self.client.turn(self.session, text, "Noted.", from_owner=True)
            assert reply.turn == len(self.turns) + 1, reply
            self.turns.append(text)
            return
        if kind == "note":
            reply = self.client.note(self.session, text)
            self.notes.append(text)
        elif self.entry:
            reply, self.entry = self.client.replace(self.session, "memory.md", self.entry, text), text
        else:
            reply, self.entry = self.client.add(self.session, "memory.md", text), text
        assert reply.edit, reply
        self.edits.append(reply.edit)


def processes(service):
    """The supervisor and its workers, if it lives."""
    with suppress(psutil.NoSuchProcess):
        workers = psutil.Process(service.process.pid).children()
        return list(filter(is_alive, [service.process.pid, *(worker.pid for worker in workers)]))
    return []


def has_no_orphan(service):
    """Every process of the service holds the home's lock."""
    with suppress(Failure):
        os.close(lock_home(Home(service.home)))
        return True
    return False


def keep_running(service):
    """As systemd would: a supervisor that was killed, or has given up on a worker, is started again."""
    if (status := service.process.poll()) is not None:
        assert status in (-signal.SIGKILL, 1), service.log[-2000:]
        wait_for(lambda: has_no_orphan(service))
        service.launch()


def kill_at_random(service, writers, futures, go):
    chance, killed = random.Random(0), Counter()

    def has_answered(goal):
        keep_running(service)
        for future in futures:
            assert not future.done(), future.result()
        return sum(writer.answered for writer in writers) >= goal

    while killed.total() < KILLS:
        goal = sum(writer.answered for writer in writers) + chance.randint(1, 20)
        go.set()
        if killed and chance.random() < 0.2:  # most likely in the middle of a start
            keep_running(service)
            time.sleep(chance.uniform(0, 0.4))
        else:
            wait_for(lambda goal=goal: has_answered(goal), PATIENCE)
        # The supervisor goes first, so that the quick form surely meets it.
        victim = chance.choice(processes(service) or [None]) if killed else service.process.pid
        if victim:
            with suppress(ProcessLookupError):
                os.kill(victim, signal.SIGKILL)
                killed["supervisor" if victim == service.process.pid else "worker"] += 1
        go.clear()
    return killed


def test_nothing_acknowledged_is_lost_or_applied_twice_and_no_process_is_orphaned(stopped):
    service, go, done = stopped, threading.Event(), threading.Event()
    writers = [Writer(service.home, number) for number in range(CLIENTS)]
    with Double(flaky=0.1) as honcho:
        service.configure(honcho.settings(settle=effort(0.5, 1)))
        service.start()
        with ThreadPoolExecutor(CLIENTS) as pool:
            futures = [pool.submit(writer.run, go, done) for writer in writers]
            try:
                killed = kill_at_random(service, writers, futures, go)
            finally:
                done.set()
                go.set()
                wait_for(lambda: keep_running(service) or all(future.done() for future in futures), PATIENCE)
        for future in futures:
            future.result()
        service.stop(signal.SIGKILL)  # a worker that has spent its restarts comes back only so
        wait_for(lambda: has_no_orphan(service))
        service.start()
        report = wait_until_drained(service, timeout=PATIENCE)

    print(
        f"{dict(killed)} killed, {sum(it.answered for it in writers)} writes, {len(honcho.faults_met)} faults"
    )
    assert honcho.faults_met and not report["failed"] and not report["skipped"]
    assert "internal error" not in service.log and "Traceback" not in service.log
    check_holdings(service, honcho, writers)


def check_holdings(service, honcho, writers):
    journal, notes = service.journal(), service.file("notes.md").read_text().splitlines()[1::2]
    assert len(journal) == sum(len(writer.edits) for writer in writers)
    entries = sorted(writer.entry for writer in writers if writer.entry)
    assert sorted(service.file("memory.md").read_text().strip().split("\n§\n")) == entries
    assert sorted(text for _, text in honcho.conclusions("agent")) == entries
    wait_for(lambda: not service.status()["index"]["behind"], PATIENCE)
    for writer in writers:
        own = f"{writer.session} "
        assert [edit["id"] for edit in journal if edit["session"] == writer.session] == writer.edits
        assert [text for text in notes if text.startswith(own)] == writer.notes
        turns = service.admin(op="session", id=writer.session).data["turns"]
        assert [turn["user"] for turn in turns] == writer.turns
        assert [text for text in honcho.texts("agent") if text.startswith(own)] == writer.turns
        for text in writer.notes[::10] + writer.turns[::10]:
            hits = service.admin(op="search", query=text.split()[-1], limit=100).hits
            assert [hit.text.partition("\n")[0] for hit in hits].count(text) == 1
