"""Markdown as a flat row of blocks, read as its author meant it where that differs from CommonMark. Pure."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from markdown_it import MarkdownIt

_MARKER = re.compile(r"\s*(?:[-+*]|(\d+[.)]))")
_COMMENT = re.compile(r"(?:\s*<!--(?:(?!-->).)*-->)+", re.DOTALL)
_CLOSING_TAGS = re.compile(r"(?:\s*</[\w-]+>)+")
_EMPHASISED = re.compile(r"[^\w*]*([*_]{1,3}|<b>|<strong>)[^*\n]{1,100}?(?:\1|</\w+>)\W{0,2}")
LONGEST_RUN = 2000  # characters of the paragraphs that are kept together behind a colon


@dataclass
class MarkdownBlock:
    kind: Literal["heading", "bullet", "code", "text", "comment", "rule"]  # a table's row is a bullet
    line: int
    text: str = ""
    level: int = 0  # of a heading
    number: str = ""  # of a step, such as `2.`
    may_lead: bool = False  # a bullet whose last line may be the lead-in of those after it


def ends_in_colon(text: str) -> bool:
    return text.rstrip("*_` ").endswith((":", "\N{FULLWIDTH COLON}"))


def ends_a_sentence(text: str) -> bool:
    return text.rstrip("*_` ").endswith(
        tuple(".!?。\N{FULLWIDTH EXCLAMATION MARK}\N{FULLWIDTH QUESTION MARK}")
    )


def is_label(block: MarkdownBlock) -> bool:
    """A line in bold or italics that stands for a heading."""
    return (
        block.kind == "text" and bool(_EMPHASISED.fullmatch(block.text)) and not ends_a_sentence(block.text)
    )


def blocks_of(content: str) -> Iterator[MarkdownBlock]:
    lines = content.split("\n")
    tokens = MarkdownIt().enable("table").disable(["reference", "inline"]).parse(content)
    for position, token in enumerate(tokens):
        is_bullet = token.type == "list_item_open" and token.level == 1
        if not token.map or (token.level and not is_bullet) or token.type.endswith("list_open"):
            continue
        line, own = token.map[0] + 1, lines[token.map[0] : token.map[1]]
        if token.type == "heading_open":
            yield MarkdownBlock("heading", line, tokens[position + 1].content.strip(" :"), int(token.tag[1]))
        elif is_bullet:
            yield from _bullet(line, own)
        elif token.type == "table_open" and len(own) > 2:
            for at, row in enumerate(own[2:], line + 2):
                yield MarkdownBlock("bullet", at, _tidy([own[0], row]))
        elif token.type in ("fence", "code_block"):
            yield MarkdownBlock("code", line, _tidy(own))
        elif token.type == "hr" or _CLOSING_TAGS.fullmatch(text := _tidy(own)):
            yield MarkdownBlock("rule", line)
        elif text:
            yield MarkdownBlock("comment" if _COMMENT.fullmatch(text) else "text", line, text)


def joined(blocks: list[MarkdownBlock]) -> list[MarkdownBlock]:
    """Code stays with what it follows, and so does what a colon announces, unless that is a new list."""
    row: list[MarkdownBlock] = []
    runs_on = False
    for block in blocks:
        last = row[-1] if row else MarkdownBlock("rule", 0)
        if block.kind == "code":
            joins, runs_on = last.kind in ("text", "bullet", "code"), False
        elif block.kind != last.kind or block.kind not in ("text", "bullet"):
            joins = runs_on = False
        elif is_label(block) or is_label(last):
            joins, runs_on = is_label(block) and is_label(last), False
        else:
            goes_on = (runs_on or last.may_lead) and not ends_in_colon(block.text)
            joins = runs_on = (goes_on or ends_in_colon(last.text)) and len(last.text) < LONGEST_RUN
        if joins:
            last.text += (
                f"\n{block.number or '-'} {block.text}" if block.kind == "bullet" else f"\n{block.text}"
            )
        else:
            row.append(block)
    return row


def _bullet(line: int, lines: list[str]) -> Iterator[MarkdownBlock]:
    while not lines[-1].strip():
        lines.pop()
    # With no blank line above it, CommonMark takes the next list's lead-in for the end of this bullet.
    after = MarkdownBlock("text", line + len(lines) - 1, lines[-1].strip())
    is_outside = len(lines) > 1 and _indent(lines[-1]) <= _indent(lines[0])
    leads = is_outside and (ends_in_colon(after.text) or is_label(after))
    may_lead = is_outside and not leads and not after.text[0].islower()
    marker = _MARKER.match(lines[0])
    assert marker
    lines[0] = " " * marker.end() + lines[0][marker.end() :]
    if text := _tidy(lines[:-1] if leads else lines):
        yield MarkdownBlock("bullet", line, text, number=marker[1] or "", may_lead=may_lead)
    if leads:
        yield after


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _tidy(lines: list[str]) -> str:
    return textwrap.dedent("\n".join(line.rstrip() for line in lines)).strip()
