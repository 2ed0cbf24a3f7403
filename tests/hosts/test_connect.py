import json
import os
import subprocess

import pytest
import yaml

from boxmaker.bxctl.hosts.hermes.setup import with_provider
from tests.service import BIN, snapshot

THEIRS = {"type": "command", "command": "make lint"}
SETTINGS = {"model": "opus", "env": {"NAME": "Zoë \ud83c"}, "hooks": {"Stop": [{"hooks": [THEIRS]}]}}
STATE = {"numStartups": 3, "mcpServers": {"mail": {"command": "mail-server"}}}


@pytest.fixture
def connect(tmp_path):
    def run(*arguments, home="my memory", **env):
        command = [BIN / "bxctl", "connect", *arguments, "--home", tmp_path / home]
        env = os.environ | {"HOME": str(tmp_path)} | env
        return subprocess.run(command, env=env, capture_output=True, text=True)

    return run


def put(path, text, encoding="utf-8"):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding)
    return path


def test_claude_code_is_connected_once_and_removed_without_a_trace(connect, tmp_path):
    real = put(tmp_path / "dotfiles" / "settings.json", json.dumps(SETTINGS, indent=4), "utf-8-sig")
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
    assert real.read_text().startswith('{\n    "model"')
    assert (json.loads(real.read_text()), json.loads(state.read_text())) == (SETTINGS, STATE)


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
def test_only_the_provider_changes_in_any_layout(written):
    before = yaml.safe_load(written) or {}
    edited = with_provider(written, "memoryd")
    assert yaml.safe_load(edited) == before | {
        "memory": (before.get("memory") or {}) | {"provider": "memoryd"}
    }
    assert edited.count("#") == written.count("#")


def test_a_layout_that_an_edit_would_spoil_is_refused():
    with pytest.raises(ValueError, match="cannot be edited safely"):
        with_provider("base: &base\n  provider: x\nmemory: *base\n", "memoryd")
