"""Gathering what a project's brief is made from."""

import heapq
from collections.abc import Iterator
from itertools import chain, islice, zip_longest

from msgspec.structs import replace

from boxmaker.bxcore.protocol.messages import CLASS_RANK, Class
from boxmaker.bxcore.protocol.records import Note
from boxmaker.workers.memory.rules import brief
from boxmaker.workers.memory.store import disputes
from boxmaker.workers.memory.store.commit import Store
from boxmaker.workers.memory.store.sessions import ProjectState

CANDIDATES = 60  # notes of each kind: more than a brief can hold
SESSIONS = 3
LAST_TURNS = 8


def compose(store: Store, names: frozenset[str]) -> brief.Briefing:
    """The brief of the project with these names; with none, of what belongs to no project."""
    own: frozenset[str | None] = names or frozenset([None])
    projects = [store.state.projects[name] for name in own if name in store.state.projects]
    sessions = list(islice(_last_sessions(store, projects, own), SESSIONS))
    return brief.compose(_standing(store, projects), sessions, sum(len(it.untrusted) for it in projects))


def _standing(store: Store, projects: list[ProjectState]) -> Iterator[brief.StandingNote]:
    state, uses = store.state, store.recalls.uses
    pinned = [
        id for project in (*projects, state.projects[None]) for id in islice(project.pinned, CANDIDATES)
    ]
    recalled = (id for project in projects for id in project.notes.keys() & uses.keys() if uses[id].trusted)
    used = heapq.nlargest(CANDIDATES, recalled, key=lambda id: (uses[id].trusted, uses[id].last))
    arrived = [id for project in projects for id in islice(reversed(project.notes), 4 * CANDIDATES)]
    newest = heapq.nlargest(CANDIDATES, arrived, key=lambda id: state.notes[id].time)
    for id in dict.fromkeys(filter(None, chain(pinned, *zip_longest(used, newest)))):
        note = state.notes[id]
        is_elsewhere = note.how == "dropped" or _is_in_block(store, note)
        if _may_show(store, note.class_) and not (
            is_elsewhere or state.successor(id) or id in store.withheld
        ):
            challenger = disputes.challenger(store, id)
            yield brief.StandingNote(note, disputes.remark(store, challenger) if challenger else None)


def _is_in_block(store: Store, note: Note) -> bool:
    return any((name, note.text) in store.state.entry_origins for name in store.identity)


def _last_sessions(
    store: Store, projects: list[ProjectState], own: frozenset[str | None]
) -> Iterator[brief.PastSession]:
    state = store.state
    latest = sorted(
        ((time, id) for it in projects for id, time in reversed(it.sessions.items())),
        key=lambda it: it[0],
        reverse=True,
    )
    for session in map(state.sessions.__getitem__, dict.fromkeys(id for _, id in latest)):
        if session.quarantined or not _may_show(store, session.class_):
            continue
        turns = [
            replace(turn, untrusted=session.distrusts(turn))
            for turn in store.logs.turns(dict.fromkeys([session.turns[0], *session.turns[-LAST_TURNS:]]))
            if turn.project in own and not turn.erased and not state.is_outdated(turn)
            if turn.turn not in session.rewound
        ]
        if turns:
            yield brief.PastSession(state.short_id(session.id), turns)


def _may_show(store: Store, class_: Class) -> bool:
    return class_ != "secret" and CLASS_RANK[class_] <= CLASS_RANK[store.settings.index.max_class]
