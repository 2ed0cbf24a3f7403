"""Sessions as the owner sees them: listed, opened, and with what of theirs waits for review."""

from collections import defaultdict
from collections.abc import Iterable

from boxmaker.bxcore.protocol import views
from boxmaker.bxcore.protocol.owner import ListSessions
from boxmaker.bxcore.protocol.records import Labelled, Turn
from boxmaker.bxcore.text import shortened
from boxmaker.workers.memory import sanitizer
from boxmaker.workers.memory.actions import lookup, queries
from boxmaker.workers.memory.state.sessions import Session
from boxmaker.workers.memory.store.commit import Store

TITLE, PROMPT = 100, 400  # characters
MOST_WRITES = 200  # of one session in one review


def list_sessions(store: Store, request: ListSessions) -> list[views.SessionView]:
    known = store.state.sessions
    sessions = (
        list(known.values()) if request.ids is None else [known[id] for id in request.ids if id in known]
    )
    if request.project:
        names = lookup.projects_called(store, request.project)
        sessions = [session for session in sessions if session.project in names]
    if request.newest_first:
        sessions.sort(key=lambda session: session.last, reverse=True)
    return [_view(store, session, request.titles) for session in sessions[request.page]]


def conversation(store: Store, id: str, page: slice) -> views.Conversation:
    """Returns a page of its turns. Its edits come with the turns in which they were made."""
    session = lookup.find_session(store, id)
    turns = list(map(store.state.as_it_stands, store.logs.turns(session.turns[page])))
    is_last = page.stop is None or page.stop > len(session.turns)
    after = session.turns[min(page.start, len(session.turns)) - 1] if page.start and session.turns else 0
    until = store.logs.head if is_last else session.turns[page.stop - 1] if page.stop else 0
    seqs = [seq for seq in session.edits if after < seq <= until and page.start <= len(session.turns)]
    return views.Conversation(
        _view(store, session), turns, store.logs.edits(seqs), causes(store, session), list(session.rewound)
    )


def causes(store: Store, session: Session) -> list[views.Cause]:
    marks = store.logs.read(session.causes)
    return [views.Cause(it.seq, it.time, it.cause) for it in marks if isinstance(it, Labelled) and it.cause]


def review(store: Store, page: slice) -> list[views.SessionReview]:
    state = store.state
    waiting: defaultdict[str, list[views.StagedView | str]] = defaultdict(list)
    for id in state.queue.unreviewed:
        waiting[state.notes[id].session].append(id)
    for staged in queries.staged_views(store):
        waiting[staged.session].append(staged)
    reviews = []
    for id, items in list(waiting.items())[page]:
        session = state.sessions.get(id) or Session(id)
        writes = [_waiting_write(store, item) for item in items[:MOST_WRITES]]
        unshown = [
            state.notes.last_change(item) if isinstance(item, str) else state.queue.staged[item.id].seq
            for item in items[MOST_WRITES:]
        ]
        through = min(unshown, default=store.logs.head + 1) - 1
        reviews.append(
            views.SessionReview(_view(store, session), causes(store, session), writes, len(unshown), through)
        )
    return reviews


def _waiting_write(store: Store, item: views.StagedView | str) -> views.WaitingWrite:
    state = store.state
    if isinstance(item, views.StagedView):
        turns = store.turns_behind(state.queue.staged[item.id].seq)
        return views.WaitingWrite(staged=item, prompt=_first_prompt(turns, PROMPT))
    note = state.notes[item]
    return views.WaitingWrite(
        note=queries.note_view(store, item),
        replaces=state.notes.get(note.supersedes or ""),
        flag=sanitizer.flag(note.text),
        prompt=_first_prompt(store.turns_behind(item), PROMPT),
    )


def _first_prompt(turns: Iterable[Turn], length: int) -> str:
    return shortened(next((turn.user for turn in turns if turn.user.strip()), ""), length)


def _view(store: Store, session: Session, titled: bool = True) -> views.SessionView:
    opening = (turn for seq in session.turns[:3] for turn in store.logs.turns([seq]))
    return views.SessionView(
        id=session.id,
        class_=session.class_,
        untrusted=session.untrusted,
        quarantined=session.quarantined,
        project=session.project,
        turns=len(session.turns),
        edits=len(session.edits),
        last=session.last,
        title=_first_prompt(opening, TITLE) if titled else "",
        vouched=bool(session.vouched),
    )
