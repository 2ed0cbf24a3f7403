"""Applies `hosts.toml`: what stays out of memory, what counts as outside, and who the owner is."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from boxmaker.bxcore import durable, text
from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.system import comparable
from boxmaker.bxctl.capture.entries import LogEntry, ReadOutside, UsedTool
from boxmaker.bxctl.capture.projects import project_of, real_path, remotes_of, repository_of
from boxmaker.bxctl.trust import outside

LOCAL_KEYS = ("ignore", "outside_tools", "outside_commands")  # for which a remote link heeds the local home
PROJECT_KEYS = ("inside_tools", "inside_commands", "trusted_domains")  # that a project's table may add to
KEYS = (*LOCAL_KEYS, *PROJECT_KEYS, "owners")
SERVER = "memoryd"
OWN_PREFIX = f"mcp__{SERVER}__"
OWN_TOOLS = tuple(OWN_PREFIX + name for name in ("memory", "recall", "read", "brief", "share"))
OFF = "memory is switched off here, by BOXMAKER_OFF or by `ignore` in hosts.toml"


def is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() not in ("", "0", "false", "no")


class Policy:
    def __init__(self, home: Home) -> None:
        self.lists = {key: list[str]() for key in KEYS} | _load(home)
        for local in map(_load, home.with_local()[1:]):
            for key in LOCAL_KEYS:
                self.lists[key] += local.get(key, [])

    def ignores(self, folder: str | Path | None) -> bool:
        if not folder or not self.lists["ignore"]:
            return False
        places = [comparable(place) for place in (real_path(folder), repository_of(folder)) if place]
        ignored = [comparable(real_path(path)) for path in self.lists["ignore"]]
        return any(place.is_relative_to(path) for place in places for path in ignored)

    def is_off(self, *folders: str | Path | None) -> bool:
        return is_set("BOXMAKER_OFF") or any(self.ignores(folder) for folder in folders)

    def is_owner(self, account: str | None) -> bool:
        return account in self.lists["owners"]

    def cause_of(self, use: UsedTool, folder: str | None) -> str | None:
        """Returns what a tool call reads from outside, in words for the owner; or None."""
        lists, tool, given = self._lists_in(folder), use.name, use.arguments
        reads_our_block = "resource" in tool.lower() and given.get("server") == SERVER
        if tool in OWN_TOOLS or reads_our_block or outside.matches(tool, lists["inside_tools"]):
            return None
        if outside.matches(tool, lists["outside_tools"]):
            return _described(use)
        if use.outside or outside.matches(tool, outside.TOOLS):
            return None if _opens_only_trusted(use, lists["trusted_domains"]) else _described(use)
        script = given.get("command")
        if not (isinstance(script, str) and outside.may_fetch(script, lists["outside_commands"])):
            return None
        from boxmaker.bxctl.trust.scripts import Judge

        judge = Judge(lists["outside_commands"], lists["inside_commands"], lists["trusted_domains"])
        return f"{tool}: {script}" if judge.fetches(_by_remote(script, folder)) else None

    def cause_in_log(self, entry: LogEntry, folder: str | None, *, was_watched: bool = True) -> str | None:
        """Says what an entry read from outside. If hooks watched, the service knows what memory showed."""
        if isinstance(entry, UsedTool):
            if not was_watched and entry.name in OWN_TOOLS and entry.arguments.get("include_untrusted"):
                return "asked memory for untrusted text"
            return self.cause_of(entry, folder)
        return entry.cause if isinstance(entry, ReadOutside) else None

    def _lists_in(self, folder: str | None) -> dict[str, list[str]]:
        lists, project = self.lists, project_of(folder) if len(self.lists) > len(KEYS) else None
        return lists | {key: lists[key] + lists.get(f"{project}.{key}", []) for key in PROJECT_KEYS}


class NoPolicy(Policy):
    """With the owner's lists unreadable, any folder may be an ignored one and any tool may read outside."""

    def __init__(self) -> None:
        self.lists = {key: list[str]() for key in KEYS}

    def is_off(self, *folders: str | Path | None) -> bool:
        return True

    def cause_of(self, use: UsedTool, folder: str | None) -> str | None:
        return f"{use.name}, while hosts.toml had a fault"


def _opens_only_trusted(use: UsedTool, domains: list[str]) -> bool:
    # What another server does with an address, only it knows.
    urls = None if use.name.startswith("mcp_") else use.arguments.get("url") or use.arguments.get("urls")
    if not urls:
        return False
    from boxmaker.bxctl.trust.harmless import is_trusted

    return all(is_trusted(str(url), domains) for url in (urls if isinstance(urls, list) else [urls]))


def _by_remote(script: str, folder: str | None) -> str:
    """Puts a name in place of the address of one of the repository's own remotes."""
    if not (folder and ":" in script and "git " in script and (repository := repository_of(folder))):
        return script
    for address in remotes_of(repository).values():
        script = re.sub(rf"(git (?:pull|fetch) +){re.escape(address)}(?!\S)", r"\1origin", script)
    return script


def _described(use: UsedTool) -> str:
    about = next(filter(None, map(use.arguments.get, ("url", "urls", "query", "prompt", "file_path"))), None)
    return f"{use.name}: {about}" if about else use.name


def _load(home: Home) -> dict[str, list[str]]:
    """Loads the lists by way of a parsed copy: importing a TOML parser would take a hook past its budget."""
    path, copy = home.hosts, home.host_state / "policy.json"
    if not os.path.lexists(path):
        return {}
    content = text.read_text(path)
    with suppress(OSError, ValueError, TypeError):
        source, parsed = json.loads(copy.read_bytes())
        if source == content:
            return dict(parsed)
    lists = _parse(content, path)
    with suppress(OSError):  # the folder is not made for this, so that a dry run leaves no trace
        durable.replace(copy, json.dumps([content, lists]).encode())
    return lists


def _parse(content: str, path: Path) -> dict[str, list[str]]:
    import tomllib

    try:
        lists = tomllib.loads(content)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Misconfigured(f"{path} is not valid TOML: {error}") from None
    projects = lists.pop("projects", {})
    if unknown := next((key for key in lists if key not in KEYS), None):
        raise Misconfigured(f"{path}: unknown setting `{unknown}`; the keys are {', '.join(KEYS)}")
    for project, table in projects.items() if isinstance(projects, dict) else [("", None)]:
        if not isinstance(table, dict) or table.keys() - PROJECT_KEYS:
            raise Misconfigured(f'{path}: a table [projects."ID"] may hold only {", ".join(PROJECT_KEYS)}')
        lists |= {f"{project}.{key}": value for key, value in table.items()}
    for key, value in lists.items():
        if not isinstance(value, list) or not all(isinstance(item, str) and item.strip() for item in value):
            raise Misconfigured(f"{path}: `{key}` must be a list of texts, none of them empty")
        if key.endswith("trusted_domains"):
            lists[key] = [_domain(written, path) for written in value]
    for folder in lists.get("ignore", []):
        if not os.path.isabs(os.path.expanduser(folder)):
            raise Misconfigured(f"{path}: `ignore`: {folder} must start with / or ~")
    return lists


def _domain(written: str, path: Path) -> str:
    if domain := re.fullmatch(r"(?:https?://)?(?:\*?\.)?([\w-]+(?:\.[\w-]+)*)\.?/?", written.strip().lower()):
        return domain[1]
    raise Misconfigured(
        f"{path}: `trusted_domains`: {written} is not a host's name, such as docs.python.org; "
        "a host is trusted whole, so give no port or path"
    )
