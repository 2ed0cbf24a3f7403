"""Recall's speed, start time and memory in a large home, beside SQLite FTS5 on the same texts.

python -m benchmarks.recall_scale LOCOMO_JSON [--turns 10000 100000] [--model]

Each turn pairs a random `user` text of the data with a random `reply`, so nearly all differ. Embedding them
all takes long, so with --model each utterance is embedded once, and a turn's stored vector is the mean of
its two. Queries are embedded for real, and a scan costs the same whatever the vectors hold.
"""

import argparse
import json
import os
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

from benchmarks.recall_quality import pull_model
from boxmaker.bxcore import times, words
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.records import Turn
from boxmaker.workers.memory.recall import passages
from tests.service import Memoryd, wait_for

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


def timed(call, *arguments, **options):
    start = time.perf_counter()
    call(*arguments, **options)
    return (time.perf_counter() - start) * 1000


def p95(values):
    return statistics.quantiles(values, n=20)[-1]


def spread(values):
    return f"median {statistics.median(values):7.2f} ms, 95th percentile {p95(values):7.2f} ms"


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


def processes(service):
    return [
        service.process.pid,
        *(worker["pid"] for worker in service.status()["workers"] if worker.get("pid")),
    ]


def pss(service):
    rollups = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in processes(service))
    return sum(int(re.search(r"^Pss: +(\d+)", rollup, re.MULTILINE)[1]) for rollup in rollups) / 1024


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


def report(service, queries, baseline, mode):
    def say(name, figure):
        print(f"  {mode:6} {name:28} {figure}", flush=True)

    def recall(query, **options):
        return timed(service.client.recall, "asker", query, limit=10, **options)

    say("catching up", f"{timed(settle, service) / 1000:.1f} s, then {pss(service):.0f} MiB")
    start, empty_start = start_times(service)
    say("start", f"{start:.0f} ms, {start / empty_start:.2f} of an empty home's")
    settle(service)
    assert service.status()["index"]["semantic"] == (mode == "model"), service.log
    for name, some in queries.items():
        taken = [recall(query) for query in some]
        say(name, f"{spread(taken)}, {p95(taken) / p95(baseline[name]):.2f} of FTS5's")
    say("automatic prompts", spread([recall(query, automatic=True) for query in queries["prompts"]]))
    after_write = []
    for query in queries["questions"][:40]:
        service.client.turn("writer", f"{query} ({mode})")
        after_write.append(recall(query))
    say("questions after a write", spread(after_write))
    say("memory, all processes", f"{pss(service):.0f} MiB (PSS)")

    def write(number):
        time.sleep(0.4 if number % 20 == 0 else 0)  # long enough for indexing and embedding to begin
        return timed(service.client.turn, "writer", f"{queries['prompts'][number % 20]} ({mode} {number})")

    say("writes amid indexing", spread([write(number) for number in range(300)]))


def measure(scratch, pairs, queries, model, known):
    print(f"{len(pairs)} turns")
    baseline = fts5_times(scratch / "fts5.db", pairs, queries)
    for name, taken in baseline.items():
        print(f"  FTS5   {name:28} {spread(taken)}")
    home = Home(scratch / "full")
    write_log(home, pairs)
    with Memoryd(home.root) as service:
        report(service, queries, baseline, "words")
    if model:
        shutil.copytree(model, home.model)
        write_vectors(home, pairs, known)
        with Memoryd(home.root) as service:
            report(service, queries, baseline, "model")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("locomo", type=Path)
    parser.add_argument("--turns", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--model", action="store_true", help="also with the default embedding model")
    arguments = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # else every start compiles the sources
    conversations = json.loads(arguments.locomo.read_bytes())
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
        model, known = pull_model(scratch) if arguments.model else None, {}
        for size in arguments.turns:
            pairs = [(choose.choice(turns)["user"], choose.choice(turns)["reply"]) for _ in range(size)]
            (folder := Path(scratch) / str(size)).mkdir()
            measure(folder, pairs, queries, model, known)


if __name__ == "__main__":
    main()
