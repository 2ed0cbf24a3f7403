"""Opens `bxctl web` on a throwaway home that holds a made-up week. Its arguments go to `bxctl web`."""

import json
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from boxmaker.bxcore import Client, times
from boxmaker.bxcore.home import Home

BIN = Path(sys.executable).parent
MINUTES_A_TURN = 7
# The week holds the model's answers, and leaves nothing to learn from. So this address is never asked.
LEARN_JOB = """schedule = "*/5 * * * *"
worker = "tiering"
task = "learn"
options.model = { url = "http://model.invalid/v1", name = "made-up" }
"""
CHARACTERS_A_CALL = 5000


@contextmanager
def running(home: Path) -> Iterator[Client]:
    """The real service, for as long as the block lasts."""
    with tempfile.TemporaryFile("w+") as log:
        memoryd = subprocess.Popen([BIN / "memoryd", "--home", home], stderr=log)
        try:
            with Client(home, retry_for=30) as memory:
                memory.block()
                yield memory
        finally:
            memoryd.terminate()
            if memoryd.wait() > 0:
                log.seek(0)
                sys.exit(log.read())


def fill(home: Path) -> None:
    """Play the week into a new home, and leave the service stopped."""
    notes: dict[str, str] = {}
    spend: defaultdict[str, Counter[str]] = defaultdict(Counter)
    with running(home) as memory, Client(socket=Home(home).socket("workers")) as workers:
        for session in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))["session"]:
            start = datetime.now(UTC) - timedelta(hours=session["hours_ago"])
            for number, turn in enumerate(session["turn"]):
                time = times.stamp(start + timedelta(minutes=MINUTES_A_TURN * number))
                _play(memory, {"session": session["id"], "project": session["project"]}, turn, time, notes)
            learn(workers, session)
            spend[str(start.astimezone().date())].update(calls=1, characters=CHARACTERS_A_CALL)
    result = {"time": time, "ok": True, "summary": "learnt from 1 session"}
    past = {
        "schedule": tomllib.loads(LEARN_JOB)["schedule"],
        "covered_until": times.now(),
        "last_result": result,
    }
    (Home(home).jobs / "learn.toml").write_text(LEARN_JOB)
    (Home(home).jobs / "state.json").write_text(json.dumps({"learn": past}))
    (Home(home).jobs / "spend.json").write_text(json.dumps({"days": spend}))
    _backdate(Home(home))


def learn(workers: Client, session: dict[str, Any]) -> None:
    """Hands in the session's lesson as the job `learn` would a model's, so that it meets the same checks."""
    shown = workers.request({"op": "material", "session": session["id"]}).data
    lesson = {"done": "", "open": ""} | session["lesson"]
    lesson["operations"] = [
        {"action": "add", "id": "", "loosens": False} | operation for operation in lesson.pop("operation", [])
    ]
    for operation in lesson["operations"]:
        if operation["action"] == "again":
            operation["id"] = next(note["id"] for note in shown["known"] if note["text"] == operation["text"])
    where = {"session": session["id"], "through": shown["exchanges"][-1]["seq"], "as_of": shown["as_of"]}
    reply = workers.request({"op": "learn", "job": "learn", "lesson": lesson, **where})
    assert reply.ok and all(outcome["action"] != "drop" for outcome in reply.data), reply


def _play(
    memory: Client, where: dict[str, str], turn: dict[str, Any], time: str, notes: dict[str, str]
) -> None:
    def send(op: str, **fields: object) -> str | None:
        reply = memory.request({"op": op, **where, **fields})
        assert reply.ok, reply.text
        return reply.note

    if "recall" in turn:
        send("recall", query=turn["recall"], limit=2, trusted_only=True)
    if "read" in turn:
        send("mark", untrusted=True, cause=turn["read"])
    for args in turn.get("write", []):
        if start := args.pop("corrects", None):
            args["supersedes"] = next(id for id, text in notes.items() if text.startswith(start))
        # Only an import may say when a note was written.
        if id := send("memory", args=args, imported=True, time=time, similar=True):
            notes[id] = args["text"]
    send(
        "turn",
        user=turn["user"],
        reply=turn["reply"],
        files=turn.get("files", []),
        from_owner=True,
        time=time,
    )


def _backdate(home: Home) -> None:
    """The service stamps all but turns with its own clock. Give each record the time of its turn."""
    logs = {path: _lines(path) for path in (home.journal, home.session_log)}
    time, started = times.now(), {}
    for record in sorted((it for log in logs.values() for it in log), key=lambda it: -it["seq"]):
        if learnt := record.get("learnt"):
            time = next(turn["time"] for turn in logs[home.session_log] if turn["seq"] == learnt["through"])
        time = record["time"] if record["type"] == "turn" else time
        record["time"] = started[record["session"]] = time
        record.pop("imported", None)
    days = defaultdict(list)
    for path in list(home.recalls.iterdir()):
        for recall in _lines(path):
            recall["time"] = started[recall["session"]]
            days[home.recalls / f"{recall['time'][:10]}.jsonl"].append(recall)
        path.unlink()
    for path, lines in (logs | days).items():
        path.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))
    shutil.rmtree(home.index)


def _lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def main() -> None:
    with tempfile.TemporaryDirectory() as home, suppress(KeyboardInterrupt):
        fill(Path(home))
        with running(Path(home)):
            subprocess.Popen([BIN / "bxctl", "--home", home, "web", *sys.argv[1:]]).wait()


if __name__ == "__main__":
    main()
