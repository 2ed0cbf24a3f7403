"""Asks the memory worker for what tiering needs."""

from collections.abc import Iterator
from typing import TypeVar

from boxmaker.bxcore.client.blocking import Client
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.messages import Call, Reply
from boxmaker.bxcore.protocol.owner import ListNotes, ListSessions
from boxmaker.bxcore.protocol.peers import JobWrite, ShowIdentity
from boxmaker.bxcore.protocol.views import Identity, NoteView, SessionView

T = TypeVar("T")


class MemoryClient:
    def __init__(self, client: Client) -> None:
        self._client = client

    def fetch(self, call: Call[T]) -> T:
        return wire.result_of(call, self._client.request(call))

    def identity(self) -> Identity:
        return self.fetch(ShowIdentity())

    def notes(self) -> Iterator[NoteView]:
        return wire.all_of(ListNotes(), self._client.request)

    def sessions(self) -> dict[str, SessionView]:
        return {session.id: session for session in wire.all_of(ListSessions(), self._client.request)}

    def write(self, request: JobWrite) -> Reply:
        return self._client.request(request)
