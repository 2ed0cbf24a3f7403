"""Cutting a memory file into items, each with the number of its first line."""

import re
import textwrap
from collections.abc import Iterator

from markdown_it import MarkdownIt

from boxmaker.bxctl.hosts.context import own_words

_SEPARATOR = re.compile(r"(?m)^[^\S\n]*§[^\S\n]*$")
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n[\w-]+:.*?\n---[ \t]*$", re.DOTALL | re.MULTILINE)
_OUR_INJECTION = re.compile(r"(?ms)^<memoryd>$.*?^</memoryd>$")
_BULLET = re.compile(r"\s*(?:[-+*]|\d+[.)])")
_COMMENT = re.compile(r"<!--(?:(?!-->).)*-->", re.DOTALL)


def hermes_entries(content: str) -> Iterator[tuple[int, str]]:
    line = 1
    for part in _SEPARATOR.split(content):
        if entry := own_words(part):
            yield line + part[: len(part) - len(part.lstrip())].count("\n"), _tidy(entry)
        line += part.count("\n")


def markdown_items(content: str) -> list[tuple[int, str]]:
    """Each bullet or paragraph under its heading. Sub-bullets and code stay with what they follow."""
    content = content.replace("\xa0", " ")  # as pasted from a web page, after which a bullet is no bullet
    for pattern in (_FRONT_MATTER, _OUR_INJECTION, _SEPARATOR):
        content = pattern.sub(lambda match: "\n" * match[0].count("\n"), content)
    lines = content.split("\n")
    tokens = MarkdownIt().disable("reference").parse(content)
    items: list[tuple[int, str]] = []
    heading, section_start = "", 0
    for position, token in enumerate(tokens):
        is_bullet = token.type == "list_item_open" and token.level == 1
        if not token.map or (token.level and not is_bullet) or token.type.endswith(("list_open", "hr")):
            continue
        if token.type == "heading_open":
            heading, section_start = tokens[position + 1].content.strip(" :"), len(items)
            continue
        text = "\n".join(lines[token.map[0] : token.map[1]])
        if is_bullet:
            text = _BULLET.sub(lambda marker: " " * len(marker[0]), text, count=1)
        text = _tidy(textwrap.dedent(text))
        if token.type in ("fence", "code_block") and len(items) > section_start:
            items[-1] = (items[-1][0], f"{items[-1][1]}\n{text}")
        elif text and not _COMMENT.fullmatch(text):
            items.append((token.map[0] + 1, f"{heading}: {text}" if heading else text))
    return items


def _tidy(text: str) -> str:
    return "\n".join(line.rstrip() for line in text.strip().split("\n"))
