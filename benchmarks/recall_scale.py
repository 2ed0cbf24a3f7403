"""Recall's speed, start time and memory in a large home, beside SQLite FTS5 on the same texts.

python -m benchmarks.recall_scale LOCOMO_JSON [--turns 10000 100000] [--model]

Each turn pairs a random `user` text of the data with a random `reply`, so nearly all differ. Embedding them
all takes long, so with --model each utterance is embedded once, and a turn's stored vector is the mean of
its two. Queries are embedded for real, and a scan costs the same whatever the vectors hold.
"""

import argparse
import json
import random
import re
import shutil
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from benchmarks.figures import Figure, print_table, pss, timed
from benchmarks.recall_quality import pull_model
from boxmaker.bxcore import times, words
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.protocol.records import Turn
from boxmaker.workers.memory.recall import passages
from tests.service import Memoryd, wait_for

SIZES = (10_000, 100_000)
SESSION_TURNS = 25
QUERIES = 200
PATIENCE = 900


def write_log(home, pairs):
    home.sessions.mkdir(parents=True, mode=0o700)
    first = datetime(2022, 1, 1, tzinfo=UTC)
    with home.session_log.open("wb") as log:
        for number, (user, reply) in enumerate(pairs):
            session, turn = divmod(number, SESSION_TURNS)
            record = Turn(
                seq=number + 1,
                time=times.stamp(first + timedelta(days=730 * number / len(pairs))),
                session=f"s{session}",
                class_="private",
                untrusted=False,
                turn=turn + 1,
                user=user,
                reply=reply,
                delivery=f"{number:016x}",
            )
            log.write(msgspec.json.encode(record) + b"\n")


def write_vectors(home, pairs, known):
    from boxmaker.workers.memory.recall.vectors import Model, Vectors

    model = Model(home.model)
    for text in {text for pair in pairs for text in pair} - known.keys():
        known[text] = model.encoder.passage(text)
    home.index.mkdir(exist_ok=True)
    vectors = Vectors(home.index / f"vectors-{model.card.id}", model.width)
    for user, reply in pairs:
        whole = f"{user}\n{reply}"
        for start, end in passages.spans(whole):
            if (digest := passages.key_of(whole[start:end])) not in vectors:
                vectors.add(digest, known[user] + known[reply])
    vectors.save()


def p95(values):
    return statistics.quantiles(values, n=20)[-1]


def fts5_times(path, pairs, queries):
    """Any word, ranked by BM25, without the stop words that recall leaves out too."""
    with closing(sqlite3.connect(path)) as database:
        database.execute("create virtual table turns using fts5(text, tokenize = 'porter unicode61')")
        database.executemany("insert into turns values (?)", ((f"{user}\n{reply}",) for user, reply in pairs))
        database.commit()

        def search(match):
            database.execute(
                "select * from turns where turns match ? order by rank limit 10", [match]
            ).fetchall()

        def any_word(query):
            kept = (word for word in re.findall(r"\w\w+", query) if set(words.terms(word)) - words.STOP_TERMS)
            return " OR ".join(f'"{word}"' for word in kept)

        return {name: [timed(search, any_word(query)) for query in some] for name, some in queries.items()}


def start_times(service):
    """Its own and an empty home's, taken in turns so that both meet the same load."""
    empty = Memoryd(service.home.with_name("empty"))
    pairs = []
    for _ in range(7):
        service.stop()
        bare = timed(empty.start)
        empty.stop()
        pairs.append((timed(service.start), bare))
    return [statistics.median(taken) for taken in zip(*pairs, strict=True)]


def settle(service):
    wait_for(lambda: service.status()["index"]["behind"] == 0 or time.sleep(0.2), PATIENCE)


def report(service, queries, baseline, mode, size):
    """The targets hold at the largest size."""

    def figure(name, *values, targets=(None, None)):
        at_most = targets[mode == "model"] if size >= SIZES[-1] else None
        return Figure(f"{size:,} turns, {mode}: {name}", *values, at_most=at_most)

    def recall(query, **options):
        return timed(service.client.recall, "asker", query, limit=10, **options)

    catching_up = timed(settle, service) / 1000
    if mode == "words":
        yield figure("a rebuild", catching_up, "s")
    start, empty_start = start_times(service)
    yield figure("a start", start, "ms", "an empty home", empty_start, targets=(2, 2))
    settle(service)
    assert service.status()["index"]["semantic"] == (mode == "model"), service.log
    for name, some in queries.items():
        taken = p95([recall(query) for query in some])
        yield figure(f"{name}, p95", taken, "ms", "FTS5", p95(baseline[name]), targets=(0.2, 0.5))
    after_write = []
    for query in queries["questions"][:40]:
        service.client.turn("writer", f"{query} ({mode})")
        after_write.append(recall(query))
    yield figure("after a write, p95", p95(after_write), "ms", "FTS5", p95(baseline["questions"]))
    yield figure("all processes", pss(service), "MiB", targets=(200, 400))


def measure(scratch, pairs, queries, model, known):
    baseline = fts5_times(scratch / "fts5.db", pairs, queries)
    home = Home(scratch / "full")
    write_log(home, pairs)
    with Memoryd(home.root) as service:
        yield from report(service, queries, baseline, "words", len(pairs))
    if model:
        shutil.copytree(model, home.model)
        write_vectors(home, pairs, known)
        with Memoryd(home.root) as service:
            yield from report(service, queries, baseline, "model", len(pairs))


def figures(locomo, sizes=SIZES, with_model=True):
    conversations = json.loads(locomo.read_bytes())
    turns = [turn for conversation in conversations for turn in conversation["turns"] if turn.get("reply")]
    questions = [
        question["query"] for conversation in conversations for question in conversation["questions"]
    ]
    choose = random.Random(0)
    texts = (f"{turn['user']} {turn['reply']}".split() for turn in turns)
    prompts = [" ".join(text[:50]) for text in texts if len(text) >= 50]
    queries = {
        "questions": choose.sample(questions, QUERIES),
        "prompts": choose.sample(prompts, QUERIES // 5),
    }
    with tempfile.TemporaryDirectory() as scratch:
        model, known = pull_model(scratch) if with_model else None, {}
        for size in sizes:
            pairs = [(choose.choice(turns)["user"], choose.choice(turns)["reply"]) for _ in range(size)]
            (folder := Path(scratch) / str(size)).mkdir()
            yield from measure(folder, pairs, queries, model, known)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("locomo", type=Path)
    parser.add_argument("--turns", type=int, nargs="+", default=SIZES)
    parser.add_argument("--model", action="store_true", help="also with the default embedding model")
    arguments = parser.parse_args()
    print_table(list(figures(arguments.locomo, arguments.turns, arguments.model)))
