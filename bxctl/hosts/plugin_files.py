"""Putting a plugin's files into a host's folder, and taking them out."""

import json
from collections.abc import Mapping
from pathlib import Path

from boxmaker.bxctl.hosts.connection import Change
from boxmaker.bxctl.hosts.host_settings import fault_in, hook_command
from boxmaker.bxctl.hosts.link import Link

_SIGNATURE = b"// memoryd's plugin"


def script_of(host: str, link: Link) -> bytes:
    """One file, since OpenCode takes every script in its folder for a plugin."""
    here = Path(__file__).parent
    shared = (here / "forward.js").read_text()
    command = f"COMMAND = {json.dumps(hook_command(host, link))}"
    return f"{shared.replace('COMMAND = []', command)}\n{(here / host / 'plugin.js').read_text()}".encode()


def is_our_script(path: Path) -> bool:
    return path.is_file() and _SIGNATURE in path.read_bytes()


def refuse_another(script: Path) -> None:
    if script.exists() and not is_our_script(script):
        raise fault_in(script, "another plugin has this name")


def installing(files: Mapping[Path, bytes]) -> list[Change]:
    return [
        Change(path, content, ["+ updated" if path.exists() else "+ installed"])
        for path, content in files.items()
        if not path.exists() or path.read_bytes() != content
    ]


def removing(*paths: Path) -> list[Change]:
    return [Change(path, None, ["- deleted"]) for path in paths if path.is_file()]
