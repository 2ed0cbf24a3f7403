"""Gathers what a project's brief is made from."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest

from boxmaker.bxcore.protocol.messages import CLASS_RANK, Class
from boxmaker.bxcore.protocol.records import Note
from boxmaker.workers.memory.rules import brief
from boxmaker.workers.memory.state.memory import Labels
from boxmaker.workers.memory.state.sessions import ProjectState
from boxmaker.workers.memory.store import disputes
from boxmaker.workers.memory.store.commit import Store

CANDIDATES = 100  # notes of each kind: more than a brief can hold
SESSIONS = 3
LAST_TURNS = 8


def compose(store: Store, names: frozenset[str]) -> brief.Briefing:
    """Returns the brief of the project with these names; with none, of what belongs to no project."""
    own: frozenset[str | None] = names or frozenset([None])
    projects = [store.state.projects[name] for name in own if name in store.state.projects]
    sessions, silent_turns = _last_sessions(store, projects, own)
    untrusted_notes = sum(len(project.untrusted) for project in projects)
    return brief.compose(_standing(store, projects, own), sessions, untrusted_notes, silent_turns)


def _standing(
    store: Store, projects: list[ProjectState], own: frozenset[str | None]
) -> Iterator[brief.StandingNote]:
    state = store.state

    def fit(ids: Iterable[str]) -> list[str]:
        return list(islice((id for id in ids if _is_standing(store, state.notes[id])), CANDIDATES))

    pinned = [id for project in (*projects, state.projects[None]) for id in fit(project.pinned)]
    recalled = store.recalls.most_used([*own, None])
    used = fit(id for id in recalled if any(id in project.notes for project in projects))
    arrived = [id for project in projects for id in fit(reversed(project.notes))]
    newest = sorted(arrived, key=lambda id: state.notes[id].time, reverse=True)
    for id in dict.fromkeys(filter(None, chain(pinned, *zip_longest(used, newest)))):
        challenger = disputes.challenger(store, id)
        yield brief.StandingNote(state.notes[id], disputes.remark(store, challenger) if challenger else None)


def _is_standing(store: Store, note: Note) -> bool:
    is_in_block = any((name, note.text) in store.state.entries.origins for name in store.identity)
    is_gone = store.state.successor(note.id) or note.id in store.withheld
    return _may_show(store, note.class_) and not (is_in_block or is_gone)


def _last_sessions(
    store: Store, projects: list[ProjectState], own: frozenset[str | None]
) -> tuple[list[brief.PastSession], int]:
    """Finds the last sessions, and counts the turns of those of which not even the id may be shown."""
    found: dict[str, brief.PastSession] = {}
    silent_turns = 0
    for id, _ in heapq.merge(*(it.latest_first() for it in projects), key=lambda it: it[1], reverse=True):
        session = store.state.sessions[id]
        if len(found) == SESSIONS:
            break
        if not _may_show(store, session.class_):
            continue
        speaks = (
            session.vouched or any(id in project.speaking for project in projects)
        ) and not session.quarantined
        turns = (
            store.logs.turns(dict.fromkeys([session.turns[0], *session.turns[-LAST_TURNS:]]))
            if speaks
            else []
        )
        telling = [
            store.state.as_it_stands(turn)
            for turn in turns
            if turn.project in own and not _is_past(store.state.labels_of(turn))
        ]
        if any(turn.from_owner or not turn.untrusted for turn in telling):
            found[id] = brief.PastSession(store.state.sessions.short_id(id), telling)
        elif session.untrusted:
            silent_turns += len(session.turns)
    return list(found.values()), silent_turns


def _is_past(labels: Labels) -> bool:
    return labels.withdrawn or bool(labels.superseded_by)


def _may_show(store: Store, class_: Class) -> bool:
    return class_ != "secret" and CLASS_RANK[class_] <= CLASS_RANK[store.settings.index.max_class]
