"""Knowing a turn by its words, where it was stored under a key that its source cannot give."""

from collections import defaultdict

from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.owner import ListSessions, ShowSession
from boxmaker.bxctl.admin import fetch


class StoredTurns:
    """Of the session in hand, as it was before the import."""

    def __init__(self) -> None:
        self._session = ""
        self._replies = defaultdict[str, list[str]](list)  # by prompt
        self._visited: set[str] = set()

    def claim(self, session: str, prompt: str, reply: str) -> bool:
        """Whether it has such a turn that no other has claimed. A host may have kept only a reply's end."""
        if session != self._session:
            self._load(session)
        replies = self._replies[prompt]
        match = next((it for it in replies if it == reply or (it and reply.endswith(it))), None)
        if match is not None:
            replies.remove(match)
        return match is not None

    def _load(self, session: str) -> None:
        views = [] if session in self._visited else fetch(ListSessions(ids=[session]))
        self._session = session
        self._visited.add(session)
        self._replies.clear()
        for start in range(0, sum(view.turns for view in views), wire.PAGE):
            for turn in fetch(ShowSession(id=session, start=start, limit=wire.PAGE)).turns:
                self._replies[turn.user].append(turn.reply or "")
