"""An adapter whose memory is on another machine."""

import json
import os
import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from boxmaker.bxctl.link.connection import PATIENCE_SECONDS, Link
from boxmaker.bxctl.link.launch import ask_or_start
from boxmaker.bxctl.link.outbox import Outbox
from tests.service import BIN, snapshot


def point(home, url, token="any", ca_file=None):
    (home / "remote.json").write_text(json.dumps({"url": url, "ca_file": ca_file and str(ca_file)}))
    (home / "remote.token").write_text(f"\ufeff{token}\r\n")
    return Outbox(Link(home))


@pytest.fixture
def port():
    """A port of ours, which refuses connections until it is told to listen."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound


def test_connect_keeps_the_token_in_one_private_file(served, holder, tmp_path):
    def connect(*options, input=""):
        command, env = (
            [BIN / "bxctl", "connect", "claude-code", *options],
            os.environ | {"HOME": str(tmp_path)},
        )
        return subprocess.run(command, input=input, env=env, capture_output=True, text=True)

    def holding_it():
        return [
            tmp_path / name for name, file in snapshot(tmp_path).items() if token.encode() in (file or b"")
        ]

    token, options = holder("desk").token, ["--url", f"{served.url}/mcp/", "--ca-file", served.cert]
    refused = connect(*options, input="mistyped\n")
    assert ("token is wrong" in refused.stderr, snapshot(tmp_path)) == (True, {})
    done = connect(*options, input=f"{token}\r\n")
    assert (done.returncode, token in done.stdout) == (0, False)
    [file] = holding_it()
    assert (file.name, file.stat().st_mode & 0o777) == ("remote.token", 0o600)
    assert f"--home {file.parent}" in (tmp_path / ".claude/settings.json").read_text()
    assert Link(file.parent).client().block().ok
    assert connect("--remove").returncode == 0
    assert holding_it() == []
    assert "bxctl connect" in ask_or_start(Outbox(Link(file.parent)), {"op": "block"})["text"]


def test_a_laptops_commands_ask_the_server_and_start_no_service(served, holder, tmp_path):
    def bxctl(*words):
        env = os.environ | {"HOME": str(tmp_path)}
        done = subprocess.run([BIN / "bxctl", *words], env=env, capture_output=True, text=True)
        return done.stdout + done.stderr

    (folder := tmp_path / ".local/state/boxmaker/remote/codex").mkdir(parents=True)
    point(folder, **holder("couch").access)
    served.service.client.note("s", "The quokka server wakes at six.", project="zoo")
    Outbox(Link(folder)).keep("1.codex.turn", {"op": "turn", "session": "s", "user": "Hi"})
    assert re.search(f"{served.url} answers.*1 turn to send", bxctl("status"), re.DOTALL)
    assert "wakes at six" in bxctl("brief", "zoo")
    assert "wakes at six" in bxctl("recall", "quokka")
    assert "--since is for the owner" in bxctl("recall", "quokka", "--since", "7d")
    assert "run this there" in bxctl("memory", "show")
    assert "run this there" in bxctl("learn", "off")
    point(folder, served.url, "revoked", served.cert)
    assert "token is wrong" in bxctl("status")
    assert not (tmp_path / ".local/share").exists()


def test_turns_and_marks_wait_until_the_server_is_back(served, holder, tmp_path, port):
    caller = holder("train")
    away = point(tmp_path, f"http://127.0.0.1:{port.getsockname()[1]}")
    away.mark("ride")
    away.report({"op": "turn", "session": "ride", "user": "Sent from the train.", "key": "1"})
    assert "Connection refused" in ask_or_start(away, {"op": "block"})["text"]
    assert not (tmp_path / "memory").exists()
    back = point(tmp_path, **caller.access)
    back.link.patience = 60
    back.deliver()
    [hit] = caller.client.recall("later", "sent from the train", limit=1).hits
    assert (hit.session, hit.untrusted) == ("remote:train@ride", True)
    assert list(back.link.state.glob("*.turn")) == []


def test_a_turn_outlasts_a_revoked_token(served, tmp_path):
    outbox = point(tmp_path, served.url, "revoked", served.cert)
    outbox.link.patience = 60
    outbox.report({"op": "turn", "session": "s", "user": "Kept.", "key": "1"})
    assert len(list(outbox.link.state.glob("*.turn"))) == 1


def test_a_silent_server_is_waited_for_once(tmp_path, port):
    port.listen()
    for _ in range(3):
        link = point(tmp_path, f"http://127.0.0.1:{port.getsockname()[1]}").link
        link.patience = 0.6 * PATIENCE_SECONDS
        with pytest.raises(TimeoutError):
            link.ask({"op": "block"})
    port.setblocking(False)
    port.accept()[0].close()
    with pytest.raises(BlockingIOError):
        port.accept()


def test_a_turn_that_a_proxy_turns_away_is_kept_and_holds_up_nothing(tmp_path, port):
    def proxy():
        for status, body in ((200, "<p>Log in"), (413, "<p>Too large"), (200, '{"ok":true,"text":"block"}')):
            with port.accept()[0] as connection:
                connection.sendall(
                    f"HTTP/1.1 {status} -\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
                )
                while connection.recv(4096):
                    pass

    port.listen()
    port.settimeout(60)
    outbox = point(tmp_path, f"http://127.0.0.1:{port.getsockname()[1]}")
    outbox.link.patience = 60
    with ThreadPoolExecutor() as pool:
        pool.submit(proxy)
        outbox.report({"op": "turn", "session": "s", "user": "Kept.", "key": "1"})
        assert outbox.send({"op": "block"})["text"] == "block"
    assert len(list(outbox.link.state.glob("*.turn"))) == 1
