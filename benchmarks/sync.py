"""How fast a backlog reaches Honcho, and how fast a long ledger opens.

Run from the repository's root: python -m benchmarks.sync
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import httpx
import msgspec

from benchmarks.figures import Figure, print_table
from boxmaker.bxcore import times
from boxmaker.workers.honcho_sync.ledger.file import Ledger
from boxmaker.workers.honcho_sync.ledger.records import AnyLine, Attempted, Decided, Sent
from tests.honcho.double import Double
from tests.service import Memoryd

USER = "When is the kiln fired next, and which glaze did we settle on for the tall jars? " * 2
REPLY = "On Monday at dawn. You chose the ash glaze, thinned a little, after the last test tiles. " * 5
LEDGER_RUNS = 5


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
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            bare = pool.submit(bare_loop, honcho.url, turns, sessions).result()
    name = f"{turns:,} turns in {sessions:,} sessions drain, start included"
    return Figure(name, turns / ours, "/s", "a bare httpx loop", turns / bare, at_least=0.5)


def open_ledger(path: Path, items: int) -> Figure:
    ledger = Ledger(path)
    ledger.begin()
    for number in range(items):
        name, (turn, session) = os.urandom(12).hex(), divmod(number, 1000)
        ledger.add(
            Decided(name, "turn", number + 1, turn=turn + 1, workspace="agent", honcho_session=f"s{session}"),
            Attempted(name, times.now()),
            Sent(name, ("a" * 21, "b" * 21)),
        )
    ledger.commit()
    decoder = msgspec.json.Decoder(AnyLine)
    opening, decoding = [], []
    for _ in range(LEDGER_RUNS):
        start = time.perf_counter()
        with path.open("rb") as file:
            lines = [decoder.decode(line) for line in file]
        middle = time.perf_counter()
        opened = Ledger(path)
        opening.append(time.perf_counter() - middle)
        decoding.append(middle - start)
        assert len(lines) == 3 * opened.sent + 1
        del lines, opened
    name = f"a ledger of {items:,} items opens"
    return Figure(name, min(opening) * 1000, "ms", "decoding its lines", min(decoding) * 1000, at_most=3)


def figures(turns=10_000, sessions=100, items=100_000):
    with tempfile.TemporaryDirectory() as folder:
        yield drain(Path(folder), turns, sessions)
        yield open_ledger(Path(folder) / "ledger.jsonl", items)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    for option in ("--turns", "--sessions", "--items"):
        parser.add_argument(option, type=int)
    print_table(list(figures(**vars(parser.parse_args()))))
