import json
import os
import subprocess

import pytest
import yaml

from boxmaker.bxcore import times
from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxctl.connect.wiring import COMPETES
from boxmaker.bxctl.hosts import checks
from boxmaker.bxctl.hosts.hermes.setup import PROVIDER, ConfigFile
from boxmaker.bxctl.hosts.registry import HOSTS, wiring_of
from boxmaker.bxctl.link.connection import Link
from tests.hosts.claude import Claude, stopping_what_starts
from tests.hosts.live import connect as wire
from tests.service import BIN, snapshot

THEIRS = {"type": "command", "command": "make lint"}
SETTINGS = {"model": "opus", "env": {"NAME": "Zoë \ud83c"}, "hooks": {"Stop": [{"hooks": [THEIRS]}]}}
STATE = {"numStartups": 3, "mcpServers": {"mail": {"command": "mail-server"}}}


@pytest.fixture
def connect(tmp_path):
    """By default with `--socket`, so that no service is started."""

    def run(*arguments, home="my memory", input="", link=("--socket", tmp_path / "agent.sock"), **env):
        command = [BIN / "bxctl", "connect", *arguments, "--home", tmp_path / home, *link]
        env = os.environ | {"HOME": str(tmp_path), "PATH": ""} | env
        return subprocess.run(command, env=env, input=input, capture_output=True, text=True)

    return run


def put(path, text, encoding="utf-8"):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding)
    return path


def test_claude_code_is_connected_once_and_removed_without_a_trace(connect, tmp_path):
    real = put(
        tmp_path / "dotfiles" / "settings.json",
        json.dumps(SETTINGS, indent=4).replace("\n", "\r\n"),
        "utf-8-sig",
    )
    (tmp_path / ".claude").mkdir()
    (link := tmp_path / ".claude" / "settings.json").symlink_to(real)
    state = put(tmp_path / ".claude.json", json.dumps(STATE))
    before = snapshot(tmp_path)
    assert "+ hooks.PreToolUse" in connect("claude-code", "--dry-run").stdout
    assert snapshot(tmp_path) == before

    assert "+ mcpServers.memoryd" in connect("claude-code", home="old").stdout
    assert "- hooks.Stop" in connect("claude-code").stdout
    assert "already connected" in connect("claude-code").stdout
    theirs, ours = json.loads(real.read_text())["hooks"]["Stop"]
    assert theirs == {"hooks": [THEIRS]}
    event = {"session_id": "s", "hook_event_name": "PreToolUse", "tool_name": "WebFetch"}
    subprocess.run(ours["hooks"][0]["command"], shell=True, input=json.dumps(event), text=True, check=True)
    assert (tmp_path / "my memory" / "run" / "hosts" / "s.mark").exists()

    connect("claude-code", "--remove")
    assert link.is_symlink()
    assert real.read_bytes().startswith(b'{\r\n    "model"')
    assert (json.loads(real.read_text()), json.loads(state.read_text())) == (SETTINGS, STATE)


def test_connect_starts_the_service_and_can_take_over_from_the_hosts_own_memory(connect, stopped, tmp_path):
    memory = tmp_path / ".claude" / "projects" / "-kiln" / "memory"
    memory.mkdir(parents=True)
    put(memory / "MEMORY.md", "- The kiln door sticks in winter.\n")
    with stopping_what_starts(stopped):
        assert "--replace" in connect("claude-code", home=stopped.home, link=()).stdout
        assert stopped.client.add("s1", "user.md", "Likes tea.").ok
        assert (
            "autoMemoryEnabled: false"
            in connect("claude-code", "--replace", home=stopped.home, link=()).stdout
        )
        assert "door sticks" in stopped.file("notes.md").read_text()


@pytest.mark.parametrize(
    ("before", "meanwhile", "after"),
    [(None, False, None), (True, False, True), (False, False, False), (None, True, True)],
)
def test_remove_gives_a_host_its_own_memory_back_as_the_owner_had_it(
    tmp_path, monkeypatch, before, meanwhile, after
):
    monkeypatch.setenv("HOME", str(tmp_path))
    written = {"model": "opus"} | ({} if before is None else {"autoMemoryEnabled": before})
    settings = put(tmp_path / ".claude" / "settings.json", json.dumps(written))
    for change in wiring_of("claude-code", Link(tmp_path / "home")).plan(replace=True).changes:
        change.apply()
    assert json.loads(settings.read_text())["autoMemoryEnabled"] is False
    put(settings, json.dumps(json.loads(settings.read_text()) | {"autoMemoryEnabled": meanwhile}))
    advice = wire("claude-code", tmp_path / "another home", remove=True).advice
    assert json.loads(settings.read_text()).get("autoMemoryEnabled") is after
    assert list(snapshot(settings.parent)) == ["settings.json"]
    assert ("own memory is off" in advice[-1]) == (after is False)


