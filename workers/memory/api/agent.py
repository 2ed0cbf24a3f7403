"""`agent.sock`: what an agent's host may ask."""

import re
from contextlib import suppress

import msgspec

from boxmaker.bxcore import times
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.process.log import log, runbook
from boxmaker.bxcore.protocol import messages as ask
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.messages import MOST_HITS, SESSION_PATTERN, Hit, Reply, is_reserved
from boxmaker.bxcore.protocol.records import LoggedHit, LoggedRecall
from boxmaker.bxcore.text import encodable
from boxmaker.workers.memory import recall, sanitizer
from boxmaker.workers.memory.actions import sharing, turns, writing
from boxmaker.workers.memory.recall.interface import Found, Query
from boxmaker.workers.memory.rules import block, entries
from boxmaker.workers.memory.store.commit import Store
from boxmaker.workers.memory.store.files import EntriesFile
from boxmaker.workers.memory.store.state import Session

LONGEST_QUERY = 2000  # characters
SECRET_MARGIN = 8000  # masked before the cut, which could otherwise leave half a key


# Inside a JSON string every quote has a backslash before it, so these match only fields.
_SENT_SESSION = re.compile(rf'"session"\s*:\s*"({SESSION_PATTERN})"'.encode())
_SENT_UNTRUSTED = re.compile(rb'"untrusted"\s*:\s*(?!\s|false|null)')
_SENT_CLASS = re.compile(rb'"class"\s*:\s*"(public|private|secret)"')


class AgentApi:
    def __init__(self, store: Store, index: recall.RecallEngine) -> None:
        self._store = store
        self._index = index
        self._sections: dict[str, tuple[str, str]] = {}

    async def answer(self, line: bytes) -> Reply:
        try:
            request = wire.decode(line, ask.AgentRequest)
        except Failure as failure:
            self.salvage_labels(line)
            raise Failure(failure.code, sanitizer.mask(failure.text)) from None
        if isinstance(request, ask.Block):
            return self.block()
        session = self._enter(request)
        try:
            return await self._in_session(request, session)
        finally:
            self._store.save_labels(session)  # nothing to do if a record has carried them

    def block(self) -> Reply:
        store, honcho = self._store, self._store.settings.honcho
        for file in (store.soul, *store.identity.values()):
            file.look()
        soul = encodable(store.soul.content.strip())
        waiting = block.waiting_line(len(store.state.staged), len(store.state.diverted))
        sections = list(filter(None, (soul, *map(self._section, store.identity.values()), waiting)))
        fleet = True if honcho and honcho.workspaces.fleet else None
        return Reply(ok=True, text="\n\n".join(sections) + "\n", sections=sections, fleet=fleet)

    async def search(self, query: Query) -> Found:
        if query.limit > MOST_HITS:
            raise Failure(Code.TOO_LARGE, f"`limit` may be at most {MOST_HITS}")
        query.text = sanitizer.mask(query.text[: LONGEST_QUERY + SECRET_MARGIN])[:LONGEST_QUERY]
        self._store.notes.look()
        if self._store.notes.changed_at is not None:
            try:
                await self._store.settle([self._store.notes])
            except (OSError, Failure):
                self._store.notes.read()  # a file that cannot be read is an error; a full disk is not
        return await self._index.search(query)

    def _section(self, file: EntriesFile) -> str:
        content, section = self._sections.get(file.name, (None, ""))
        if content is not file.content:
            for rule in filter(None, map(entries.broken_rule, file.entries)):
                if rule != entries.UNDECODED:
                    log(
                        f"an entry of {file.name} was left out of the block by the rule {rule}"
                        f"{runbook('memory-entry-excluded')}"
                    )
            section = block.section(
                file.name, file.entries, self._store.limits[file.name], file.undecoded_line
            )
            self._sections[file.name] = file.content, section
        return section

    def _enter(self, request: ask.InSession) -> Session:
        if is_reserved(request.session):
            raise Failure(
                Code.BAD_REQUEST, "bad request: the session ids `owner` and `job:*` are the service's own"
            )
        if request.session not in self._store.state.sessions and sanitizer.refuse(request.session):
            raise Failure(
                Code.BAD_REQUEST, "bad request: the session's id looks like a secret, and ids are logged"
            )
        session = self._store.state.session(request.session, request.class_)
        session.rise(request.class_, request.untrusted, request.project and sanitizer.mask(request.project))
        return session

    def salvage_labels(self, line: bytes) -> None:
        """A session that has read a web page is untrusted, even if its request cannot be decoded."""
        session, class_ = _SENT_SESSION.search(line), _SENT_CLASS.search(line)
        untrusted = bool(_SENT_UNTRUSTED.search(line))
        if session and (class_ or untrusted):
            sent = {"session": session[1].decode(), "class": class_ and class_[1].decode()}
            with suppress(Failure, OSError):  # the request's own fault is the one to report
                self._store.save_labels(
                    self._enter(msgspec.convert(sent | {"untrusted": untrusted}, ask.Mark))
                )

    async def _in_session(self, request: ask.InSession, session: Session) -> Reply:
        store = self._store
        match request:
            case ask.Memory():
                write = writing.Submission(
                    session, request.args, request.key, request.review, request.imported
                )
                return await writing.submit(store, write)
            case ask.ReportTurn():
                return await turns.report(store, session, request)
            case ask.Share():
                return await store.change(sharing.share, session, request, files=())
            case ask.Recall():
                return await self._recall(request, session)
        trust = "untrusted" if session.untrusted else "trusted"
        said = f"this session is {session.class_} and {trust}"
        return Reply(ok=True, text=said, class_=session.class_, untrusted=session.untrusted)

    async def _recall(self, request: ask.Recall, session: Session) -> Reply:
        query = Query(
            text=request.query,
            limit=request.limit,
            session=session.id,
            project=session.project,
            trusted_only=request.trusted_only,
            automatic=request.automatic,
        )
        found = await self.search(query)
        for hit in found.hits:
            session.rise(hit.class_, hit.untrusted)
        if not request.automatic or any(hit.kind == "noted" for hit in found.hits):
            self._store.recalls.append(_logged(query, session, found.hits))
        return Reply(
            ok=True, text=found.text, hits=found.hits, class_=session.class_, untrusted=session.untrusted
        )


def _logged(query: Query, session: Session, hits: list[Hit]) -> LoggedRecall:
    return LoggedRecall(
        time=times.now(),
        session=session.id,
        query=None if query.automatic else query.text,
        hits=[LoggedHit(hit.kind, hit.session, hit.record, hit.id) for hit in hits],
        untrusted=session.untrusted,
        project=session.project,
        automatic=query.automatic,
    )
