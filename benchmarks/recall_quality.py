"""How much of each question's evidence a recall finds, through the socket, with one home a conversation.

python -m benchmarks.recall_quality LOCOMO_JSON [--model]
"""

import argparse
import json
import shutil
import statistics
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.service import BIN, Memoryd, wait_for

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


def pull_model(folder):
    subprocess.run([BIN / "bxctl", "--home", folder, "model", "pull"], check=True, stdout=subprocess.DEVNULL)
    return Path(folder) / "model"


def measure(conversation, service, figures):
    client = service.client
    for turn in conversation["turns"]:
        client.turn(turn["session"], turn["user"], turn.get("reply"), time=turn["time"])
    wait_for(lambda: service.status()["index"]["behind"] == 0, timeout=900)

    def share(question, hits):
        places = [[hit.session, hit.record] for hit in hits]
        return statistics.mean(evidence in places for evidence in question["evidence"])

    for question in conversation["questions"]:
        hits = client.recall("asker", question["query"], limit=10).hits
        figures["recall@5"].append(share(question, hits[:5]))
        for name in ("", f", category {question['category']}", f", {conversation['name']}"):
            figures["recall@10" + name].append(share(question, hits))
        hits = client.recall("asker", question["query"], automatic=True).hits
        figures["automatic: recall@5"].append(share(question, hits))
    for query in UNRELATED.split("|"):
        figures["unrelated queries with a hit"].append(bool(client.recall("asker", query).hits))
    for prompt in CODING_PROMPTS.split("|"):
        hits = client.recall("asker", prompt, automatic=True).hits
        figures["automatic: unrelated prompts with a hit"].append(bool(hits))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path)
    parser.add_argument("--model", action="store_true", help="with the default embedding model")
    arguments = parser.parse_args()
    figures = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        model = pull_model(scratch) if arguments.model else None
        for number, conversation in enumerate(json.loads(arguments.locomo.read_bytes())):
            home = Path(scratch) / f"home{number}"
            if model:
                shutil.copytree(model, home / "model")
            with Memoryd(home) as service:
                measure(conversation, service, figures)
                assert service.status()["index"]["semantic"] == arguments.model, service.log
    for name, values in sorted(figures.items()):
        print(f"{name:42} {statistics.mean(values):.3f}  of {len(values)}")


if __name__ == "__main__":
    main()
