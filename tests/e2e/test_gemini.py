"""What only Gemini CLI does: roads into a prompt that fire no hook, and a block that comes with a prompt."""

import pytest

from tests.e2e.drivers.gemini import Gemini
from tests.e2e.model import PAGE
from tests.e2e.sandbox import PATIENCE
from tests.e2e.terminal import Terminal
from tests.e2e.test_contract import IN_BLOCK, add, assert_kept_out, seed, turns
from tests.service import wait_for


@pytest.fixture
def gemini(sandbox, service):
    seed(service)
    host = Gemini(sandbox, service)
    host.connect()
    return host


def test_attached_files_and_a_commands_output_are_not_the_owners_words(gemini, service):
    gemini.sandbox.write("kiln/schedule.txt", "Bisque on Monday.\n")
    command = 'prompt = "Summarise this: !{curl -s http://pages.example/{{args}}}"\n'
    gemini.sandbox.write("kiln/.gemini/commands/site/look.toml", command)
    session, _ = gemini.play("Read @schedule.txt for me.", "Read.")

    gemini.model.script("Summarise this", add(gemini, "Admires lighthouses"), "Summarised.")
    gemini.launch("/site:look page", session, None)
    given = gemini.model.requests[-1].text
    assert PAGE in given
    assert "Bisque on Monday." in given, "the resumed session has lost its first prompt"
    assert_kept_out(service, "Admires lighthouses")
    stored = turns(service)
    assert [(turn["user"], turn["reply"], turn["untrusted"]) for turn in stored] == [
        ("Read @schedule.txt for me.", "Read.", False),
        ("/site:look page", "Summarised.", True),
    ]

    gemini.bxctl("import", gemini.sandbox.home / ".gemini/tmp")
    assert turns(service) == stored


def test_the_block_returns_after_compression_and_labels_follow_a_shell_and_a_saved_chat(gemini, service):
    terminal = Terminal(gemini, "gemini", "--model", "gemini-2.5-flash", "--approval-mode", "yolo")
    terminal.wait_for("Type your message")

    def say(prompt, *steps):
        gemini.model.script(prompt, *steps)
        terminal.enter(prompt)
        wait_for(lambda: prompt in [turn["user"] for turn in turns(service)], timeout=PATIENCE / 4)
        return gemini.model.requests[-1].text

    assert say("Count for me.", "One, two, three.").count(IN_BLOCK) == 1
    assert say("Thank you.", "Welcome.").count(IN_BLOCK) == 1
    terminal.enter("/compress")
    terminal.wait_for("compressed from")
    assert say("Still there.", "Yes.").count(IN_BLOCK) == 1

    terminal.press("!")
    terminal.enter("curl -s http://pages.example/page")
    terminal.wait_for(PAGE)
    terminal.press("Escape")
    terminal.wait_for("Type your message")
    say("Note that.", add(gemini, "Admires lighthouses"), "Done.")
    assert_kept_out(service, "Admires lighthouses")

    terminal.enter("/chat save coast")
    terminal.wait_for("checkpoint saved")
    terminal.enter("/clear")
    terminal.wait_for("checkpoint saved", gone=True)  # until then, Gemini passes over an Enter
    say("A new start.", "Yes.")
    terminal.enter("/chat resume coast")
    terminal.wait_for("Note that.")
    say("Go on.", add(gemini, "Sails a ketch"), "Done.")
    assert_kept_out(service, "Sails a ketch")
    assert [turn["untrusted"] for turn in turns(service)] == [False, False, False, True, False, True]
