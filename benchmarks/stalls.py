"""How long other requests wait while the heaviest ones run, and that a brief ignores the size of the home.

python -m benchmarks.stalls
"""

import random
import statistics
import tempfile
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.figures import Figure, peak, print_table, settle, timed
from boxmaker.bxcore import Client, times
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.records import Edit, Note, Turn
from boxmaker.workers.memory.rules import notes
from tests.service import Memoryd

SIZES = ((2_000, 5_000), (20_000, 50_000))  # turns of 5 to 50 KB, and notes
HEARTBEAT_MS = 10_000
PROJECT = "example.org/acme/kiln"

choose = random.Random(0)
WORDS = ["kiln", "glaze", *("".join(choose.choices("abcdefghilmnoprstu", k=6)) for _ in range(5000))]


def furnish(home, turns, count):
    """A third of the notes are untrusted, and every text holds `kiln` and `glaze`."""
    sentences = [" ".join(choose.choices(WORDS, k=14)) + "." for _ in range(5000)]
    (home / "memory").mkdir(parents=True)
    (home / "sessions").mkdir()

    def common(seq, session):
        when = times.stamp(datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=seq))
        return {"time": when, "session": session, "class_": "private", "project": PROJECT}

    with (home / "sessions/log.jsonl").open("wb") as log:
        for at in range(turns):
            reply = "On the kiln and its glaze. " + " ".join(
                choose.choices(sentences, k=choose.randint(50, 500))
            )
            fields = common(at + 1, f"t{at // 20}") | {
                "seq": at + 1,
                "untrusted": False,
                "delivery": f"t{at}",
            }
            log.write(
                wire.encode(Turn(turn=at % 20 + 1, user=choose.choice(sentences), reply=reply, **fields))
            )
    with (home / "memory/journal.jsonl").open("wb") as journal, (home / "memory/notes.md").open("w") as file:
        for at in range(count):
            seq = turns + at + 1
            fields = common(seq, f"n{at % 300}") | {"untrusted": at % 3 == 0}
            note = notes.identified(
                Note(id="", text=f"The kiln takes glaze {at}: {choose.choice(sentences)}", **fields)
            )
            fields |= {"seq": seq, "id": f"2026-01-01-{at + 1:04}", "delivery": f"n{at}", "answer": "saved"}
            journal.write(wire.encode(Edit(action="note", to="notes.md", notes_added=[note], **fields)))
            file.write(notes.render(note))
    return note.id


def longest_wait(service, work):
    """Milliseconds: of `work`, and the most that a block or a turn took meanwhile."""
    waits, done = [0], threading.Event()

    def probe():
        with Client(service.home, timeout=None) as client:
            while not done.wait(0.02):
                waits.extend([timed(client.block), timed(client.turn, "probe", "Still there?")])

    thread = threading.Thread(target=probe)
    thread.start()
    try:
        took = timed(work)
    finally:
        done.set()
        thread.join()
    return took, max(waits)


def heavy_requests(service, last_note):
    def ask(**request):
        with Client(socket=service.home / "run/admin.sock", timeout=None) as client:
            return wire.checked(client.request(request))

    def sed():
        file = service.file("notes.md")
        file.write_text(file.read_text().replace("takes", "wants"))
        ask(op="notes", limit=1)

    return {
        "discard": lambda: ask(op="discard", id=last_note),
        "a `sed` over notes.md": sed,
        "quarantine": lambda: ask(op="quarantine", session="n1"),
        "forget of a common word, dry": lambda: ask(op="forget", text="kiln", dry_run=True),
        "forget of a common word": lambda: ask(op="forget", text="glaze"),
    }


def brief_time(service):
    return statistics.median(timed(service.client.brief, PROJECT) for _ in range(200))


def figures(sizes=SIZES):
    first_brief = None
    for turns, count in sizes:
        with tempfile.TemporaryDirectory() as folder:
            last_note = furnish(Path(folder, "home"), turns, count)
            with Memoryd(Path(folder, "home")) as service:
                settle(service)
                worker, brief = service.worker("memory"), brief_time(service)
                if first_brief:
                    yield Figure(
                        f"{turns:,} long turns: a brief", brief, "ms", "a tenth of that", first_brief, 1.5
                    )
                first_brief = first_brief or brief
                for name, work in heavy_requests(service, last_note).items():
                    took, wait = longest_wait(service, work)
                    label = f"{turns:,} long turns: the longest wait during {name} ({took / 1000:.1f} s)"
                    yield Figure(label, wait, "ms", "the heartbeat", HEARTBEAT_MS, at_most=0.25)
                assert service.worker("memory") == worker, service.log
                yield Figure(f"{turns:,} long turns: the memory worker's peak", peak(worker["pid"]), "MiB")


if __name__ == "__main__":
    print_table(list(figures()))
