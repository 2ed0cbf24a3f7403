"""What tiering asks of the memory worker."""

from collections.abc import Iterable, Iterator

from boxmaker.bxcore.client.blocking import Client
from boxmaker.bxcore.process.offline import screen
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.messages import Reply
from boxmaker.bxcore.protocol.owner import ListNotes, ListSessions
from boxmaker.bxcore.protocol.peers import JobWrite, ShowIdentity
from boxmaker.bxcore.protocol.views import Identity, NoteView, SessionView

PAGE = 500


class MemoryClient:
    def __init__(self, client: Client) -> None:
        self._client = client

    def identity(self) -> Identity:
        return wire.data_of(self._client.request(ShowIdentity()), Identity)

    def notes(self) -> Iterator[NoteView]:
        start = 0
        while page := wire.data_of(self._client.request(ListNotes(start, PAGE)), list[NoteView]):
            yield from page
            start = page[-1].position + 1

    def sessions(self, ids: Iterable[str]) -> dict[str, SessionView]:
        wanted = sorted(ids)
        pages = (ListSessions(wanted[start : start + PAGE]) for start in range(0, len(wanted), PAGE))
        return {
            session.id: session
            for page in pages
            for session in wire.data_of(self._client.request(page), list[SessionView])
        }

    def write(self, request: JobWrite) -> Reply:
        return self._client.request(request)

    def rules_met(self, texts: Iterable[str]) -> dict[str, str]:
        """The rule for each text that the sanitizer would stop: a hand-written note has never met it."""
        distinct = list(set(texts))
        verdicts = screen(distinct)
        return {text: verdict.rule for text, verdict in zip(distinct, verdicts, strict=True) if verdict.rule}
