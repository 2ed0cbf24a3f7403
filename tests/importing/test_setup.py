"""`bxctl setup`, on a made-up machine."""

import re

from boxmaker.bxctl.link.units import unit_named
from tests.hosts.claude import assistant, stopping_what_starts, user, write_transcript
from tests.importing.reading import write
from tests.service import snapshot

STAND_IN = '#!/bin/sh\necho "$@" >> "$HOME/asked"\n[ "$1" != kickstart ]'  # it starts nothing


def test_setup_does_what_is_picked_and_ends_with_a_recall(stopped, tmp_path, monkeypatch):
    unit = unit_named("memoryd")
    home = write(
        tmp_path / "user",
        {
            ".claude/CLAUDE.md": "- The kiln is fired on Mondays.",
            "basic-memory/ana.md": "- Allergic to peanuts.",
            f"bin/{unit.control[0]}": STAND_IN,
        },
    )
    (home / "bin" / unit.control[0]).chmod(0o700)
    write_transcript(home / ".claude/projects/-home/s1.jsonl", user("hello", cwd=str(home)), assistant("Hi."))
    stopped.env = {"HOME": str(home), "PATH": str(home / "bin")}
    monkeypatch.chdir(tmp_path)
    before = snapshot(home)

    unanswered = stopped.bxctl("setup", input="maybe\ny\n")
    assert "[x] Import Claude Code's memory: 1 note, 1 turn in ~/.claude\n" in unanswered.stdout
    assert "[ ] Import the vault basic-memory" in unanswered.stdout
    assert "nothing was changed" in unanswered.stderr
    assert snapshot(home) == before
    assert not stopped.home.exists()

    with stopping_what_starts(stopped):
        done = stopped.bxctl("setup", "--yes", "--service")
        assert done.returncode == 0, done.stdout + done.stderr
        assert done.stdout.endswith("  The kiln is fired on Mondays.\n")
        assert "hook claude-code" in (home / ".claude/settings.json").read_text()
        assert re.search(rf"enable \S*{unit.name}\n", (home / "asked").read_text())
        assert not stopped.client.recall("reader", "peanuts").hits
