"""Installing the provider in a Hermes home, and taking it out."""

import json
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxctl.hosts import plugin_files
from boxmaker.bxctl.hosts.connection import Change, ConnectionPlan, read_if_there, rewritten
from boxmaker.bxctl.hosts.hermes.transcripts import home_folder
from boxmaker.bxctl.hosts.host_settings import fault_in, hook_command
from boxmaker.bxctl.hosts.link import Link
from boxmaker.bxctl.hosts.policy import SERVER

MANIFEST = f"name: {SERVER}\nkind: exclusive\ndescription: Memory that its owner can read, edit and trust\n"
_APPENDED = f"memory:\n  provider: {SERVER}\n"  # to a file that had no such table


def installed() -> bool:
    return bool(shutil.which("hermes")) or home_folder().is_dir()


def connected() -> bool:
    return _memory_settings().get("provider") == SERVER


def findings(link: Link) -> list[tuple[str, str]]:
    memory = _memory_settings()
    if not (memory.get("memory_enabled", True) or memory.get("user_profile_enabled", True)):
        return []
    return [
        (
            "Hermes's own memory is on. It competes with ours, and keeps what a web page tells it to",
            f"run `bxctl import {home_folder()}`, then set memory.memory_enabled and "
            "memory.user_profile_enabled to false in its config.yaml",
        )
    ]


def plan(link: Link, *, remove: bool, replace: bool) -> ConnectionPlan:
    home = home_folder()
    config, plugin = home / "config.yaml", home / "plugins" / SERVER
    written = read_if_there(config)
    try:
        current = _memory_of(yaml.safe_load(written)).get("provider") or ""
        displaced = _displaced(plugin) if current in (SERVER, "") else current
        wanted = SERVER if not remove else displaced if current == SERVER else current
        switch = []
        if wanted != current:
            lines = [
                f"{sign} memory.provider: {name}" for sign, name in (("-", current), ("+", wanted)) if name
            ]
            switch = [rewritten(config, with_provider(written, wanted), lines)]
    except (yaml.YAMLError, ValueError) as error:
        raise fault_in(config, _cause(error)) from None
    if remove:
        files = sorted(path for path in plugin.rglob("*") if path.is_file() and _is_ours(path))
        changes = switch + plugin_files.removing(*files)
        return ConnectionPlan(changes, ["Start Hermes again for this to take effect."] if changes else [])
    loss = (
        f"Hermes runs one memory provider at a time, so it loses the tools and the recall of {current}, "
        f"and {current} no longer sees conversations. What {current} has stored stays there, unimported."
    )
    displaces = current not in (SERVER, "")
    if displaces and not replace:
        raise Failure(
            Code.CONFLICT, f"Hermes uses the provider {current}; pass --replace to displace it. {loss}"
        )
    changes = _install(plugin, link, displaced if current else "") + switch
    advice = [
        *([f"{loss} `bxctl connect hermes --remove` brings it back."] if displaces else []),
        "Start Hermes again for this to take effect.",
        f"To bring its own memory along: bxctl import {home}",
        f"If you talk to it through a messenger, say who you are in {link.home.hosts}: owners = "
        '["telegram:YOUR_ID"]. All other chats are untrusted.',
    ]
    return ConnectionPlan(changes, advice if changes else [])


def with_provider(written: str, name: str) -> str:
    """The text of `config.yaml` with that one value changed, so that comments and layout stay."""
    if not name and f"\n{written}".endswith(f"\n{_APPENDED}"):
        return written.removesuffix(_APPENDED)
    value = name if re.fullmatch(r"[a-z][\w-]{5,}", name) else json.dumps(name)
    root = yaml.compose(written)
    memory = _member(root, "memory")
    if provider := _member(memory, "provider"):
        start, end = provider.start_mark.index, provider.end_mark.index
        value = value if start < end else f" {value}"
    elif isinstance(memory, yaml.MappingNode) and memory.value:
        first = memory.value[0][0].start_mark
        start = end = first.index
        value = f"provider: {value}" + (", " if memory.flow_style else "\n" + " " * first.column)
    elif memory:
        start, end = memory.start_mark.index, memory.end_mark.index
        value = f"{' ' * (start == end)}{{provider: {value}}}"
    else:
        start = end = len(written)
        value = ("\n" if written.rpartition("\n")[2] else "") + f"memory:\n  provider: {value}\n"
    edited = written[:start] + value + written[end:]
    before = yaml.safe_load(written) or {}
    with suppress(yaml.YAMLError):
        if yaml.safe_load(edited) == before | {"memory": _memory_of(before) | {"provider": name}}:
            return edited
    raise ValueError(
        f"it is laid out in a way that cannot be edited safely, so set `memory.provider: {name}`"
    )


def _install(plugin: Path, link: Link, displaced: str) -> list[Change]:
    connection = {"command": hook_command("hermes", link), "displaced": displaced}
    files = {
        plugin / "__init__.py": Path(__file__).with_name("provider.py").read_bytes(),
        plugin / "connection.json": json.dumps(connection, indent=2).encode() + b"\n",
        plugin / "plugin.yaml": MANIFEST.encode(),
    }
    return plugin_files.installing(files)


def _memory_settings() -> dict[str, Any]:
    config = home_folder() / "config.yaml"
    try:
        return _memory_of(yaml.safe_load(read_if_there(config)))
    except (yaml.YAMLError, ValueError) as error:
        raise fault_in(config, _cause(error)) from None


def _is_ours(path: Path) -> bool:
    return path.name.startswith("__init__.") or path.name in ("connection.json", "plugin.yaml")


def _displaced(plugin: Path) -> str:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return str(json.loads((plugin / "connection.json").read_bytes())["displaced"])
    return ""


def _memory_of(config: object) -> dict[str, Any]:
    if config is not None and not isinstance(config, dict):
        raise ValueError("it does not hold a YAML mapping")
    memory = (config or {}).get("memory") or {}
    if not isinstance(memory, dict) or not isinstance(memory.get("provider") or "", str):
        raise ValueError("`memory` must be a mapping, and its `provider` a name")
    return memory


def _member(node: yaml.Node | None, key: str) -> yaml.Node | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return {name.value: value for name, value in pairs if isinstance(name, yaml.ScalarNode)}.get(key)


def _cause(error: Exception) -> str:
    # PyYAML's own message quotes the line, which may hold a key.
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        return f"line {error.problem_mark.line + 1} is not valid YAML ({error.problem})"
    return str(error)
