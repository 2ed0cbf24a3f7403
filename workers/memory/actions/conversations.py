"""Sessions as the owner sees them: listed, opened, and with what of theirs waits for review."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from boxmaker.bxcore.protocol import views
from boxmaker.bxcore.protocol.owner import ListSessions
from boxmaker.bxcore.protocol.records import Labelled
from boxmaker.bxcore.text import shortened
from boxmaker.workers.memory import sanitizer
from boxmaker.workers.memory.actions import lookup, queries
from boxmaker.workers.memory.store.commit import Store
from boxmaker.workers.memory.store.sessions import Session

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
    """A page of its turns. Its edits come with the turns in which they were made."""
    session = lookup.find_session(store, id)
    turns = [replace(it, untrusted=session.distrusts(it)) for it in store.logs.turns(session.turns[page])]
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
    for id in state.unreviewed:
        waiting[state.notes[id].session].append(id)
    for staged in queries.staged_views(store):
        waiting[staged.session].append(staged)
    reviews = []
    for id, items in list(waiting.items())[page]:
        session = state.sessions.get(id) or Session(id, "private")
        writes = [_waiting_write(store, session, item) for item in items[:MOST_WRITES]]
        unshown = [
            state.last_change(it) if isinstance(it, str) else state.staged[it.id].seq
            for it in items[MOST_WRITES:]
        ]
        through = min(unshown, default=store.logs.head + 1) - 1
        reviews.append(
            views.SessionReview(_view(store, session), causes(store, session), writes, len(unshown), through)
        )
    return reviews


def _waiting_write(store: Store, session: Session, item: views.StagedView | str) -> views.WaitingWrite:
    state = store.state
    if isinstance(item, views.StagedView):
        before = state.staged[item.id].after_turn
        return views.WaitingWrite(
            staged=item, prompt=_prompt(store, session.turns[before : before + 1], PROMPT)
        )
    note = state.notes[item]
    return views.WaitingWrite(
        note=queries.note_view(store, item),
        replaces=state.notes.get(note.supersedes or ""),
        flag=sanitizer.flag(note.text),
        prompt=_prompt(store, [state.turn_behind(note)], PROMPT),
    )


def _prompt(store: Store, seqs: Sequence[int], length: int) -> str:
    """The first prompt among these turns."""
    prompts = (turn.user for seq in seqs for turn in store.logs.turns([seq]) if turn.user.strip())
    return shortened(next(prompts, ""), length)


def _view(store: Store, session: Session, titled: bool = True) -> views.SessionView:
    return views.SessionView(
        id=session.id,
        class_=session.class_,
        untrusted=session.untrusted,
        quarantined=session.quarantined,
        project=session.project,
        turns=len(session.turns),
        edits=len(session.edits),
        last=session.last,
        title=_prompt(store, session.turns[:3], TITLE) if titled else "",
        vouched=bool(session.vouched),
    )
