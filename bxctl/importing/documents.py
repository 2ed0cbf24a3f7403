"""Cutting a memory file into items, each with the number of its first line."""

import re
import textwrap
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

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
    """Each bullet or paragraph under its headings. Sub-bullets and code stay with what they follow."""
    content = content.replace("\xa0", " ")  # as pasted from a web page, after which a bullet is no bullet
    for pattern in (_FRONT_MATTER, _OUR_INJECTION, _SEPARATOR):
        content = pattern.sub(lambda match: "\n" * match[0].count("\n"), content)
    lines = content.split("\n")
    tokens = MarkdownIt().disable("reference").parse(content)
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
            lead_in = f"{text} "  # without its "Never do this:", a bullet says the opposite
        elif text and token.type != "hr" and not _COMMENT.fullmatch(text):
            items.append((token.map[0] + 1, f"{heading}: {lead_in}{text}" if heading else lead_in + text))
    return items


def _opens_a_list(tokens: list[Token], position: int) -> bool:
    following = tokens[position + 3 : position + 4]  # past a paragraph's text and its end
    return tokens[position].type == "paragraph_open" and any(t.type.endswith("list_open") for t in following)


def _tidy(text: str) -> str:
    return "\n".join(line.rstrip() for line in text.strip().split("\n"))
