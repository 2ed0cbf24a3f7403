"""What only Copilot CLI does, with a person at its terminal."""

import time

import pytest

from tests.e2e.drivers.copilot import Copilot
from tests.e2e.model import Call
from tests.e2e.terminal import Terminal
from tests.e2e.test_contract import IN_BLOCK, add, assert_in_block, seed, turns, write_of
from tests.service import wait_for

SKILL = "---\nname: tidy\ndescription: Tidies up\n---\nSweep under the wheel.\n"


@pytest.fixture
def copilot(sandbox, service):
    seed(service)
    host = Copilot(sandbox, service)
    host.connect()
    host.env["BOXMAKER_TRUSTED"] = ""
    return host


def test_a_person_is_known_is_asked_and_has_only_their_own_words_stored(copilot, service):
    copilot.sandbox.write("kiln/.github/skills/tidy/SKILL.md", SKILL)
    terminal = Terminal(copilot, "copilot", "--allow-all")

    def say(words, *steps, cue=None):
        copilot.model.script(cue or words, *steps)
        terminal.enter(words)

    def stored(count):
        wait_for(lambda: len(turns(service)) == count, 90)
        return turns(service)[-1]

    terminal.wait_for("/ commands")
    create = Call("create", {"path": str(copilot.sandbox.project / "log.txt"), "file_text": "Fired."})
    say("Start the log.", add(copilot, "Throws pots"), create, "Started.")
    first = stored(1)
    assert_in_block(service, "Throws pots", first["session"])
    assert (first["from_owner"], first["files"]) == (True, ["log.txt"])

    terminal.enter("/compact")
    terminal.wait_for("Compaction completed")
    say("/tidy the studio", "Tidied.", cue="Sweep under")
    assert stored(2)["user"] == "/tidy the studio"
    assert copilot.model.requests[-1].text.count(IN_BLOCK) == 1

    terminal.press("-l", "!curl -s http://pages.example/page")
    time.sleep(1)
    terminal.press("Enter")
    terminal.wait_for("Skerry Point")
    say("Save the colour.", add(copilot, "Likes ochre"), "Saved.")
    terminal.wait_for("+ Likes ochre")
    terminal.press("Enter")
    assert stored(3)["untrusted"]
    assert write_of(service, "Likes ochre")["approved"]

    terminal.enter("/rewind")
    for choice in ("Enter Select", "Enter Confirm"):
        terminal.wait_for(choice)
        terminal.press("Enter")
    terminal.wait_for("Rewound")
    say(" Or not.", "Left.")  # the prompt is back in the editor
    assert stored(4)["rewinds"] == [3]

    before = turns(service)
    copilot.bxctl("import", copilot.sandbox.home / ".copilot")
    assert turns(service) == before


def test_a_run_from_before_connect_is_imported_as_a_scripts(copilot, service):
    copilot.connect("--remove")
    session, _ = copilot.play("Review this diff.", "Reviewed.")
    copilot.bxctl("import", copilot.sandbox.home / ".copilot/session-state")
    [turn] = turns(service)
    assert (turn["session"], turn["reply"], turn["untrusted"]) == (session, "Reviewed.", True)
    assert not turn.get("from_owner")
