"""The parts of `bxctl serve` that need no server."""

import asyncio
import re
import shutil
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from typing import get_args

import pytest

from boxmaker.bxcore import Client
from boxmaker.bxcore.errors import Failure
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.protocol.messages import LONGEST_LINE, SESSION_PATTERN, AgentRequest
from boxmaker.bxctl.link.connection import session_id
from boxmaker.bxctl.remote import gate, limits
from boxmaker.bxctl.remote.listening import Listening
from boxmaker.bxctl.remote.tokens import Token, Tokens
from boxmaker.workers.memory import sanitizer


def test_sessions_of_tokens_are_distinct_valid_and_never_a_local_hosts():
    tokens = [Token(name, False, "", "") for name in ("a", "a.b", "ci-token", "n" * 32)]
    sessions = ["s", "b@s", "x" * 127 + "1", "x" * 127 + "2", "0d4f7c1e-52b9-4a6d-9c3e-8b1f2a7d6e50"]
    stored = {gate.session_of(token, session): token for token in tokens for session in sessions}
    assert len(stored) == len(tokens) * len(sessions)
    for id, token in stored.items():
        assert re.fullmatch(SESSION_PATTERN, id) and not sanitizer.refuse(id)
        assert gate.session_of(token, id) == id != session_id(id)


def test_every_flag_of_the_protocol_has_been_weighed_for_untrusted_tokens():
    harmless = {"trusted_only", "automatic", "review", "similar", "private", "ended"}
    flags = {
        name
        for request in get_args(AgentRequest)
        for kind in request.__mro__
        for name, annotation in getattr(kind, "__annotations__", {}).items()
        if annotation is bool
    }
    assert flags - harmless == {*gate.VOUCHERS, "imported", "untrusted"}


def test_wrong_tokens_of_one_address_take_turns():
    delays = limits.Delays()
    assert [delays.after_failure("a", 0) for _ in range(3)] == [0.25, 0.5, 0.75]
    assert delays.after_failure("b", 0) == 0.25
    assert max(delays.after_failure("a", 0) for _ in range(100)) == limits.LONGEST_DELAY_SECONDS
    assert delays.after_failure("a", 60) == 0.25


def test_large_bodies_share_one_allowance_and_small_ones_always_pass():
    def fill(body, size):
        async def stream():
            yield bytes(size)

        asyncio.run(bodies.fill(body, SimpleNamespace(stream=stream)))

    bodies = limits.Bodies()
    with ExitStack() as held:
        for _ in range(limits.MOST_BUFFERED // LONGEST_LINE):
            fill(held.enter_context(bodies.room()), LONGEST_LINE)
        fill(held.enter_context(bodies.room()), 100)
        with pytest.raises(Failure, match="try again"):
            fill(held.enter_context(bodies.room()), LONGEST_LINE)
    with bodies.room() as body:
        fill(body, LONGEST_LINE)


def test_a_copy_of_a_tokens_file_does_not_outlive_it(tmp_path):
    tokens = Tokens(Home(tmp_path))
    first, second = tokens.add("a", untrusted=False), tokens.add("b", untrusted=True)
    shutil.copy(tmp_path / "tokens/a.json", tmp_path / "tokens/a.sync-conflict.json")
    tokens.revoke("a")
    assert (tokens.find(first), tokens.find(second).name) == (None, "b")
    for name, cause in (("b", "already"), ("../b", "name takes"), ("b@c", "name takes")):
        with pytest.raises(Failure, match=cause):
            tokens.add(name, untrusted=False)


@pytest.mark.parametrize(
    ("listening", "cause"),
    [
        (Listening("0.0.0.0"), "--private-network"),
        (Listening("::"), "--private-network"),
        (Listening("127.0.0.1:80"), "--port"),
        (Listening(key=Path(__file__)), "--cert"),
        (Listening(cert=Path(__file__)), "PEM"),
        (Listening(cert=Path("missing.pem")), "cannot read missing.pem"),
    ],
)
def test_listening_on_bad_terms_is_refused_with_the_cause(listening, cause):
    with pytest.raises(Failure, match=cause):
        listening.check()


@pytest.mark.parametrize(
    "url", ["home:7433", "ftp://home", "http://ada:word@home", "http://home:x", "http://"]
)
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(ValueError, match=r"^the URL must be like https://HOST:PORT, with no user"):
        Client(url=url, token="any")
