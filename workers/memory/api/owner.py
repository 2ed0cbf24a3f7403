"""Handles the owner's requests, which the supervisor passes on from `admin.sock`."""

from contextlib import suppress

from boxmaker.bxcore.errors import Failure
from boxmaker.bxcore.protocol import owner as ask
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.learning import AcceptRule, DiscardRule, ListRules
from boxmaker.bxcore.protocol.messages import OWNER, Memory, Reply, TakeNote
from boxmaker.bxcore.protocol.views import Coverage
from boxmaker.workers.memory import recall, sanitizer
from boxmaker.workers.memory.actions import (
    briefing,
    conversations,
    forgetting,
    lookup,
    provenance,
    putting_back,
    queries,
    reading,
    retiring,
    review,
    rulebook,
    trusting,
    withdrawing,
    writing,
)
from boxmaker.workers.memory.api.agent import AgentApi
from boxmaker.workers.memory.recall.interface import Query
from boxmaker.workers.memory.store.commit import Store

_READS_THE_FILES = (ask.ListNotes, ask.ShowNote, ask.ShowFiles, ask.Why, ask.TakeCheckpoint)


class OwnerApi:
    def __init__(self, store: Store, index: recall.RecallEngine, agent: AgentApi) -> None:
        self._store = store
        self._index = index
        self._agent = agent
        self._forgetter = forgetting.Forgetter(store)

    async def answer(self, request: ask.OwnerRequest) -> Reply:
        store = self._store
        if isinstance(request, _READS_THE_FILES):
            await store.settle()
        elif isinstance(request, ask.OwnerQuery | ask.ShowBrief | ask.ReadText):
            with suppress(OSError, Failure):  # it is served even when a file or the disk is in trouble
                await store.settle()
        match request:
            case ask.Show():
                return Reply(ok=True, text=self._agent.block().text)
            case ask.ShowBrief():
                project = request.project and lookup.find_project(store, request.project)
                return briefing.compose(store, store.state.names_of(project, request.project_aliases)).reply()
            case ask.ReadText():
                return (await reading.read(store, request))[0]
            case ask.Search():
                return await self._search(request)
            case ask.Write():
                project = request.project and sanitizer.mask(lookup.find_project(store, request.project))
                owner = store.state.sessions.enter(OWNER)
                write = Memory(session=OWNER, args=request.args, project=project)
                reply = await writing.submit(store, owner, write)
                is_note = isinstance(request.args, TakeNote)
                return briefing.with_pin_warning(store, reply, owner.last_note if is_note else None)
            case ask.PutBack():
                return await putting_back.put_back(store, request)
            case ask.QuarantineSession():
                return await withdrawing.quarantine(store, request)
            case ask.Forget():
                reply = await self._forgetter.forget(request)
                if reply.edit:
                    await self._index.purge()
                return reply
            case ask.Undo():
                if session := lookup.find_edit(store, request.id).lifts:
                    return await withdrawing.quarantine(store, ask.QuarantineSession(session))
                return await store.change(review.undo, request.id)
            case ask.Accept():
                return await store.change(review.accept, request.id)
            case ask.Reject():
                return await store.change(review.reject, request.id)
            case ask.Trust():
                return await store.change(trusting.trust, request)
            case ask.DecideSession():
                return await trusting.decide_session(store, request)
            case ask.Pin():
                reply = await store.change(review.pin, request.id, request.pinned)
                return briefing.with_pin_warning(store, reply, lookup.find_note(store, request.id).id)
            case ask.Promote():
                return await store.change(review.promote, request.id, request.file)
            case AcceptRule():
                return await store.change(rulebook.accept, request)
            case DiscardRule():
                return await store.change(rulebook.discard, request.id)
            case ask.Leave():
                return await store.change(review.leave, request.id)
            case ask.Withdraw():
                return await store.change(retiring.withdraw, request.id)
            case ask.Discard():
                return await store.change(review.discard, request.id)
        return wire.report(await self._query(request))

    async def _query(self, request: ask.OwnerQuery) -> object:
        store = self._store
        match request:
            case ask.Log():
                return queries.last_edits(store, request.last, request.skip)
            case ask.Diff():
                return lookup.find_edit(store, request.id)
            case ask.FindUndone():
                return {id: by for id in request.ids if (by := store.state.history.undone.get(id))}
            case ask.ListWaiting():
                return queries.waiting(store, request.page)
            case ask.ListReview():
                return conversations.review(store, request.page, request.withheld)
            case ask.ListSessions():
                return conversations.list_sessions(store, request)
            case ask.ShowSession():
                return conversations.conversation(store, request.id, request.page)
            case ask.ListNotes():
                return queries.list_notes(store, request)
            case ask.BrowseNotes():
                return queries.browse_notes(store, request)
            case ask.ShowNote():
                return queries.note_view(store, request.id)
            case ask.ShowFiles():
                return [queries.file_view(store, name) for name in store.identity]
            case ask.ShowLineages():
                return putting_back.lineages(store, request.forgotten_only)
            case ask.ListProjects():
                return queries.projects(store, request)[request.page]
            case ask.ShowActivity():
                return queries.activity(store, request.days)
            case ask.ListImports():
                return queries.imports(store)[request.page]
            case ListRules():
                return rulebook.listing(store, request)
            case ask.Why():
                return await provenance.why(store, request.text)
            case ask.TakeCheckpoint():
                await store.logs.scrub()  # a backup must not hold what was forgotten
                return queries.checkpoint(store)

    async def _search(self, request: ask.Search) -> Reply:
        since = request.since and writing.moment(request.since, "since")
        session = request.session
        with suppress(Failure):  # an unknown one just finds nothing
            session = session and lookup.whole_session_id(self._store, session)
        query = Query(
            text=request.query,
            limit=request.limit,
            since=since,
            until=request.until and writing.moment(request.until, "until"),
            only_projects=None
            if request.project is None
            else lookup.projects_called(self._store, request.project, request.project_aliases),
            only_session=session,
            only_kind=request.kind,
        )
        found = await self._agent.search(query)
        is_narrowed = request.since or request.until or request.session or request.kind
        entries = [] if is_narrowed else lookup.entries_about(self._store, query.text)
        return Reply(ok=True, text=found.text, hits=found.hits, data=Coverage(found.is_complete, entries))
