"""After an upgrade, what still runs of the old release is replaced, and no turn is lost."""

import json
import subprocess
import sys
import tomllib

from boxmaker.bxcore.release import RELEASE
from boxmaker.bxctl.connect.host import Hooks, Host, Server
from boxmaker.bxctl.connect.wiring import Wiring
from boxmaker.bxctl.hosts.registry import describe
from boxmaker.bxctl.link.connection import Link
from tests.hosts.claude import Claude, stopping_what_starts
from tests.hosts.live import connect
from tests.service import BIN, wait_for
from tests.test_layers import ROOT

# It is imported by each of the service's processes, before any of their own code.
EARLIER = f"import boxmaker.bxcore.release as release; release.RELEASE = {RELEASE - 1}"


def test_the_release_is_that_of_the_package():
    assert tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"].split(".")[1] == str(
        RELEASE
    )


def test_an_old_service_is_restarted_and_gets_the_turn_that_waited(stopped, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(EARLIER)
    stopped.env = {"PYTHONPATH": str(tmp_path)}
    old = stopped.start().process
    with stopping_what_starts(stopped):
        claude = Claude(stopped.home, tmp_path, "before")
        claude.exchange("Where is the fair?", "By the lake.")
        Claude(stopped.home, tmp_path, "after").start()
        assert old.wait(10) == 0
        hits = wait_for(lambda: stopped.client.recall("reader", "fair lake").hits)
        assert [hit.session for hit in hits] == ["before"]


def test_an_old_plugin_is_renewed(service, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENCODE_CONFIG_DIR", str(tmp_path / "opencode"))
    monkeypatch.setattr(sys, "argv", [str(BIN / "bxctl")])
    connect("opencode", service.home)
    plugin = describe("opencode").plugin
    current = plugin.read_text()
    plugin.write_text(current.replace(f', "--release={RELEASE}"', ""))
    event = json.dumps({"event": "tools", "session_id": "", "cwd": str(tmp_path)})
    subprocess.run(
        [BIN / "bxctl", "hook", "opencode", "--home", service.home], input=event, text=True, check=True
    )
    assert plugin.read_text() == current


def test_a_record_is_enough_to_connect_a_host(tmp_path):
    settings = tmp_path / "new" / "settings.json"
    host = Host("new", "New", settings.parent, hooks=Hooks(settings, {"Stop": 5}), server=Server(settings))
    wiring = Wiring(host, Link(tmp_path / "home"))
    for remove in (False, True):
        for change in wiring.plan(remove=remove).changes:
            change.apply()
        assert wiring.connected() == settings.exists() == (not remove)
