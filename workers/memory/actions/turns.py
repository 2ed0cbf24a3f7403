"""Stores a turn of a conversation."""

from bisect import bisect
from collections.abc import Sequence

import trio

from boxmaker.bxcore import times
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.messages import InSession, Reply, ReportTurn, is_reserved
from boxmaker.bxcore.protocol.records import Turn
from boxmaker.bxcore.text import has_private, without_private
from boxmaker.workers.memory import sanitizer
from boxmaker.workers.memory.actions import withdrawing, writing
from boxmaker.workers.memory.state.sessions import Session
from boxmaker.workers.memory.store.commit import Store, new_delivery_id
from boxmaker.workers.memory.store.logs import TURN

INLINE_MASK = 50_000  # longer turns are masked in a thread, so that others are served meanwhile


def enter(store: Store, request: InSession) -> Session:
    """Gives the session of an agent's request, with the labels and the project that the request names."""
    if is_reserved(request.session):
        raise Failure(Code.BAD_REQUEST, "bad request: the sessions `owner` and `job:*` are reserved")
    if request.session not in store.state.sessions and sanitizer.refuse(request.session):
        raise Failure(Code.BAD_REQUEST, "bad request: the session's id looks like a secret")
    session = store.state.sessions.enter(request.session, request.class_)
    session.rise(request.class_, request.untrusted)
    if request.project:
        session.project = sanitizer.mask(request.project)
    return session


async def report(store: Store, session: Session, request: ReportTurn) -> Reply:
    """Stores a turn whose `key` and `rewinds` are in the form that records have."""
    if has_private(request.user):  # which these may repeat
        request.reply, request.files = None, []
    names = request.speaker or "", request.branch or "", request.host or "", *request.files
    sent = without_private(request.user), request.reply or "", *names
    request.project = session.project  # as of now: another request may name another meanwhile
    safe = await masked(session, sent)
    files = None if request.rewinds else ()
    return await store.change(_store_turn, session, request, safe, safe != sent, files=files)


async def masked(session: Session, texts: Sequence[str]) -> tuple[str, ...]:
    """Masks the secrets of these texts in all of them, and those that the session has met before."""
    if sum(map(len, texts)) > INLINE_MASK:
        return await trio.to_thread.run_sync(sanitizer.mask_together, texts, session.secrets)
    return sanitizer.mask_together(texts, session.secrets)


def _store_turn(
    store: Store, session: Session, request: ReportTurn, texts: tuple[str, ...], held_secret: bool
) -> Reply:
    if reply := writing.first_answer(store, request.key, request.imported):
        return reply
    user, answer, speaker, branch, host, *files = texts
    if not (user.strip() or answer.strip()):
        raise Failure(Code.BAD_REQUEST, "bad request: the turn has no text")
    named = set(map(store.state.history.find_key, request.rewinds))
    rewound = [seq for seq in sorted(named) if store.logs.kinds[seq] == TURN]
    spoken, honcho = writing.moment(request.time), store.settings.honcho
    if rewound:  # before the turn, which a host sends again after a crash
        withdrawing.rewind(store, rewound)
    writes = None if request.imported else store.state.lineage.open_writes.get(session.id)
    turn = Turn(
        **session.stamp(spoken or times.now(), request.key, request.project),
        turn=len(session.turns) + 1,
        user=user,
        reply=answer or None,
        speaker=speaker or (honcho.owner if honcho and request.from_owner else None),
        from_owner=request.from_owner,
        files=list(dict.fromkeys(files)),
        branch=branch or None,
        host=host or None,
        rewinds=[bisect(session.turns, seq) for seq in rewound],
        writes=[seq for seq, time in writes.items() if time >= (spoken or "")] if writes else None,
        batch=request.batch,
        masked=held_secret,
        delivery=new_delivery_id(),
        sync=honcho is not None,
        imported=request.imported,
    )
    return writing.commit(store, turn)
