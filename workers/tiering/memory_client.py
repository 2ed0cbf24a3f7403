"""Asks the memory worker for what tiering needs."""

from collections.abc import Iterator

from boxmaker.bxcore.client.blocking import Client
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.messages import Reply
from boxmaker.bxcore.protocol.owner import ListNotes, ListSessions
from boxmaker.bxcore.protocol.peers import JobWrite, ShowIdentity
from boxmaker.bxcore.protocol.views import Identity, NoteView, SessionView


class MemoryClient:
    def __init__(self, client: Client) -> None:
        self._client = client

    def identity(self) -> Identity:
        return wire.data_of(self._client.request(ShowIdentity()), Identity)

    def notes(self) -> Iterator[NoteView]:
        return wire.all_of(ListNotes(), self._client.request)

    def page_of_notes(self, start: int, limit: int) -> list[NoteView]:
        listing = ListNotes(start=start, limit=limit)
        return wire.result_of(listing, self._client.request(listing))

    def sessions(self) -> dict[str, SessionView]:
        return {session.id: session for session in wire.all_of(ListSessions(), self._client.request)}

    def write(self, request: JobWrite) -> Reply:
        return self._client.request(request)
