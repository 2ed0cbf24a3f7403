"""Real hosts on a laptop, with their memory behind `bxctl serve`."""

import json
import subprocess
from contextlib import contextmanager

import pytest

from tests.e2e.driver import driver_of
from tests.e2e.sandbox import PROJECT
from tests.e2e.test_contract import add, files, turns, write_of
from tests.service import BIN, wait_for

URL = "http://127.0.0.1:7433"
IN_BLOCK = "Signs letters as Wren Halloway"
IN_BRIEF = "Deploys go out on Thursdays."
FOR_RECALL = "The celadon glaze recipe needs eleven percent whiting."
FIRST = "How much whiting does the celadon glaze recipe need?"


def seed(service):
    service.client.add("seed", "user.md", IN_BLOCK)
    service.client.note("seed", IN_BRIEF, project=PROJECT)
    service.client.turn("earlier", FOR_RECALL)


@contextmanager
def serving(sandbox, service):
    def listens():
        with sandbox.network.socket() as probe:
            return probe.connect_ex(("127.0.0.1", 7433)) == 0

    with sandbox.running(BIN / "bxctl", "--home", service.home, "serve", stdout=subprocess.DEVNULL):
        wait_for(listens)
        yield


@pytest.mark.parametrize("name", ["claude-code", "codex"])
def test_a_host_uses_the_servers_memory_and_loses_nothing_while_it_is_away(name, sandbox, service):
    seed(service)
    host = driver_of(name)(sandbox, service)
    token = service.bxctl("token", "add", "laptop").stdout.strip()
    with serving(sandbox, service):
        host.run(BIN / "bxctl", "connect", name, "--url", URL, input=token)
        host.approve_hookup()
        at_home, requests = host.play(FIRST, add(host, "Throws pots left-handed"), "Eleven percent.")
    assert [told for told in (IN_BLOCK, IN_BRIEF, FOR_RECALL) if told not in requests[0].text] == []
    edit = write_of(service, "left-handed")
    assert (edit["session"], edit["untrusted"]) == (f"remote:laptop@{at_home}", False)

    away, _ = host.play("Look up that lighthouse.", host.read_page(), "It is ochre.")
    assert "lighthouse" not in json.dumps(turns(service))

    with serving(sandbox, service):
        host.play("Carry on.", add(host, "Admires ochre lighthouses"), "Carried on.", resume=away)
    assert [(turn["user"], turn["session"], turn["untrusted"]) for turn in turns(service)[1:]] == [
        (FIRST, f"remote:laptop@{at_home}", False),
        ("Look up that lighthouse.", f"remote:laptop@{away}", True),
        ("Carry on.", f"remote:laptop@{away}", True),
    ]
    assert "ochre" not in service.file("user.md").read_text()
    holding_it = [path for path, content in files(sandbox.home).items() if token.encode() in content]
    assert holding_it == [f".local/state/boxmaker/remote/{name}/remote.token"]


def test_a_host_without_hooks_gets_the_block_and_the_tools_at_the_mcp_url(sandbox, service):
    seed(service)
    host = driver_of("claude-code")(sandbox, service)
    host.env["BOXMAKER_TOKEN"] = service.bxctl("token", "add", "desk").stdout.strip()
    sandbox.write(".claude/settings.json", {"permissions": {"allow": ["mcp__memoryd"]}})
    header = "Authorization: Bearer ${BOXMAKER_TOKEN}"
    host.run("claude", "mcp", "add", "--transport", "http", "memoryd", f"{URL}/mcp", "--header", header)
    with serving(sandbox, service):
        steps = [host.ours("recall", query="celadon glaze"), add(host, "Keeps bees")]
        _, requests = host.play("What goes into it?", *steps, "Whiting.")
    assert [told for told in (IN_BLOCK, FOR_RECALL) if told not in requests[-1].text] == []
    edit = write_of(service, "Keeps bees")
    assert (edit["session"].startswith("remote:desk@mcp-"), edit["untrusted"]) == (True, True)
    assert "Keeps bees" not in service.file("user.md").read_text()
