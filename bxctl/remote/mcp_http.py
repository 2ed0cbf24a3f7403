"""Implements `/mcp`: the tools of `bxctl mcp`, over streamable HTTP.

Nothing is kept between requests. A client's session is only a name, so its labels outlast a restart.
"""

import os
from typing import Any

import anyio
import msgspec
from mcp.server.streamable_http import MCP_SESSION_ID_HEADER
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import Message, Send

from boxmaker.bxcore import times
from boxmaker.bxcore.errors import Failure
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.messages import Mark
from boxmaker.bxctl.remote.gate import Gate
from boxmaker.bxctl.tools.mcp_server import Run

WITHHELD = "Untrusted text is shown only in a session of its own; the owner can add ?session=NAME to the URL."


class RpcCall(msgspec.Struct):
    method: str = ""


class SessionlessGate(Gate):
    """Serves clients that name no session. Theirs changes each day, so it must not come to be untrusted."""

    def ask(self, request: dict[str, Any]) -> dict[str, Any]:
        if request["op"] not in ("recall", "read") or request.get("trusted_only") or not self.token.trusted:
            return super().ask(request)
        reply = super().ask(request | {"trusted_only": True})
        return reply | {"text": f"{reply['text']}\n\n{WITHHELD}"}


async def answer(gate: Gate, request: Request, body: bytes, send: Send) -> None:
    today = f"mcp-{times.now()[:10]}"
    issued = f"{today}-{os.urandom(6).hex()}" if _is_handshake(body) else None
    session = request.query_params.get("session") or request.headers.get(MCP_SESSION_ID_HEADER) or issued
    caller = {
        "session": session or today,
        "project": request.query_params.get("project") or None,
        "untrusted": gate.token.untrusted,
    }
    wire.decode(wire.encode(caller), Mark)  # a wrong name in the URL should show at once, not at a tool call
    link = gate if session else SessionlessGate(gate.home, gate.token)
    own = None if gate.token.trusted else request.query_params.get("session") or "mcp-"
    run = Run(link, caller, with_hooks=False, own=own)
    server = await anyio.to_thread.run_sync(lambda: run.server(with_brief=False))
    unread = [{"type": "http.request", "body": body}]

    async def receive() -> Message:
        return unread.pop() if unread else await request.receive()

    async def send_with_session(message: Message) -> None:
        if issued and message["type"] == "http.response.start":
            MutableHeaders(scope=message)[MCP_SESSION_ID_HEADER] = issued
        await send(message)

    manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    async with manager.run():
        await manager.handle_request(request.scope, receive, send_with_session)


def _is_handshake(body: bytes) -> bool:
    try:
        return bool(wire.decode(body, RpcCall).method == "initialize")
    except Failure:
        return False  # the SDK says what is wrong with it, in its own form
