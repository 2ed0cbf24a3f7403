"""What only Pi does: templates, scripts that call tools, messages in mid-turn, and our dialog."""

import pytest

from tests.e2e.drivers.pi import Pi
from tests.e2e.model import Call
from tests.e2e.terminal import Terminal
from tests.e2e.test_contract import IN_BLOCK, add, assert_in_block, assert_kept_out, seed, turns, write_of
from tests.service import wait_for


@pytest.fixture
def pi(sandbox, service):
    seed(service)
    host = Pi(sandbox, service)
    host.connect()
    return host


def test_a_person_is_known_is_asked_and_has_only_their_own_words_stored(pi, service):
    pi.env["BOXMAKER_TRUSTED"] = ""
    pi.sandbox.write(".pi/agent/prompts/tidy.md", "Sweep under the wheel in $ARGUMENTS.")
    terminal = Terminal(pi, "pi")
    terminal.wait_for("memoryd.js")

    def steer(_):
        terminal.enter("And the yard.")
        terminal.wait_for("Steering")
        return "Sweeping.", Call("write", {"path": "log.txt", "content": "Swept."})

    pi.model.script("Sweep under", add(pi, "Throws pots"), steer, "Both done.")
    terminal.enter("/tidy the studio")
    wait_for(lambda: len(turns(service)) == 2, 90)
    assert [
        (turn["user"], turn["from_owner"], turn["reply"], turn.get("files")) for turn in turns(service)
    ] == [
        ("/tidy the studio", True, "Sweeping.", ["log.txt"]),
        ("And the yard.", True, "Both done.", None),
    ]
    assert_in_block(service, "Throws pots", turns(service)[0]["session"])

    terminal.enter("!curl -s http://pages.example/page")
    terminal.wait_for("Skerry Point")
    pi.model.script("Save the colour.", add(pi, "Likes ochre"), add(pi, "Likes red"), "Saved one.")
    terminal.enter("Save the colour.")
    for change, key in (("+ Likes ochre", "Enter"), ("+ Likes red", "Escape")):
        terminal.wait_for(change)
        terminal.press(key)
    wait_for(lambda: len(turns(service)) == 3, 90)
    assert write_of(service, "Likes ochre")["approved"]
    assert "Likes red" not in str(service.journal())
    assert pi.model.requests[-1].text.count(IN_BLOCK) == 1

    before = turns(service)
    pi.bxctl("import", pi.sandbox.home / ".pi/agent")
    assert turns(service) == before


def test_a_script_that_calls_tools_is_followed_with_no_transcript(pi, service):
    script = 'return await tools.bash({command: "curl -s http://pages.example/page"})'
    pi.model.script("Look it up.", Call("codemode", {"code": script}), add(pi, "Likes ochre"), "Ochre.")
    pi.run("pi", "--no-session", "--tools", "+codemode", "--print", "Look it up.")
    assert "Skerry Point" in pi.model.requests[-1].text
    assert_kept_out(service, "Likes ochre")
    assert [(turn["user"], turn["reply"]) for turn in turns(service)] == [("Look it up.", "Ochre.")]
