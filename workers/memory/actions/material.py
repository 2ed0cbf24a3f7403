"""Says which sessions are left to learn from, and what a model may be shown of one."""

from bisect import bisect
from collections.abc import Iterable, Iterator
from itertools import islice

from boxmaker.bxcore.likeness import topic_words
from boxmaker.bxcore.protocol.learning import Exchange, Known, ListUnlearnt, Material
from boxmaker.bxcore.protocol.records import Note
from boxmaker.bxcore.words import terms
from boxmaker.workers.memory import sanitizer
from boxmaker.workers.memory.actions import lookup
from boxmaker.workers.memory.rules import lessons
from boxmaker.workers.memory.state.sessions import Session
from boxmaker.workers.memory.store.commit import Store

MOST_TURNS = 200  # more than any one request holds
MOST_SAVED, MOST_KNOWN = 200, 60  # the latest notes that an agent or the owner saved; all that are offered
SAME_SUBJECT = 0.6  # the share of a saved note's topic words that the owner must have used


def unlearnt(store: Store, request: ListUnlearnt) -> list[str]:
    found = []
    for session in store.state.sessions.values():
        if session.last >= request.since and (left := _left(store, session)):
            last = store.logs.turns(left[-1:])[0]
            is_recent = not request.since or (last.time >= request.since and not last.imported)
            is_over = not request.quiet_since or session.has_ended or session.last < request.quiet_since
            if is_recent and is_over and next(exchanges(store, session), None):
                found.append((last.time, session.id))
    return [id for _, id in sorted(found)]


def _left(store: Store, session: Session) -> list[int]:
    if session.class_ == "secret" or session.quarantined or session.is_scripts:
        return []
    return list(session.turns[bisect(session.turns, store.state.learnt_through(session.id)) :])


def exchanges(store: Store, session: Session) -> Iterator[Exchange]:
    """Yields the trusted side or sides of each turn that is not yet learnt from."""
    for seq in _left(store, session):
        labels = store.state.labels_of(turn := store.logs.turns([seq])[0])
        if not (labels.withdrawn or labels.superseded_by) and (labels.owners_words or not labels.untrusted):
            reply = None if labels.untrusted else turn.reply or ""
            yield Exchange(seq, turn.user, labels.owners_words, reply)


def gather(store: Store, id: str) -> Material:
    state, session = store.state, lookup.find_session(store, id)
    shown = list(islice(exchanges(store, session), MOST_TURNS))
    said = frozenset(terms(" ".join(exchange.prompt[:2000] for exchange in shown if exchange.from_owner)))

    def share_said(note: Note) -> float:
        return len((own := topic_words(note.text)) & said) / (len(own) or 1)

    def by_likeness(notes: Iterable[Note]) -> list[Note]:
        return sorted((note for note in notes if is_sound(store, note)), key=share_said, reverse=True)

    projects = filter(None, map(state.projects.get, (*state.names_of(session.project), None)))
    latest = (state.notes[id] for project in projects for id in islice(reversed(project.notes), MOST_SAVED))
    saved = (note for note in latest if not note.kind and len(note.text) <= lessons.LONGEST_MEMORY)
    learnt = of_project(store, state.learning.memories.values(), session)
    notes = by_likeness([*learnt, *(note for note in saved if share_said(note) >= SAME_SUBJECT)])
    discarded = by_likeness(of_project(store, state.learning.discarded.values(), session))
    handover = state.learning.handovers.get(session.id)
    return Material(
        session=session.id,
        exchanges=shown,
        so_far=lessons.read_handover(handover.text) if handover and is_sound(store, handover) else None,
        known=[Known(note.id, note.kind, note.text) for note in notes[:MOST_KNOWN]],
        discarded=[note.text for note in discarded if share_said(note)],
        as_of=store.logs.head,
    )


def of_project(store: Store, notes: Iterable[Note], session: Session) -> list[Note]:
    """Keeps the notes that hold where a session worked."""
    names = store.state.names_of(session.project)
    return [note for note in notes if note.project is None or note.project in names]


def is_sound(store: Store, note: Note) -> bool:
    """Tells whether a note still holds, and may be shown to a model."""
    labels = store.state.labels_of(note)
    is_barred = labels.untrusted or labels.quarantined or labels.superseded_by or note.class_ == "secret"
    return not (is_barred or sanitizer.verdict(note.text).rule)
