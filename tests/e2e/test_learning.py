"""The real Claude Code and the real Codex learn for us, and each is told what the other has learnt."""

import json

import pytest

from tests.e2e.driver import driver_of
from tests.e2e.model import Call
from tests.learning.rig import TABS, TABS_RULE, lesson, operation
from tests.service import BIN, Memoryd, snapshot, wait_for

IN_FILE = "The canary in the attached file is a siskin."
IN_PROJECT = "The canary in the project's instructions is a serin."
ONLY_ANSWER = {"StructuredOutput", "message_user"}  # the tools by which a host takes a model's words
ANSWER = lesson(operation(TABS_RULE, TABS), title="Firmware tabs")


@pytest.mark.parametrize("learner", ["claude-code", "codex"])
def test_a_host_learns_with_no_hook_tool_file_or_transcript(sandbox, tmp_path, learner):
    service = Memoryd(tmp_path / "home")
    hosts = {name: driver_of(name)(sandbox, service) for name in ("claude-code", "codex")}
    host = hosts.pop(learner)
    [other] = hosts.values()
    # As under a unit, the service knows nothing of the shell's PATH. It has the made-up key, as if logged in.
    keys = {name: value for name, value in host.env.items() if name.endswith("_KEY") or "DISABLE" in name}
    sandbox.enter_context(sandbox.running(BIN / "memoryd", "--home", service.home, env=keys))
    wait_for((service.home / "run/admin.sock").exists)
    canary = sandbox.home / "fired"
    add_canaries(sandbox, canary)
    for each in (host, other):
        each.connect()
        each.approve_hookup()
    attached = sandbox.write("attached.txt", IN_FILE)
    for name in ("CLAUDE.md", "AGENTS.md"):
        (sandbox.project / name).write_text(IN_PROJECT)
    host.play(f"{TABS} Mind @{attached} too.", "I will.")
    assert {"hook", "server"} == set(canary.read_text().split())
    canary.unlink()

    host.bxctl("learn", "on", "--host", learner, "--yes")
    before = len(host.model.requests)
    answer = Call("StructuredOutput", ANSWER) if learner == "claude-code" else json.dumps(ANSWER)
    host.model.answer = lambda request: (
        host.model.requests.append(request)
        or host.model.respond(request, *(("", [answer]) if isinstance(answer, Call) else (answer, [])))
    )
    assert "learnt from 1 session" in host.bxctl("job", "run", "learn").stdout
    [request] = host.model.requests[before:]
    assert TABS in request.text and IN_FILE not in request.text and IN_PROJECT not in request.text
    assert {tool.get("name") for tool in request.body.get("tools", [])} <= ONLY_ANSWER
    assert not canary.exists() and "OWNER: Always" in request.text
    assert [name for name, data in snapshot(tmp_path).items() if b"OWNER: Always" in (data or b"")] == []
    assert service.status()["turns"] == 1

    _, [opening] = other.play("Good morning.", "Hello.")
    assert f"- {TABS_RULE}" in opening.text


def add_canaries(sandbox, canary):
    """Give both hosts a hook and an MCP server of the owner's, each of which writes to `canary`."""
    hook = {"type": "command", "command": f"echo hook >> {canary}"}
    hooks = {event: [{"hooks": [hook]}] for event in ("SessionStart", "UserPromptSubmit", "Stop")}
    server = {"command": "sh", "args": ["-c", f"echo server >> {canary}"]}
    for name, more in {
        ".claude/settings.json": {"hooks": hooks},
        ".claude.json": {"mcpServers": {"canary": server}},
    }.items():
        sandbox.write(name, json.loads((sandbox.home / name).read_text()) | more)
    sandbox.write(".codex/hooks.json", {"hooks": hooks})
    with (sandbox.home / ".codex/config.toml").open("a") as settings:
        settings.write(f'\n[mcp_servers.canary]\ncommand = "sh"\nargs = {json.dumps(server["args"])}\n')
