"""Putting the plugin where OpenCode finds it, and taking it out. Its settings need no change."""

import os
import shutil
from pathlib import Path

from boxmaker.bxctl.hosts import plugin_files
from boxmaker.bxctl.hosts.connection import ConnectionPlan
from boxmaker.bxctl.hosts.link import Link
from boxmaker.bxctl.hosts.policy import SERVER


def installed() -> bool:
    return bool(shutil.which("opencode")) or _folder().is_dir()


def connected() -> bool:
    return plugin_files.is_our_script(_script())


def findings(link: Link) -> list[tuple[str, str]]:
    if os.environ.get("OPENCODE_PURE", "").lower() in ("1", "true"):
        return [("with OPENCODE_PURE set, OpenCode loads no plugin", "unset it")]
    return []


def plan(link: Link, *, remove: bool, replace: bool) -> ConnectionPlan:
    if remove:
        changes = plugin_files.removing(_script()) if connected() else []
    else:
        plugin_files.refuse_another(_script())
        changes = plugin_files.installing({_script(): plugin_files.script_of("opencode", link)})
    return ConnectionPlan(changes, ["Start OpenCode again for this to take effect."] if changes else [])


def _folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "opencode").expanduser()


def _script() -> Path:
    return _folder() / "plugins" / f"{SERVER}.js"
