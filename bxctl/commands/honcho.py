"""Implements the commands about Honcho: the state of sync, and reading back what it holds."""

from collections import Counter
from typing import Annotated

from typer import Argument, BadParameter, Option

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol import sync as requests
from boxmaker.bxcore.protocol.sync import LONGEST_QUESTION, ItemView, Mending, SyncReport
from boxmaker.bxcore.text import count, one_line
from boxmaker.bxctl.commands import display
from boxmaker.bxctl.commands.options import read_dash
from boxmaker.bxctl.commands.terminal import indented, listed, say, say_json, warn
from boxmaker.bxctl.link.admin import ask, fetch


def sync(
    retry: Annotated[bool, Option("--retry", help="Queue the failed items again.")] = False,
    mirror_existing: Annotated[bool, Option("--mirror-existing", help="Mend Honcho's copy.")] = False,
    delete_unknown: Annotated[bool, Option("--delete-unknown", help="Delete the unknown too.")] = False,
) -> None:
    """Show what Honcho was sent, and what waits or failed.

    --mirror-existing compares the block with Honcho, and lists the conclusions there that it does not know.
    """
    if delete_unknown and not mirror_existing:
        raise BadParameter("--delete-unknown needs --mirror-existing")
    try:
        report = fetch(requests.ShowSync(retry, mirror_existing, delete_unknown))
    except Failure as failure:
        if failure.code != Code.OFF or retry or mirror_existing:
            raise
        say_json(SyncReport())
        say(failure.text)
        return
    say_json(report)
    if retry:
        say(f"queued {count(report.retried, 'failed item')} again")
    if mirror_existing:
        say(f"queued {count(report.mirrored, 'entry', 'entries')} that Honcho lacked")
    if report.mending:
        _say_mending(report.mending)
    say(f"syncing to Honcho since {report.began}")
    say(f"waiting    {report.waiting}")
    for deletion, times in Counter(map(_describe, report.deletions)).items():
        say(f"  {deletion}" + (f" ({times} items)" if times > 1 else ""))
    if any(item.kind != "unconclude" for item in report.deletions) and not report.last_error:
        say("  a deletion waits until Honcho shows it done, which needs Honcho's deriver")
    say(f"sent       {report.sent}")
    say(f"skipped    {report.skipped}")
    for reason, number in report.skips.items():
        say(f"  {number}  {reason}")
    if report.cancelled:
        say(f"cancelled  {report.cancelled}")
    say(f"failed     {report.failed}", colour="red" if report.failed else None)
    for item in report.failures:
        say(f"  {_describe(item)}: {item.reason}")
    if report.failed:
        say("  queue them again with `bxctl memory sync --retry`")
    if report.last_error:
        say(f"last error: {report.last_error}", colour="red")


def _say_mending(mending: Mending) -> None:
    if mending.deleted:
        say(f"deleting {count(len(mending.deleted), 'conclusion')} that no entry needs")
    display.say_removed(*mending.deleted)
    if mending.unknown:
        unknown = count(len(mending.unknown), "unknown conclusion")
        warn(f"left {unknown}, which sync may not have made (--delete-unknown deletes them)")
    display.say_quoted(*mending.unknown)
    if mending.caveat:
        warn(f"could not compare with Honcho, so run this again: {mending.caveat}")


def _describe(item: ItemView) -> str:
    match item.kind:
        case "purge":
            return f"the deletion of the session {item.workspace}/{item.honcho_session}"
        case "unconclude":
            return "the deletion of a conclusion"
        case "rebuild":
            return f"the deletion of what Honcho derived in {item.workspace}"
    return f"{item.kind} in session {item.honcho_session}" if item.honcho_session else item.kind


def fleet(
    query: Annotated[str | None, Argument(metavar="QUERY", help="What to search for.")] = None,
    limit: Annotated[int, Option(min=1, max=100, metavar="N", help="The most to show.")] = 20,
) -> None:
    """List or search what your agents have shared."""
    shared = fetch(requests.ReadFleet(_question(query) if query else None, limit))
    for message in listed(shared, "nothing shared matches" if query else "nothing has been shared yet"):
        say(one_line(f"{message.time}  {message.agent}"), bold=True)
        say(indented(message.text))


def ask_(question: Annotated[str, Argument(metavar="QUESTION", help="Or - for standard input.")]) -> None:
    """Ask what Honcho has learnt about you. The answer is not stored."""
    answer = ask(requests.AskHoncho(_question(question))).text
    say_json({"answer": answer})
    say(answer)


def _question(argument: str) -> str:
    text = read_dash(argument).strip()
    if not 0 < len(text) <= LONGEST_QUESTION:
        raise BadParameter(f"give a text of 1 to {LONGEST_QUESTION:,} characters")
    return text
