"""Our server's entry in Codex's `config.toml`. All other text stays as it is."""

import re
import tomllib
from contextlib import suppress
from pathlib import Path

import tomlkit

from boxmaker.bxctl.hosts.connection import Change, read_if_there, rewritten
from boxmaker.bxctl.hosts.host_settings import Json, apply_edits, fault_in, set_server, value_at
from boxmaker.bxctl.hosts.policy import SERVER

SERVERS = "mcp_servers"
# Our table, or one within it, up to its last key: comments after that are about what follows.
_OUR_TABLE = re.compile(
    rf"""(?m)(?:^\n)?^[ \t]*\[ *{SERVERS}\.["']?{SERVER}["']?(?:\..*)? *\].*\n"""
    r"(?:(?:[ \t]*(?:#.*)?\n)*+[ \t]*[^\s\[#].*\n)*+"
)


def read_toml(path: Path) -> Json:
    try:
        return tomllib.loads(read_if_there(path))
    except tomllib.TOMLDecodeError as error:
        raise fault_in(path, f"it is not valid TOML: {error}") from None


def edit_server(path: Path, server: Json | None) -> list[Change]:
    wanted = read_toml(path)
    if not (lines := apply_edits(path, wanted, {SERVERS: lambda table: set_server(table, server, SERVERS)})):
        return []
    # tomlkit would drop the comments after our table, so it edits only what is not written as one.
    for rewrite in (_as_table, _in_place):
        with suppress(ValueError, TypeError):
            written = rewrite(read_if_there(path), value_at(wanted, SERVERS, SERVER))
            if {SERVERS: {}} | tomllib.loads(written) == {SERVERS: {}} | wanted:
                stays = written or path.is_symlink()
                return [rewritten(path, written, lines) if stays else Change(path, None, lines)]
    raise fault_in(path, f"the {SERVER} entry cannot be changed as it is written; take it out")


def _as_table(written: str, entry: Json | None) -> str:
    rest = _OUR_TABLE.sub("", written.removesuffix("\n") + "\n" if written else "")
    return "\n".join(filter(None, [rest, tomlkit.dumps({SERVERS: {SERVER: entry}}) if entry else ""]))


def _in_place(written: str, entry: Json | None) -> str:
    document = tomlkit.parse(written)
    servers = document.setdefault(SERVERS, {})
    if entry:
        servers[SERVER] = entry
    else:
        del servers[SERVER]
    return document.as_string()
