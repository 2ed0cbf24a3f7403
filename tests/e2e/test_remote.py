"""Real hosts on a laptop, with their memory behind `bxctl serve`."""

import json
import subprocess
from contextlib import contextmanager

import pytest

from tests.e2e.driver import driver_of
from tests.e2e.test_contract import FIRST, FOR_RECALL, IN_BLOCK, IN_BRIEF, add, files, seed, turns, write_of
from tests.service import BIN, wait_for

URL = "http://127.0.0.1:7433"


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
    assert all(told in requests[0].text for told in (IN_BLOCK, IN_BRIEF, FOR_RECALL))
    edit = write_of(service, "left-handed")
    assert (edit["session"], edit["untrusted"]) == (f"remote:laptop@{at_home}", False)

    away, _ = host.play("Look up that lighthouse.", host.read_page(), "It is ochre.")
    assert "lighthouse" not in json.dumps(turns(service))

    with serving(sandbox, service):
        host.play("Carry on.", add(host, "Admires ochre lighthouses"), "Carried on.", resume=away)
    assert [(turn["user"], turn["session"], turn["untrusted"]) for turn in turns(service)] == [
        (FIRST, f"remote:laptop@{at_home}", False),
        ("Look up that lighthouse.", f"remote:laptop@{away}", True),
        ("Carry on.", f"remote:laptop@{away}", True),
    ]
    assert "ochre" not in service.file("user.md").read_text()
    holding_it = [path for path, content in files(sandbox.home).items() if token.encode() in content]
    assert holding_it == [f".local/state/boxmaker/remote/{name}/remote.token"]
