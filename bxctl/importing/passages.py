"""Cutting a Markdown text into passages, each with all that gives it its meaning. Pure."""

import re
from dataclasses import dataclass, field
from datetime import date
from itertools import pairwise

from boxmaker.bxcore.text import folded
from boxmaker.bxctl.importing.blocks import (
    MarkdownBlock,
    blocks_of,
    ends_a_sentence,
    ends_in_colon,
    is_label,
    joined,
)
from boxmaker.bxctl.importing.dates import day_in, without_dates

OUR_INJECTION = re.compile(r"(?ms)^<memoryd>$(?:(?!^<memoryd>$).)*?^</memoryd>$")
SEPARATOR = re.compile(r"(?m)^[^\S\n]*§[^\S\n]*$")
_FRONT_MATTER = re.compile(
    r"\A\s*(---|\+\+\+)[ \t]*\n(?=\s*(?:#.*\n)*[^\s:=#-][^\n:=]{0,60}[:=])"
    r"(?P<fields>(?s:.*?))\n(?:\1|\.\.\.)[ \t]*$",
    re.MULTILINE,
)
_FIELD = re.compile(r"(?m)^(?P<name>[^\s:=#-][^\n:=]*)[:=](?P<value>.*(?:\n(?:[ \t-].*)?$)*)")
_NOT_FOR_MEMORY = {
    "text that memoryd had injected": OUR_INJECTION,
    "text in <private> tags": re.compile(r"(?is)(?<!`)<private>.*?(?:</private>|\Z)"),
}
_INCLUDE = re.compile(r"(?<![^\s(])@((?:\\ |[^\s`@]){1,300}\.(?:mdc?|markdown))(?!\.?\w)", re.IGNORECASE)
_LINK = re.compile(r"\[([^\[\]\n]*)\]\(<?([^():\n]+\.md)(?:#[^()\n]*)?>?\)")
_CODE = re.compile(r"(?s)```.*?```|~~~.*?~~~|`[^`\n]*`")
_OWN_NAME = re.compile(r"^(?:CLAUDE|AGENTS|GEMINI|MEMORY|README)\.md(?:$|\s*[^\w\s]\s+)")  # as a title
_WORD = re.compile(r"[^\W_]+")
# A file's name of these words alone says what kind of file it is, and not what it is about.
_GENERIC = {"claude", "agents", "gemini", "local", "override", "cursorrules", "rules", "memory", "memories"}
_GENERIC |= {"notes", "note", "readme", "index", "untitled"}
LONGEST_LEAD_IN = 500  # characters; of a longer paragraph, the last sentence leads the list
LONGEST_CAPTION = 20  # a longer heading with nothing under it is taken for a statement


@dataclass
class MarkdownPassage:
    line: int
    body: str  # empty if it only points to files
    headings: list[str]
    lead_in: str = ""
    number: str = ""
    day: date | None = None
    files: list[str] = field(default_factory=list)  # that it includes

    @property
    def text(self) -> str:
        return self._with(f"{self.number} {self.body}".lstrip())

    @property
    def wording(self) -> str:
        """What stays the same when steps are numbered anew."""
        return self._with(self.body)

    def _with(self, body: str) -> str:
        return f"{' > '.join(self.headings)}: " * bool(self.headings) + self.lead_in + body


