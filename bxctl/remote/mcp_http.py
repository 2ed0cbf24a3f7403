"""Implements `/mcp`: the tools of `bxctl mcp`, over streamable HTTP.

Nothing is kept between requests. A client's session is only a name, so its labels outlast a restart.
"""

import os

import anyio
from mcp.server.streamable_http import MCP_SESSION_ID_HEADER
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import Message, Send

from boxmaker.bxcore import times
from boxmaker.bxcore.errors import Failure
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.messages import Mark
from boxmaker.bxcore.text import Json
from boxmaker.bxctl.remote.gate import Gate
from boxmaker.bxctl.tools.mcp_server import Run

WITHHELD = "Untrusted text is shown only in a session of its own; the owner can add ?session=NAME to the URL."


class SessionlessGate(Gate):
    """Serves clients that name no session. Theirs changes each day, so it must not come to be untrusted."""

    def ask(self, request: Json) -> Json:
        if request["op"] not in ("recall", "read") or request.get("trusted_only") or not self.token.trusted:
            return super().ask(request)
        reply = super().ask(request | {"trusted_only": True})
        return reply | {"text": f"{reply['text']}\n\n{WITHHELD}"}


async def answer(gate: Gate, request: Request, body: bytes, send: Send) -> None:
    token, query, today = gate.token, request.query_params, f"mcp-{times.now()[:10]}"
    issued = f"{today}-{os.urandom(6).hex()}" if _is_handshake(body) else None
    session = query.get("session") or request.headers.get(MCP_SESSION_ID_HEADER) or issued
    project = query.get("project") or None
    caller = {"session": session or today, "project": project, "untrusted": token.untrusted}
    wire.decode(wire.encode(caller), Mark)  # a wrong name in the URL should show at once, not at a tool call
    link = gate if session else SessionlessGate(gate.home, token)
    own = None if token.trusted else query.get("session") or "mcp-"
    server = await anyio.to_thread.run_sync(Run(link, caller, own=own).server)
    unread = [{"type": "http.request", "body": body}]

    async def receive() -> Message:
        return unread.pop() if unread else await request.receive()

    async def send_with_session(message: Message) -> None:
        if issued and message["type"] == "http.response.start":
            MutableHeaders(scope=message)[MCP_SESSION_ID_HEADER] = issued
        await send(message)

    MutableHeaders(scope=request.scope).setdefault("Accept", "*/*")  # as HTTP has it, unlike the SDK
    manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    async with manager.run():
        await manager.handle_request(request.scope, receive, send_with_session)


def _is_handshake(body: bytes) -> bool:
    try:
        return bool(wire.decode(body, Json).get("method") == "initialize")
    except Failure:
        return False  # the SDK says what is wrong with it, in its own form
