"""Sees a long call through: shows how far it is, and holds it to the plan that the owner agreed to."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from msgspec.structs import replace

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.binding import Bound, marks
from boxmaker.bxcore.protocol.jobs import JobReport
from boxmaker.bxcore.protocol.status import Status
from boxmaker.bxcore.protocol.views import Forgetting, Quarantine
from boxmaker.bxctl.commands.terminal import indented, must_agree, say, warn
from boxmaker.bxctl.link.admin import fetch

Plan = TypeVar("Plan", Forgetting, Quarantine, JobReport)

ON_A_TERMINAL, IN_A_LOG = 0.5, 5.0  # seconds between two lines
CLEAR_LINE = "\r\x1b[K"


@contextmanager
def progress(doing: str) -> Iterator[None]:
    """Tell standard error how far the service is. A quick command says nothing."""
    is_terminal, started, done = sys.stderr.isatty(), time.monotonic(), threading.Event()

    def report() -> None:
        while not done.wait(ON_A_TERMINAL if is_terminal else IN_A_LOG):
            said = doing
            with suppress(Failure):
                said = fetch(Status()).doing or doing
            line = f"{said} ({time.monotonic() - started:.0f} s)"
            print(CLEAR_LINE + line if is_terminal else line + "\n", end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=report, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        if is_terminal:
            print(CLEAR_LINE, end="", file=sys.stderr, flush=True)


def carry_out(call: Bound[Plan], doing: str, plan: Plan | None = None) -> Plan:
    """Asks again whenever it would do more than `plan`, which is None if the owner did not stop to look."""
    while True:
        call = replace(call, shown=marks(plan.effects) if plan else None)
        try:
            with progress(doing):
                return fetch(call)
        except Failure as failure:
            if failure.code != Code.STALE or not plan:
                raise
        plan = fetch(replace(call, dry_run=True, shown=None))
        warn("memory has changed since the plan was shown, so this would also:")
        for effect in call.unseen(plan.effects):
            say(indented(effect, "  | "))
        must_agree("Do that too?", yes=False)
