"""Says what goes to Honcho, and where. Pure rules; in each, the first that holds decides."""

from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from boxmaker.bxcore.protocol.records import Edit, Turn
from boxmaker.bxcore.protocol.sync import FLEET_SESSION, ItemKind
from boxmaker.bxcore.settings import HonchoSettings
from boxmaker.workers.honcho_sync import shaping
from boxmaker.workers.honcho_sync.ledger.records import Decided

FORGOTTEN = "the text was forgotten"
EARLY_EDIT = "the edit is from before sync began"

Rows = Iterable[tuple[object, str]]  # whether each holds, and its reason to skip


class Standing(NamedTuple):
    """This is a session's labels now, which may be higher than those in its records."""

    secret: bool = False
    quarantined: bool = False
    rewound: Container[int] = ()  # the numbers of turns


def decide_turn(turn: Turn, now: Standing, began: str, honcho: HonchoSettings) -> Decided:
    rows = (
        (turn.time < began, "the turn is from before sync began"),
        (turn.imported, "the turn was imported"),
        (not turn.sync, "the turn was reported while sync was off"),
        (now.secret or turn.class_ == "secret", "the session is secret"),
        (turn.erased, FORGOTTEN),
        (not turn.speaker, "the turn has no single speaker"),
        (not shaping.is_name(turn.speaker or ""), "the speaker is not a valid peer name"),
        (turn.speaker == honcho.agent, "the speaker has the agent's name"),
        (not turn.reply, "the turn has no reply"),
        (turn.masked, "the turn held a secret"),
        (turn.turn in now.rewound, "the turn was rewound"),
    )
    session, spaces = shaping.session_name(turn.session), honcho.workspaces
    decided = Decided(turn.delivery, "turn", turn.seq, turn=turn.turn, honcho_session=session)
    workspace = spaces.untrusted if turn.untrusted or now.quarantined else spaces.trusted
    return _routed(decided, rows, workspace)


def decide_share(edit: Edit, now: Standing, began: str, honcho: HonchoSettings) -> Decided:
    rows = (
        (edit.time < began, EARLY_EDIT),
        (not edit.sync or not honcho.workspaces.fleet, "there is no fleet workspace"),
        (not edit.shared, FORGOTTEN),
        (now.quarantined, "the session was quarantined"),
    )
    decided = Decided(edit.delivery, "share", edit.seq, honcho_session=FLEET_SESSION)
    return _routed(decided, rows, honcho.workspaces.fleet)


def decide_entries(edit: Edit, honcho: HonchoSettings) -> Iterator[Decided]:
    """Yields an unconclude for each entry that left a file, and then a conclude for each that entered one."""
    for place, entry in enumerate([*edit.removed, *edit.added]):
        added = place >= len(edit.removed)
        rows = (
            (not entry.text, FORGOTTEN),
            # One that leaves is still matched: it may have been sent before the rule was there.
            (added and entry.breaks, "the entry breaks a refuse rule"),
            (added and edit.imported, "the entry was imported"),
            (added and not edit.sync, "the entry was added while sync was off"),
        )
        yield decide_entry(edit, place, "conclude" if added else "unconclude", honcho, rows)


def decide_entry(edit: Edit, place: int, kind: ItemKind, honcho: HonchoSettings, rows: Rows = ()) -> Decided:
    decided = Decided(f"{edit.delivery}/{place}", kind, edit.seq, place)
    if not _routed(decided, rows, honcho.workspaces.trusted).skip:
        entry = [*edit.removed, *edit.added][place]
        decided.peer, decided.digests = peer_of(entry.file, honcho), digests_of(entry.text)
    return decided


def peer_of(file: str, honcho: HonchoSettings) -> str:
    return honcho.owner if file == "user.md" else honcho.agent


def digests_of(text: str) -> tuple[str, ...]:
    return tuple(map(shaping.part_digest, shaping.conclusion_parts(text)))


def _routed(decided: Decided, rows: Rows, workspace: str | None) -> Decided:
    decided.skip = next((reason for holds, reason in rows if holds), None)
    decided.workspace = "" if decided.skip else workspace or ""
    return decided
