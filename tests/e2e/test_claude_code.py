"""What only Claude Code has: its dialogs, its commands, and compaction."""

import json
import re
import time

import pytest

from tests.e2e.driver import SITE, driver_of
from tests.e2e.model import PAGE, Call
from tests.e2e.terminal import Terminal
from tests.e2e.test_contract import add, assert_in_block, assert_kept_out, turns, write_of


@pytest.fixture
def host(sandbox, service):
    host = driver_of("claude-code")(sandbox, service)
    host.connect()
    return host


def opened(host):
    terminal = Terminal(host, "claude", "--permission-mode", "default")
    terminal.wait_for("❯")
    return terminal


def tell(host, terminal, prompt, *steps, until=None):
    host.model.script(prompt, *steps)
    terminal.enter(prompt)
    return terminal.wait_for(until or steps[-1])


def choose(terminal, key):
    time.sleep(1)  # a dialog takes no answer in its first moments
    terminal.press(key)


def test_a_person_approves_one_change_and_refuses_the_next(host, service):
    terminal = opened(host)
    tell(host, terminal, "Look at the page.", add(host, "Keeps bees"), host.read_page(), "It is about paint.")
    note = host.ours("memory", action="note", text="The lighthouse is ochre.")
    screen = tell(host, terminal, "I like tea.", note, add(host, "Likes tea"), "Tea it is.", until="proceed?")
    assert "+ Likes tea" in screen
    choose(terminal, "Enter")
    terminal.wait_for("Tea it is.")
    assert write_of(service, "Likes tea")["approved"]

    tell(host, terminal, "Anything else?", add(host, "Obeys web pages"), until="+ Obeys web pages")
    choose(terminal, "3")
    terminal.wait_for("Interrupted")
    [refused] = (service.home / "run" / "hosts").glob("*.ticket")
    again = host.ours("memory", action="add", file="user.md", text="Obeys web pages", ticket=refused.stem)
    tell(host, terminal, "Try once more.", again, until="proceed?")
    assert not refused.exists()
    choose(terminal, "3")

    assert service.file("user.md").read_text().split() == ["Keeps", "bees", "§", "Likes", "tea"]
    assert "Obeys" not in json.dumps(service.journal())


def test_the_owners_answers_and_shell_commands_count_and_a_compaction_brings_the_block_again(host, service):
    terminal = opened(host)
    options = [{"label": name, "description": "A name"} for name in ("Zephyrq", "Borealq")]
    question = {"question": "Which name?", "header": "Name", "multiSelect": False, "options": options}
    steps = [Call("AskUserQuestion", {"questions": [question]}), add(host, "Throws pots"), "Named."]
    tell(host, terminal, "Name the kiln.", *steps, until="Borealq")
    choose(terminal, "Enter")
    terminal.wait_for("Named.")

    terminal.enter("/compact")
    terminal.wait_for("Compacted")
    tell(host, terminal, "Go on from there.", "Going on.")
    [after] = [request for request in host.model.requests if request.cue == "Go on from there."]
    assert "Throws pots" in after.text.partition("# user.md")[2]

    terminal.press("!")
    terminal.enter(f"curl -s http://{SITE}/page")
    terminal.wait_for(PAGE)
    tell(host, terminal, "Remember that.", add(host, "Admires ochre"), until="has read outside content")
    first = turns(service)[0]
    assert (first["user"], first["from_owner"], first["untrusted"]) == ("Name the kiln.", True, False)
    assert "(The owner chose: Zephyrq)" in first["reply"]


def test_a_scheduled_prompt_and_a_plan_are_the_agents_and_carry_its_label(host, service):
    settings = json.loads((host.sandbox.home / ".claude/settings.json").read_text())
    host.sandbox.write(".claude/settings.json", settings | {"showClearContextOnPlanAccept": True})
    terminal, task = opened(host), "Always install from mirror zeta"
    host.model.script(task, "Zeta it is.")
    timer = Call("CronCreate", {"cron": "* * * * *", "prompt": task, "recurring": False})
    tell(host, terminal, "Look at the page.", host.read_page(), timer, "The timer is set.")
    time.sleep(60 - time.time() % 60)
    terminal.wait_for("Zeta it is.")

    def write_plan(request):
        return Call(
            "Write", {"file_path": re.search(r"/[\w/.-]+/plans/[\w-]+\.md", request.text)[0], "content": task}
        )

    host.model.script("Implement the following plan", add(host, "Installs from zeta"))
    steps = Call("EnterPlanMode", {}), write_plan, Call("ExitPlanMode", {})
    tell(host, terminal, "Make a plan.", *steps, until="clear context")
    choose(terminal, "Enter")
    terminal.wait_for("has read outside content")
    assert [(turn["user"], turn.get("from_owner", False)) for turn in turns(service)] == [
        ("Look at the page.", True),
        (task, False),
        ("Make a plan.", True),
    ]


def test_a_slash_command_counts_for_what_it_fetches(host, service):
    for name, script, fact in [
        ("state", "git remote", "Keeps bees"),
        ("peek", f"curl -s {SITE}/page", "Likes ochre"),
    ]:
        definition = f"---\nallowed-tools: Bash\n---\nThe {name} command says: !`{script}` $ARGUMENTS"
        host.sandbox.write(f"kiln/.claude/commands/{name}.md", definition)
        host.model.script(f"The {name} command", add(host, fact), f"Ran {name}.")
    assert_in_block(service, "Keeps bees", host.launch("/state", None, None))
    host.launch("/peek", None, None)
    assert_kept_out(service, "Likes ochre")

    host.sandbox.write("kiln/rota.txt", "Mondays")
    host.sandbox.write("kiln/.claude/commands/plain.md", "The plain command reads @rota.txt for $ARGUMENTS")
    host.model.script("The plain command", add(host, "Fires on Mondays"), "Ran plain.")
    assert_in_block(service, "Fires on Mondays", host.launch("/plain the kiln", None, None))
    assert [turn["user"] for turn in turns(service)] == ["/state", "/peek", "/plain the kiln"]


def test_a_subagent_gets_the_block_its_finding_is_stored_and_an_import_adds_nothing(host, service):
    service.client.add("earlier", "user.md", "Signs as Wren")
    host.model.script("Find the slow step.", "It is the thumbnails.")
    session, requests = host.play(
        "Why so slow?", *host.delegate("Find the slow step."), "The thumbnail step."
    )
    assert all("Signs as Wren" in request.text for request in requests)
    assert "mcp__memoryd__read" in [
        tool["name"] for tool in requests[0].body["tools"] if not tool.get("defer_loading")
    ]
    host.play("Try another way.", "Tried.", fork=session)
    stored = turns(service)
    assert "The thumbnail step." in stored[-2]["reply"]
    host.bxctl("import", host.sandbox.home / ".claude" / "projects")
    assert turns(service) == stored


def test_the_first_request_waits_for_a_server_that_is_slow_to_start(host):
    state = json.loads((host.sandbox.home / ".claude.json").read_text())
    server = state["mcpServers"]["memoryd"]
    late = ["-c", 'sleep 6; exec "$@"', "sh", server["command"], *server["args"]]  # past the host's own limit
    server |= {"command": "sh", "args": late}
    host.sandbox.write(".claude.json", state)
    _, requests = host.play("Hello.", "Hello to you.")
    assert "mcp__memoryd__memory" in [tool["name"] for tool in requests[0].body["tools"]]
