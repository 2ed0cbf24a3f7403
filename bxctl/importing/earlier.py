"""Knowing again what release 9a65962 imported from a Markdown file.

It kept less of an item's context and went by other names for projects, so its keys differ from today's.
`_items` is how it cut a file, and must not change.
"""

import re
import textwrap
from bisect import bisect_right
from functools import cached_property
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

from boxmaker.bxcore import text as texts
from boxmaker.bxcore import times
from boxmaker.bxcore.protocol.owner import ListNotes, ListSessions, ShowSession
from boxmaker.bxcore.protocol.records import Note
from boxmaker.bxcore.protocol.views import NoteView
from boxmaker.bxctl.admin import fetch, fetch_all
from boxmaker.bxctl.hosts.projects import aliases_of
from boxmaker.bxctl.importing.items import NOTES_SESSION, EarlierForm, key_of, notes_session
from boxmaker.bxctl.importing.passages import OUR_INJECTION, SEPARATOR, MarkdownPassage, words_of

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n[\w-]+:.*?\n---[ \t]*$", re.DOTALL | re.MULTILINE)
_BULLET = re.compile(r"\s*(?:[-+*]|\d+[.)])")
_COMMENT = re.compile(r"<!--(?:(?!-->).)*-->", re.DOTALL)


class EarlierCut:
    def __init__(self, content: str, path: Path, folder: Path | None) -> None:
        self._items, self._path = _items(content), path
        folders = filter(None, (path.parent, folder))  # by either it may have told the project
        self._sessions = sorted({notes_session(next(reversed(aliases_of(it)), None)) for it in folders})

    def form_of(self, passage: MarkdownPassage) -> EarlierForm | None:
        at = bisect_right(self._items, passage.line, key=lambda item: item[0])
        line, text = self._items[at - 1] if at else (0, "")
        if not words_of(passage.body.partition("\n")[0]) <= words_of(text):
            return None  # it passed over this one
        return EarlierForm(
            f"{self._path}:{line}", self._sessions, key_of("note", text), str(passage.day or "")
        )


class EarlierImports:
    """Its notes in the running service's journal. One that was removed or forgotten is still known there."""

    def __init__(self) -> None:
        self._by_session: dict[str, dict[str | None, Note]] = {}
        self._places: dict[str, str] = {}  # by note

    def find(self, form: EarlierForm) -> Note | None:
        found = (self._notes(it).get(texts.digest(it, form.key, length=24)) for it in form.sessions)
        note = next(filter(None, found), None)
        if not note or form.day > times.local(note.time) or self._is_renewed(note):
            return None
        # It took the same words about two people, or on two days, for one note.
        return note if self._places.setdefault(note.id, form.place) == form.place else None

    def stands(self, note: Note) -> bool:
        return note.id in self._present and not self._present[note.id].superseded

    def _is_renewed(self, note: Note) -> bool:
        view = self._present.get(note.id)
        successor = view and self._present.get(view.superseded_by or "")
        return bool(successor and successor.note.session.startswith(NOTES_SESSION))

    @cached_property
    def _present(self) -> dict[str, NoteView]:
        return {view.note.id: view for view in fetch_all(ListNotes())}

    def _notes(self, session: str) -> dict[str | None, Note]:
        if session not in self._by_session:
            edits = fetch(ShowSession(id=session)).edits if fetch(ListSessions(ids=[session])) else []
            self._by_session[session] = {
                edit.key: note for edit in edits if not edit.batch for note in edit.notes_added
            }
        return self._by_session[session]


def _items(content: str) -> list[tuple[int, str]]:
    content = content.replace("\xa0", " ")
    for pattern in (_FRONT_MATTER, OUR_INJECTION, SEPARATOR):
        content = pattern.sub(lambda match: "\n" * match[0].count("\n"), content)
    lines = content.split("\n")
    tokens = MarkdownIt().disable(["reference", "inline"]).parse(content)
    items: list[tuple[int, str]] = []
    levels = [token.tag for token in tokens if token.type == "heading_open"]
    has_title = levels[:1] == ["h1"] and levels.count("h1") == 1
    headings: dict[str, str] = {}  # by level
    heading, lead_in, section_start = "", "", 0
    for position, token in enumerate(tokens):
        is_bullet = token.type == "list_item_open" and token.level == 1
        if not token.map or (token.level and not is_bullet) or token.type.endswith("list_open"):
            continue
        lead_in = lead_in if is_bullet else ""
        if token.type == "heading_open":
            headings = {level: name for level, name in headings.items() if level < token.tag}
            headings[token.tag] = tokens[position + 1].content.strip(" :")
            path = list(headings.values())[has_title and len(headings) > 1 :]
            heading, section_start = " > ".join(filter(None, path)), len(items)
            continue
        text = "\n".join(lines[token.map[0] : token.map[1]])
        if is_bullet:
            text = _BULLET.sub(lambda marker: " " * len(marker[0]), text, count=1)
        text = _tidy(textwrap.dedent(text))
        if token.type in ("fence", "code_block") and len(items) > section_start:
            items[-1] = (items[-1][0], f"{items[-1][1]}\n{text}")
        elif text.rstrip("*_").endswith(":") and _opens_a_list(tokens, position):
            lead_in = f"{text} "
        elif text and token.type != "hr" and not _COMMENT.fullmatch(text):
            items.append((token.map[0] + 1, f"{heading}: {lead_in}{text}" if heading else lead_in + text))
    return items


def _opens_a_list(tokens: list[Token], position: int) -> bool:
    following = tokens[position + 3 : position + 4]  # past a paragraph's text and its end
    return tokens[position].type == "paragraph_open" and any(t.type.endswith("list_open") for t in following)


def _tidy(text: str) -> str:
    return "\n".join(line.rstrip() for line in text.strip().split("\n"))
