"""Serves `workers.sock`: what the other workers may ask."""

import re

import trio

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol import peers as ask
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.learning import Learn, ListUnlearnt, ShowMaterial
from boxmaker.bxcore.protocol.messages import JOB_PREFIX, SESSION_PATTERN, Memory, Reply
from boxmaker.bxcore.protocol.owner import ListNotes, ListSessions
from boxmaker.bxcore.protocol.records import Edit, Turn
from boxmaker.workers.memory.actions import conversations, learning, material, queries, writing
from boxmaker.workers.memory.recall.documents import Documents
from boxmaker.workers.memory.state.sessions import Session
from boxmaker.workers.memory.store.commit import Store

# A consumer that was waiting is answered this much later, so that it takes a burst in one piece and
# the writer is not made to serve it after every commit.
GATHER_SECONDS = 0.05


class PeerApi:
    def __init__(self, store: Store, documents: Documents) -> None:
        self._store = store
        self._documents = documents

    async def answer(self, line: bytes) -> Reply:
        store = self._store
        request: ask.PeerRequest = wire.decode(line, ask.PeerRequest)
        match request:
            case ask.Pull():
                return wire.report(await self._pull(request))
            case ask.Fetch():
                return wire.report(self._turns_and_edits(request.seqs))
            case ask.FetchTurns():
                session = store.state.sessions.get(request.session)
                seqs = session.turns[max(request.first, 1) - 1 : max(request.last, 0)] if session else ()
                return wire.report(store.logs.turns(seqs))
            case ListSessions():
                return wire.report(conversations.list_sessions(store, request))
            case ListNotes():
                await store.settle([store.notes])
                return wire.report(queries.list_notes(store, request))
            case ask.ShowIdentity():
                await store.settle()
                return wire.report(queries.identity(store))
            case ask.JobWrite():
                job = self._job(request.job)
                write = Memory(session=job.id, args=request.args, key=request.key, review=request.review)
                return await writing.submit(store, job, write, request.promotes)
            case ListUnlearnt():
                return wire.report(material.unlearnt(store, request))
            case ShowMaterial():
                await store.settle()
                return wire.report(material.gather(store, request.session))
            case Learn():
                return await store.change(learning.learn, self._job(request.job), request)

    async def _pull(self, request: ask.Pull) -> ask.Pulled:
        logs = self._store.logs
        if request.wait > 0 and request.after == logs.head:
            with trio.move_on_after(request.wait):
                await self._documents.wait_past(request.after)
                await trio.sleep(GATHER_SECONDS)
        end = max(request.after, min(request.after + request.limit, logs.head))
        return ask.Pulled(self._turns_and_edits(range(request.after + 1, end + 1)), end, logs.head)

    def _turns_and_edits(self, seqs: range | list[int]) -> list[Edit | Turn]:
        self._store.finish_last_edit()  # never hand out what an unfinished forget has yet to erase
        return [record for record in self._store.logs.read(seqs) if isinstance(record, Edit | Turn)]

    def _job(self, name: str) -> Session:
        if not re.fullmatch(SESSION_PATTERN, JOB_PREFIX + name):
            raise Failure(Code.BAD_REQUEST, "a job's name may hold only letters, digits and `._:@+-`")
        return self._store.state.sessions.enter(JOB_PREFIX + name)
