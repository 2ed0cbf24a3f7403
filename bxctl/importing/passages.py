"""Cuts a Markdown text into passages, each with all that gives it its meaning. Pure."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from enum import IntEnum
from itertools import pairwise

from boxmaker.bxcore.text import folded, private_spans
from boxmaker.bxctl.importing import vaults
from boxmaker.bxctl.importing.blocks import MarkdownBlock, blocks_of, ends_in_colon, joined
from boxmaker.bxctl.importing.dates import day_in, without_dates

OUR_INJECTION = re.compile(r"(?ms)^<memoryd>$(?:(?!^<memoryd>$).)*?^</memoryd>$")
SEPARATOR = re.compile(r"(?m)^[^\S\n]*§[^\S\n]*$")
_FRONT_MATTER = re.compile(
    r"\A\s*(---|\+\+\+)[ \t]*\n(?=\s*(?:#.*\n)*[^\s:=#-][^\n:=]{0,60}[:=])"
    r"(?P<fields>(?s:.*?))\n(?:\1|\.\.\.)[ \t]*$",
    re.MULTILINE,
)
_FIELD = re.compile(r"(?m)^(?P<name>[^\s:=#-][^\n:=]*)[:=](?P<value>.*(?:\n(?:[ \t-].*)?$)*)")
_PRIVATE_OPENING = "(?<!`)<private>"  # in backticks, the tag is only spoken of
_INCLUDE = re.compile(r"(?i)(?<![^\s(])@((?:\\ |[^\s`@]){1,300}\.(?:mdc?|markdown))(?!\.?\w)(?:#\S*)?")
_LINK = re.compile(r"\[([^\[\]\n]*)\]\(<?([^():\n]+\.md)(?:#[^()\n]*)?>?\)")
_WIKI_LINK = re.compile(r"\[\[([\w /-]+)(?:\.md)?\]\]")
_CODE = re.compile(r"(?s)```.*?```|~~~.*?~~~|`[^`\n]*`")
_OWN_NAME = re.compile(r"^(?:CLAUDE|AGENTS|GEMINI|MEMORY|README)\.md(?:$|\s*[^\w\s]\s+)")  # as a title
_QUOTED_LIST = re.compile(r"(?m)^>[> ]*(?:[-+*]|\d+[.)]) ")
_WORD = re.compile(r"[^\W_]+")
# A file's name of these words alone says what kind of file it is, and not what it is about.
_GENERIC = {"claude", "agents", "gemini", "local", "override", "cursorrules", "rules", "memory", "memories"}
_GENERIC |= {"notes", "note", "readme", "index", "untitled", "workspace"}
MOST_LEAD_INS = 5  # in a row; more are a list of their own
LONGEST_CAPTION = 20  # a longer heading with nothing under it is taken for a statement


class Reach(IntEnum):
    """Says how far a lead-in holds. A new one ends those that reach no further."""

    LABELS = 1  # over lines in bold, with all that they lead
    PARAGRAPHS = 2  # over paragraphs and their lists
    LIST = 3


@dataclass
class MarkdownPassage:
    line: int
    body: str  # empty if it only points to files
    headings: list[str]
    context: str  # its headings and its lead-in
    number: str
    day: date | None
    files: list[str]  # that it includes

    @property
    def text(self) -> str:
        return self.context + f"{self.number} {self.body}".lstrip()

    @property
    def wording(self) -> str:
        """Returns what stays the same when steps are numbered anew."""
        return self.context + self.body


class MarkdownDocument:
    def __init__(
        self, content: str, today: date, name: str = "", day: date | None = None, *, is_index: bool = False
    ) -> None:
        """Cuts `content`, whose path gives `name` and `day`. The links of an index count as includes."""
        self.passages: list[MarkdownPassage] = []
        self.omitted: list[tuple[int, str]] = []  # lines, each with what stands there
        self.is_clipping = False  # a web page, as Obsidian's clipper saves it
        self._today, self._day, self._is_index = today, day, is_index
        # A date that is ambiguous or still to come dates nothing, so it stays in the subject.
        name = (without_dates(name) if day_in(name, today) else name).replace("_", " ").strip(" -.")
        self._subjects = [name] if is_telling(name) or (words_of(name) - _GENERIC and not day) else []
        self._headings: list[MarkdownBlock] = []  # from the outermost
        self._tags: list[MarkdownBlock] = []  # that are open
        self._unused: set[int] = set()  # the lines of headings and tags that no passage carries

        content = content.replace("\xa0", " ")  # as pasted from a web page, after which a bullet is no bullet
        injected = (found.span() for found in OUR_INJECTION.finditer(content))
        content = self._without(injected, "text that memoryd had injected", content)
        content = self._without(private_spans(content, _PRIVATE_OPENING), "text in <private> tags", content)
        content = self._without(vaults.template_spans(content), vaults.TEMPLATE, content)
        content = self._without(vaults.query_spans(content), vaults.QUERY, content)
        content = _WIKI_LINK.sub(r"[\1](\1.md)", content) if is_index else content
        front = _FRONT_MATTER.match(content)
        body = "\n" * front[0].count("\n") + content[front.end() :] if front else content
        blocks = list(blocks_of(SEPARATOR.sub("***", body)))
        if front:
            self._take_front_matter(front["fields"], blocks)
        self.omitted += [(block.line, "a comment") for block in blocks if block.kind == "comment"]
        self._take_blocks(joined([block for block in blocks if block.kind != "comment"]))
        self.omitted += [(line, "a heading with nothing under it") for line in sorted(self._unused)]

    def _without(self, spans: Iterable[tuple[int, int]], what: str, content: str) -> str:
        """Takes spans out of the text. Their line ends stay, so that each line keeps its number."""
        kept, line, done = [], 1, 0
        for start, end in spans:
            line += content.count("\n", done, start)
            self.omitted.append((line, what))
            line_ends = content.count("\n", start, end)
            kept += [content[done:start], "\n" * line_ends]
            line, done = line + line_ends, end
        return "".join([*kept, content[done:]])

    def _take_front_matter(self, written: str, blocks: list[MarkdownBlock]) -> None:
        # Not with a YAML parser, which fails on much that hosts accept, such as `globs: *.ts`.
        fields = {name.strip().lower(): _plain(value) for name, value in _FIELD.findall(written)}
        self.is_clipping = "clippings" in words_of(f"{fields.get('tags')} {fields.get('categories')}")
        subjects = {name: fields[name] for name in ("name", "title") if fields.get(name)}
        if scope := next(filter(fields.get, ("globs", "paths", "applyto")), None):
            subjects[scope] = f"for {fields[scope]}"
        elif fields.get("alwaysapply") == "false" and fields.get("description"):
            subjects["description"] = fields["description"]  # by which Cursor decides when the rule holds
        self._subjects += subjects.values()
        stated, created = (day_in(fields.get(name, ""), self._today) for name in ("date", "created"))
        self._day = stated or self._day or created

        def unless_used(field: re.Match[str]) -> str:
            return "" if field[1].strip().lower() in subjects or not _plain(field[2]) else field[0]

        rest = "\n".join(filter(None, map(str.rstrip, _FIELD.sub(unless_used, written).split("\n"))))
        if blocks and blocks[0].level == 1:
            self._take_heading(blocks.pop(0))  # the fields are about what the title names
        if rest or (subjects and not blocks):
            self._add(MarkdownBlock("code", 1, rest or written))

    def _take_blocks(self, blocks: list[MarkdownBlock]) -> None:
        leads: list[tuple[Reach, str]] = []  # without its "Never do this:", a bullet says the opposite
        is_fresh = has_prose = False  # nothing, or a paragraph, has stood under the last of them
        for block, following in pairwise([*blocks, end := MarkdownBlock("heading", 0)]):
            if block.kind not in ("text", "bullet", "code"):
                leads = leads if block.kind == "open" else []
                self._take_boundary(block)
                continue
            reach = self._reach_of(block, following) if len(leads) < MOST_LEAD_INS else None
            if block.kind == "text" and not is_fresh:
                ended = min(reach or Reach.LIST, Reach.PARAGRAPHS if block.is_label else Reach.LIST)
                goes_on = has_prose or block.announces
                leads = [lead for lead in leads if goes_on and lead[0] < ended]
            # A tag may hold nothing to lead.
            if not reach or block.says_more_than_it_leads() or following.kind == "open":
                self._add(block, *(words for _, words in leads))
                has_prose |= block.kind == "text"
            depth = self._headings[-1].level if self._headings else 0
            subheading_follows = following.kind == "heading" and following.level > depth
            if reach:
                leads.append((reach, block.as_lead_in()))
                has_prose &= reach == Reach.LIST
            elif subheading_follows and block.kind == "text" and ends_in_colon(block.text):
                words = block.as_lead_in().strip(" :")  # a lead-in to subheadings stands above them all
                self._headings.append(replace(block, text=words, level=following.level - 0.5))
            is_fresh = bool(reach)
            self._tags = [tag for tag in self._tags if f"</{tag.tag}>" not in block.text]
        self._take_heading(end)

    def _reach_of(self, block: MarkdownBlock, following: MarkdownBlock) -> Reach | None:
        """Says how far a lead-in reaches, or None if the block leads nothing."""
        if block.kind != "text" or self._files(block.text):
            return None
        if following.kind == "bullet":
            return Reach.LIST if block.announces or not _QUOTED_LIST.search(block.text) else None
        if block.announces and following.kind in ("text", "open"):
            return Reach.LABELS if following.is_label else Reach.PARAGRAPHS
        return None

    def _take_boundary(self, block: MarkdownBlock) -> None:
        if block.kind == "heading":
            self._take_heading(block)
        elif block.kind == "close" and self._tags and self._tags[-1].tag == block.tag:
            self._tags.pop()
        elif block.text:
            self._tags = [*self._tags[-MOST_LEAD_INS:], block]
            self._unused.add(block.line)

    def _take_heading(self, block: MarkdownBlock) -> None:
        while self._headings and self._headings[-1].level >= block.level:
            ended = self._headings.pop()
            if ended.line in self._unused and len(ended.text) > LONGEST_CAPTION:
                self._unused.remove(ended.line)
                self._add(ended)
        if words := _OWN_NAME.sub("", block.text) if block.level == 1 else block.text:
            self._headings.append(replace(block, text=words))
            self._unused.add(block.line)

    def _add(self, block: MarkdownBlock, *leads: str) -> None:
        above = [*self._headings, *self._tags]
        self._unused -= {heading.line for heading in above}
        headings = [heading.text for heading in above]
        for subject in reversed(self._subjects):
            if not words_of(subject) <= words_of(" ".join(headings)):
                headings.insert(0, subject)
        body, files = block.text, [] if block.kind == "code" else self._files(block.text)
        if files and not _WORD.search(_LINK.sub(_unless_a_file_name, _INCLUDE.sub("", body))):
            body = ""
        elif files and self._is_index:
            body = _LINK.sub(r"\1", body)
        row = body.partition("\n")[2] if body.startswith("|") else ""  # below its table's header
        day = self._day_of(body, row, *reversed(leads))
        context = f"{' > '.join(headings)}: " * bool(headings) + "".join(leads)
        self.passages.append(MarkdownPassage(block.line, body, headings, context, block.number, day, files))

    def _files(self, text: str) -> list[str]:
        included = [name.replace("\\ ", " ") for name in _INCLUDE.findall(_CODE.sub("", text))]
        return included + [link[2].replace("%20", " ") for link in _LINK.finditer(text) if self._is_index]

    def _day_of(self, *own: str) -> date | None:
        """Finds the nearest date that opens a line. One inside a heading may be its topic, so is last."""
        headings = [heading.text for heading in reversed(self._headings)]
        opening = (day_in(text, self._today, at_start=True) for text in (*own, *headings))
        inside = (day_in(text, self._today) for text in headings)
        return next(filter(None, opening), None) or self._day or next(filter(None, inside), None)


def _unless_a_file_name(link: re.Match[str]) -> str:
    return "" if words_of(link[1]) <= words_of(link[2]) else link[1]


def _plain(value: str) -> str:
    """Returns a field's value without quotes, and a list of them on one line."""
    parts = re.split(r"""\n\s*- |["'],\s*["']""", value)
    return ", ".join(filter(None, (" ".join(part.split()).lstrip("->| ").strip("\"'[]") for part in parts)))


def is_telling(name: str) -> bool:
    """Tells whether the name of a file or a folder says what it is about."""
    return any(not word.isdigit() for word in words_of(name) - _GENERIC)


def words_of(text: str) -> set[str]:
    return set(_WORD.findall(folded(text)))
