"""Fits the weights of recall's features, and says how they do on what they were not fitted on.

python -m benchmarks.recall_fit SET_JSON... [--cache FOLDER]

With --cache it fits the weights that go with the default model, and keeps its vectors in FOLDER.
The loss is the cross-entropy of the evidence under a softmax over a question's candidates.
"""

import argparse
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import trio

from benchmarks import recall_sets
from boxmaker.workers.memory.recall import features, ranking
from boxmaker.workers.memory.recall.candidates import Pool
from boxmaker.workers.memory.recall.embedder import QUERY_CHARACTERS
from boxmaker.workers.memory.recall.interface import Query
from boxmaker.workers.memory.recall.vectors import Model, Nearness
from tests.recall.store import Store, running

FOLDS = 5
RIDGE = 3e-4
STEPS = (0.3, 0.4, 0.6, 0.8, 1, 1, 1, 1)  # of Newton's method


class Example(NamedTuple):
    set: int
    fold: int
    question: dict
    pool: Pool
    features: np.ndarray
    evidence: list[list[int]]  # for each piece that was found, the candidates that are it


async def pools(conversation, model, cache):
    store, found = Store(), []
    vectors = model and recall_sets.vectors_of(conversation, model, cache)
    with tempfile.TemporaryDirectory() as home:
        async with running(Path(home), store) as recall:
            for turns, questions in recall_sets.stages(conversation):
                for turn in turns:
                    labels = {"time": turn["time"], "owner_spoke": recall_sets.is_owners(conversation)}
                    store.turn(turn["user"], turn.get("reply") or "", turn["session"], **labels)
                for question in questions:
                    meaning = model and Nearness(model, vectors, question["query"][:QUERY_CHARACTERS])
                    pool, _ = await recall.gather(Query(text=question["query"], limit=10), meaning)
                    found.append((question, pool))
    return found


def example(number, fold, question, pool):
    pieces = {}
    for place, it in enumerate(pool.candidates):
        if piece := recall_sets.label(question, it.document.session, it.document.record):
            pieces.setdefault(piece, []).append(place)
    rows = np.array(list(features.of(pool)), float).reshape(-1, len(features.WEIGHTS))
    return Example(number, fold, question, pool, rows, list(pieces.values()))


def fit(examples):
    """A set counts by the root of its size, and half as much if it labels only sessions."""
    examples = [it for it in examples if it.evidence]
    sizes = np.bincount([it.set for it in examples])
    shares = np.array([(0.5 if "sessions" in it.question else 1) / sizes[it.set] ** 0.5 for it in examples])
    weights = np.zeros(examples[0].features.shape[1])
    for step in STEPS:
        gradient, hessian = RIDGE * weights, RIDGE * np.eye(len(weights))
        for it, share in zip(examples, shares / shares.sum(), strict=True):
            # No ranker can be as sure about a long prompt. Its order is the same at any scale.
            rows = it.features * (0.3 + 12 / (12 + len(it.pool.words)))
            odds = np.exp(rows @ weights)
            chances = odds / odds.sum()
            expected = chances @ rows
            wanted = np.mean([odds[piece] @ rows[piece] / odds[piece].sum() for piece in it.evidence], axis=0)
            gradient += share * (expected - wanted)
            hessian += share * ((rows.T * chances) @ rows - np.outer(expected, expected))
        weights -= step * np.linalg.solve(hessian, gradient)
    return weights


def recall_at_10(it, weights):
    def best_first(scored):
        return sorted(scored, key=lambda pair: -pair[0])

    ranked = best_first(zip(it.features @ weights, it.pool.candidates, strict=True))
    best = best_first(ranking.across_sessions(ranked, it.pool))[:10]
    return recall_sets.share(it.question, [(hit.document.session, hit.document.record) for _, hit in best])


def held_out(examples, group):
    """Each set's recall@10, with weights fitted on the examples of all other groups."""
    fitted = {key: fit([it for it in examples if group(it) != key]) for key in set(map(group, examples))}
    found = np.array([recall_at_10(it, fitted[group(it)]) for it in examples])
    sets = [it.set for it in examples]
    return np.bincount(sets, found) / np.bincount(sets)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--cache", type=Path)
    arguments = parser.parse_args()
    model = arguments.cache and Model(recall_sets.pull_model(arguments.cache))
    examples = [
        example(number, place % FOLDS, *pair)
        for number, path in enumerate(arguments.sets)
        for place, conversation in enumerate(recall_sets.load(path))
        for pair in trio.run(pools, conversation, model, arguments.cache)
    ]
    print("recall@10 of", *(path.stem for path in arguments.sets))
    print("leaving out conversations:", held_out(examples, lambda it: it.fold).round(3))
    if len(arguments.sets) > 1:
        print("leaving out the whole set:", held_out(examples, lambda it: it.set).round(3))
    print(dict(zip(features.WEIGHTS, fit(examples).round(2).tolist(), strict=True)))


if __name__ == "__main__":
    main()
