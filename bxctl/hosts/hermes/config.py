"""Only the name of the provider changes in Hermes's `config.yaml`. All other text stays as it is."""

import json
import re
from contextlib import suppress

import yaml

from boxmaker.bxcore.text import Json
from boxmaker.bxctl.connect.editor import SettingsFile, value_at
from boxmaker.bxctl.trust.policy import SERVER

PROVIDER = ("memory", "provider")
_APPENDED = f"memory:\n  provider: {SERVER}\n"  # to a file that had no such table


class ConfigFile(SettingsFile):
    def parse(self, written: str) -> Json:
        try:
            config = yaml.safe_load(written) or {}
        except yaml.YAMLError as error:  # its own message quotes the line, which may hold a key
            mark = getattr(error, "problem_mark", None)
            raise ValueError(f"{f'line {mark.line + 1}' if mark else 'it'} is not valid YAML") from None
        if not isinstance(config, dict):
            raise ValueError("it does not hold a YAML mapping")
        if not isinstance(config.get("memory") or {}, dict) or not isinstance(
            value_at(config, *PROVIDER) or "", str
        ):
            raise ValueError("`memory` must be a mapping, and its `provider` a name")
        return config

    def amended(self, written: str, before: Json, after: Json) -> str:
        return with_provider(written, value_at(after, *PROVIDER))


def with_provider(written: str, name: str) -> str:
    """Returns the text of `config.yaml` with that one value changed, so that comments and layout stay."""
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
        if yaml.safe_load(edited) == before | {"memory": (before.get("memory") or {}) | {"provider": name}}:
            return edited
    raise ValueError(
        f"it is laid out in a way that cannot be edited safely, so set `memory.provider: {name}`"
    )


def _member(node: yaml.Node | None, key: str) -> yaml.Node | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return {name.value: value for name, value in pairs if isinstance(name, yaml.ScalarNode)}.get(key)
