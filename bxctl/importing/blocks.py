"""Reads Markdown as a flat row of blocks, as its author meant it where CommonMark differs. Pure."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock

from boxmaker.bxctl.importing.dates import is_a_date

_MARKER = re.compile(r"\s*(?:[-+*]|(\d+[.)]))")
_OTHER_MARKER = re.compile(r"[•◦▪‣●・·→\u2013—]|-[^\W\d]|\d+[、\uff0e]|[(\uff08]?\w[)\uff09]")
_COMMENT = re.compile(r"(?:\s*<!--(?:(?!-->).)*-->)+|%%(?:(?!%%).)*%%", re.DOTALL)
_EMPHASISED = re.compile(r"[^\w*]*([*_]{1,3}|==|<(?:b|u|strong)>)[^*\n]{1,100}?(?:\1|</\w+>)\W{0,2}")
_LOOSE_HEADING = re.compile(
    r"(?P<marks>#{2,6})(?P<words>[^#\s].*)|<h(?P<level>[1-6])\b[^>]*>(?P<html>.*)</h\d>"
)
_TAG = re.compile(
    r"(?:<details[^>]*>\s*)?<summary>(?P<summary>.*)</summary>|</?(?P<name>[\w-]+)(?: [^<>]*)?>"
)
_LAYOUT_TAGS = ("details", "div", "p", "center", "section")
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_REASON = re.compile(r"[*_]*(?:Why|How to apply)[*_]*:")  # as Claude Code writes below each of its memories
LONGEST_RUN = 2000  # characters of joined blocks; then their head is repeated
LONGEST_LEAD_IN = 500  # characters; of a longer paragraph, only the end leads


@dataclass
class MarkdownBlock:
    # A table's row is a bullet. `open` and `close` are tags around other blocks, such as `<forbidden>`.
    kind: Literal["heading", "bullet", "code", "text", "comment", "rule", "open", "close"]
    line: int
    text: str = ""
    level: float = 0  # of a heading; of a bullet, its indent
    number: str = ""  # of a step, such as `2.`
    may_lead: bool = False  # a bullet whose last line may be the lead-in of those after it
    tag: str = ""  # the name of one that opens or closes

    @property
    def is_label(self) -> bool:
        """Tells whether a line stands for a heading: in bold or italics, or a mere date."""
        return self.kind == "text" and _is_caption(self.text)

    @property
    def announces(self) -> bool:
        return ends_in_colon(self.text) or _is_caption(self.text)

    def says_more_than_it_leads(self) -> bool:
        return _ends_a_sentence(self.text) or len(self.text) > LONGEST_LEAD_IN

    def as_lead_in(self) -> str:
        words = self.text
        if len(words) > LONGEST_LEAD_IN:
            words = re.split(r"(?<=[.!?])\s+(?=\w)|(?<=。)(?=\w)", words[-LONGEST_LEAD_IN:])[-1]
        return words + (" " if ends_in_colon(words) or _ends_a_sentence(words) else ": ")


def ends_in_colon(text: str) -> bool:
    return text.rstrip("*_` ").endswith((":", "\N{FULLWIDTH COLON}"))


def _ends_a_sentence(text: str) -> bool:
    return text.rstrip("*_` ").endswith(tuple(".!?。\uff01\uff1f؟।"))


def _is_caption(text: str) -> bool:
    return (bool(_EMPHASISED.fullmatch(text)) and not _ends_a_sentence(text)) or is_a_date(text)


def _loose_line(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Parses a heading or a tag that CommonMark would take for a part of a paragraph."""

    def written(line: int) -> str:
        return state.src[state.bMarks[line] : state.eMarks[line]].rstrip()

    if state.parentType == "blockquote" or (state.level and not silent):
        return False
    if state.blkIndent and line + 1 < end and written(line)[:1].isupper():
        return bool(_UNDERLINE.fullmatch(written(line + 1)))  # it only ends the bullet above it
    if not (_LOOSE_HEADING.fullmatch(written(line)) or _TAG.fullmatch(written(line))):
        return False
    if not silent:
        state.line = line + 1
        state.push("loose", "", 0).map = [line, line + 1]
    return True


_PARSER = MarkdownIt().enable("table").disable(["reference", "inline"])
_PARSER.block.ruler.before("html_block", "loose", _loose_line, {"alt": ["paragraph"]})


def blocks_of(content: str) -> Iterator[MarkdownBlock]:
    lines, tokens = content.split("\n"), _PARSER.parse(content)
    closed = set(re.findall(r"</([\w-]+)>", content))
    for position, token in enumerate(tokens):
        is_bullet = token.type == "list_item_open" and token.level == 1
        if not token.map or (token.level and not is_bullet) or token.type.endswith("list_open"):
            continue
        line, own = token.map[0] + 1, lines[token.map[0] : token.map[1]]
        if token.type == "heading_open":
            yield MarkdownBlock("heading", line, tokens[position + 1].content.strip(" :"), int(token.tag[1]))
        elif token.type == "loose":
            yield _loose(line, own[0].rstrip(), closed)
        elif is_bullet:
            yield from _bullet(line, own)
        elif token.type == "table_open" and len(own) > 2:
            for at, row in enumerate(own[2:], line + 2):
                yield MarkdownBlock("bullet", at, _tidy([own[0], row]))
        elif token.type in ("fence", "code_block"):
            yield MarkdownBlock("code", line, _tidy(own))
        elif token.type == "hr":
            yield MarkdownBlock("rule", line)
        else:
            yield from _paragraph(line, _tidy(own))


