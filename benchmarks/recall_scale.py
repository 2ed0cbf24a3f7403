"""Recall's speed, start time and memory in a large home, beside SQLite FTS5 on the same texts.

python -m benchmarks.recall_scale SHORT_JSON [--long LONG_JSON] [--model] [--million FOLDER]

The files are as `recall_sets` describes: one with short turns, such as LoCoMo, and one with an assistant's
long replies, such as BEAM. Each turn pairs a random `user` text with a random `reply`, so nearly all differ.
"""

import argparse
import random
import shutil
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from benchmarks import recall_sets
from benchmarks.figures import Figure, print_table, pss, settle, timed
from benchmarks.sync import write_ledger
from boxmaker.bxcore import Client, times
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.protocol.records import Turn
from boxmaker.bxcore.text import digest
from boxmaker.workers.memory.recall import passages
from tests.honcho.double import Double
from tests.service import Memoryd, wait_for

SHORT_TURNS, LONG_TURNS, MILLION = 100_000, 10_000, 1_000_000
SESSION_TURNS = 25
QUERIES = 150
PATIENCE = 1800
RARE = "zanzibarite"


class Corpus:
    def __init__(self, path):
        conversations = recall_sets.load(path)
        self.turns = [turn for it in conversations for turn in it["turns"] if turn.get("reply")]
        questions = [question["query"] for it in conversations for question in it["questions"]]
        texts = (f"{turn['user']} {turn['reply']}".split() for turn in self.turns)
        prompts = [" ".join(text[:50]) for text in texts if len(text) >= 50]
        choose = random.Random(0)
        self.questions, self.prompts = choose.sample(questions, QUERIES), choose.sample(prompts, QUERIES // 5)

    def pairs(self, size):
        choose = random.Random(size)
        return [(choose.choice(self.turns)["user"], choose.choice(self.turns)["reply"]) for _ in range(size)]


def write_log(home, pairs, sync=False):
    """With a request key on each turn, as a host sends them. Returns what a ledger needs of each."""
    home.sessions.mkdir(parents=True, mode=0o700)
    first, sent = datetime(2022, 1, 1, tzinfo=UTC), []
    with home.session_log.open("wb") as log:
        for number, (user, reply) in enumerate(pairs):
            session, turn = divmod(number, SESSION_TURNS)
            record = Turn(
                seq=number + 1,
                time=times.stamp(first + timedelta(days=730 * number / len(pairs))),
                session=f"s{session}",
                class_="private",
                untrusted=False,
                key=digest(str(number), length=32),
                turn=turn + 1,
                user=user,
                reply=reply,
                from_owner=True,
                delivery=f"{number:016x}",
                sync=sync,
            )
            log.write(msgspec.json.encode(record) + b"\n")
            sent.append((record.delivery, record.seq, record.session, record.turn))
    return sent


def write_vectors(home, pairs):
    """Random ones, since a scan costs the same whatever they hold."""
    import numpy as np

    from boxmaker.workers.memory.recall.vectors import Model, Vectors

    model, choose = Model(home.model), np.random.default_rng(0)
    vectors = Vectors(home.index / f"vectors-{model.card.id}", model.width)
    for pair in pairs:
        for passage in recall_sets.passages_of(*pair):
            vectors.add(passages.key_of(passage), choose.standard_normal(model.width, np.float32))
    vectors.save()


def _signs(number):
    """A number in characters that add no word."""
    return " " + "".join(".,;:!()*"[int(digit)] for digit in f"{number:o}")


def p95(values):
    return statistics.quantiles(values, n=20)[-1]


def build_fts5(database, pairs):
    database.execute(recall_sets.FTS5_TABLE)
    database.executemany(
        "insert into turns (text) values (?)", ((f"{user}\n{reply}",) for user, reply in pairs)
    )
    database.commit()


def search_fts5(database, query):
    best = "select * from turns where turns match ? order by rank limit 10"
    return database.execute(best, [recall_sets.any_word(query)]).fetchall()


def start_times(service, rounds=5):
    """Its own and an empty home's, taken in turns so that both meet the same load."""
    empty = Memoryd(service.home.with_name("empty"))
    pairs = []
    for _ in range(rounds):
        service.stop()
        bare = timed(empty.start)
        empty.stop()
        pairs.append((timed(service.start), bare))
    return [statistics.median(taken) for taken in zip(*pairs, strict=True)]


def recall(service, query):
    return timed(service.client.recall, "asker", query, limit=10)


def searches(service, database, corpus, name, at_most):
    """Each query goes to both in turn, so that both meet the same load."""
    for kind, queries in (("questions", corpus.questions), ("prompts", corpus.prompts)):
        ours, theirs = zip(
            *((recall(service, it), timed(search_fts5, database, it)) for it in queries), strict=True
        )
        yield Figure(f"{name}: {kind}, p95", p95(ours), "ms", "FTS5", p95(theirs), at_most=at_most)


def after_a_write(service, corpus, name):
    queries, writes = corpus.questions[:60], corpus.pairs(60)
    plain, after = [recall(service, query) for query in queries], []
    for query, (user, reply) in zip(queries, writes, strict=True):
        service.client.turn("writer", f"{query} {user}", reply)
        after.append(recall(service, query))
    yield Figure(f"{name}: straight after a write, p95", p95(after), "ms", "without", p95(plain), at_most=3)


def forget(service):
    service.client.turn("writer", RARE)
    with Client(socket=service.home / "run" / "admin.sock", timeout=PATIENCE) as admin:
        taken = timed(admin.request, {"op": "forget", "text": RARE})
    assert not service.client.recall("asker", RARE).hits
    return taken


def measure(scratch, corpus, size, kind, model):
    pairs, home, name = corpus.pairs(size), Home(scratch / "full"), f"{size:,} {kind} turns"
    has_targets = size >= SHORT_TURNS
    if model:  # every passage must differ, or there would be few vectors
        pairs = [
            (user + _signs(number), reply + _signs(number)) for number, (user, reply) in enumerate(pairs)
        ]
    write_log(home, pairs)
    with closing(sqlite3.connect(scratch / "fts5.db")) as database:
        build = timed(build_fts5, database, pairs)
        with Memoryd(home.root) as service:
            yield Figure(f"{name}: a rebuild", timed(settle, service), "ms", "FTS5's build", build, at_most=8)
            start, empty = start_times(service)
            yield Figure(f"{name}: a start", start, "ms", "an empty home", empty, at_most=2)
            yield from searches(service, database, corpus, name, 1 / 15 if has_targets else None)
            yield from after_a_write(service, corpus, name)
            yield Figure(f"{name}: all processes", pss(service), "MiB", at_most=200)
            yield Figure(f"{name}: a forget", forget(service), "ms", "FTS5's build", build, at_most=10)
        if model:
            shutil.copytree(model, home.model)
            write_vectors(home, pairs)
            with Memoryd(home.root) as service:
                wait_for(lambda: service.status()["index"]["semantic"], PATIENCE)
                settle(service)
                yield from searches(service, database, corpus, f"{name}, model", 0.5 if has_targets else None)
                yield Figure(f"{name}, model: all processes", pss(service), "MiB", at_most=400)


def synced_home(folder, corpus, size):
    """With sync on, every turn sent, and the index built."""
    service = Memoryd(folder, Double().settings())
    if not Home(folder).session_log.exists():
        write_ledger(Home(folder), write_log(Home(folder), corpus.pairs(size), sync=True))
        service.launch()
        try:
            wait_for(lambda: time.sleep(2) or service.bxctl("status").returncode == 0, PATIENCE)
            settle(service)
        finally:
            service.stop()
    return service


def a_million(folder, corpus):
    small, large = (synced_home(folder / str(size), corpus, size) for size in (SHORT_TURNS, MILLION))
    name = f"{MILLION:,} short turns, with sync"
    try:
        yield Figure(f"{name}: ready", timed(large.start) / 1000, "s", at_most=5)
        small.start()
        less, more = zip(*((recall(small, it), recall(large, it)) for it in corpus.questions), strict=True)
        yield Figure(
            f"{name}: questions, p95", p95(more), "ms", f"{SHORT_TURNS:,} turns", p95(less), at_most=3
        )
        small.stop()
        yield Figure(f"{name}: all processes", pss(large), "MiB", at_most=400)
    finally:
        small.stop()
        large.stop()


def figures(short, long=None, with_model=True):
    with tempfile.TemporaryDirectory() as scratch:
        model = recall_sets.pull_model(scratch) if with_model else None
        for path, size, kind in ((short, SHORT_TURNS, "short"), (long, LONG_TURNS, "long")):
            if path:
                (folder := Path(scratch) / kind).mkdir()
                yield from measure(folder, Corpus(path), size, kind, model if kind == "short" else None)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("short", type=Path, nargs="?")
    parser.add_argument("--long", type=Path)
    parser.add_argument("--model", action="store_true", help="also with the default embedding model")
    parser.add_argument("--million", type=Path, help="only a million short turns; their home is kept here")
    arguments = parser.parse_args()
    if arguments.million:
        print_table(list(a_million(arguments.million, Corpus(arguments.short))))
    else:
        print_table(list(figures(arguments.short, arguments.long, arguments.model)))
