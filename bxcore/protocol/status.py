"""Defines what `bxctl status` shows. Each worker gives its part, and the supervisor merges them."""

from typing import Literal

from msgspec import Struct

from boxmaker.bxcore.protocol.jobs import JobView, Spend
from boxmaker.bxcore.protocol.messages import Call
from boxmaker.bxcore.protocol.sync import SyncStatus

WorkerState = Literal["off", "starting", "running", "restarting", "failed"]


class WorkerStatus(Struct):
    name: str
    state: WorkerState
    pid: int | None
    restarts: int


class FileStatus(Struct):
    name: str
    entries: int
    size: int
    limit: int


class IndexStatus(Struct, omit_defaults=True):
    behind: int
    semantic: bool
    problem: str | None = None


class MemoryStatus(Struct, kw_only=True):
    index: IndexStatus | None = None  # None if the worker did not answer; the rest then means nothing
    pending: int = 0
    unreviewed: int = 0
    withheld: int = 0  # sessions whose replies are
    waiting_since: str | None = None
    files: list[FileStatus] = []
    notes: int = 0
    turns: int = 0
    problems: list[str] = []
    doing: str | None = None  # a long piece of work, and how far it is


class ServiceStatus(MemoryStatus, kw_only=True):
    workers: list[WorkerStatus]
    pid: int
    home: str
    jobs: list[JobView]
    sync: SyncStatus | None = None
    spend: dict[str, Spend] = {}  # by local day


class Status(Call[ServiceStatus], tag="status"):
    """Asks for the status. A worker answers with only its own part."""