def joined(blocks: list[MarkdownBlock]) -> list[MarkdownBlock]:
    """Joins to each block what means nothing without it: its code, its answer, what its colon announces."""
    row: list[MarkdownBlock] = []
    head, runs_on = MarkdownBlock("rule", 0), False  # the last of the row, before anything joined it
    for block in blocks:
        last = row[-1] if row else head
        if block.kind == "rule" and (ends_in_colon(last.text) or last.is_label):
            continue  # it only underlines
        is_part = _is_part(block, last)
        runs_on = not is_part and _is_announced(block, last, runs_on)
        if not (is_part or runs_on):
            row.append(block)
            head = replace(block)
            continue
        if len(last.text) > max(LONGEST_RUN, len(head.text)):
            row.append(last := replace(head, line=block.line, text=head.text[-LONGEST_LEAD_IN:]))
        last.text += f"\n{block.number or '-'} {block.text}" if block.kind == "bullet" else f"\n{block.text}"
    return row


def _is_announced(block: MarkdownBlock, last: MarkdownBlock, runs_on: bool) -> bool:
    if block.kind != last.kind or block.kind not in ("text", "bullet") or last.is_label:
        return False
    if block.announces:  # a paragraph that does is a lead-in of its own
        return block.kind == "bullet" and ends_in_colon(last.text)
    return runs_on or last.may_lead or last.announces


def _is_part(block: MarkdownBlock, last: MarkdownBlock) -> bool:
    if last.kind not in ("text", "bullet", "code"):
        return False
    if block.kind == "bullet":  # a sub-bullet that is indented too little, or not at all below a step
        return last.kind == "bullet" and (block.level > last.level or bool(last.number and not block.number))
    if block.kind == "text" and not block.is_label:
        is_answer = last.kind == "text" and last.text.rstrip("*_").endswith(("?", "\uff1f"))
        return is_answer or bool(_REASON.match(block.text))
    return block.kind == "code"


def _loose(line: int, written: str, closed: set[str]) -> MarkdownBlock:
    if heading := _LOOSE_HEADING.fullmatch(written):
        level = int(heading["level"] or len(heading["marks"]))
        return MarkdownBlock("heading", line, heading["words"] or heading["html"], level)
    tag = _TAG.fullmatch(written)
    assert tag
    name = tag["name"] or "details"
    if written.startswith("</"):
        return MarkdownBlock("close", line, tag=name)
    if name not in closed:
        return MarkdownBlock("text", line, written)
    return MarkdownBlock("open", line, (tag["summary"] or "") if name in _LAYOUT_TAGS else written, tag=name)


def _paragraph(line: int, text: str) -> Iterator[MarkdownBlock]:
    first, _, rest = text.partition("\n")
    if _COMMENT.fullmatch(text):
        yield MarkdownBlock("comment", line, text)
    elif rest and _is_caption(first) and not ends_in_colon(first):
        yield MarkdownBlock("text", line, first)
        yield MarkdownBlock("text", line + 1, rest)
    elif text:
        is_bullet = _OTHER_MARKER.match(text) and not (ends_in_colon(text) or _is_caption(text))
        yield MarkdownBlock("bullet" if is_bullet else "text", line, text)


def _bullet(line: int, lines: list[str]) -> Iterator[MarkdownBlock]:
    while not lines[-1].strip():
        lines.pop()
    # With no blank line above it, CommonMark takes the next list's lead-in for the end of this bullet.
    after = MarkdownBlock("text", line + len(lines) - 1, lines[-1].strip())
    indent, last_indent = (len(each) - len(each.lstrip()) for each in (lines[0], lines[-1]))
    is_outside = len(lines) > 1 and last_indent <= indent
    leads = is_outside and after.announces
    may_lead = is_outside and not leads and not after.text[0].islower()
    marker = _MARKER.match(lines[0])
    assert marker
    lines[0] = " " * marker.end() + lines[0][marker.end() :]
    if text := _tidy(lines[:-1] if leads else lines):
        yield from _outline(MarkdownBlock("bullet", line, text, indent, marker[1] or "", may_lead))
    if leads:
        yield after


def _outline(bullet: MarkdownBlock) -> Iterator[MarkdownBlock]:
    """Splits off the sub-bullets of one that is too long for a note, which `joined` deals out again."""
    first = len(bullet.text) > LONGEST_RUN and re.search(r"\n[ \t]*[-+*] ", bullet.text)
    head, *parts = bullet.text.split(first[0]) if first else [bullet.text]
    yield replace(bullet, text=head)
    line = bullet.line + head.count("\n") + 1
    for part in parts:
        yield MarkdownBlock("bullet", line, part, bullet.level + 1)
        line += part.count("\n") + 1


def _tidy(lines: list[str]) -> str:
    return textwrap.dedent("\n".join(line.rstrip() for line in lines)).strip()
