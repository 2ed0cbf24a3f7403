"""SIGKILLs of hooks, at random among their calls that touch the disk or the service."""

import os
import random
import signal
import socket
from itertools import count

import pytest

from tests.faults.effort import effort
from tests.hosts.claude import QuickClaude, assistant, is_untrusted, said, tool_use, user
from tests.hosts.live import append

SESSIONS, TURNS = effort(2, 100), 12
STEPS = [(os, name) for name in ("open", "write", "fsync", "replace", "unlink")] + [
    (socket.socket, "sendall")
]


def is_killed(after, hook, *arguments, **named):
    """Runs a hook in a process of its own, which dies once it has made so many steps."""
    if child := os.fork():
        status = os.waitpid(child, 0)[1]
        assert os.waitstatus_to_exitcode(status) in (0, -signal.SIGKILL)
        return bool(status)
    steps, outcome = count(1), 1

    def counted(step):
        def call(*given, **options):
            result = step(*given, **options)
            if next(steps) == after:
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        return call

    try:
        for owner, name in STEPS:
            setattr(owner, name, counted(getattr(owner, name)))
        hook(*arguments, **named)
        outcome = 0
    finally:
        os._exit(outcome)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_every_turn_is_stored_once_whole_and_in_order(shared, tmp_path):
    kills = 0
    for seed in range(SESSIONS):
        chance, claude = random.Random(seed), QuickClaude(shared.home, tmp_path, f"killed-{seed}")
        claude.start()
        spoken = [(chance.choice(["yes", f"task {n}"]), f"Done with {n}.") for n in range(TURNS)]
        reads_in = chance.randrange(TURNS)
        for number, (prompt, reply) in enumerate(spoken):
            kills += is_killed(chance.randint(1, 12), claude.prompt, prompt)
            append(claude.transcript, user(prompt, claude.session))
            if number == reads_in:
                kills += is_killed(chance.randint(1, 6), claude.use, "WebSearch")
                append(claude.transcript, assistant(tool_use("WebSearch")))
            append(claude.transcript, assistant(reply))
            kills += is_killed(chance.randint(1, 12), claude.stop, reply)
        claude.fire("SessionEnd")
        assert said(shared, claude.session) == spoken, seed
        assert is_untrusted(shared, claude.session)
    assert kills > SESSIONS * TURNS / 2
