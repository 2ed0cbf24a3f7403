"""Keeps a home's tokens: one small file each in `tokens/`, with a digest and never the token."""

import hmac
import re
import secrets
from contextlib import suppress
from pathlib import Path

import msgspec

from boxmaker.bxcore import durable, times
from boxmaker.bxcore.errors import Code, Failure, Misconfigured
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.text import digest, read_text

PREFIX = "bxm_"  # by which the sanitizer knows one
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,31}")  # no `@`, which ends it in a session's id


class Token(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    name: str
    untrusted: bool
    created: str
    sha256: str
    trusted: bool = False  # even at /mcp, where no hook says what it has read


class Tokens:
    """Nothing is cached, so a token is refused from the moment that it is revoked."""

    def __init__(self, home: Home) -> None:
        self._folder = home.root / "tokens"

    def add(self, name: str, *, untrusted: bool, trusted: bool = False) -> str:
        """Make a token and return it, for the only time."""
        if (path := self._path(name)).exists():
            raise Failure(Code.CONFLICT, f"a token is named {name} already; revoke it, or pick another name")
        secret = PREFIX + secrets.token_hex(32)
        durable.make_folder(self._folder)
        token = Token(name, untrusted, times.now(), _digest(secret), trusted)
        durable.replace(path, msgspec.json.encode(token) + b"\n")
        return secret

    def revoke(self, name: str) -> None:
        if not (path := self._path(name)).exists():
            raise Failure(Code.NOT_FOUND, f"no token is named {name}; see `bxctl token list`")
        durable.remove(path)

    def all(self) -> list[Token]:
        return [_read(path) for path in self.files()]

    def find(self, secret: str) -> Token | None:
        given = _digest(secret).encode()
        for path in self.files():
            with suppress(Misconfigured):  # a damaged file shuts out its own token, and no other
                if hmac.compare_digest((token := _read(path)).sha256.encode(), given):
                    return token
        return None

    def _path(self, name: str) -> Path:
        if not _NAME.fullmatch(name):
            rule = "up to 32 letters, digits and `._-`, and starts with a letter or digit"
            raise Failure(Code.BAD_REQUEST, f"a token's name takes {rule}")
        return self._folder / f"{name}.json"

    def files(self) -> list[Path]:
        return sorted(path for path in self._folder.glob("*.json") if _NAME.fullmatch(path.stem))


def _read(path: Path) -> Token:
    try:
        token = msgspec.json.decode(read_text(path), type=Token)
        if token.name == path.stem:  # or a copy of the file would outlive the token's revocation
            return token
        cause = f"it is a copy of {token.name}.json"
    except msgspec.DecodeError as error:
        cause = str(error)
    raise Misconfigured(f"{path} is no token ({cause}); `bxctl token revoke {path.stem}` removes it")


def _digest(secret: str) -> str:
    return digest(secret, length=64)  # no salt and no stretching: a token is 256 random bits
