"""The owner's requests, which the supervisor passes on from `admin.sock`."""

from boxmaker.bxcore import owner_requests as ask
from boxmaker.bxcore import times, wire
from boxmaker.bxcore.errors import Failure
from boxmaker.bxcore.messages import OWNER, Reply
from boxmaker.workers.memory import forgetting, inspection, quarantine, recall, review, writing
from boxmaker.workers.memory.agent import AgentDesk
from boxmaker.workers.memory.searchable import Query
from boxmaker.workers.memory.store import Store


class OwnerDesk:
    def __init__(self, store: Store, index: recall.Recall, agent: AgentDesk) -> None:
        self._store = store
        self._index = index
        self._agent = agent

    async def answer(self, request: ask.OwnerRequest) -> Reply:
        store = self._store
        match request:
            case ask.Show():
                return Reply(ok=True, text=self._agent.block())
            case ask.Search():
                return await self._search(request)
            case ask.Write():
                await writing.settle(store, writing.files_for(store, request.args))
                return writing.write(store, writing.Write(store.history.session(OWNER), request.args))
            case ask.QuarantineSession():
                return await quarantine.quarantine(store, request.session, request.dry_run)
            case ask.Forget():
                reply = await forgetting.forget(store, request)
                if reply.edit:
                    await self._index.purge()
                return reply
            case ask.Log() | ask.Diff() | ask.ListWaiting() | ask.ListSessions() | ask.ShowSession():
                await writing.settle_if_possible(store)
                return wire.report(self._look_up(request))
        await writing.settle(store, store.files)
        return await self._on_settled_files(request)

    def _look_up(
        self, request: ask.Log | ask.Diff | ask.ListWaiting | ask.ListSessions | ask.ShowSession
    ) -> object:
        store = self._store
        match request:
            case ask.Log():
                return store.logs.edits(
                    list(store.history.edits.values())[-request.last :] if request.last else []
                )
            case ask.Diff():
                return inspection.find_edit(store, request.id)
            case ask.ListWaiting():
                return inspection.waiting(store)
            case ask.ListSessions():
                return inspection.list_sessions(store, request.ids)
            case ask.ShowSession():
                return inspection.conversation(store, request.id)

    async def _on_settled_files(self, request: ask.OwnerRequest) -> Reply:
        store = self._store
        match request:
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
            case ask.ListNotes():
                return wire.report(inspection.list_notes(store, request.start, request.limit))
            case ask.Why():
                return wire.report(await inspection.why(store, request.text))
            case ask.TakeCheckpoint():
                return wire.report(inspection.checkpoint(store))
        raise AssertionError(request)

    async def _search(self, request: ask.Search) -> Reply:
        try:
            since = request.since and times.stamp(times.parse(request.since))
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
