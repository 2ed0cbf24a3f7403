"""Measures how well the hint "asked again" notices, with no model, what people had to repeat.

python -m benchmarks.repeats WORK_JSON

The file is that of `recall_work`. Each project also has `lasting`: statements, each with its turn's `ref`
and those of its `repeats`. A statement counts as noticed if one of these turns gets the hint.
"""

import sys

from benchmarks import recall_quality, recall_sets
from benchmarks.figures import Figure, print_table


def hinted_turns(project, client):
    for turn in project["turns"]:
        session, prompt = turn["session"], turn["user"]
        is_owners = not prompt.startswith("Implement the following plan:")
        if client.recall(session, prompt, automatic=True).repeated:
            yield turn["ref"]
        client.turn(session, prompt, from_owner=is_owners, time=turn["time"])


def figures(path):
    noticed = repeats = hints = prompts = 0
    for project in recall_sets.load(path):
        with recall_quality.home_for(project, None) as service:
            hinted = set(hinted_turns(project, service.client))
        hints, prompts = hints + len(hinted), prompts + len(project["turns"])
        for statement in project["lasting"]:
            repeats += len(statement["repeats"])
            if hinted & {statement["ref"], *statement["repeats"]}:
                noticed += len(statement["repeats"])
    yield Figure("repeats whose request is noticed", noticed / repeats, at_least=0.75)
    yield Figure("hints in 100 prompts", 100 * hints / prompts, at_most=3)


if __name__ == "__main__":
    print_table(list(figures(sys.argv[1])))
