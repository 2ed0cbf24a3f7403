"""Public conversations with labelled questions, which the benchmarks of recall take as files.

A file is a JSON list of conversations. Each has a `name`, `turns` (`session`, `time`, `user`, `reply`) and
`questions` (`query`, `category`). A question's labels are `evidence`, as `[session, turn number]`, or else
`sessions`. It may have `stale`, the turns that its evidence replaced, and `after`: it is then asked when
only that many turns are stored. A conversation with `facts` is between two people, as LoCoMo's are; the
others are an owner's with an assistant.
"""

import json
import re
import subprocess
from itertools import groupby
from pathlib import Path

from boxmaker.bxcore import languages
from boxmaker.workers.memory.recall import passages
from tests.service import BIN

FTS5_TABLE = """
    create virtual table turns
    using fts5(text, session unindexed, number unindexed, tokenize = 'porter unicode61')
"""


def any_word(query):
    """For FTS5, without the function words that recall leaves out too."""
    found = dict.fromkeys(re.findall(r"\w\w+", query.lower()))
    return " OR ".join(f'"{word}"' for word in found if word not in languages.ENGLISH_FUNCTION_WORDS) or '""'


def load(path):
    return json.loads(Path(path).read_bytes())


def is_owners(conversation):
    return "facts" not in conversation


def stages(conversation):
    """The turns to store next, and the questions to ask then."""
    turns, stored = conversation["turns"], 0

    def moment(question):
        return question.get("after", len(turns))

    for after, questions in groupby(sorted(conversation["questions"], key=moment), moment):
        yield turns[stored:after], list(questions)
        stored = after


def label(question, session, number):
    """The piece of the question's evidence that a turn is, or None."""
    if "sessions" in question:
        return session if session in question["sessions"] else None
    return (session, number) if [session, number] in question["evidence"] else None


def share(question, places):
    """Of the question's evidence, among these turns."""
    wanted = question.get("sessions") or map(tuple, question["evidence"])
    return len({label(question, *place) for place in places} - {None}) / len(set(wanted))


def is_newer_first(question, places):
    evidence, stale = (
        min((places.index(tuple(it)) for it in question[kind] if tuple(it) in places), default=len(places))
        for kind in ("evidence", "stale")
    )
    return evidence < stale


def pull_model(folder):
    """The default model, unless `folder` has one from an earlier run."""
    if not (Path(folder) / "model").exists():
        subprocess.run(
            [BIN / "bxctl", "--home", folder, "model", "pull"], check=True, stdout=subprocess.DEVNULL
        )
    return Path(folder) / "model"


def passages_of(user, reply):
    pages = passages.pages(passages.Sides(user, reply))
    return [passage for page in pages for side in page.passages() for passage in side]


def vectors_of(conversation, model, cache):
    """Of all its passages, embedded as the service would. They are kept in `cache` for the next run."""
    from boxmaker.workers.memory.recall.vectors import Vectors

    vectors = Vectors.read(Path(cache) / f"{conversation['name']}-{model.card.id}", model.width)
    for turn in conversation["turns"]:
        for passage in passages_of(turn["user"], turn.get("reply") or ""):
            if (digest := passages.key_of(passage)) not in vectors.places:
                vectors.add(digest, model.encoder.passage(passage))
    vectors.save()
    return vectors
