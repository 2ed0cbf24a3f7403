"""Sessions as the owner sees them: listed, opened, and with what of theirs waits for review."""

import re
from bisect import bisect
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
MOST_WRITES, MOST_TURNS = 200, 50  # of one session in one review
QUOTED = 4  # words in a row, from which a turn counts as quoting a flagged write


def list_sessions(store: Store, request: ListSessions) -> list[views.SessionView]:
    known = store.state.sessions
    sessions = (
        list(known.values()) if request.ids is None else [known[id] for id in request.ids if id in known]
    )
    if request.project:
        names = lookup.projects_called(store, request.project, request.project_aliases)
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
    return [
        views.Cause(mark.seq, mark.time, mark.cause, bisect(session.turns, mark.seq) + 1)
        for mark in marks
        if isinstance(mark, Labelled) and mark.cause
    ]


def review(store: Store, page: slice, withheld: bool) -> list[views.SessionReview]:
    state = store.state
    waiting: defaultdict[str, list[views.StagedView | str]] = defaultdict(list)
    for id in state.queue.unreviewed:
        waiting[state.notes[id].session].append(id)
    for staged in queries.staged_views(store):
        waiting[staged.session].append(staged)
    sessions = [
        state.sessions.get(id) or Session(id)
        for id in {*waiting, *(state.withheld_sessions() if withheld else ())}
    ]
    # By their start, so that no decision changes their order.
    sessions.sort(key=lambda session: (min([*session.turns[:1], *session.edits[:1]], default=0), session.id))
    return [_session_review(store, session, waiting[session.id]) for session in sessions[page]]


def _session_review(
    store: Store, session: Session, items: list[views.StagedView | str]
) -> views.SessionReview:
    writes = [_waiting_write(store, item) for item in items[:MOST_WRITES]]
    turns = untrusted_turns(store, session)
    return views.SessionReview(
        session=_view(store, session),
        causes=causes(store, session),
        writes=writes,
        more=len(items) - len(writes),
        turns=judged_turns(store, session, turns[:MOST_TURNS]),
        more_turns=len(turns[MOST_TURNS:]),
    )


def untrusted_turns(store: Store, session: Session) -> list[int]:
    """Lists the turns that are left for the owner to trust."""
    first = 0 if session.doubted else _trusted_opening(store, session)
    return [] if session.quarantined else [seq for seq in session.turns[first:] if seq > session.vouched]


def judged_turns(store: Store, session: Session, seqs: Iterable[int]) -> list[views.WaitingTurn]:
    """Flags each turn that matches a rule, or that quotes a write which did."""
    flagged = [edit for edit in store.logs.edits(session.edits) if edit.flag]
    quotes = {run: edit.flag for edit in flagged for note in edit.notes_added for run in _runs(note.text)}

    def flag(turn: Turn) -> str | None:
        said = f"{'' if turn.from_owner else turn.user}\n{turn.reply or ''}"
        quoted = (quotes[run] for run in _runs(said if quotes else "") if run in quotes)
        return next(quoted, None) or sanitizer.flag(said)

    return [views.WaitingTurn(turn, flag(turn)) for turn in store.logs.turns(seqs) if not turn.erased]


def _runs(text: str) -> Iterable[tuple[str, ...]]:
    words = re.findall(r"\w+", text.casefold())
    return zip(*(words[start:] for start in range(QUOTED)), strict=False)


def _trusted_opening(store: Store, session: Session) -> int:
    """Counts the turns that came before it read anything. A session's label never falls again."""
    return bisect(
        session.turns, False, key=lambda seq: any(turn.untrusted for turn in store.logs.turns([seq]))
    )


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
    trusted = _trusted_opening(store, session) if titled and session.untrusted else len(session.turns)
    handover = store.state.handover(session.id) if titled else None
    return views.SessionView(
        id=session.id,
        class_=session.class_,
        untrusted=session.untrusted,
        quarantined=session.quarantined,
        project=session.project,
        turns=len(session.turns),
        edits=len(session.edits),
        last=session.last,
        title=handover.title if handover else _first_prompt(opening, TITLE) if titled else "",
        handover=handover,
        vouched=bool(session.vouched),
        lost_trust_in=trusted + 1 if trusted < len(session.turns) else None,
        rewound=session.rewound,
    )
