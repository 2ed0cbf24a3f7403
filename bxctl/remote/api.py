"""Answers HTTP requests: it finds who is asking, and what they get."""

import re
import sys
import time

import anyio
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.process.log import log_bug
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.messages import AgentRequest, Reply
from boxmaker.bxcore.text import one_line
from boxmaker.bxctl.remote import mcp_http, openapi
from boxmaker.bxctl.remote.gate import Gate
from boxmaker.bxctl.remote.limits import Bodies, Delays
from boxmaker.bxctl.remote.tokens import Token, Tokens

OPS = {f"/v1/{op}": op for op in sorted(wire.ops(AgentRequest))}
MCP, OPENAPI = "/mcp", "/openapi.json"
_NO_NAME = re.compile(r"(localhost|[\d.]+|\[[\da-f:.]+\])(:\d+)?")
REFUSED = 422  # the status of any failure that is not below
STATUSES: dict[str | None, int] = {
    None: 200,
    Code.BAD_REQUEST: 400,
    Code.TOO_LARGE: 413,
    Code.STORAGE: 500,
    Code.INTERNAL: 500,
    Code.NOT_RUNNING: 502,
    Code.BUSY: 503,
}
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 405: {"Allow": "POST"}}


class Rejection(Failure):
    """This is a request that is turned away by HTTP's rules, before it is one of the agent socket."""

    def __init__(self, status: int, code: Code, text: str) -> None:
        super().__init__(code, text)
        self.status = status


class HttpApi:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._tokens = Tokens(home)
        self._delays = Delays()
        self._bodies = Bodies()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = await self._answer(Request(scope, receive), send)
        except ClientDisconnect:
            return
        except Failure as failure:
            response = _refusal(failure)
        except Exception as error:
            log_bug(error)
            response = _refusal(Failure(Code.INTERNAL, "the server failed on an internal error"))
        if response:
            await response(scope, receive, send)

    async def _answer(self, request: Request, send: Send) -> Response | None:
        """Returns the response, unless it has been sent."""
        path = request.scope["path"].rstrip("/")
        if path == OPENAPI and request.method == "GET":
            return JSONResponse(openapi.document())
        if path != MCP and path not in OPS:
            raise Rejection(404, Code.NOT_FOUND, f"the paths are {', '.join([*OPS, MCP, OPENAPI])}")
        if _is_from_a_foreign_page(request):
            raise Rejection(403, Code.NOT_ALLOWED, "a web page of another origin may not use this server")
        gate = Gate(self._home, await self._token(request))
        if request.method != "POST":
            raise Rejection(405, Code.BAD_REQUEST, "bad request: the method must be POST")
        with self._bodies.room() as body:
            try:
                await self._bodies.fill(body, request)
            except Failure:
                if path in OPS:
                    await anyio.to_thread.run_sync(gate.salvage_labels, bytes(body))
                raise
            await self._token(request)  # it may have been revoked while a slow body came
            if path in OPS:
                return _response(await anyio.to_thread.run_sync(gate.forward, OPS[path], bytes(body)))
            await mcp_http.answer(gate, request, bytes(body), send)
            return None

    async def _token(self, request: Request) -> Token:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer" and (token := self._tokens.find(secret.strip())):
            return token
        address = request.client.host if request.client else "nowhere"
        print(f"bxctl: refused a request from {one_line(address)}: no valid token", file=sys.stderr)
        await anyio.sleep(self._delays.after_failure(address, time.monotonic()))
        cause = "the token is wrong, or has been revoked" if secret else "send `Authorization: Bearer TOKEN`"
        raise Rejection(401, Code.NOT_ALLOWED, cause)


def _is_from_a_foreign_page(request: Request) -> bool:
    """Tells by `Origin`. Without TLS a name proves nothing, since a stranger can point theirs at us."""
    host = request.headers.get("Host", "").lower()
    own = [f"https://{host}", *([f"http://{host}"] if _NO_NAME.fullmatch(host) else [])]
    return any(origin.lower() not in own for origin in request.headers.getlist("Origin"))


def _refusal(failure: Failure) -> Response:
    status = failure.status if isinstance(failure, Rejection) else None
    return _response(wire.encode(wire.failed(failure)), status)


def _response(reply: bytes, status: int | None = None) -> Response:
    status = status or STATUSES.get(wire.decode(reply, Reply).code, REFUSED)
    return Response(
        reply, status, {"Cache-Control": "no-store", **HEADERS.get(status, {})}, "application/json"
    )
