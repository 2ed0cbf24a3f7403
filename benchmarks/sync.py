"""How fast a backlog reaches Honcho, and how fast a long ledger opens.

Run from the repository's root: python -m benchmarks.sync
"""

import argparse
import multiprocessing
import os
import tempfile
import time
import uuid
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import httpx
import msgspec

from benchmarks.figures import Figure, peak, print_table
from boxmaker.bxcore import times
from boxmaker.bxcore.home import Home
from boxmaker.workers.honcho_sync.ledger.file import Ledger
from boxmaker.workers.honcho_sync.ledger.records import AnyLine, Attempted, Decided, Sent
from tests.honcho.double import Double
from tests.service import Memoryd

USER = "When is the kiln fired next, and which glaze did we settle on for the tall jars? " * 2
REPLY = "On Monday at dawn. You chose the ash glaze, thinned a little, after the last test tiles. " * 5
SESSION_TURNS = 20  # in the long ledger


def bare_loop(url: str, turns: int, sessions: int) -> float:
    """Seconds to post each turn in one request, with no record kept."""
    with httpx.Client(base_url=url, trust_env=False) as client:
        start = time.perf_counter()
        for number in range(turns):
            rows = [{"content": USER, "peer_id": "owner"}, {"content": REPLY, "peer_id": "agent"}]
            path = f"/v3/workspaces/bare/sessions/s{number % sessions}/messages"
            client.post(path, json={"messages": rows}).raise_for_status()
        return time.perf_counter() - start


def drain(folder: Path, turns: int, sessions: int) -> Figure:
    with Double() as honcho:
        honcho.down()
        service = Memoryd(folder / "home", honcho.settings(settle=60))
        with service:
            for number in range(turns):
                assert service.client.turn(f"s{number % sessions}", USER, REPLY, from_owner=True).ok
        ledger = service.file("honcho-ledger.jsonl")
        os.truncate(ledger, ledger.read_bytes().index(b"\n") + 1)  # so that deciding is timed too
        honcho.up()
        start = time.perf_counter()
        with service:
            while service.status()["sync"]["sent"] < turns:
                time.sleep(0.1)
            ours = time.perf_counter() - start
        assert len(honcho.messages("agent")) == 2 * turns
        # In a process of its own, as the worker is, or it would share an interpreter with the double.
        bare = apart(bare_loop, honcho.url, turns, sessions)
    name = f"{turns:,} turns in {sessions:,} sessions drain, start included"
    return Figure(name, turns / ours, "/s", "a bare httpx loop", turns / bare, at_least=0.5)


def write_ledger(home: Home, turns: Iterable[tuple[str, int, str, int]]) -> None:
    """The ledger after sending these turns: (delivery, seq, session, number) of each."""
    home.memory.mkdir(parents=True, exist_ok=True)
    ledger, now = Ledger(home.ledger), times.now()
    ledger.begin()
    for name, seq, session, number in turns:
        ledger.add(
            Decided(name, "turn", seq, turn=number, workspace="agent", honcho_session=session),
            Attempted(name, now),
            Sent(name, ("a" * 21, "b" * 21)),
        )
        if ledger.sent % 1000 == 0:
            ledger.commit()
    ledger.commit()


def opening(home: Home) -> tuple[float, float]:
    """The processor's seconds that a ledger takes to open, and this process's peak in MiB."""
    start = time.process_time()
    Ledger(home.ledger)
    seconds = time.process_time() - start
    return seconds, peak(os.getpid())


def open_ledger(folder: Path, items: int) -> Iterator[Figure]:
    home, sessions = Home(folder / "long"), (str(uuid.uuid4()) for _ in range(items // SESSION_TURNS + 1))
    turns = ((session, number + 1) for session in sessions for number in range(SESSION_TURNS))
    write_ledger(home, ((os.urandom(12).hex(), seq, *next(turns)) for seq in range(1, items + 1)))
    decode, start = msgspec.json.Decoder(AnyLine).decode, time.process_time()
    with home.ledger.open("rb") as file:
        assert sum(1 for _ in map(decode, file)) == 3 * items + 1
    decoding = time.process_time() - start
    _, empty = apart(opening, Home(folder / "empty"))
    seconds, most = apart(opening, home)
    name = f"a ledger of {items:,} sent turns"
    yield Figure(f"{name} opens", seconds, "s", "decoding its lines", decoding)
    yield Figure(f"peak memory in opening {name}", most, "MiB", "an empty one", empty, at_most=3)


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def figures(turns=10_000, sessions=100, items=100_000):
    with tempfile.TemporaryDirectory() as folder:
        yield drain(Path(folder), turns, sessions)
        yield from open_ledger(Path(folder), items)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    for option in ("--turns", "--sessions", "--items"):
        parser.add_argument(option, type=int)
    print_table(list(figures(**vars(parser.parse_args()))))
