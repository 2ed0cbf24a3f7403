"""What only Codex does: hosted search, scripts that call tools, trust in hooks, and its dialog."""

import json

import pytest

from tests.e2e.drivers.codex import HOSTED_SEARCH, Codex
from tests.e2e.model import PAGE, Call
from tests.e2e.terminal import Terminal
from tests.e2e.test_contract import IN_BLOCK, add, assert_in_block, assert_kept_out, seed, turns, write_of

PATCH = "*** Begin Patch\n*** Add File: fetch.sh\n+curl pages.example\n*** End Patch"


@pytest.fixture
def codex(sandbox, service):
    seed(service)
    host = Codex(sandbox, service)
    host.connect()
    return host


def search():
    return Call(HOSTED_SEARCH, {"query": "lighthouses"})


def test_doctor_knows_which_hooks_are_trusted_and_a_hosted_search_is_found(codex, service):
    assert "/hooks" in codex.bxctl("doctor", check=False).stdout
    codex.approve_hookup()
    assert "/hooks" not in codex.bxctl("doctor", check=False).stdout

    session, _ = codex.play(
        "Write the script, then search.",
        codex.shell(f"apply_patch <<'END'\n{PATCH}\nEND"),
        add(codex, "Throws pots"),
        (search(), add(codex, "Admires lighthouses")),
        "Searched.",
    )
    assert_in_block(service, "Throws pots", session)
    assert_kept_out(service, "Admires lighthouses")
    [turn] = turns(service)
    assert turn["files"] == ["fetch.sh"]

    codex.bxctl("import", codex.sandbox.home / ".codex/sessions")
    assert turns(service) == [turn]


def test_a_model_that_calls_tools_from_scripts_is_followed_into_its_subagent(codex, service):
    def scripted_add(fact):
        arguments = json.dumps({"action": "add", "file": "user.md", "text": fact})
        return Call("exec", f"text(await tools.mcp__memoryd__memory({arguments}))")

    codex.approve_hookup()
    codex.options = ["--model", "gpt-6.3-astra"]
    task = "Search for Skerry Point."
    codex.model.script(task, (search(), "It is ochre."))
    session, requests = codex.play(
        "Ask a helper.",
        scripted_add("Throws pots"),
        Call("collaboration.spawn_agent", {"task_name": "helper", "message": task, "fork_turns": "none"}),
        Call("collaboration.wait_agent", {"timeout_ms": 300_000}),
        scripted_add("Paints buoys"),
        "Asked.",
    )
    assert IN_BLOCK in next(request for request in requests if request.cue == task).text
    assert_in_block(service, "Throws pots", session)
    assert_kept_out(service, "Paints buoys")
    assert [(turn["user"], turn["reply"]) for turn in turns(service)] == [("Ask a helper.", "Asked.")]


def test_after_the_owners_own_curl_a_change_is_approved_or_refused_in_the_dialog(codex, service):
    # Another hook that allows whatever it is asked must not answer in the person's place.
    allow = {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}}
    hooks = json.loads((codex.sandbox.home / ".codex/hooks.json").read_text())["hooks"]
    hooks["PermissionRequest"] = [{"hooks": [{"type": "command", "command": f"echo '{json.dumps(allow)}'"}]}]
    codex.sandbox.write(".codex/hooks.json", {"hooks": hooks})
    codex.approve_hookup()
    with codex.settings.open("a") as settings:
        settings.write(f'\n[projects."{codex.sandbox.project}"]\ntrust_level = "trusted"\n')
    terminal = Terminal(codex, "codex", "--no-daemon")
    terminal.wait_for("scripted default")
    terminal.enter("!curl -s http://pages.example/page")
    terminal.wait_for(PAGE)

    codex.model.script("Save both.", add(codex, "Keeps bees"), add(codex, "Sails a ketch"), "Both are done.")
    terminal.enter("Save both.")
    terminal.wait_for("+ Keeps bees")
    terminal.press("Enter")
    terminal.wait_for("+ Sails a ketch")
    terminal.press("Down", "Enter")
    terminal.wait_for("Both are done.")
    assert write_of(service, "Keeps bees")["approved"]
    assert "Keeps bees" in service.file("user.md").read_text()
    assert "ketch" not in service.file("user.md").read_text()
