"""Edits our server's entry in Codex's `config.toml`. All other text stays as it is."""

import re
import tomllib
from contextlib import suppress

import tomlkit

from boxmaker.bxcore.text import Json
from boxmaker.bxctl.connect.editor import SettingsFile, value_at
from boxmaker.bxctl.trust.policy import SERVER

SERVERS = "mcp_servers"
# Our table, or one within it, up to its last key: comments after that are about what follows.
_OUR_TABLE = re.compile(
    rf"""(?m)(?:^\n)?^[ \t]*\[ *{SERVERS}\.["']?{SERVER}["']?(?:\..*)? *\].*\n"""
    r"(?:(?:[ \t]*(?:#.*)?\n)*+[ \t]*[^\s\[#].*\n)*+"
)


class ConfigFile(SettingsFile):
    def parse(self, written: str) -> Json:
        try:
            return tomllib.loads(written)
        except tomllib.TOMLDecodeError as error:
            raise ValueError(f"it is not valid TOML: {error}") from None

    def amended(self, written: str, before: Json, after: Json) -> str:
        # tomlkit would drop the comments after our table, so it edits only what is not written as one.
        for rewrite in (_as_table, _in_place):
            with suppress(ValueError, TypeError):
                edited = rewrite(written, value_at(after, SERVERS, SERVER))
                if {SERVERS: {}} | tomllib.loads(edited) == after:
                    return edited
        raise ValueError(f"the {SERVER} entry cannot be changed as it is written; take it out")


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
