"""Writes and reads the form of an export's files. Pure.

A section is a heading, a line of labels, and named texts. Each text stands in a code fence that is longer
than any run of backticks in it, so no stored text can pose as a label, or as HTML in a viewer.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.text import visible

README = "README.md"  # written last; with it, a folder is a whole export
MARK = "<!-- memoryd export, format 1 -->"
_ANY_MARK = re.compile(r"(?m)^(?:<!-- memoryd export, format \d+ -->|time \S+ · .*\b(?:un)?trusted\b.*)\s*$")
_FENCE = re.compile(r"(`{3,})(text|json)")


@dataclass
class ExportSection:
    kind: str  # the first word of its heading; the rest is only for the eye
    labels: dict[str, str] = field(default_factory=dict)  # one that is a mere word has an empty value
    texts: list[tuple[str, str]] = field(default_factory=list)  # each after its name
    line: int = 0

    def all(self, name: str) -> list[str]:
        return [text for its_name, text in self.texts if its_name == name]

    def text(self, name: str = "") -> str:
        return "\n".join(self.all(name))


def is_exported(content: str) -> bool:
    """Tells whether a text is a file of an export, or a piece that was cut out of one."""
    return bool(_ANY_MARK.search(content))


def opening(title: str) -> str:
    return f"{MARK}\n\n# {_escaped(title)}\n"


def section(heading: str, labels: Mapping[str, object], texts: Iterable[tuple[str, str | None]]) -> str:
    """Writes a section. A label that is True is its name alone, and what is empty is left out."""
    shown = [name if it is True else f"{name} {_escaped(str(it))}" for name, it in labels.items() if it]
    parts = [f"\n## {heading}".rstrip(), " · ".join(shown)]
    parts += [f"{name}:\n" * bool(name) + _fenced(text) for name, text in texts if text]
    return "\n\n".join(parts) + "\n"


def sections(content: str, path: str) -> Iterator[ExportSection]:
    """Raises at a line that `section` would not have written, since a label may have been lost with it."""
    lines = enumerate(content.split("\n"), 1)
    current, name = None, ""
    for number, written in lines:
        line = written.strip()
        if line.startswith("## "):
            yield from filter(None, [current])
            current = ExportSection(line.split()[1].lower(), line=number)
        elif not line or (current is None and (line == MARK or line.startswith("#"))):
            continue
        elif current and (fence := _FENCE.fullmatch(line)):
            current.texts.append((name, _unfenced(lines, fence[1], fence[2], f"{path}:{number}")))
            name = ""
        elif current and not current.labels and not current.texts:
            pairs = (label.strip().partition(" ") for label in line.split("·"))
            current.labels = {label: unquote(value) for label, _, value in pairs}
        elif current and re.fullmatch(r"\w+:", line):
            name = line[:-1]
        else:
            raise Failure(Code.BAD_REQUEST, f"{path}:{number}: this release exports no such line")
    yield from filter(None, [current])


def _fenced(text: str) -> str:
    is_plain = visible(text) == text  # else it would steer a terminal, or lose its carriage returns
    shown = text if is_plain else json.dumps(text)
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", shown)), default=0))
    return f"{fence}{'text' if is_plain else 'json'}\n{shown}\n{fence}"


def _unfenced(lines: Iterator[tuple[int, str]], fence: str, form: str, place: str) -> str:
    held: list[str] = []
    for _, line in lines:
        if line.strip() == fence:
            try:
                return "\n".join(held) if form == "text" else str(json.loads("\n".join(held)))
            except (ValueError, RecursionError):
                break
        held.append(line)
    raise Failure(Code.BAD_REQUEST, f"{place}: the text that starts here is damaged or cut short")


def _escaped(value: str) -> str:
    return re.sub(r"[^\w ./:@+-]", lambda match: quote(match[0], safe="", errors="replace"), value)
