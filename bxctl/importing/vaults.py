"""Knows Obsidian: where its vaults are, and what in them is a template or a query and so states nothing."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from boxmaker.bxcore.system import applications_folder
from boxmaker.bxcore.text import decode
from boxmaker.bxctl.importing.blocks import ends_in_colon

TEMPLATE, QUERY = "a template, or a line of one", "a query, whose results only Obsidian knows"
_TEMPLATE_SETTINGS = {"templates.json": "folder", "plugins/templater-obsidian/data.json": "templates_folder"}
_TEMPLATES = re.compile(r"[\W\d_]*templates", re.IGNORECASE)
_CODE_OR_TAG = re.compile(r"(?s)(```+|~~~+).*?(?:\1|\Z)|`[^`\n]*`|<%(?:(?!<%).)*?%>")
_TEMPLATER = re.compile(r"(?s)<%(?:[-_]?\*|.*\b(?:tp\.|moment\())")  # and not ERB or EJS
_QUERY = re.compile(
    r"(?:```+|~~~+) ?(?:dataview|dataviewjs|tasks|query|base)\s|`\$?= ?(?:this\.|dv\.|date\(|\[\[)"
)
_BLANK_TITLE = re.compile(r"(?s)\s*(?:---\n.*?\n---\s*)?# [^\n]*(?:<%(?!=)|\{\{(?:title|date)\b)")


def vaults_here() -> list[Path]:
    settings = applications_folder() / "obsidian" / "obsidian.json"
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        return [Path(vault["path"]) for vault in json.loads(settings.read_bytes())["vaults"].values()]
    return []


@cache
def holds_templates(folder: Path) -> bool:
    """Tells whether a folder lies in one that a vault's settings, or its name, set aside for templates."""
    if not (vault := next((above for above in folder.parents if (above / ".obsidian").is_dir()), None)):
        return False
    for file, key in _TEMPLATE_SETTINGS.items():
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            named = json.loads(decode((vault / ".obsidian" / file).read_bytes()))[key].strip("/")
            if named and folder.is_relative_to(vault / named):
                return True
    return any(map(_TEMPLATES.fullmatch, folder.relative_to(vault).parts))


def template_spans(content: str) -> Iterator[tuple[int, int]]:
    """Finds the lines that a template would fill in. If the title is one, so is all of the text."""
    return iter([(0, len(content))]) if _BLANK_TITLE.match(content) else _lines_with(_TEMPLATER, content)


def query_spans(content: str) -> Iterator[tuple[int, int]]:
    """Finds the lines of queries, each with the line that announces it."""
    done = 0
    for start, end in _lines_with(_QUERY, content):
        before = content[done:start].rstrip()
        yield done + before.rfind("\n") + 1 if ends_in_colon(before) else start, (done := end)


def _lines_with(kind: re.Pattern[str], content: str) -> Iterator[tuple[int, int]]:
    end = 0
    for found in _CODE_OR_TAG.finditer(content):
        if found.end() > end and kind.match(found[0]):
            start = max(content.rfind("\n", end, found.start()) + 1, end)
            line_end = content.find("\n", found.end())
            yield start, (end := len(content) if line_end < 0 else line_end)
