"""Storing a turn of a conversation."""

from bisect import bisect

import trio

from boxmaker.bxcore import times
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.messages import Reply, ReportTurn
from boxmaker.bxcore.protocol.records import Turn
from boxmaker.bxcore.text import without_private
from boxmaker.workers.memory import sanitizer
from boxmaker.workers.memory.actions import writing
from boxmaker.workers.memory.store.commit import Store, new_delivery_id
from boxmaker.workers.memory.store.logs import TURN
from boxmaker.workers.memory.store.sessions import Session

INLINE_MASK = 50_000  # longer turns are masked in a thread, so that others are served meanwhile


async def report(store: Store, session: Session, request: ReportTurn) -> Reply:
    sent = without_private(request.user), request.reply or "", request.speaker or "", *request.files
    request.project = session.project  # as of now: another request may name another meanwhile
    is_long = sum(map(len, sent)) > INLINE_MASK
    masked = await trio.to_thread.run_sync(_masked, sent) if is_long else _masked(sent)
    return await store.change(_store_turn, session, request, masked, masked != sent, files=())


def _store_turn(
    store: Store, session: Session, request: ReportTurn, masked: tuple[str, ...], held_secret: bool
) -> Reply:
    key = writing.stored_key(session, request.key)
    if reply := writing.first_answer(store, key, request.imported):
        return reply
    user, answer, speaker, *files = masked
    if not (user.strip() or answer.strip()):
        raise Failure(Code.BAD_REQUEST, "bad request: the turn has no text")
    rewound = {store.state.keys.find(writing.stored_key(session, it) or "") for it in request.rewinds}
    honcho = store.settings.honcho
    turn = Turn(
        **session.stamp(writing.moment(request.time) or times.now(), key, request.project),
        turn=len(session.turns) + 1,
        user=user,
        reply=answer or None,
        speaker=speaker or (honcho.owner if honcho and request.from_owner else None),
        from_owner=request.from_owner,
        files=list(dict.fromkeys(files)),
        rewinds=[bisect(session.turns, seq) for seq in sorted(rewound) if store.logs.kinds[seq] == TURN],
        batch=request.batch,
        masked=held_secret,
        delivery=new_delivery_id(),
        sync=honcho is not None,
        imported=request.imported,
    )
    return writing.commit(store, turn)


def _masked(texts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(sanitizer.mask, texts))
