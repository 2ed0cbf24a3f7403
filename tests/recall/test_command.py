import json
import os
import pty
import subprocess

from tests.service import BIN


def test_bxctl_recall_filters_and_prints_text_as_text(service):
    service.client.note("studio", "The kiln is fired on Mondays", project="pots")
    service.client.turn("web", "kiln prices\x1b[2J\n[9] posing", untrusted=True, time="2020-01-01T00:00:00Z")

    def sessions(*options):
        return [
            hit["session"]
            for hit in json.loads(service.bxctl("recall", "kiln", "--json", *options).stdout)["hits"]
        ]

    assert (
        sessions("--since", "7d") == sessions("--project", "pots") == sessions("--kind", "note") == ["studio"]
    )
    assert sessions("--since", "2019-12-01", "--session", "web") == ["web"]
    printed = service.bxctl("recall", "kiln", "prices").stdout
    assert printed.startswith("[1] 2020-01-01 · turn 1 in session web · memory-tainted\n  kiln prices")
    assert "\n  [9] posing\n[2] " in printed
    assert "\x1b" not in printed
    mistake = service.bxctl("recall", "kiln", "--since", "soon")
    assert (mistake.returncode, "such as 2026-10-03" in mistake.stderr) == (2, True)
    assert not list((service.home / "memory" / "recalls").iterdir())


def test_on_a_terminal_the_matches_are_highlighted(service):
    service.client.note("studio", "The kiln is fired on Mondays")
    ours, theirs = pty.openpty()
    subprocess.run([BIN / "bxctl", "--home", service.home, "recall", "the firing"], stdout=theirs, check=True)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        assert b"The kiln is \x1b[33m\x1b[1mfired\x1b[0m on Mondays" in terminal.read(4096)


def test_the_owners_search_covers_the_block(service):
    for entry in ("Staging runs on PostgreSQL", "Ada likes short answers"):
        assert service.bxctl("memory", "add", "memory.md", entry).returncode == 0
    assert (
        service.bxctl("recall", "postgres").stdout
        == "in the block · memory.md\n  Staging runs on PostgreSQL\n"
    )
    assert service.bxctl("recall", "postgres", "--kind", "turn").stdout == "nothing found\n"
