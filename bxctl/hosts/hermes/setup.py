"""Installing the provider in a Hermes home, and taking it out."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from boxmaker.bxcore.errors import Code, Failure, Misconfigured
from boxmaker.bxctl.hosts.connection import Change, ConnectionPlan, bxctl_path, read_if_there
from boxmaker.bxctl.hosts.link import Link
from boxmaker.bxctl.hosts.policy import SERVER

MANIFEST = f"name: {SERVER}\nkind: exclusive\ndescription: Memory that its owner can read, edit and trust\n"


def plan(link: Link, *, remove: bool, replace: bool) -> ConnectionPlan:
    home = Path(os.environ.get("HERMES_HOME") or "~/.hermes").expanduser()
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
            switch = [Change(config, with_provider(written, wanted).encode(), lines)]
    except (yaml.YAMLError, ValueError) as error:
        raise Misconfigured(
            f"{config}: {_cause(error)}; mend that and try again (nothing was changed)"
        ) from None
    if remove:
        files = sorted(path for path in plugin.rglob("*") if path.is_file() and _is_ours(path))
        changes = switch + [Change(path, None, ["- deleted"]) for path in files]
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
    connection = {"command": [bxctl_path(), "hook", "hermes", *link.options()], "displaced": displaced}
    files = {
        plugin / "__init__.py": Path(__file__).with_name("provider.py").read_bytes(),
        plugin / "connection.json": json.dumps(connection, indent=2).encode() + b"\n",
        plugin / "plugin.yaml": MANIFEST.encode(),
    }
    return [
        Change(path, content, ["+ updated" if path.exists() else "+ installed"])
        for path, content in files.items()
        if not path.exists() or path.read_bytes() != content
    ]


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
