"""Composes the block, which is always in the agent's context. Pure."""

import re
from collections.abc import Callable, Mapping, Sequence

from boxmaker.bxcore.text import comparable, count, encodable
from boxmaker.workers.memory.rules import entries

RuleOf = Callable[[str], str | None]  # what keeps an entry out of the block
MOST_REMARKS = 2  # on disputes, in one file or one brief
_CONFLICT = re.compile(r"(?ms)^<{7}(?: [^\n]*)?$.*?(?:^>{7}(?: [^\n]*)?$|\Z)")


def soul(content: str) -> str:
    return _CONFLICT.sub("(a merge conflict in soul.md is left out)", encodable(content)).strip()


def has_conflict(soul_content: str) -> bool:
    return bool(_CONFLICT.search(soul_content))


def shown(
    all_entries: Sequence[str], limit: int, rule_of: RuleOf = entries.broken_rule
) -> tuple[list[str], int]:
    """Returns the entries that the block gives, and how many more did not fit."""
    allowed = [entry for entry in all_entries if not rule_of(entry)]
    room = limit
    for at, entry in enumerate(allowed):
        room -= len(entry)
        if room < 0:
            return allowed[:at], len(allowed) - at
    return allowed, 0


def sizes(all_entries: Sequence[str], limit: int) -> str:
    return f"{entries.size(all_entries)} of {limit} characters"


def section(
    name: str,
    all_entries: Sequence[str],
    limit: int,
    undecoded_line: int | None = None,
    disputes: Mapping[str, str] = {},
    rule_of: RuleOf = entries.broken_rule,
) -> str:
    """Words one file. `disputes` holds, by an entry's comparable form, the line that goes before it."""
    given, over = shown(all_entries, limit, rule_of)
    room, remarks = limit - entries.size(given), 0
    for at, entry in enumerate(given if disputes else ()):
        if remarks < MOST_REMARKS and 0 < len(remark := disputes.get(comparable(entry), "")) < room:
            given[at], room, remarks = f"{remark}\n{entry}", room - len(remark) - 1, remarks + 1
    lines = [f"# {name} ({sizes(all_entries, limit)})"]
    if given or not over:
        lines.append(entries.SEPARATOR.join(given) or "(empty)")
    if over:
        lines.append(f"({count(over, 'more entry', 'more entries')} left out: the file is past its limit)")
    if undecoded_line:
        lines.append(f"(line {undecoded_line} of {name} is not UTF-8, so its entry is left out)")
    return "\n".join(lines)


def waiting_line(staged: int, diverted: int) -> str:
    kinds = [
        count(number, kind)
        for number, kind in ((staged, "staged write"), (diverted, "diverted write"))
        if number
    ]
    return f"(waiting for the owner's `bxctl memory review`: {' and '.join(kinds)})" if kinds else ""
