"""Puts a conversation into the order in which it happened. Pure."""

from dataclasses import dataclass, field

from boxmaker.bxcore.protocol.records import Edit, Turn
from boxmaker.bxcore.protocol.views import Cause, Conversation


@dataclass
class Episode:
    """This is a turn, with what the agent read and wrote between its prompt and its reply."""

    turn: Turn | None = None  # None for what came after the last turn
    causes: list[Cause] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    loses_trust: bool = False


def episodes(conversation: Conversation) -> list[Episode]:
    """Groups records by turn. A turn is reported once it is over, so it follows all that it did."""
    session = conversation.session
    records: list[Turn | Edit | Cause] = [*conversation.turns, *conversation.edits, *conversation.causes]
    found, is_trusted = [Episode()], True
    for record in sorted(records, key=lambda record: record.seq):
        episode = found[-1]
        if isinstance(record, Cause):
            episode.causes.append(record)
            is_tainted = True
        elif isinstance(record, Edit):
            episode.edits.append(record)
            is_tainted = record.untrusted
        else:
            episode.turn = record
            found.append(Episode())
            is_tainted = record.untrusted and not session.quarantined  # that marks them all, in hindsight
        if is_trusted and is_tainted:
            episode.loses_trust, is_trusted = True, False
    has_last_turn = not conversation.turns or conversation.turns[-1].turn == session.turns
    return found if has_last_turn and (found[-1].causes or found[-1].edits) else found[:-1]
