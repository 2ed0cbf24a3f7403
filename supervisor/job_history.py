"""Keeps what the schedule remembers over a restart, in `jobs/state.json`."""

from datetime import datetime
from typing import Annotated

import msgspec

from boxmaker.bxcore import durable
from boxmaker.bxcore.errors import explain
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.process.log import log, runbook
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.jobs import JobResult

FILE_NAME = "state.json"


class Past(msgspec.Struct):
    schedule: str
    covered_until: Annotated[datetime, msgspec.Meta(tz=True)]  # no time up to this one is owed a run
    last_result: JobResult | None = None


class JobHistory:
    """Losing it costs the last results and one missed run, so trouble with it stops nothing."""

    def __init__(self, home: Home) -> None:
        self.path = home.jobs / FILE_NAME
        self.jobs: dict[str, Past] = {}
        self._saved = wire.encode(self.jobs)

    def load(self) -> None:
        try:
            self.jobs = msgspec.json.decode(self.path.read_bytes(), type=dict[str, Past])
        except FileNotFoundError:
            pass
        except (OSError, ValueError, RecursionError):
            log(f"{self.path} cannot be read; every schedule starts afresh{runbook('job-file')}")
        self._saved = wire.encode(self.jobs)

    def save(self) -> None:
        """Write it if it has changed. A folder that the owner deleted stays deleted."""
        content = wire.encode(self.jobs)
        if content == self._saved or not self.path.parent.is_dir():
            return
        self._saved = content
        try:
            durable.replace(self.path, content)
        except OSError as error:
            log(f"cannot write {explain(error)}{runbook('storage-error')}")
