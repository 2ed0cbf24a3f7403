"""Declares the workers, as data. Adding one is adding a row."""

from collections.abc import Callable
from dataclasses import dataclass

from boxmaker.bxcore.protocol.jobs import ListTiers
from boxmaker.bxcore.protocol.owner import OwnerRequest
from boxmaker.bxcore.protocol.sync import SyncRequest
from boxmaker.bxcore.protocol.wire import ops
from boxmaker.bxcore.settings import Settings


@dataclass(frozen=True)
class Declaration:
    name: str  # its package under `boxmaker.workers`
    owns: frozenset[str]  # the requests on admin.sock that are routed to it
    listens: tuple[str, ...] = ()  # the sockets that it answers itself
    essential: bool = False  # past its restart budget, the whole service fails
    wanted: Callable[[Settings], bool] = lambda settings: True
    when_off: str = ""  # the answer to its requests while it is not wanted


WORKERS = (
    Declaration("memory", owns=ops(OwnerRequest), listens=("agent", "workers"), essential=True),
    Declaration(
        "honcho_sync",
        owns=ops(SyncRequest),
        wanted=lambda settings: settings.honcho is not None,
        when_off="Honcho sync is off; to turn it on, add [honcho] to memoryd.toml (see docs/honcho.md)",
    ),
    Declaration("tiering", owns=ops(ListTiers)),
)
