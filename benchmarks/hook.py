"""What one call of the Claude Code hook costs, as a ratio to the start of bare Python.

The session is in a repository, and has a transcript of 50 MB that the hook has seen and that grows.

python -m benchmarks.hook [ROUNDS]
"""

import json
import os
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
import venv
from pathlib import Path

import tree_sitter
import tree_sitter_bash

from benchmarks.figures import Figure, print_table
from tests.hosts.claude import assistant, make_repository, tool_use, user
from tests.service import BIN, Memoryd

TARGET = 4
PROJECT = "git.example/acme/kiln"
NOTES = 200
TRANSCRIPT_BYTES = 50_000_000
EVENTS = {
    "SessionStart": {"source": "resume"},
    "SubagentStart": {"agent_id": "helper"},
    "UserPromptSubmit": {"prompt": "When is the glaze kiln fired?"},
    "PreToolUse, local": {"tool_name": "Bash", "tool_input": {"command": 'grep -rn "kiln" src && make test'}},
    "PreToolUse, loopback": {"tool_name": "Bash", "tool_input": {"command": "curl -s localhost:8000/health"}},
    "PreToolUse, web": {"tool_name": "WebFetch", "tool_input": {"url": "https://example.org"}},
    "PreToolUse, ours": {"tool_name": "mcp__memoryd__recall", "tool_input": {"query": "kiln"}},
    "Stop": {"last_assistant_message": "On Mondays."},
    "UserPromptSubmit, at once after Stop": {"prompt": "And the other kiln?"},
    "SessionEnd": {"reason": "other"},
}


def plain_python(folder: Path) -> Path:
    """A Python with only this package: an editable install slows every start, which flatters a ratio."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": str(folder)}))
    (packages / "boxmaker").symlink_to(Path(__file__).absolute().parents[1])
    for parser in (tree_sitter, tree_sitter_bash):
        (packages / parser.__name__).symlink_to(parser.__path__[0])
    return folder / "bin" / "python"


def seconds(command: list[str | Path], payload: str = "") -> float:
    env = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "BOXMAKER_"))}
    start = time.perf_counter()
    done = subprocess.run(command, input=payload.encode(), capture_output=True, env=env, check=True)
    elapsed = time.perf_counter() - start
    if done.stderr:
        sys.exit(done.stderr.decode())
    return elapsed


def turn_lines(prompt: str, folder: Path) -> str:
    result = [{"type": "tool_result", "tool_use_id": "t1", "content": "a line of a file\n" * 3000}]
    lines = [
        user(prompt),
        assistant("Let me look.", tool_use("Edit", file_path="kiln.py")),
        user(result),
        assistant("On Mondays."),
    ]
    return "".join(
        json.dumps(line | {"cwd": str(folder), "uuid": os.urandom(16).hex()}) + "\n" for line in lines
    )


def figures(rounds=30):
    samples: dict[str, list[float]] = {name: [] for name in ("bare Python", *EVENTS)}
    with tempfile.TemporaryDirectory() as scratch, Memoryd(Path(scratch, "home")) as service:
        python = plain_python(Path(scratch, "python"))
        hook = [python, BIN / "bxctl", "hook", "claude-code", "--home", service.home]
        (service.home / "hosts.toml").write_text('ignore = ["~/clients"]\n')  # the slower case
        folder, transcript = make_repository(Path(scratch, "kiln")), Path(scratch, "s1.jsonl")
        (folder / ".git" / "config").write_text(f'[remote "origin"]\nurl = https://{PROJECT}.git\n')
        for number in range(NOTES):
            service.client.note("earlier", f"Order {number} was sent.", project=PROJECT)
        with transcript.open("a") as file:
            while file.tell() < TRANSCRIPT_BYTES:
                file.write(turn_lines(f"Look at line {file.tell()}", folder))
        session = {"session_id": "s1", "cwd": str(folder), "transcript_path": str(transcript)}
        seconds(hook, json.dumps(session | {"hook_event_name": "SessionStart", "source": "resume"}))
        for number in range(rounds):
            service.client.note("earlier", f"The glaze kiln is fired on day {number}.")  # one to inject
            service.client.recall("earlier", "kiln")  # returns once the index has caught up
            for name, fields in EVENTS.items():
                samples["bare Python"].append(seconds([python, "-c", "pass"]))
                event = session | {"hook_event_name": name.split(",")[0]} | fields
                samples[name].append(seconds(hook, json.dumps(event)))
                if "prompt" in fields:
                    with transcript.open("a") as file:
                        file.write(turn_lines(fields["prompt"], folder))
    medians = {name: statistics.median(times) * 1000 for name, times in samples.items()}
    for name in EVENTS:
        yield Figure(
            f"hook: {name}", medians[name], "ms", "bare Python", medians["bare Python"], at_most=TARGET
        )


if __name__ == "__main__":
    print_table(list(figures(*map(int, sys.argv[1:]))))
