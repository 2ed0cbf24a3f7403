"""Fits the gate of the automatic look-up, and says how it does on a project that it was not fitted on.

python -m benchmarks.recall_gate WORK_JSON CHATS_JSON

`recall_work` describes the first file. Each of its projects is replayed twice: as it is, and with every other
session untrusted, as for somebody whose agent reads much outside. The second is a set of `recall_sets` whose
labels are sessions, such as RealMem. It counts for less, and keeps the gate from fitting coding alone.
"""

import argparse
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import trio

from benchmarks import recall_sets
from benchmarks.recall_work import Outcome, measures, replay
from boxmaker.workers.memory.api.agent import LONGEST_QUERY
from boxmaker.workers.memory.recall import gate
from boxmaker.workers.memory.recall.interface import Query
from tests.recall.store import Store, running

RIDGE, STEPS, WEIGHT_OF_CHATS = 0.5, 12, 0.2


class Example(NamedTuple):
    project: str | None  # None for a chat
    reads_much: bool
    useful: set[str]
    older: set[str]
    signs: dict[str, gate.Signs]  # by session


async def signs_of(recall, prompt, session):
    pool, _ = await recall.gather(
        Query(text=prompt[:LONGEST_QUERY], limit=5, session=session, automatic=True), None
    )
    return {best.document.session: row for best, row in gate.signs(pool).items()}


async def examples_of_chat(conversation):
    store, found = Store(), []
    with tempfile.TemporaryDirectory() as home:
        async with running(Path(home), store) as recall:
            for turns, questions in recall_sets.stages(conversation):
                for turn in turns:
                    store.turn(
                        turn["user"], turn.get("reply") or "", turn["session"], turn["time"], owner_spoke=True
                    )
                for question in questions:
                    signs = await signs_of(recall, question["query"], "asker")
                    found.append(Example(None, False, set(question["sessions"]), set(), signs))
    return found


async def examples_of(project, reads_much):
    store, found = Store(), []
    with tempfile.TemporaryDirectory() as home:
        async with running(Path(home), store) as recall:
            for turn, labels in replay(project):
                session = turn["session"][:8]
                if labels:
                    signs = await signs_of(recall, turn["user"], session)
                    found.append(Example(project["name"], reads_much, *labels, signs))
                untrusted = bool(turn.get("outside")) or (reads_much and session < "8")
                fields = {"time": turn["time"], "files": turn["files"], "untrusted": untrusted}
                store.turn(turn["user"], turn["reply"] or "", session, owner_spoke=True, **fields)
    return found


def fit(examples):
    """A logistic regression."""
    rows = np.array([row for example in examples for row in example.signs.values()], float)
    wanted = np.array([session in example.useful for example in examples for session in example.signs])
    counts = np.array(
        [1 if example.project else WEIGHT_OF_CHATS for example in examples for _ in example.signs]
    )
    ridge, weights = RIDGE * np.diag([1.0] * (rows.shape[1] - 1) + [0]), np.zeros(rows.shape[1])
    for _ in range(STEPS):  # of Newton's method
        chances = 1 / (1 + np.exp(-rows @ weights))
        hessian = (rows.T * (counts * chances * (1 - chances))) @ rows + ridge
        weights -= np.linalg.solve(hessian, rows.T @ (counts * (chances - wanted)) + ridge @ weights)
    return gate.Signs(*weights.round(2).tolist())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("chats", type=Path)
    projects, chats = map(recall_sets.load, vars(parser.parse_args()).values())
    examples = [row for much in (False, True) for one in projects for row in trio.run(examples_of, one, much)]
    examples += [row for chat in chats for row in trio.run(examples_of_chat, chat)]
    without = {one["name"]: fit([row for row in examples if row.project != one["name"]]) for one in projects}
    for much, name in ((False, "as they are"), (True, "with every other session untrusted")):
        found = [
            Outcome(row.useful, row.older, set(gate.likely(row.signs, without[row.project])))
            for row in examples
            if row.project and row.reads_much == much
        ]
        print(f"leaving out a project, {name}:", {key: round(n, 2) for key, n in measures(found).items()})
    print(fit(examples))


if __name__ == "__main__":
    main()
