"""Gathers what a project's brief is made from."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest
from operator import itemgetter

from msgspec.structs import replace

from boxmaker.bxcore.protocol.messages import CLASS_RANK, Class, Reply
from boxmaker.bxcore.protocol.records import Turn
from boxmaker.bxcore.text import folded
from boxmaker.workers.memory.rules import brief
from boxmaker.workers.memory.rules.block import MOST_REMARKS
from boxmaker.workers.memory.state.sessions import ProjectState, Session, credible
from boxmaker.workers.memory.store import disputes
from boxmaker.workers.memory.store.commit import Store

CANDIDATES = 100  # notes of each kind: more than a brief can hold
SESSIONS, MOST_READ = 3, 40  # of real work; in the search for those
FIRST_TURNS, LAST_TURNS = 3, 8


def compose(store: Store, names: frozenset[str], loaded: Iterable[str] = ()) -> brief.Briefing:
    """Returns the brief of the project with these names; with none, of what belongs to no project."""
    own, projects = _projects(store, names)
    sessions, silent_turns = _last_sessions(store, projects, own)
    untrusted_notes = sum(len(project.untrusted) for project in projects)
    listings = (each for file in loaded for each in store.state.withdrawals.listings.get(file, {}).values())
    known = [id for each in listings if each.project in (*own, None) for id in each.notes]
    standing = list(_standing(store, projects, own, known))
    return brief.compose(standing, sessions, untrusted_notes, silent_turns)


def with_pin_warning(store: Store, reply: Reply, id: str | None) -> Reply:
    """Tells the owner, who has pinned or corrected the note `id`, if a brief lacks room for pinned ones."""
    if not ((note := store.state.notes.get(id or "")) and note.pinned):
        return reply
    with_pins = [name for name, project in store.state.projects.items() if project.pinned]
    for name in [note.project] if note.project else with_pins:
        own, projects = _projects(store, store.state.names_of(name))
        if crowded_out := brief.fit_pinned(_standing(store, projects, own))[1]:
            where = f"the brief of {name}" if name else "a brief"
            warning = f"{where} has no room for {', '.join(crowded_out)}; unpin or shorten a note"
            return replace(reply, text=f"{reply.text}, but a pinned note does not fit: {warning}")
    return reply


def _projects(store: Store, names: frozenset[str]) -> tuple[frozenset[str | None], list[ProjectState]]:
    own: frozenset[str | None] = names or frozenset([None])
    return own, [store.state.projects[name] for name in sorted(own, key=str) if name in store.state.projects]


def _standing(
    store: Store, projects: list[ProjectState], own: frozenset[str | None], known: Iterable[str] = ()
) -> Iterator[brief.StandingNote]:
    """Yields the notes by merit, one of each set of copies, and none whose words the agent has already."""
    state = store.state
    loaded = (state.notes[id].text for id in known if id in state.notes)
    chosen = dict.fromkeys(map(folded, chain(loaded, *state.entries.by_file.values())), "")

    def is_standing(id: str) -> bool:
        note = state.notes[id]
        holds = _may_show(store, note.class_) and not (state.successor(id) or id in store.withheld)
        return holds and chosen.setdefault(folded(note.text), id) == id

    def fit(ids: Iterable[str]) -> list[str]:
        return list(islice(filter(is_standing, ids), CANDIDATES))

    everywhere = (*projects, state.projects[None])
    pinned = [id for project in everywhere for id in fit(project.pinned)]
    recalled = store.recalls.most_used([*own, None])
    used = fit(id for id in recalled if any(id in project.notes for project in projects))
    arrived = [id for project in projects for id in fit(reversed(project.notes))]
    newest = sorted(arrived, key=lambda id: state.notes[id].time, reverse=True)
    in_force = (
        id
        for id, note in state.learning.memories.items()
        if any(id in project.notes for project in (everywhere if note.kind == "rule" else projects))
    )
    learnt = list(filter(is_standing, in_force))
    remarks = 0
    for id in dict.fromkeys(filter(None, chain(pinned, learnt, *zip_longest(used, newest)))):
        remark = disputes.remark_on(store, id) if remarks < MOST_REMARKS else ""
        remarks += bool(remark)
        yield brief.StandingNote(state.notes[id], remark)


def _last_sessions(
    store: Store, projects: list[ProjectState], own: frozenset[str | None]
) -> tuple[list[brief.PastSession], int]:
    """Finds the last sessions, and counts the turns of those of which not even the id may be shown."""
    found: dict[str, brief.PastSession] = {}
    silent_turns = real = 0
    for id, _ in heapq.merge(*(each.latest_first() for each in projects), key=itemgetter(1), reverse=True):
        session = store.state.sessions[id]
        if real == SESSIONS or len(found) == MOST_READ:
            break
        if id in found or session.is_scripts or not _may_show(store, session.class_):
            continue
        speaks = session.vouched or any(id in project.speaking for project in projects)
        is_in_order = not any(id in project.out_of_order for project in projects)
        turns = _ends(store, session, own, is_in_order) if speaks and not session.quarantined else []
        if any(turn.user or turn.reply for turn in turns):
            found[id] = brief.PastSession(store.state.sessions.short_id(id), turns, store.state.handover(id))
            real += found[id].weight == brief.WORK_TOPICS
        elif session.untrusted:
            silent_turns += len(session.turns)
    return [past for past in found.values() if past.weight], silent_turns


def _ends(store: Store, session: Session, own: frozenset[str | None], is_in_order: bool) -> list[Turn]:
    """Reads a session's first and last turns by time, and leaves out what may not be shown."""
    seqs = list(session.turns)
    if not is_in_order:
        seqs = [turn.seq for turn in sorted(store.logs.turns(seqs), key=lambda turn: credible(turn.time))]
    turns = []
    for turn in store.logs.turns(dict.fromkeys([*seqs[:FIRST_TURNS], *seqs[-LAST_TURNS:]])):
        labels = store.state.labels_of(turn)
        is_scripts = session.scripted and turn.untrusted and not turn.from_owner
        if is_scripts or turn.project not in own or labels.withdrawn or labels.superseded_by:
            continue
        if labels.untrusted:
            turn = replace(turn, user=turn.user * labels.owners_words, reply=None, files=[], branch=None)
        turns.append(replace(turn, untrusted=labels.untrusted))
    return turns


def _may_show(store: Store, class_: Class) -> bool:
    return class_ != "secret" and CLASS_RANK[class_] <= CLASS_RANK[store.settings.index.max_class]
