"""How long each page of `bxctl web` takes in a large home. On a busy machine, go by the CPU time.

python -m benchmarks.web [--turns 100000]

The texts are random words with Zipf's frequencies. Every 20th turn has a note, every 10th note is
untrusted and so waits for review, and every fifth turn has a logged recall.
"""

import argparse
import itertools
import random
import statistics
import tempfile
from pathlib import Path

import psutil

from benchmarks.figures import Figure, print_table, processes, processor_seconds, settle, timed
from benchmarks.recall_scale import SESSION_TURNS, write_log
from boxmaker.bxcore import times
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.records import LoggedHit, LoggedRecall
from tests.service import Memoryd
from tests.web.rig import Visitor, serving

TURNS = 100_000
TARGET_MS = 200
ROUNDS = 9
WORDS = ["".join(parts) for parts in itertools.product(*[[c + v for c in "bdklmrt" for v in "aiou"]] * 3)]
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def fill(service, turns):
    """Starts the service. Gives the notes' ids."""
    choose, home = random.Random(0), Home(service.home)

    def text(length):
        return " ".join(choose.choices(WORDS, cum_weights=WEIGHTS, k=length))

    write_log(home, [(text(20), text(80)) for _ in range(turns)])
    service.start()
    notes = []
    for number in range(turns // 20):
        session = number * 20 // SESSION_TURNS
        write = {"op": "memory", "session": f"s{session}", "args": {"action": "note", "text": text(20)}}
        labels = {"untrusted": session % 10 == 0, "project": f"example.org/acme/p{session % 20}"}
        notes.append(service.client.request(write | labels | {"batch": "names-the-note"}).note)
    for file in ["memory.md", "user.md"] * 15:
        service.client.add("s1", file, text(15))
    settle(service)
    service.stop()
    home.recalls.mkdir(exist_ok=True)
    with (home.recalls / f"{times.now()[:10]}.jsonl").open("wb") as log:
        for _ in range(turns // 5):
            hits = [LoggedHit("noted", "s1", 0, id) for id in choose.sample(notes, 3)]
            log.write(wire.encode(LoggedRecall(time=times.now(), session="s2", query=text(5), hits=hits)))
    service.start()
    settle(service)
    return notes


def figures(turns=TURNS):
    with tempfile.TemporaryDirectory() as scratch:
        service = Memoryd(Path(scratch) / "home")
        try:
            notes = fill(service, turns)
            with serving(service, env={"HOME": scratch}) as link, Visitor(link) as owner:
                owner.get(link)
                yield from _measure(service, owner, notes[len(notes) // 2], turns)
        finally:
            service.stop()


def _measure(service, owner, note, turns):
    pages = {
        "Today": "?project=example.org/acme/p1",
        "Review": "review",
        "Search, newest notes": "search",
        "Search, common words": f"search?q={WORDS[0]}+{WORDS[5]}+{WORDS[30]}",
        "Search, rare words": f"search?q={WORDS[900]}+{WORDS[5000]}",
        "a note": f"note?id={note}",
        "Conversations": "conversations",
        "a conversation": "conversation?id=s10",
        "History": "history",
        "an edit": f"edit?id={service.journal()[0]['id']}",
        "the tiers": "tiers",
        "the jobs": "jobs",
    }
    plans = {
        "a quarantine's plan": "quarantine?session=s1",
        "a forget's plan": f"forget?note={note}",
        "the next run's plan": "jobs?id=tier",
    }

    def load(address):
        return timed(lambda: owner.get(address).raise_for_status())

    for name, address in (pages | plans).items():
        # A plan is loaded once, since the service may keep its findings for the next call.
        rounds, before = 1 if name in plans else ROUNDS, _cpu_ms(service)
        taken = statistics.median(load(address) for _ in range(rounds))
        worked = (_cpu_ms(service) - before) / rounds
        yield Figure(f"web, {turns:,} turns: {name} ({worked:.0f} ms of CPU)", taken, "ms", at_most=TARGET_MS)


def _cpu_ms(service):
    """So far, of the service and of this process's other child, `bxctl web`."""
    children = (child.pid for child in psutil.Process().children())
    return 1000 * processor_seconds({*children, *processes(service)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--turns", type=int, default=TURNS)
    print_table(list(figures(parser.parse_args().turns)))
