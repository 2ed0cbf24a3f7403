"""The owner's requests, which the supervisor passes on from `admin.sock`."""

from contextlib import suppress

from boxmaker.bxcore import times
from boxmaker.bxcore.errors import Failure
from boxmaker.bxcore.protocol import owner as ask
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.messages import OWNER, Reply
from boxmaker.workers.memory import recall
from boxmaker.workers.memory.actions import (
    forgetting,
    lookup,
    provenance,
    quarantine,
    queries,
    review,
    writing,
)
from boxmaker.workers.memory.api.agent import AgentApi
from boxmaker.workers.memory.recall.interface import Query
from boxmaker.workers.memory.store.commit import Store

_DECISIONS = (ask.Undo, ask.Accept, ask.Reject, ask.Trust, ask.Promote, ask.Leave, ask.Discard)
_NEEDS_EVERY_FILE = (*_DECISIONS, ask.ListNotes, ask.Why, ask.TakeCheckpoint)
_READS_THE_LOGS = (ask.Log, ask.Diff, ask.ListWaiting, ask.ListSessions, ask.ShowSession)


class OwnerApi:
    def __init__(self, store: Store, index: recall.RecallEngine, agent: AgentApi) -> None:
        self._store = store
        self._index = index
        self._agent = agent

    async def answer(self, request: ask.OwnerRequest) -> Reply:
        store = self._store
        if isinstance(request, _NEEDS_EVERY_FILE):
            await writing.settle(store, store.files)
        elif isinstance(request, _READS_THE_LOGS):
            with suppress(OSError, Failure):  # it is served even when a file or the disk is in trouble
                await writing.settle(store, store.files)

        match request:
            case ask.Show():
                return Reply(ok=True, text=self._agent.block())
            case ask.Search():
                return await self._search(request)
            case ask.Write():
                return await writing.submit(
                    store, writing.Submission(store.state.session(OWNER), request.args)
                )
            case ask.QuarantineSession():
                return await quarantine.quarantine(store, request.session, request.dry_run)
            case ask.Forget():
                reply = await forgetting.forget(store, request)
                if reply.edit:
                    await self._index.purge()
                return reply
            case ask.Undo():
                return review.undo(store, request.id)
            case ask.Accept():
                return review.accept(store, request.id)
            case ask.Reject():
                return review.reject(store, request.id)
            case ask.Trust():
                return review.trust(store, request.id)
            case ask.Promote():
                return review.promote(store, request.id, request.file)
            case ask.Leave():
                return review.leave(store, request.id)
            case ask.Discard():
                return review.discard(store, request.id)
            case ask.Log():
                return wire.report(queries.last_edits(store, request.last))
            case ask.Diff():
                return wire.report(lookup.find_edit(store, request.id))
            case ask.ListWaiting():
                return wire.report(queries.waiting(store))
            case ask.ListSessions():
                return wire.report(queries.list_sessions(store, request.ids))
            case ask.ShowSession():
                return wire.report(queries.conversation(store, request.id))
            case ask.ListNotes():
                return wire.report(queries.list_notes(store, request.start, request.limit))
            case ask.Why():
                return wire.report(await provenance.why(store, request.text))
            case ask.TakeCheckpoint():
                return wire.report(queries.checkpoint(store))

    async def _search(self, request: ask.Search) -> Reply:
        try:
            since = request.since and times.restamp(request.since)
        except ValueError as error:
            raise Failure("bad-request", f"bad request: `since`: {error}") from None
        query = Query(
            text=request.query,
            limit=request.limit,
            since=since,
            only_project=request.project,
            only_session=request.session,
            only_kind=request.kind,
        )
        found = await self._agent.search(query)
        return Reply(ok=True, text=found.text, hits=found.hits)