@pytest.mark.parametrize(
    ("host", "file", "table"),
    [
        ("claude-code", ".claude.json", '"mcpServers": {%s}'),
        ("openclaw", ".openclaw/openclaw.json", '"mcp": {"servers": {%s}}'),
    ],
)
def test_remove_puts_a_plain_server_back_and_uninstall_does_not(tmp_path, monkeypatch, host, file, table):
    monkeypatch.setenv("HOME", str(tmp_path))
    written = '{"mine": 1, %s}' % (table % '"memoryd": {"command": "/bin/bxctl", "args": ["mcp"]}')
    settings = put(tmp_path / file, written)
    for remove in (False, True, False):
        wire(host, tmp_path / "home", remove=remove)
        assert (json.loads(settings.read_text()) == json.loads(written)) == remove
    for change in wiring_of(host, Link(tmp_path / "home")).plan(remove=True, for_good=True).changes:
        change.apply()
    assert json.loads(settings.read_text()) == {"mine": 1}


@pytest.mark.parametrize("host", ["cursor", "claude-desktop"])
def test_a_host_without_hooks_gets_a_plain_entry_and_is_told_what_it_lacks(tmp_path, monkeypatch, host):
    monkeypatch.setenv("HOME", str(tmp_path))
    plan = wire(host, tmp_path / "home")
    [written] = plan.changes
    assert json.loads(written.content)["mcpServers"]["memoryd"]["args"] == [
        "mcp",
        "--home",
        str(tmp_path / "home"),
    ]
    assert "conversations are not stored" in plan.advice[-1]
    assert [status.host for status in checks.connected_hosts(Link(tmp_path / "home"))] == [host]


def test_claude_codes_hooks_do_nothing_when_cursor_runs_them(tmp_path):
    event = {"cursor_version": "2.4", "session_id": "s", "hook_event_name": "SessionStart"}
    command = [BIN / "bxctl", "hook", "claude-code", "--home", tmp_path / "home"]
    done = subprocess.run(command, input=json.dumps(event), capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr, snapshot(tmp_path)) == (0, "", "", {})


def test_uninstall_leaves_only_the_memory(service, tmp_path, monkeypatch):
    user = tmp_path / "user"
    monkeypatch.setenv("HOME", str(user))
    user.mkdir()
    for manager in ("systemctl", "launchctl"):
        put(user / "bin" / manager, '#!/bin/sh\necho "$@" >> "$HOME/../manager.log"\n').chmod(0o700)
    put(user / ".claude" / "settings.json", '{"model": "opus"}')
    service.env = {"HOME": str(user), "PATH": str(user / "bin")}
    assert service.client.add("s1", "user.md", "Likes tea.").ok

    def files():
        return {name: content for name, content in snapshot(user).items() if content is not None}

    before = files()
    for host in HOSTS:
        for change in wiring_of(host, Link(service.home)).plan(replace=True).changes:
            change.apply()
    assert service.bxctl("service", "install").returncode == 0
    installed = files()
    assert "nothing was changed" in service.bxctl("uninstall", input="n\n").stderr
    assert files() == installed

    broken = put(user / ".cursor" / "mcp.json", "{")
    done = service.bxctl("uninstall", "--yes")
    assert (done.returncode, "mcp.json: line 1 is not valid JSON" in done.stderr) == (1, True)
    broken.unlink()
    assert files() == before
    assert "memoryd" in (tmp_path / "manager.log").read_text()
    assert service.process.wait(10) == 0
    assert f"kept in {service.home}" in done.stdout
    assert "bxctl export FOLDER" in done.stdout
    assert "Likes tea." in service.file("user.md").read_text()


