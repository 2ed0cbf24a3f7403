"""Knows a note or a turn by its words, where it was stored under a key that its source cannot give."""

import re
from collections import defaultdict
from functools import cached_property
from itertools import permutations

from boxmaker.bxcore import text, times
from boxmaker.bxcore.protocol.owner import ListNotes, ListSessions, ShowLineages
from boxmaker.bxctl.importing.items import NOTES_SESSION, ImportItem
from boxmaker.bxctl.link.admin import fetch, fetch_all, fetch_conversation

LONGEST_FOLDERS = 200  # characters


class StoredNotes:
    """Knows the notes of earlier imports. One that came here in an export has lost its key."""

    def find(self, item: ImportItem) -> str | None:
        """Finds the stored note's id. The same words from another folder only set the item apart."""
        words = item.texts[0].removeprefix(item.folders)
        found = self._by_ending.get((item.request["session"], words), [])
        others = {above: id for above, day, id in found if item.day in ("", day)}
        if item.folders in others:
            return others[item.folders]
        if item.folders and others and all(others):
            # How many folders a note carries depends on which one was named.
            for above, id in others.items():
                if any(f"> {a}".endswith(f"> {b}") for a, b in permutations((above, item.folders))):
                    return id
            item.set_apart()
        return None

    def is_forgotten(self, item: ImportItem) -> bool:
        return text.ending_key(item.request["session"], item.body) in self._forgotten

    @cached_property
    def _forgotten(self) -> set[str]:
        return set(fetch(ShowLineages(forgotten_only=True)).forgotten)

    @cached_property
    def _by_ending(self) -> dict[tuple[str, str], list[tuple[str, str, str]]]:
        """Maps a session and the words after any ` > ` to what precedes them, the note's day and its id."""
        endings = defaultdict[tuple[str, str], list[tuple[str, str, str]]](list)
        for note in (view.note for view in fetch_all(ListNotes())):
            if note.session.startswith(NOTES_SESSION):
                day = times.local(note.time)[:10]
                for cut in (0, *(arrow.end() for arrow in re.finditer(" > ", note.text[:LONGEST_FOLDERS]))):
                    endings[note.session, note.text[cut:]].append((note.text[:cut], day, note.id))
        return endings


class StoredTurns:
    """Knows the turns of each session as they were before the import."""

    def __init__(self) -> None:
        self._unclaimed: dict[str, list[tuple[str, str]]] = {}  # prompts with their replies

    def claim(self, session: str, prompt: str, reply: str) -> bool:
        """Claims such a turn, if one is left unclaimed. A host may have kept only a reply's end."""
        if session not in self._unclaimed:
            turns = fetch_conversation(session).turns if fetch(ListSessions(ids=[session])) else []
            self._unclaimed[session] = [(turn.user, turn.reply or "") for turn in turns]
        for asked, kept in self._unclaimed[session]:
            if asked == prompt and (kept == reply or (kept and reply.endswith(kept))):
                self._unclaimed[session].remove((asked, kept))
                return True
        return False
