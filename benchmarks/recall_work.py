"""What the automatic look-up gives on real work, through the socket, with one home a project.

python -m benchmarks.recall_work WORK_JSON [--model [--cache FOLDER]] [--show]

The file is a JSON list of projects. Each has a `name`, `turns` (`ref`, `session`, `time`, `user`, `reply`,
`files`, and `outside` once the session has read outside) and `questions`: the `ref` of a turn, and the
earlier sessions that are `useful` to its prompt, by their first 8 characters.
docs/recall.md has the measures.
"""

import argparse
import statistics
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks import recall_quality, recall_sets
from benchmarks.figures import Figure, print_table

BRIEFED = 3  # of the latest sessions, which the brief shows anyway


class Outcome(NamedTuple):
    useful: set[str]
    older: set[str]  # of those, the ones that the brief does not show
    given: set[str]
    characters: int = 0
    searched: frozenset[str] = frozenset()


def replay(project):
    """Each turn, and if its prompt is asked: the useful sessions, and the older of them."""
    questions, latest = {question["ref"]: question for question in project["questions"]}, {}
    for turn in project["turns"]:
        session, prompt, labels = turn["session"][:8], turn["user"], None
        latest.pop(session, None)
        if turn["ref"] in questions and not (prompt.startswith("/") and len(prompt.split()) == 1):
            useful = set(questions[turn["ref"]]["useful"])
            labels = useful, useful - set(list(latest)[-BRIEFED:])
        yield turn, labels
        latest[session] = True


def outcomes(project, client, shows):
    for turn, labels in replay(project):
        session, prompt = turn["session"], turn["user"]
        if labels:
            unasked = client.recall(session, prompt, automatic=True)
            given = {hit.session[:8] for hit in unasked.hits}
            searched = frozenset(hit.session[:8] for hit in client.recall("asker", prompt).hits)
            if shows and given:
                print(f"\n=== {prompt[:200]!r}; useful: {sorted(labels[0])}\n{unasked.text}")
            yield Outcome(*labels, given, len(unasked.text) if given else 0, searched)
        fields = {"time": turn["time"], "files": turn["files"], "untrusted": bool(turn.get("outside"))}
        client.turn(session, prompt, turn["reply"], from_owner=True, **fields)


def measures(found):
    given = [session in outcome.useful for outcome in found for session in outcome.given]
    needy = [outcome for outcome in found if outcome.useful]
    return {
        "precision": statistics.mean(given or [0]),
        "helped": statistics.mean(bool(outcome.given & outcome.useful) for outcome in needy),
        "older": statistics.mean(bool(outcome.given & outcome.older) for outcome in needy if outcome.older),
        "quiet": statistics.mean(not outcome.given for outcome in found if not outcome.useful),
    }


def figures(path, cache=None, shows=False):
    found, name = [], "real work, with the model" if cache else "real work"
    for project in recall_sets.load(path):
        with recall_quality.home_for(project, cache) as service:
            found += outcomes(project, service.client, shows)
    floors = {"precision": 0.55, "helped": 0.72, "older": 0.5, "quiet": 0.85}
    for measure, value in measures(found).items():
        yield Figure(f"{name}: {measure}", value, at_least=floors[measure])
    yield Figure(
        f"{name}: characters a prompt", statistics.mean(row.characters for row in found), at_most=600
    )
    searches = [bool(outcome.searched & outcome.useful) for outcome in found if outcome.useful]
    yield Figure(f"{name}: found by a search", statistics.mean(searches), at_least=0.85)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--model", action="store_true", help="with the default embedding model")
    parser.add_argument("--cache", type=Path, help="keeps the model and the vectors for the next run")
    parser.add_argument("--show", action="store_true", help="print what each prompt is given")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        cache = (arguments.cache or scratch) if arguments.model else None
        print_table(list(figures(arguments.work, cache, arguments.show)))
