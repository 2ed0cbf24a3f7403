"""The owner's requests, which the supervisor passes on from `admin.sock`."""

from contextlib import suppress

from boxmaker.bxcore import times
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol import owner as ask
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.messages import OWNER, Reply
from boxmaker.bxcore.protocol.views import Coverage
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

_READS_THE_FILES = (ask.ListNotes, ask.Why, ask.TakeCheckpoint)
_READS_THE_LOGS = (ask.Log, ask.Diff, ask.ListWaiting, ask.ListSessions, ask.ShowSession)


class OwnerApi:
    def __init__(self, store: Store, index: recall.RecallEngine, agent: AgentApi) -> None:
        self._store = store
        self._index = index
        self._agent = agent

    async def answer(self, request: ask.OwnerRequest) -> Reply:
        store = self._store
        if isinstance(request, _READS_THE_FILES):
            await store.settle()
        elif isinstance(request, _READS_THE_LOGS):
            with suppress(OSError, Failure):  # it is served even when a file or the disk is in trouble
                await store.settle()

        match request:
            case ask.Show():
                return Reply(ok=True, text=self._agent.block().text)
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
                return await store.change(review.undo, request.id)
            case ask.Accept():
                return await store.change(review.accept, request.id)
            case ask.Reject():
                return await store.change(review.reject, request.id)
            case ask.Trust():
                return await store.change(review.trust, request.id)
            case ask.Promote():
                return await store.change(review.promote, request.id, request.file)
            case ask.Leave():
                return await store.change(review.leave, request.id)
            case ask.Discard():
                return await store.change(review.discard, request.id)
            case ask.Log():
                return wire.report(queries.last_edits(store, request.last, request.skip))
            case ask.Diff():
                return wire.report(lookup.find_edit(store, request.id))
            case ask.ListWaiting():
                return wire.report(queries.waiting(store, request.page))
            case ask.ListSessions():
                return wire.report(queries.list_sessions(store, request.ids, request.page))
            case ask.ShowSession():
                return wire.report(queries.conversation(store, request.id, request.page))
            case ask.ListNotes():
                return wire.report(queries.list_notes(store, request.page))
            case ask.Why():
                return wire.report(await provenance.why(store, request.text))
            case ask.TakeCheckpoint():
                return wire.report(queries.checkpoint(store))

    async def _search(self, request: ask.Search) -> Reply:
        try:
            since = request.since and times.restamp(request.since)
        except ValueError as error:
            raise Failure(Code.BAD_REQUEST, f"bad request: `since`: {error}") from None
        query = Query(
            text=request.query,
            limit=request.limit,
            since=since,
            only_project=request.project,
            only_session=request.session,
            only_kind=request.kind,
        )
        found = await self._agent.search(query)
        return Reply(ok=True, text=found.text, hits=found.hits, data=Coverage(found.is_complete))
