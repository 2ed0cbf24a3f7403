"""Limits what a token may ask. Every request over HTTP reaches the agent socket through a `Gate`."""

from contextlib import suppress

import msgspec
from msgspec.structs import replace

from boxmaker.bxcore import text
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.protocol import messages, wire
from boxmaker.bxctl.link.connection import REMOTE_PREFIX, Link
from boxmaker.bxctl.remote.tokens import Token
from boxmaker.workers.memory import sanitizer

LONGEST_SESSION = 128
PATIENCE_SECONDS = 25.0  # under the time for which a connection may be silent
# By these a host vouches that a text is the owner's, whatever the session has read.
VOUCHERS = ("approved", "from_owner")


def session_of(token: Token, session: str) -> str:
    """Gives the stored id of a session that `token` names. No other token or local host arrives at it."""
    prefix = f"{REMOTE_PREFIX}{token.name}@"
    whole = prefix + session.removeprefix(prefix)  # so that the `session` of a hit can be used as it is
    if len(whole) <= LONGEST_SESSION:
        return whole
    ending = f"+{text.digest(whole)}"
    return whole[: LONGEST_SESSION - len(ending)] + ending


def confined(request: messages.Request, token: Token) -> messages.Request:
    """Returns `request` as `token` may make it."""
    if not (session := getattr(request, "session", None)):
        return request
    changes: dict[str, object] = {"session": session_of(token, session)}
    if own := getattr(request, "own", None):
        changes["own"] = session_of(token, own)
    if token.untrusted:
        # An import can date a note back, and join a batch of the owner's.
        if getattr(request, "imported", False) or getattr(request, "batch", None):
            raise Failure(Code.NOT_ALLOWED, "nothing was stored: an untrusted token cannot import")
        changes |= {"untrusted": True} | {name: False for name in VOUCHERS if hasattr(request, name)}
    return replace(request, **changes)


def request_in(body: bytes, op: str) -> messages.Request:
    fields = wire.decode(body.strip() or b"{}", dict[str, msgspec.Raw])
    if wire.decode(fields.setdefault("op", msgspec.Raw(msgspec.json.encode(op))), str) != op:
        raise Failure(Code.BAD_REQUEST, "bad request: `op` differs from the path; leave it out")
    request: messages.Request = wire.decode(wire.encode(fields), messages.AgentRequest)
    return request


class Gate(Link):
    """This is a link to the service of `home` that can do only what `token` may."""

    def __init__(self, home: Home, token: Token) -> None:
        super().__init__(home.root, home.socket("agent"))
        self.state = home.run / "remote" / token.name  # apart from what local hosts have waiting
        self.patience = PATIENCE_SECONDS
        self.token = token

    def forward(self, op: str, body: bytes) -> bytes:
        """Returns the reply to a request's body."""
        try:
            return self._exchange(op, body, self.patience)
        except OSError:
            raise Failure(Code.NOT_RUNNING, "the server is up, but its memoryd does not answer") from None

    def salvage_labels(self, body: bytes) -> None:
        """As on the socket, the labels of a request count even if it is refused."""
        if mark := wire.labels_in(body):
            with suppress(OSError):  # the request's own fault is the one to report
                super()._exchange("mark", wire.encode(confined(mark, self.token)), self.patience)

    def _exchange(self, op: str, line: bytes, timeout: float) -> bytes:
        # Only what has been decoded goes on: the service would find a session's id in anything else.
        try:
            request = confined(request_in(line, op), self.token)
        except Failure as failure:
            self.salvage_labels(line)
            return wire.encode(wire.failed(Failure(failure.code, sanitizer.mask(failure.text))))
        return super()._exchange(op, wire.encode(request), timeout)
