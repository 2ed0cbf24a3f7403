"""Carries out a plan that the owner has agreed to, and no more than that."""

from typing import TypeVar

from msgspec.structs import replace

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.binding import Bound, marks
from boxmaker.bxcore.protocol.jobs import JobReport
from boxmaker.bxcore.protocol.views import Forgetting, Quarantine
from boxmaker.bxctl.commands.progress import progress
from boxmaker.bxctl.commands.terminal import indented, must_agree, say
from boxmaker.bxctl.link.admin import fetch

Plan = TypeVar("Plan", Forgetting, Quarantine, JobReport)


def carry_out(call: Bound[Plan], plan: Plan | None, doing: str) -> Plan:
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
        say("memory has changed since the plan was shown, so this would also:", colour="yellow")
        for effect in call.unseen(plan.effects):
            say(indented(effect, "  | "))
        must_agree("Do that too?", yes=False)
