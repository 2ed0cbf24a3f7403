"""How much of each question's evidence a recall finds, through the socket, with one home a conversation.

python -m benchmarks.recall_quality SET_JSON... [--model [--cache FOLDER]]

`recall_sets` describes the files. With --cache, the model and the texts' vectors are kept in FOLDER, so that
a later run need not embed them again. Plain BM25 is SQLite's FTS5 over whole turns.
"""

import argparse
import shutil
import sqlite3
import statistics
import tempfile
from collections import Counter, defaultdict
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks import recall_sets
from benchmarks.recall_sets import FTS5_TABLE, any_word, share
from tests.service import Memoryd, wait_for

# Model-written, about things that the conversations are not about.
UNRELATED = """
    quantum chromodynamics | zxqv blorptang | submarine sonar | tungsten | Byzantine taxation |
    kubernetes ingress | mortgage refinancing | volcanic basalt | xyzzy | photosynthesis chlorophyll |
    helicopter rotor | segfault in malloc | cryptocurrency | Who invented the telegraph? | asdfghjkl |
    What is a diesel turbocharger? | Mongolia | plumbing valve | antibiotic dosage | spreadsheet macros
"""
CODING_PROMPTS = """
    Can you fix the failing test in the parser and run the suite again? | ok, go ahead | thanks |
    Why does the build take so long? Look at the cache settings first. | Add a flag to skip the upload |
    Please rename this function, update the docs, and make sure that nothing else calls the old name. |
    The server returns 502 after about a minute under load. What could be the reason, and how do I check? |
    Write a script that finds the ten largest files in a folder and prints their sizes. | continue |
    I want to move the settings to a new file and keep the old one working for a while. What do you think?
"""


def measure(conversation, service, baseline, figures):
    client, numbers = service.client, Counter()
    for turns, questions in recall_sets.stages(conversation):
        for turn in turns:
            session, user, reply = turn["session"], turn["user"], turn.get("reply")
            client.turn(
                session, user, reply, time=turn["time"], from_owner=recall_sets.is_owners(conversation)
            )
            numbers[session] += 1
            baseline.execute(
                "insert into turns values (?, ?, ?)", (f"{user}\n{reply}", session, numbers[session])
            )
        for question in questions:
            for name, value in answer(question, client, baseline):
                figures[name].append(value)
    for query in UNRELATED.split("|"):
        figures["unrelated queries with a hit"].append(bool(client.recall("asker", query).hits))
    for prompt in CODING_PROMPTS.split("|"):
        figures["automatic: coding prompts with a hit"].append(
            bool(client.recall("asker", prompt, automatic=True).hits)
        )


def answer(question, client, baseline):
    def places(reply):
        return [(hit.session, hit.record) for hit in reply.hits]

    found = places(client.recall("asker", question["query"], limit=10))
    best = "select session, number from turns where turns match ? order by rank limit 10"
    plain = baseline.execute(best, [any_word(question["query"])]).fetchall()
    yield "recall@5", share(question, found[:5])
    yield "recall@10", share(question, found)
    yield "recall@10, plain BM25", share(question, plain)
    yield f"recall@10 of category {question['category']}", share(question, found)
    if question.get("stale"):
        yield "newer first", recall_sets.is_newer_first(question, found)
        yield "newer first, plain BM25", recall_sets.is_newer_first(question, plain)
    unasked = client.recall("asker", question["query"], automatic=True)
    yield "automatic: recall@5", share(question, places(unasked))
    yield "automatic: recall@5, plain BM25", share(question, plain[:5])
    yield "automatic: characters", len(unasked.text) if unasked.hits else 0


def give_vectors(home, conversation, cache):
    """After a first start, since the service drops from a new index the vectors whose text it lacks."""
    from boxmaker.workers.memory.recall.vectors import Model

    shutil.copytree(recall_sets.pull_model(cache), home / "model")
    with Memoryd(home):
        wait_for(lambda: list(home.glob("index/vectors-*")), timeout=60)
    [path] = home.glob("index/vectors-*")
    shutil.copy(recall_sets.vectors_of(conversation, Model(home / "model"), cache).path, path)


@contextmanager
def home_for(conversation, cache):
    """A running service with an empty home, and with the model if there is a `cache` for it."""
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch) / "home"
        if cache:
            give_vectors(home, conversation, cache)
        with Memoryd(home) as service:
            wait_for(lambda: service.status()["index"]["semantic"] == bool(cache), timeout=60)
            yield service


def report(path, cache):
    figures = defaultdict(list)
    for conversation in recall_sets.load(path):
        with home_for(conversation, cache) as service, closing(sqlite3.connect(":memory:")) as baseline:
            baseline.execute(FTS5_TABLE)
            measure(conversation, service, baseline, figures)
    print(path.stem)
    for name, values in sorted(figures.items()):
        print(f"  {name:50} {statistics.mean(values):8.3f}  of {len(values)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--model", action="store_true", help="with the default embedding model")
    parser.add_argument("--cache", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for path in arguments.sets:
            report(path, (arguments.cache or scratch) if arguments.model else None)


if __name__ == "__main__":
    main()
