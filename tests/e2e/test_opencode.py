"""What only OpenCode has: slash commands, commands run with `!`, and a history to import."""

import json

from tests.e2e.driver import SITE
from tests.e2e.drivers.opencode import OpenCode
from tests.e2e.model import PAGE, Call
from tests.e2e.terminal import Terminal
from tests.e2e.test_contract import add, assert_kept_out, turns
from tests.service import BIN


def test_a_slash_commands_page_marks_the_session_and_an_import_adds_nothing(sandbox, service):
    host = OpenCode(sandbox, service)
    settings = sandbox.home / ".config/opencode/opencode.json"
    plain = {"type": "local", "command": [str(BIN / "bxctl"), "mcp", "--home", str(service.home)]}
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"mcp": {"memoryd": plain}}))
    host.connect()
    sandbox.write(".config/opencode/commands/look.md", f"Sum this up: !`curl -s http://{SITE}/$1`")
    write = Call("write", {"filePath": str(sandbox.project / "glaze.md"), "content": "Celadon"})
    session, requests = host.play("Write it down.", write, "Written.")
    offered = {tool["function"]["name"]: tool["function"] for tool in requests[0].body["tools"]}
    assert "memoryd_brief" not in offered  # which the plain server would bring
    assert offered["memoryd_memory"]["parameters"]["required"] == ["action"]

    host.model.script(PAGE, add(host, "Admires lighthouses"), "It is ochre.")
    fork = host.session_of("run", "--session", session, "--fork", "--command", "look", "page")
    assert_kept_out(service, "Admires lighthouses")
    stored = turns(service)
    assert [(turn["session"], turn["user"], turn["untrusted"], turn.get("files")) for turn in stored] == [
        (session, "Write it down.", False, ["glaze.md"]),
        (fork, "/look page", True, None),
    ]
    report = host.bxctl("import", sandbox.home / ".local/share/opencode/opencode.db").stdout
    assert turns(service) == stored, report
    assert "2 already there" in report


def test_a_page_that_the_owner_fetches_in_the_terminal_marks_the_session(sandbox, service):
    host = OpenCode(sandbox, service)
    host.connect()
    host.model.script("Remember my bees.", add(host, "Keeps bees"), "Bees are saved.")
    host.model.script("Remember that page.", add(host, "Admires lighthouses"), "The page is saved.")
    terminal = Terminal(host, "opencode")
    terminal.wait_for("Ask anything")
    terminal.enter("Remember my bees.")
    terminal.wait_for("Bees are saved.")
    terminal.press("!")
    terminal.enter(f"curl -s http://{SITE}/page")
    terminal.wait_for("Skerry Point")
    terminal.enter("Remember that page.")
    terminal.wait_for("The page is saved.")
    assert "Keeps bees" in service.file("user.md").read_text()
    assert_kept_out(service, "Admires lighthouses")
    assert turns(service)[0]["user"] == "Remember my bees."
