"""Checks sync for `bxctl doctor`. It changes nothing, here or in Honcho."""

import os
import stat
from contextlib import aclosing, suppress
from pathlib import Path

import trio
from msgspec.structs import asdict, replace

from boxmaker.bxcore import durable
from boxmaker.bxcore.client.blocking import Client
from boxmaker.bxcore.errors import Failure, Misconfigured, ServiceUnavailable
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.process.offline import answer_offline
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.control import Checkup, Finding
from boxmaker.bxcore.protocol.sync import CheckHoncho
from boxmaker.bxcore.settings import HonchoSettings, KeyFiles
from boxmaker.bxcore.text import count
from boxmaker.workers.honcho_sync.honcho import KEY_REFUSALS, Honcho, Trouble
from boxmaker.workers.honcho_sync.ledger.file import Ledger

PATIENCE_SECONDS = 5
CREDENTIALS = "honcho-credentials"  # a file in `run/`


def check_up(question: Checkup) -> list[Finding]:
    settings, home = question.settings.honcho, Home(question.home)
    if not settings:
        return [Finding("honcho", "ok", "sync is off")]
    # Under systemd, only the service can read a key that is a credential.
    findings = _ask_worker(home, settings) if question.running else None
    if findings is None and (names := _unseen_credentials(home, settings)):
        text = f"not checked: only the service can read the credential {', '.join(names)}"
        remedy = f"{'restart' if question.running else 'start'} memoryd, and run this again"
        findings = [Finding("honcho", "warning", text, remedy)]
    return [_ledger(home), *(findings or trio.run(_check, settings))]


async def check_as_worker(own: HonchoSettings, asked: HonchoSettings) -> list[Finding] | None:
    def as_written(settings: HonchoSettings) -> object:  # the doctor resolves a credential's name otherwise
        return replace(settings, key_files=KeyFiles()), [file.name for file in _key_files(settings)]

    return await _check(own) if as_written(own) == as_written(asked) else None


def note_credentials(home: Home, settings: HonchoSettings) -> None:
    """Records which keys are credentials, for a check while the service is stopped."""
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    names = [file.name for file in _key_files(settings) if folder and file.is_relative_to(folder)]
    with suppress(OSError):
        durable.replace(home.run / CREDENTIALS, os.fsencode("\n".join(names)))


def _unseen_credentials(home: Home, settings: HonchoSettings) -> list[str]:
    with suppress(OSError):
        noted = os.fsdecode((home.run / CREDENTIALS).read_bytes()).split("\n")
        return sorted({file.name for file in _key_files(settings) if file.name in noted})
    return []


def _ask_worker(home: Home, settings: HonchoSettings) -> list[Finding] | None:
    request = CheckHoncho(settings)
    with (
        suppress(Failure, ServiceUnavailable),
        Client(socket=home.socket("admin"), timeout=6 * PATIENCE_SECONDS, retry_for=0) as client,
    ):
        return wire.result_of(request, client.request(request))
    return None


async def _check(settings: HonchoSettings) -> list[Finding]:
    try:
        honcho = Honcho(settings, PATIENCE_SECONDS)
    except Misconfigured as error:
        remedy = "mend [honcho] in memoryd.toml, or the key file that it names"
        remedy += "; a unit's credential can be checked once the unit has started"
        return [Finding("honcho", "error", error.text, remedy)]
    findings = [
        Finding("honcho", "warning", f"others may read the key in {file}", f"chmod 600 {file}")
        for file in sorted(set(_key_files(settings)))
        if file.stat().st_mode & stat.S_IROTH
    ]
    async with aclosing(honcho):
        return findings + await _ways(honcho, settings)


def _key_files(settings: HonchoSettings) -> list[Path]:
    return [Path(file) for file in asdict(settings.key_files).values() if file]


def _ledger(home: Home) -> Finding:
    try:
        ledger = Ledger(home.ledger)
    except Misconfigured as error:
        return Finding("ledger", "error", error.text, "mend that line, or put back the ledger of a backup")
    if ledger.failed:
        remedy = "see why with `bxctl memory sync`, then queue them again with --retry"
        return Finding("ledger", "warning", f"{count(len(ledger.failed), 'item')} failed", remedy)
    if not ledger.began:
        return Finding("ledger", "ok", "sync begins at the next start")
    return Finding("ledger", "ok", f"{ledger.sent} sent, {len(ledger.waiting)} waiting")


async def _ways(honcho: Honcho, settings: HonchoSettings) -> list[Finding]:
    findings = []
    for workspace in filter(None, asdict(settings.workspaces).values()):
        try:
            # A listing needs the workspace's key and makes nothing, not even the workspace.
            await honcho.lists_any(workspace, "conclusions", {})
        except Trouble as trouble:
            if trouble.status not in KEY_REFUSALS:
                remedy = "start Honcho, or correct `honcho.url`; items wait meanwhile, and none is lost"
                findings.append(Finding("honcho", "error", trouble.cause, remedy))
                break
            remedy = f"put an admin key, or a key of the workspace {workspace}, in its key file"
            findings.append(Finding("honcho", "error", trouble.cause, remedy))
        else:
            findings.append(Finding("honcho", "ok", f"the workspace {workspace} answers"))
    return findings


if __name__ == "__main__":
    answer_offline(check_up)
