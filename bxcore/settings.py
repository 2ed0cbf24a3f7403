"""Reads `memoryd.toml`, and job files too."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct, inspect

from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.protocol.messages import Class
from boxmaker.bxcore.text import read_text

T = TypeVar("T")

Positive = Annotated[int, Meta(gt=0)]
Url = Annotated[str, Meta(pattern=r"^https?://[^\s/]+\S*\Z")]
LOOPBACK = ("localhost", "127.0.0.1", "::1")  # hosts of a `Url` that no proxy may stand before
HonchoName = Annotated[str, Meta(pattern=r"^[a-zA-Z0-9_-]{1,500}\Z")]


class Table(Struct, forbid_unknown_fields=True, kw_only=True):
    """This is a table of a TOML file."""


class MemorySettings(Table):
    review: bool = False
    memory_limit: Positive = 4000
    user_limit: Positive = 2000
    soul_starter: str | None = None


class IndexSettings(Table):
    max_class: Class = "private"


class SocketSettings(Table):
    agent_path: str | None = None
    agent_group: str | None = None


class Workspaces(Table):
    trusted: HonchoName = ""  # `HonchoSettings` names these two after the agent
    untrusted: HonchoName = ""
    fleet: HonchoName | None = None


class KeyFiles(Table):
    trusted: str | None = None
    untrusted: str | None = None
    fleet: str | None = None


class HonchoSettings(Table):
    url: Url
    owner: HonchoName
    agent: HonchoName
    key_file: str | None = None
    settle_seconds: Annotated[float, Meta(ge=0, le=86400)] = 60
    workspaces: Workspaces = msgspec.field(default_factory=Workspaces)
    key_files: KeyFiles = msgspec.field(default_factory=KeyFiles)

    def __post_init__(self) -> None:
        spaces = self.workspaces
        spaces.trusted = spaces.trusted or self.agent
        spaces.untrusted = spaces.untrusted or f"{self.agent}-untrusted"
        if self.owner == self.agent:
            raise ValueError("`owner` and `agent` must be different names")
        if len({spaces.trusted, spaces.untrusted, spaces.fleet}) < 3:
            raise ValueError("the trusted, untrusted and fleet `workspaces` must be different names")


class Settings(Table):
    memory: MemorySettings = msgspec.field(default_factory=MemorySettings)
    index: IndexSettings = msgspec.field(default_factory=IndexSettings)
    sockets: SocketSettings = msgspec.field(default_factory=SocketSettings)
    honcho: HonchoSettings | None = None


def load_settings(home: Home, path: Path | None = None) -> Settings:
    """Returns the settings in `path`, else in the home if it has any. Paths in them come back absolute."""
    if path is None and not os.path.lexists(home.settings):
        return Settings()
    path = path or home.settings
    settings = convert(read_toml(path), Settings, path)
    folder = path.absolute().parent
    if starter := settings.memory.soul_starter:
        settings.memory.soul_starter = str(locate(starter, folder))
    if agent_path := settings.sockets.agent_path:
        settings.sockets.agent_path = str(locate(agent_path, folder))
    if honcho := settings.honcho:
        for role in KeyFiles.__struct_fields__:
            if key_file := getattr(honcho.key_files, role) or honcho.key_file:
                setattr(honcho.key_files, role, str(locate(key_file, folder)))
    return settings


def locate(written: str, folder: Path) -> Path:
    """Returns a path as a TOML file in `folder` means it. A bare name may be one of systemd's credentials."""
    path = Path(os.path.expanduser(os.path.expandvars(written)))
    credentials = os.environ.get("CREDENTIALS_DIRECTORY")
    if credentials and os.path.exists(os.path.join(credentials, path)):
        return credentials / path
    return folder / path


def read_key(path: Path) -> str:
    key = read_text(path).strip()
    if not re.fullmatch(r"[!-~]+", key):
        raise Misconfigured(f"{path} must hold one key on one line, and nothing else")
    return key


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Misconfigured(f"{path} is not valid TOML: {error}") from None


def convert(table: dict[str, Any], shape: type[T], path: Path | str, prefix: str = "") -> T:
    """Converts `table` to a `shape`. An error names the file, the key and the nearest valid key."""
    try:
        return msgspec.convert(table, shape)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$.")
    valid = {prefix + key: kind for key, kind in _keys(inspect.type_info(shape))}
    key = prefix + place.rstrip("`")
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", cause, re.DOTALL):
        key = f"{key.rstrip('.')}.{unknown[1]}".lstrip(".")
        nearest = max(valid, key=lambda candidate: _likeness(key, candidate))
        raise Misconfigured(f"{path}: unknown setting `{key}`; the nearest valid key is `{nearest}`")
    if isinstance(kind := valid.get(key), inspect.LiteralType):
        cause = "must be one of " + ", ".join(f'"{value}"' for value in kind.values)
    cause = cause.replace("Object missing required field", "missing the key").replace(" | null", "")
    raise Misconfigured(f"{path}: `{key.rstrip('.')}`: {cause}" if key else f"{path}: {cause}")


def _keys(shape: inspect.Type) -> Iterator[tuple[str, inspect.Type]]:
    if isinstance(shape, inspect.UnionType):
        for member in shape.types:
            yield from _keys(member)
    elif isinstance(shape, inspect.StructType):
        for field in shape.fields:
            yield field.encode_name, field.type
            yield from ((f"{field.encode_name}.{key}", kind) for key, kind in _keys(field.type))


def _likeness(key: str, candidate: str) -> float:
    # The last part counts most, so that a right key in the wrong table is found.
    whole = difflib.SequenceMatcher(None, key, candidate).ratio()
    last = difflib.SequenceMatcher(None, key.split(".")[-1], candidate.split(".")[-1]).ratio()
    return whole + 2 * last
