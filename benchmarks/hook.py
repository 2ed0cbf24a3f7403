"""What one call of the Claude Code hook costs, as a ratio to the start of bare Python.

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

from benchmarks.figures import Figure, print_table
from tests.service import BIN, Memoryd

TARGET = 4
NOTES = 200
EVENTS = {
    "SessionStart": {"source": "startup"},
    "UserPromptSubmit": {"prompt": "When is the glaze kiln fired?"},
    "PreToolUse, local": {"tool_name": "Bash", "tool_input": {"command": 'grep -rn "kiln" src && make test'}},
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
    return folder / "bin" / "python"


def seconds(command: list[str | Path], payload: str = "") -> float:
    env = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "BOXMAKER_"))}
    start = time.perf_counter()
    done = subprocess.run(command, input=payload.encode(), capture_output=True, env=env, check=True)
    elapsed = time.perf_counter() - start
    if done.stderr:
        sys.exit(done.stderr.decode())
    return elapsed


def figures(rounds=30):
    samples: dict[str, list[float]] = {name: [] for name in ("bare Python", *EVENTS)}
    with tempfile.TemporaryDirectory() as scratch, Memoryd(Path(scratch, "home")) as service:
        python = plain_python(Path(scratch, "python"))
        hook = [python, BIN / "bxctl", "hook", "claude-code", "--home", service.home]
        (service.home / "hosts.toml").write_text('ignore = ["~/clients"]\n')  # the slower case
        service.client.note("earlier", "The glaze kiln is fired on Mondays.")
        for number in range(NOTES):
            service.client.note("earlier", f"Order {number} was sent.")
        for number in range(rounds):
            service.client.recall("earlier", "kiln")  # returns once the index has caught up
            samples["bare Python"].append(seconds([python, "-c", "pass"]))
            for name, fields in EVENTS.items():
                event = {"session_id": f"s{number}", "cwd": scratch, "hook_event_name": name.split(",")[0]}
                samples[name].append(seconds(hook, json.dumps(event | fields)))
    medians = {name: statistics.median(times) * 1000 for name, times in samples.items()}
    for name in EVENTS:
        yield Figure(
            f"hook: {name}", medians[name], "ms", "bare Python", medians["bare Python"], at_most=TARGET
        )


if __name__ == "__main__":
    print_table(list(figures(*map(int, sys.argv[1:]))))
