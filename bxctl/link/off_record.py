"""Remembers what a host's transcript does not say: which sessions held work that is off the record.

Each has an empty file in `off-record/`, which stays for as long as the transcript may.

    SESSION.off      it ran under BOXMAKER_OFF, so no import takes its turns
    SESSION.private  it had private text, or worked in an ignored folder
"""

import os
from typing import Literal

from boxmaker.bxcore import durable
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.system import file_name


class OffRecord:
    def __init__(self, home: Home) -> None:
        self._folder = home.off_record
        self._folders = [each.off_record for each in home.with_local()]

    def add(self, session: str, kind: Literal["off", "private"]) -> None:
        if not os.path.exists(path := self._folder / file_name(f"{session}.{kind}")):
            durable.make_folder(self._folder)
            durable.append(path, b"")

    def was_off(self, session: str) -> bool:
        return self._has(f"{session}.off")

    def sessions_off(self) -> list[str]:
        return sorted(path.stem for path in self._folder.glob("*.off"))

    def may_repeat(self, session: str) -> bool:
        """Tells whether a session's agent knows of such work, and so may repeat it in a search."""
        return self.was_off(session) or self._has(f"{session}.private")

    def _has(self, name: str) -> bool:
        return any(os.path.exists(folder / file_name(name)) for folder in self._folders)
