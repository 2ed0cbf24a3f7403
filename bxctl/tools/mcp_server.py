"""Implements `bxctl mcp`: the tools and the block, for any MCP host."""

import os
import sys
from contextlib import ExitStack
from importlib.metadata import version
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server import Server
from mcp.server.context import ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from boxmaker.bxcore import times
from boxmaker.bxcore.text import Json, digest
from boxmaker.bxctl.capture import context, projects
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.link.launch import ask_or_start
from boxmaker.bxctl.link.outbox import Outbox
from boxmaker.bxctl.tools import calls
from boxmaker.bxctl.trust import approval
from boxmaker.bxctl.trust.policy import OFF, SERVER, Policy

BLOCK_URI = f"{SERVER}://block"
BLOCK_TYPE = "text/markdown"
READ_ONLY = ("recall", "read", "brief")
# Some hosts show only the first line of a server's instructions, and some only their start.
LEAD = "Lasting memory: call `brief` before your first answer, `recall` to search, and `memory` to save."
CLAUDE_CODE_CALL = "claudecode/toolUseId"
APPROVE, REFUSE, FIELD = "Approve", "Refuse", "change"
CHOICE = {"type": "string", "title": "This change", "enum": [APPROVE, REFUSE]}
# The choice is required: some hosts accept a form that asks for nothing, with nobody there.
FORM = {"type": "object", "properties": {FIELD: CHOICE}, "required": [FIELD]}

Context = ServerRequestContext[Any]
# The person's answer, None if nobody gave one, or what has the host ask and call again.
Verdict = bool | types.InputRequiredResult | None


def serve(link: Link, *, trusted: bool, untrusted: bool, with_hooks: bool) -> None:
    if Policy(link.home).is_off(os.getcwd(), os.environ.get("CLAUDE_PROJECT_DIR")):
        server: Server[Any] = Server(SERVER, instructions=OFF, on_list_tools=_no_tools)
    else:
        own = None if trusted or untrusted or with_hooks else "mcp-plain-"
        session = f"{own or 'mcp-'}{times.now()[:10]}-{os.urandom(6).hex()}"
        caller = {"session": session, "untrusted": untrusted, **projects.fields_of(os.getcwd())}
        server = Run(link, caller, with_hooks=with_hooks, own=own).server(with_brief=not with_hooks)

    anyio.run(_serve_stdio, server)


async def _serve_stdio(server: Server[Any]) -> None:
    """Starts over at a handshake, which the SDK refuses after a probe that the host tired of waiting for."""
    async with stdio_server() as (incoming, outgoing), outgoing, anyio.create_task_group() as runs:
        with ExitStack() as streams:
            feed = None
            async for item in incoming:
                if feed is None or getattr(getattr(item, "message", None), "method", "") == "initialize":
                    feed, fed = anyio.create_memory_object_stream[SessionMessage | Exception]()
                    streams.enter_context(feed)
                    runs.start_soon(server.run, fed, outgoing.clone(), server.create_initialization_options())
                await feed.send(item)