def test_a_server_that_the_owner_made_untrusted_stays_so(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    state, wiring = tmp_path / ".claude.json", wiring_of("claude-code", Link(tmp_path))
    state.write_text('{"mcpServers": {"memoryd": {"command": "/old/bxctl", "args": ["mcp", "--untrusted"]}}}')
    for change in wiring.plan().changes:
        change.apply()
    arguments = json.loads(state.read_text())["mcpServers"]["memoryd"]["args"]
    assert arguments == ["mcp", "--with-hooks", "--home", str(tmp_path), "--untrusted"]
    assert wiring.plan().changes == []


def test_without_a_name_the_installed_hosts_are_offered(connect, tmp_path):
    assert "no host is installed" in connect().stderr
    (tmp_path / ".claude").mkdir()
    put(tmp_path / ".hermes" / "config.yaml", "model: x\n")
    done = connect(input="y\nn\n")
    assert (done.returncode, done.stderr.count("[y/N]")) == (0, 2)
    assert (tmp_path / ".claude.json").exists()
    assert list(snapshot(tmp_path / ".hermes")) == ["config.yaml"]


def test_the_checks_find_what_would_stop_capture_or_answer_for_the_owner(shared, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    link, settings = Link(shared.home), tmp_path / ".claude" / "settings.json"

    def troubles(link=link):
        return [finding.text for finding in checks.findings(link) if finding.level != "ok"]

    assert checks.connected_hosts(link) == checks.findings(link) == []
    for change in wiring_of("claude-code", link).plan(remove=False).changes:
        change.apply()
    assert [status.last_turn for status in checks.connected_hosts(link)] == [None]
    began = times.now()
    Claude(shared.home, tmp_path, "checked").exchange("hello", "hello")
    assert checks.connected_hosts(link)[0].last_turn[:15] >= began[:15]
    assert troubles() == [COMPETES.format("Claude Code")]

    written = json.loads(settings.read_text()) | {"autoMemoryEnabled": False}
    written["hooks"]["PermissionRequest"] = [{"matcher": "Bash", "hooks": [THEIRS]}]
    put(settings, json.dumps(written))
    assert troubles() == []
    assert "other than this one" in troubles(Link(tmp_path / "moved"))[0]
    put(settings, json.dumps(written).replace('"Bash"', '"mcp__.*"'))
    assert "in your place" in troubles()[0]
    put(settings, "{")
    assert "could not be checked" in troubles()[0]
    put(settings, "{}")
    assert "no longer connected" in troubles()[0]


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ('{"a": 1,\n oops}', "line 2"),
        ('{"mcpServers": {"memoryd": {"command": "other"}}}', "another MCP server is named memoryd"),
    ],
)
def test_a_fault_in_one_file_leaves_both_untouched(connect, tmp_path, state, cause):
    put(tmp_path / "config" / ".claude.json", state)
    before = snapshot(tmp_path)
    done = connect("claude-code", CLAUDE_CONFIG_DIR=str(tmp_path / "config"))
    assert done.returncode == 1
    assert cause in done.stderr
    assert snapshot(tmp_path) == before


def test_another_provider_is_displaced_only_when_asked_and_comes_back(connect, tmp_path):
    written = "# mine\nmemory:\n    provider: honcho  # hosted\n    nudge_interval: 5\n"
    config = put(tmp_path / ".hermes" / "config.yaml", written)
    refused = connect("hermes")
    assert refused.returncode == 1
    assert "--replace" in refused.stderr
    assert list(snapshot(config.parent)) == ["config.yaml"]

    assert "loses the tools and the recall of honcho" in connect("hermes", "--replace").stdout
    assert config.read_text() == written.replace("honcho", "memoryd")
    assert "already connected" in connect("hermes").stdout
    connect("hermes", "--remove")
    assert config.read_text() == written
    assert not (config.parent / "plugins" / "memoryd").exists()


def test_hermes_s_settings_keep_their_line_ends(connect, tmp_path):
    config = put(tmp_path / ".hermes" / "config.yaml", "model: x\r\n")
    connect("hermes")
    assert config.read_bytes() == b"model: x\r\nmemory:\r\n  provider: memoryd\r\n"


def with_provider(path, written):
    config = ConfigFile(put(path, written))
    config.set(PROVIDER, "memoryd")
    [change] = config.changes()
    return change.content.decode()


@pytest.mark.parametrize(
    "written",
    [
        "",
        "# only a comment",
        "model: x",
        "memory:\nmodel: x\n",
        "memory: {}\n",
        "memory: null\n",
        "memory: {memory_enabled: true}\n",
        "memory:\n  provider:\n  limit: 3\n",
        "memory:\n  provider: ''\n",
        "name: Zoë \U0001f375\nmemory:\n  # why\n  limit: 3\nother:\n  provider: x\n",
    ],
)
def test_only_the_provider_changes_in_any_layout(tmp_path, written):
    before = yaml.safe_load(written) or {}
    edited = with_provider(tmp_path / "config.yaml", written)
    assert yaml.safe_load(edited) == before | {
        "memory": (before.get("memory") or {}) | {"provider": "memoryd"}
    }
    assert edited.count("#") == written.count("#")


def test_a_layout_that_an_edit_would_spoil_is_refused(tmp_path):
    with pytest.raises(Misconfigured, match="cannot be edited safely"):
        with_provider(tmp_path / "config.yaml", "base: &base\n  provider: x\nmemory: *base\n")
