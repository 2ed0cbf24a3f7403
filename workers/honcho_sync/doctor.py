"""The sync worker's part of `bxctl doctor`. It changes nothing, here or in Honcho."""

import stat
from collections.abc import Iterator
from pathlib import Path

import trio
from msgspec.structs import asdict

from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.process.offline import answer_offline
from boxmaker.bxcore.protocol.control import Checkup, Finding
from boxmaker.bxcore.settings import HonchoSettings
from boxmaker.bxcore.text import count
from boxmaker.workers.honcho_sync.honcho import KEY_REFUSALS, Created, Honcho, Page, Trouble, decode
from boxmaker.workers.honcho_sync.ledger.file import Ledger

PATIENCE_SECONDS = 5


def check_up(question: Checkup) -> list[Finding]:
    settings = question.settings.honcho
    if not settings:
        return [Finding("honcho", "ok", "sync is off")]
    findings = [_ledger(Home(question.home).ledger)]
    try:
        honcho = Honcho(settings, PATIENCE_SECONDS)
    except Misconfigured as error:
        remedy = "mend [honcho] in memoryd.toml, or the key file that it names"
        if question.running:  # it has read its keys, which under systemd only it can see
            return [
                *findings,
                Finding("honcho", "warning", error.text, f"unless it is a unit's credential, {remedy}"),
            ]
        return [*findings, Finding("honcho", "error", error.text, remedy)]
    return [*findings, *_exposed_keys(settings), *trio.run(_ways, honcho, settings)]


def _ledger(path: Path) -> Finding:
    try:
        ledger = Ledger(path)
    except Misconfigured as error:
        return Finding("ledger", "error", error.text, "mend that line, or put back the ledger of a backup")
    if ledger.failed:
        remedy = "see why with `bxctl memory sync`, then queue them again with --retry"
        return Finding("ledger", "warning", f"{count(len(ledger.failed), 'item')} failed", remedy)
    if not ledger.began:
        return Finding("ledger", "ok", "sync begins at the next start")
    return Finding("ledger", "ok", f"{ledger.sent} sent, {len(ledger.waiting)} waiting")


def _exposed_keys(settings: HonchoSettings) -> Iterator[Finding]:
    for file in sorted(set(filter(None, asdict(settings.key_files).values()))):
        if Path(file).stat().st_mode & stat.S_IROTH:
            yield Finding("honcho", "warning", f"others may read the key in {file}", f"chmod 600 {file}")


async def _ways(honcho: Honcho, settings: HonchoSettings) -> list[Finding]:
    findings = []
    for workspace in filter(None, asdict(settings.workspaces).values()):
        try:
            # A listing needs the workspace's key and makes nothing, not even the workspace.
            decode(await honcho.call(workspace, "POST", "conclusions/list?size=1", {}), Page[Created])
        except Trouble as trouble:
            if trouble.status not in KEY_REFUSALS:
                remedy = "start Honcho, or correct `honcho.url`; items wait meanwhile, and none is lost"
                findings.append(Finding("honcho", "error", trouble.cause, remedy))
                break
            remedy = f"put an admin key, or a key of the workspace {workspace}, in its key file"
            findings.append(Finding("honcho", "error", trouble.cause, remedy))
        else:
            findings.append(Finding("honcho", "ok", f"the workspace {workspace} answers"))
    await honcho.aclose()
    return findings


if __name__ == "__main__":
    answer_offline(Checkup, check_up)
