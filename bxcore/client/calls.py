"""Holds what the two clients share: the calls of the agent socket, and when to try one again."""

import json
import os
import time
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypedDict, TypeVar, Unpack

import msgspec

from boxmaker.bxcore import times
from boxmaker.bxcore.errors import Misconfigured, ServiceUnavailable
from boxmaker.bxcore.home import agent_socket
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.messages import Class, IdentityFile, Request
from boxmaker.bxcore.text import encodable

if TYPE_CHECKING:
    from boxmaker.bxcore.client.endpoint import Endpoint

R = TypeVar("R")

KEYED_OPS = ("memory", "retire", "turn", "share")
RETRY_PAUSE_SECONDS = 0.05


class Labels(TypedDict, total=False):
    class_: Class
    untrusted: bool
    project: str | None


class WriteOptions(Labels, total=False):
    key: str | None


class Calls(Generic[R]):
    """Offers each call, and returns an `R`: a reply, or an awaitable one. A refusal has `ok` false."""

    _lock_type: ClassVar[Any]

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        *,
        socket: str | os.PathLike[str] | None = None,
        url: str | None = None,
        token: str | None = None,
        ca_file: str | os.PathLike[str] | None = None,
        timeout: float | None = 30,
        retry_for: float = 5,
    ) -> None:
        """Talk to the service on `home`, on `socket`, or behind the `bxctl serve` at `url`.

        A `url` needs a `token`, by default `$BOXMAKER_TOKEN`. `ca_file` is a certificate to trust for it.
        `timeout` bounds the wait for one answer, and `retry_for` the wait for a service that is down.
        """
        if (url and (home or socket)) or (token and not url):
            raise ValueError("give a `url` with its `token`, or else a `home` or a `socket`")
        self._path = Path(socket) if socket else agent_socket(home)
        self._endpoint = _endpoint(url, token, ca_file) if url else None
        self._timeout = timeout
        self._retry_for = retry_for
        self._turn = self._lock_type()

    def request(self, message: Mapping[str, Any] | Request) -> R:
        """Send any request of the protocol. A write without a `key` gets one, so that a retry is safe."""
        if isinstance(message, Mapping):
            message = dict(message)
            if message.get("op") in KEYED_OPS and not message.get("key"):
                message["key"] = os.urandom(12).hex()
        op = str(message.get("op") if isinstance(message, dict) else message.__struct_config__.tag)
        try:
            line = wire.encode(message)
        except UnicodeEncodeError:  # a lone surrogate, as a host's half-cut emoji or a stray byte leaves
            written = json.dumps(msgspec.to_builtins(message), ensure_ascii=False)
            line = encodable(written).encode() + b"\n"
        return self._exchange(op, line)

    def block(self) -> R:
        """Returns what belongs in the agent's context at all times."""
        return self._call("block", {})

    def brief(self, project: str | None = None) -> R:
        """Returns a project's standing notes and last sessions, to follow the block."""
        return self._call("brief", {}, project=project)

    def add(self, session: str, file: IdentityFile, text: str, **options: Unpack[WriteOptions]) -> R:
        return self._memory(session, options, action="add", file=file, text=text)

    def replace(
        self, session: str, file: IdentityFile, old: str, text: str, **options: Unpack[WriteOptions]
    ) -> R:
        return self._memory(session, options, action="replace", file=file, old=old, text=text)

    def remove(self, session: str, file: IdentityFile, old: str, **options: Unpack[WriteOptions]) -> R:
        return self._memory(session, options, action="remove", file=file, old=old)

    def note(
        self, session: str, text: str, *, supersedes: str | None = None, **options: Unpack[WriteOptions]
    ) -> R:
        return self._memory(session, options, action="note", text=text, supersedes=supersedes)

    def consolidate(
        self,
        session: str,
        file: IdentityFile,
        entries: Sequence[Mapping[str, str]],
        **options: Unpack[WriteOptions],
    ) -> R:
        """Change several entries at once. Each of `entries` is `{action, old?, text?}`."""
        steps = [dict(entry) for entry in entries]
        return self._memory(session, options, action="consolidate", file=file, entries=steps)

    def recall(
        self,
        session: str,
        query: str,
        *,
        limit: int = 5,
        trusted_only: bool = False,
        automatic: bool = False,
        **labels: Unpack[Labels],
    ) -> R:
        fields = {"limit": limit, "trusted_only": trusted_only, "automatic": automatic}
        return self._call("recall", labels, session=session, query=query, **fields)

    def read(
        self,
        session: str,
        id: str,
        *,
        page: int = 1,
        around: int = 0,
        trusted_only: bool = False,
        **labels: Unpack[Labels],
    ) -> R:
        """Returns the whole of a hit, by its `ref`, a note's id, or `SESSION#TURN`."""
        return self._call(
            "read", labels, session=session, id=id, page=page, around=around, trusted_only=trusted_only
        )

    def turn(
        self,
        session: str,
        user: str,
        reply: str | None = None,
        *,
        speaker: str | None = None,
        from_owner: bool = False,
        time: datetime | str | None = None,
        files: Sequence[str] = (),
        **options: Unpack[WriteOptions],
    ) -> R:
        """Report one exchange. `time` is when the user spoke, and `files` are those that it changed."""
        spoken = times.stamp(time) if isinstance(time, datetime) else time
        fields: dict[str, object] = {"speaker": speaker, "from_owner": from_owner, "time": spoken}
        fields |= {"files": list(files)} if files else {}
        return self._call("turn", options, session=session, user=user, reply=reply, **fields)

    def mark(self, session: str, **labels: Unpack[Labels]) -> R:
        """Raise a session's labels, or with none given, read them."""
        return self._call("mark", labels, session=session)

    def share(self, session: str, text: str, **options: Unpack[WriteOptions]) -> R:
        """Post `text` for the owner's other agents."""
        return self._call("share", options, session=session, text=text)

    def _memory(self, session: str, options: Mapping[str, object], **args: object) -> R:
        return self._call("memory", options, session=session, args=args)

    def _call(self, op: str, options: Mapping[str, object], **fields: object) -> R:
        renamed = {name.removesuffix("_"): value for name, value in options.items()}
        # Labels first: they count even in a line too long.
        return self.request({"op": op, **renamed, **fields})

    def _exchange(self, op: str, line: bytes) -> R:
        raise NotImplementedError

    def _retry_deadline(self, error: OSError, deadline: float | None) -> float:
        """Returns when to give up on a request that has met `error`. Raises once that time has come."""
        place = self._endpoint.url if self._endpoint else self._path
        if isinstance(error, TimeoutError):
            raise ServiceUnavailable(f"memoryd gave no answer on {place} in time") from error
        deadline = deadline or time.monotonic() + self._retry_for
        if time.monotonic() < deadline and not isinstance(error, PermissionError):
            return deadline
        if isinstance(error, FileNotFoundError | ConnectionRefusedError) and not self._endpoint:
            raise ServiceUnavailable(
                f"memoryd is not running on {self._path}; start it with `memoryd`"
            ) from error
        raise ServiceUnavailable(f"cannot talk to memoryd on {place}: {error.strerror or error}") from error


def _endpoint(url: str, token: str | None, ca_file: str | os.PathLike[str] | None) -> "Endpoint":
    from boxmaker.bxcore.client.endpoint import TOKEN_VARIABLE, Endpoint

    try:
        return Endpoint(url, token or os.environ.get(TOKEN_VARIABLE, ""), ca_file)
    except Misconfigured as error:
        raise ValueError(error.text) from None
