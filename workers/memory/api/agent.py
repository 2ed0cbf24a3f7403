"""Serves `agent.sock`: what an agent's host may ask."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from boxmaker.bxcore import times
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.process.log import log, runbook
from boxmaker.bxcore.protocol import messages as ask
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.messages import MOST_HITS, Hit, Reply
from boxmaker.bxcore.protocol.records import LoggedHit, LoggedRecall
from boxmaker.bxcore.text import digest, shortened, without_private
from boxmaker.workers.memory import recall, sanitizer
from boxmaker.workers.memory.actions import (
    briefing,
    conversations,
    reading,
    repeats,
    retiring,
    sharing,
    turns,
    writing,
)
from boxmaker.workers.memory.recall.interface import Found, Query
from boxmaker.workers.memory.rules import block, entries, quoting
from boxmaker.workers.memory.state.sessions import Session
from boxmaker.workers.memory.store import disputes
from boxmaker.workers.memory.store.commit import Store
from boxmaker.workers.memory.store.files import EntriesFile

LONGEST_QUERY = 2000  # characters
SECRET_MARGIN = 8000  # masked before the cut, which could otherwise leave half a key

MOST_CAUSES, LONGEST_CAUSE = 20, 300  # kept for one session; characters
MOST_SIMILAR, SIMILAR_LENGTH = 3, 200


class AgentApi:
    def __init__(self, store: Store, index: recall.RecallEngine) -> None:
        self._store = store
        self._index = index
        self._logged: dict[str, str] = {}  # each file's content when its excluded entries were last logged

    async def answer(self, line: bytes) -> Reply:
        try:
            request = wire.decode(line, ask.AgentRequest)
        except Failure as failure:
            self.salvage_labels(line)
            raise Failure(failure.code, sanitizer.mask(failure.text)) from None
        if isinstance(request, ask.Block):
            return self.block()
        if isinstance(request, ask.Brief):
            return await self._brief(request)
        session = turns.enter(self._store, request)
        try:
            return await self._in_session(request, session)
        finally:
            self._store.save_labels(session)  # nothing to do if a record has carried them

    def block(self) -> Reply:
        store, honcho = self._store, self._store.settings.honcho
        for file in (store.soul, *store.identity.values()):
            file.look()
        soul = block.soul(store.soul.content)
        waiting = block.waiting_line(len(store.state.queue.staged), len(store.state.queue.diverted))
        sections = [soul, *map(self._section, store.identity.values()), waiting]
        fleet = True if honcho and honcho.workspaces.fleet else None
        return Reply(ok=True, text="\n\n".join(filter(None, sections)) + "\n", sections=sections, fleet=fleet)

    async def search(self, query: Query) -> Found:
        if query.limit > MOST_HITS:
            raise Failure(Code.TOO_LARGE, f"`limit` may be at most {MOST_HITS}")
        text = without_private(query.text)[: LONGEST_QUERY + SECRET_MARGIN]
        query.text = sanitizer.mask(text)[:LONGEST_QUERY]
        await self._notice_edited_notes()
        return await self._index.search(query)

    async def _notice_edited_notes(self) -> None:
        self._store.notes.look()
        if self._store.notes.changed_at is not None:
            try:
                await self._store.settle([self._store.notes])
            except (OSError, Failure):
                self._store.notes.read()  # a file that cannot be read is an error; a full disk is not

    def _section(self, file: EntriesFile) -> str:
        if self._logged.get(file.name) is not file.content:
            self._logged[file.name] = file.content
            for rule in filter(None, map(self._store.state.entries.broken_rule, file.entries)):
                if rule != entries.UNDECODED:
                    pointer = runbook("memory-entry-excluded")
                    log(f"an entry of {file.name} was left out of the block by the rule {rule}{pointer}")
        limit, disputed = self._store.limits[file.name], disputes.of_entries(self._store, file)
        rule_of = self._store.state.rule_against
        return block.section(file.name, file.entries, limit, file.undecoded_line, disputed, rule_of)

    async def _brief(self, request: ask.Brief) -> Reply:
        store, session = self._store, None
        if request.session:
            mark = ask.Mark(session=request.session, class_=request.class_, untrusted=request.untrusted)
            session = turns.enter(store, replace(mark, project=request.project))
            store.save_labels(session)
        project = session.project if session else request.project
        await self._notice_edited_notes()
        made = briefing.compose(store, store.state.names_of(project, request.project_aliases), request.loaded)
        _, notes, told = made
        if session and (notes or told):
            for class_ in {note.class_ for note in notes} | {turn.class_ for turn in told}:
                session.rise(class_)
            store.save_labels(session)
            # So that a quarantine can name the sessions that were told its text.
            places = store.notes.positions
            shown = [LoggedHit("noted", note.session, places.get(note.id, 0), note.id) for note in notes]
            shown += {turn.session: LoggedHit("turn", turn.session, turn.turn) for turn in told}.values()
            self._log(session, shown, unasked=True)
        return made.reply()

    def salvage_labels(self, line: bytes) -> None:
        """Applies the labels of a request that cannot be decoded: its session may have read a web page."""
        if mark := wire.labels_in(line):
            with suppress(Failure, OSError):  # the request's own fault is the one to report
                self._store.save_labels(turns.enter(self._store, mark))

    async def _in_session(self, request: ask.InSession, session: Session) -> Reply:
        store = self._store
        match request:
            case ask.Memory():
                return await self._write(request, session)
            case ask.Retire():
                return await store.change(retiring.retire, session, request, files=[store.notes])
            case ask.ListFile():
                return await store.change(retiring.list_file, session, request, files=())
            case ask.ReportTurn():
                request.key = writing.stored_key(session, request.key)
                request.rewinds = [writing.stored_key(session, key) or "" for key in request.rewinds]
                return await turns.report(store, session, request)
            case ask.Share():
                return await store.change(sharing.share, session, request, files=())
            case ask.Recall():
                return await self._recall(request, session)
            case ask.Read():
                return await self._read(request, session)
            case ask.Mark(ended=True):
                session.has_ended = True
            case ask.Mark(cause=str(cause)) if session.untrusted:
                self._keep_cause(session, cause)
        trust = "untrusted" if session.untrusted else "trusted"
        return _with_labels(Reply(ok=True, text=f"this session is {session.class_} and {trust}"), session)

    async def _write(self, request: ask.Memory, session: Session) -> Reply:
        request.project, similar = session.project, None
        if request.similar and isinstance(request.args, ask.TakeNote) and not request.args.supersedes:
            with suppress(Failure):  # before the write, or the search would wait for the index to take it in
                similar = await self._similar(request.args.text, request.project, request.project_aliases)
        reply = await writing.submit(self._store, session, request)
        if similar:
            self._show(session, similar)
            self._log(session, similar, unasked=True)
        return replace(reply, hits=[hit for hit in similar if hit.id != reply.note]) if similar else reply

    async def _similar(self, text: str, project: str | None, aliases: list[str]) -> list[Hit]:
        own = self._store.state.names_of(project, aliases)
        query = Query(
            text=text,
            limit=4 * MOST_SIMILAR,
            projects=own,
            trusted_only=True,
            only_kind="noted",
            is_note=True,
        )
        return [
            replace(hit, text=quoting.inline(hit.text, SIMILAR_LENGTH))
            for hit in (await self.search(query)).hits
            if hit.class_ != "secret" and not hit.dropped and (hit.project is None or hit.project in own)
        ][:MOST_SIMILAR]

    async def _recall(self, request: ask.Recall, session: Session) -> Reply:
        # A prompt comes here before its turn does, and a cause or a later query may repeat its secrets.
        [text] = await turns.masked(session, [without_private(request.query)])
        query = Query(
            text=text,
            limit=request.limit,
            session=session.id,
            projects=self._store.state.names_of(session.project, request.project_aliases),
            known=frozenset(request.known),
            trusted_only=request.trusted_only,
            spared=self._own_sessions(
                request.own if request.trusted_only and not request.automatic else None
            ),
            automatic=request.automatic,
        )
        found = await self.search(query)
        self._show(session, found.hits)
        if not request.automatic or any(hit.kind == "noted" for hit in found.hits):
            asked = None if query.automatic or request.private else query.text
            self._log(session, found.hits, query=asked, automatic=query.automatic)
        reply = Reply(ok=True, text=found.text, hits=found.hits)
        if request.automatic and (number := repeats.notice(self._store, session, query.text)):
            reply.repeated = number
            reply.text = f"{found.text}\n\n{repeats.hint(number)}" if found.hits else repeats.hint(number)
        return _with_labels(reply, session)

    async def _read(self, request: ask.Read, session: Session) -> Reply:
        await self._notice_edited_notes()
        reply, hits = await reading.read(self._store, request, self._own_sessions(request.own))
        self._show(session, hits)
        if request.page == 1:
            self._log(session, hits)
        return _with_labels(reply, session)

    def _own_sessions(self, prefix: str | None) -> frozenset[str]:
        """Names the sessions of a host that is never trusted, and may still see what it has noted."""
        sessions = self._store.state.sessions
        own = [id for id in sessions if id.startswith(prefix)] if prefix else []
        return frozenset(id for id in own if not sessions[id].quarantined)

    def _show(self, session: Session, hits: list[Hit]) -> None:
        """A session takes the labels of what it is shown."""
        for hit in hits:
            session.rise(hit.class_, hit.untrusted)
        if tainted := next((hit for hit in hits if hit.untrusted), None):
            self._keep_cause(session, f"recalled untrusted text of the session {tainted.session}")

    def _log(self, session: Session, hits: Sequence[Hit | LoggedHit], **how: Any) -> None:
        logged = [LoggedHit(hit.kind, hit.session, hit.record, hit.id) for hit in hits]
        recalled = LoggedRecall(time=times.now(), session=session.id, hits=logged, **how)
        self._store.recalls.append(replace(recalled, untrusted=session.untrusted, project=session.project))

    def _keep_cause(self, session: Session, cause: str) -> None:
        [masked] = sanitizer.mask_together([cause[: LONGEST_CAUSE + SECRET_MARGIN]], session.secrets)
        cause = shortened(masked, LONGEST_CAUSE)
        if digest(cause) in self._store.state.history.forgotten:  # a transcript still has it, as may a fork's
            cause = cause.partition(":")[0] * (":" in cause)
        known = conversations.causes(self._store, session)
        if cause and len(known) < MOST_CAUSES and all(cause != it.text for it in known):
            self._store.save_labels(session, cause)


def _with_labels(reply: Reply, session: Session) -> Reply:
    return replace(reply, class_=session.class_, untrusted=session.untrusted)
