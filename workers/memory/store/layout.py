"""Checks the format of a home, and makes what a new one lacks."""

import os
from pathlib import Path

from boxmaker.bxcore import durable, formats
from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.process.log import runbook
from boxmaker.bxcore.protocol.messages import IDENTITY_FILES, NOTES
from boxmaker.bxcore.settings import Settings
from boxmaker.bxcore.text import read_text


def check(home: Home) -> None:
    if home.restoring.exists():
        raise Misconfigured(f"a restore into {home.root} was interrupted; run `bxctl restore` again")
    written = read_text(home.version).strip() if home.version.exists() else "1"
    if not formats.is_known(written):
        raise Misconfigured(
            f"{home.version} names the format {written[:20]!r}, and this release reads formats up to "
            f"{formats.CURRENT}; a newer memoryd is needed{runbook('format-too-new')}"
        )


def starters(home: Home, settings: Settings) -> dict[Path, bytes]:
    """Returns the files that the home lacks, with what they start as."""
    wanted = {home.version: formats.VERSION_FILE, home.journal: b"", home.session_log: b""}
    wanted |= {home.memory / name: b"" for name in (*IDENTITY_FILES, NOTES)}
    if not os.path.lexists(soul := home.memory / "soul.md"):
        starter = settings.memory.soul_starter or Path(__file__).parents[3] / "config" / "soul.md"
        wanted[soul] = read_text(Path(starter)).encode()
    return {path: data for path, data in wanted.items() if not os.path.lexists(path)}


def make_missing(home: Home, files: dict[Path, bytes]) -> None:
    for folder in (home.recalls, home.sessions):
        durable.make_folder(folder)
    durable.sync(home.root)  # an earlier start may have made them, and stopped there
    for path, data in files.items():
        durable.replace(path, data)