class Run:
    """This is one run of the server, which is one session unless the host's hooks name another for a call."""

    def __init__(self, link: Link, caller: Json, *, with_hooks: bool = False, own: str | None = None) -> None:
        """`own` is for a host that may have read anything: how the ids of its sessions begin."""
        link.patience = calls.PATIENCE_SECONDS
        self._outbox = Outbox(link)
        self._caller = caller | {"untrusted": bool(own or caller.get("untrusted"))}
        self._own = own
        self._may_ask = not (with_hooks or caller.get("untrusted"))
        self._with_hooks = with_hooks
        self._fleet = False

    def server(self, *, with_brief: bool = False) -> Server[Any]:
        block, brief = ask_or_start(self._outbox, {"op": "block"}), {}
        self._fleet = bool(block.get("fleet"))
        if not block["ok"]:
            # The tools are offered all the same: each call tries again, and tells the model what is wrong.
            print(f"bxctl: {block['text']}", file=sys.stderr)
            block = {"ok": False, "text": f"The memory could not be read: {block['text']}"}
        elif with_brief:
            brief = ask_or_start(self._outbox, {"op": "brief", **self._caller})
        opening = context.opening(block, brief if brief.get("ok") else {})
        return Server(
            SERVER,
            version=version("boxmaker-memory"),
            instructions=context.GUIDE if self._with_hooks else f"{LEAD}\n\n{opening}",
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_resources=self._list_resources,
            on_read_resource=self._read_resource,
        )

    async def _list_tools(self, *_: object) -> types.ListToolsResult:
        offered = [
            types.Tool(
                name=tool["name"],
                description=tool["description"],
                input_schema=tool["parameters"],
                annotations=types.ToolAnnotations(
                    read_only_hint=tool["name"] in READ_ONLY,
                    destructive_hint=tool["name"] == "memory",
                    open_world_hint=tool["name"] == "share",
                ),
            )
            for tool in calls.definitions(self._fleet, brief=not self._with_hooks)
        ]
        return types.ListToolsResult(tools=offered)

    async def _call_tool(
        self, request: Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        arguments = dict(call.arguments or {})
        named = arguments.pop("ticket", None)
        ticket = self._outbox.redeem(call.request_state or named) or {}
        caller = self._caller_by(ticket)
        approved: Verdict = None
        if ticket.get("may_ask", self._may_ask and not ticket):
            about = self._outbox, caller["session"], call.name, arguments, bool(self._own)
            if question := await anyio.to_thread.run_sync(approval.question, *about):
                approved = await self._ask(request, call, ticket or caller, question)
        elif approval.is_granted(ticket, arguments, (request.meta or {}).get(CLAUDE_CODE_CALL)):
            approved = True
        if isinstance(approved, types.InputRequiredResult):
            return approved
        if approved is False:
            return _result({"ok": False, "text": "the owner refused this change, so nothing was saved"})
        caller |= {"approved": bool(approved), "own": self._own}
        return _result(await anyio.to_thread.run_sync(calls.call, self._outbox, call.name, arguments, caller))

    def _caller_by(self, ticket: Json) -> Json:
        vouched = {name: ticket[name] for name in ("session", "project", "project_aliases") if name in ticket}
        # A call that the hooks missed comes from a session whose reading they may have missed too.
        is_doubted = ticket.get("untrusted") if ticket else self._with_hooks
        return (vouched or self._caller) | {"untrusted": bool(self._caller["untrusted"] or is_doubted)}

    async def _ask(
        self, request: Context, call: types.CallToolRequestParams, ticket: Json, question: str
    ) -> Verdict:
        """Puts a question to the person through the host's own dialog."""
        asked, host = digest(question, length=64), request.session
        if call.request_state:
            return _choice((call.input_responses or {}).get(FIELD)) if ticket.get("asked") == asked else None
        if not (host.client_capabilities and host.client_capabilities.elicitation):
            return None
        if host.can_send_request:
            try:
                return _choice(await host.elicit_form(question, FORM))
            except MCPError:
                return None
        # The call comes again with this ticket, and over HTTP to another server.
        state = self._outbox.issue_ticket(ticket | {"may_ask": True, "asked": asked})
        form = types.ElicitRequest(
            params=types.ElicitRequestFormParams(message=question, requested_schema=FORM)
        )
        return types.InputRequiredResult(input_requests={FIELD: form}, request_state=state)

    async def _list_resources(self, *_: object) -> types.ListResourcesResult:
        about = "What the agent keeps in mind at all times: soul.md, memory.md and user.md, as they are now."
        block = types.Resource(uri=BLOCK_URI, name="block", description=about, mime_type=BLOCK_TYPE)
        return types.ListResourcesResult(resources=[block])

    async def _read_resource(
        self, _: object, wanted: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        if str(wanted.uri) != BLOCK_URI:
            raise MCPError(types.INVALID_PARAMS, f"the only resource is {BLOCK_URI}")
        reply = await anyio.to_thread.run_sync(ask_or_start, self._outbox, {"op": "block"})
        if not reply["ok"]:
            raise MCPError(types.INTERNAL_ERROR, reply["text"])
        content = types.TextResourceContents(uri=BLOCK_URI, mime_type=BLOCK_TYPE, text=reply["text"])
        return types.ReadResourceResult(contents=[content])


def _choice(answer: object) -> bool | None:
    """Reads the person's choice. A host also declines and cancels by itself, which is no answer."""
    if not (isinstance(answer, types.ElicitResult) and answer.action == "accept"):
        return None
    return {APPROVE: True, REFUSE: False}.get(str((answer.content or {}).get(FIELD)))


def _result(reply: Json) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=reply["text"])], is_error=not reply["ok"])


async def _no_tools(*_: object) -> types.ListToolsResult:
    return types.ListToolsResult(tools=[])