class MarkdownDocument:
    def __init__(
        self, content: str, today: date, name: str = "", day: date | None = None, *, is_index: bool = False
    ) -> None:
        """`name` and `day` are what its path says of it. The links of an index count as includes."""
        self.passages: list[MarkdownPassage] = []
        self.omitted: list[tuple[int, str]] = []  # lines, each with what stands there
        self.is_clipping = False  # a web page, as Obsidian's clipper saves it
        self._today, self._day, self._is_index = today, day, is_index
        name = without_dates(name).replace("_", " ").strip(" -.")
        self._subjects = [name] if any(not w.isdigit() for w in words_of(name) - _GENERIC) else []
        self._headings: dict[int, str] = {}  # by level

        content = content.replace("\xa0", " ")  # as pasted from a web page, after which a bullet is no bullet
        for what, pattern in _NOT_FOR_MEMORY.items():
            content = self._without(pattern, what, content)
        front = _FRONT_MATTER.match(content)
        blocks = list(blocks_of(SEPARATOR.sub("***", _FRONT_MATTER.sub(_blank, content))))
        if front:
            self._take_front_matter(front["fields"], blocks)
        self.omitted += [(block.line, "a comment") for block in blocks if block.kind == "comment"]
        self._take_blocks(joined([block for block in blocks if block.kind != "comment"]))

    def _without(self, pattern: re.Pattern[str], what: str, content: str) -> str:
        line, counted = 1, 0
        for match in pattern.finditer(content):
            line, counted = line + content.count("\n", counted, match.start()), match.start()
            self.omitted.append((line, what))
        return pattern.sub(_blank, content)

    def _take_front_matter(self, written: str, blocks: list[MarkdownBlock]) -> None:
        # Not with a YAML parser, which fails on much that hosts accept, such as `globs: *.ts`.
        fields = {it["name"].strip().lower(): _plain(it["value"]) for it in _FIELD.finditer(written)}
        self.is_clipping = "clippings" in words_of(f"{fields.get('tags')} {fields.get('categories')}")
        title = next((name for name in ("title", "name") if fields.get(name)), "")
        self._subjects += [fields[title]] if title else []
        if scope := fields.get("globs") or fields.get("paths"):
            self._subjects.append(f"for {scope}")
        stated, created = (day_in(fields.get(name, ""), self._today) for name in ("date", "created"))
        self._day = stated or self._day or created

        def unless_used(it: re.Match[str]) -> str:
            return it[0] if _plain(it["value"]) and it["name"].strip().lower() != title else ""

        rest = "\n".join(filter(str.strip, _FIELD.sub(unless_used, written).split("\n")))
        if blocks and blocks[0].level == 1:
            self._enter(blocks[0])  # the fields are about what the title names
        if rest or (title and not blocks):
            self._add(MarkdownBlock("code", 1, rest or written))

    def _take_blocks(self, blocks: list[MarkdownBlock]) -> None:
        label = lead_in = ""  # without its "Never do this:", a bullet says the opposite
        for block, following in pairwise([*blocks, MarkdownBlock("heading", 0)]):
            if block.kind == "heading":
                self._take_heading(block, following)
                label = lead_in = ""
            elif block.kind == "rule":
                label = lead_in = ""
            elif block.kind != "text":
                self._add(block, label + lead_in)
                if following.kind == "text" and not ends_in_colon(following.text):
                    label = ""  # the list is over, and no further one is announced
            elif is_label(block) and following.kind == "bullet":
                label, lead_in = "", _leading(block.text)
            elif is_label(block) and following.kind == "text":
                label, lead_in = _leading(block.text), ""
            elif following.kind == "bullet" and not self._files(block.text):
                lead_in = _leading(block.text)
                if ends_a_sentence(block.text) or len(block.text) > LONGEST_LEAD_IN:
                    self._add(block, label)
            else:
                self._add(block, label)
                lead_in = _leading(block.text) if ends_in_colon(block.text) else ""

    def _take_heading(self, block: MarkdownBlock, following: MarkdownBlock) -> None:
        self._headings = {level: name for level, name in self._headings.items() if level < block.level}
        if following.kind == "rule" or (following.kind == "heading" and following.level <= block.level):
            if len(block.text) > LONGEST_CAPTION:
                self._add(block)
            elif block.text and following.kind == "heading":
                self.omitted.append((block.line, "a heading with nothing under it"))
        self._enter(block)

    def _enter(self, block: MarkdownBlock) -> None:
        if heading := _OWN_NAME.sub("", block.text) if block.level == 1 else block.text:
            self._headings[block.level] = heading

    def _add(self, block: MarkdownBlock, lead_in: str = "") -> None:
        headings = list(self._headings.values())
        for subject in reversed(self._subjects):
            if not words_of(subject) <= words_of(" ".join(headings)):
                headings.insert(0, subject)
        body, files = block.text, [] if block.kind == "code" else self._files(block.text)
        if files and not _WORD.search(_LINK.sub("", _INCLUDE.sub("", body))):
            body = ""
        elif files and self._is_index:
            body = _LINK.sub(r"\1", body)
        day = self._day_of(body, lead_in)
        self.passages.append(MarkdownPassage(block.line, body, headings, lead_in, block.number, day, files))

    def _files(self, text: str) -> list[str]:
        included = [name.replace("\\ ", " ") for name in _INCLUDE.findall(_CODE.sub("", text))]
        return included + [link[2].replace("%20", " ") for link in _LINK.finditer(text) if self._is_index]

    def _day_of(self, *own: str) -> date | None:
        """The nearest date that opens a line. One inside a heading may be its topic, so it comes last."""
        headings = list(reversed(self._headings.values()))
        opening = (day_in(text, self._today, at_start=True) for text in (*own, *headings))
        inside = (day_in(text, self._today) for text in headings)
        return next(filter(None, opening), None) or self._day or next(filter(None, inside), None)


def _leading(paragraph: str) -> str:
    if len(paragraph) > LONGEST_LEAD_IN:
        paragraph = re.split(r"(?<=[.!?])\s+(?=\w)|(?<=。)(?=\w)", paragraph[-LONGEST_LEAD_IN:])[-1]
    return paragraph + (" " if ends_in_colon(paragraph) or ends_a_sentence(paragraph) else ": ")


def _plain(value: str) -> str:
    """A field's value without quotes, and a list of them on one line."""
    return ", ".join(filter(None, (line.strip(" \t\"'[]").lstrip("->| \"'") for line in value.split("\n"))))


def words_of(text: str) -> set[str]:
    return set(_WORD.findall(folded(text)))


def _blank(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n")
