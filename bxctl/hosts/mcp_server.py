"""`bxctl mcp`: the tools and the block, for any MCP host."""

import os
import sys
from importlib.metadata import version
from typing import Any

import trio
from mcp import MCPError, types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from boxmaker.bxcore import times
from boxmaker.bxctl.hosts import context, tools
from boxmaker.bxctl.hosts.launch import insist
from boxmaker.bxctl.hosts.link import Link
from boxmaker.bxctl.hosts.outbox import Outbox
from boxmaker.bxctl.hosts.policy import OFF, SERVER, Policy
from boxmaker.bxctl.hosts.projects import project_of

BLOCK_URI = f"{SERVER}://block"
BLOCK_TYPE = "text/markdown"


def serve(link: Link, *, untrusted: bool, with_hooks: bool) -> None:
    link.patience = tools.PATIENCE_SECONDS
    if Policy(link.home).is_off(os.getcwd(), os.environ.get("CLAUDE_PROJECT_DIR")):
        server: Server[Any] = Server(SERVER, instructions=OFF, on_list_tools=_no_tools)
    else:
        server = Run(link, untrusted, with_hooks).server()

    async def main() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    trio.run(main)


class Run:
    """One run of the server, which is one session unless the host's hooks name another for a call."""

    def __init__(self, link: Link, untrusted: bool, with_hooks: bool) -> None:
        self._outbox = Outbox(link)
        self._untrusted = untrusted
        self._with_hooks = with_hooks
        self._fleet = False
        self._caller = {
            "session": f"mcp-{times.now()[:10]}-{os.urandom(6).hex()}",
            "project": project_of(os.getcwd()),
            # A call that the hooks missed comes from a session whose reading they may have missed too.
            "untrusted": untrusted or with_hooks,
        }

    def server(self) -> Server[Any]:
        reply = insist(self._outbox, {"op": "block"})
        self._fleet = bool(reply.get("fleet"))
        block = reply["text"]
        if not reply["ok"]:
            # The tools are offered all the same: each call tries again, and tells the model what is wrong.
            print(f"bxctl: {block}", file=sys.stderr)
            block = f"The memory could not be read: {block}"
        return Server(
            SERVER,
            version=version("boxmaker-memory"),
            instructions=context.GUIDE if self._with_hooks else context.injection(context.GUIDE, block),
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
                    read_only_hint=tool["name"] == "recall",
                    destructive_hint=False,  # the owner can undo every edit
                    open_world_hint=tool["name"] == "share",
                ),
            )
            for tool in tools.definitions(self._fleet)
        ]
        return types.ListToolsResult(tools=offered)

    async def _call_tool(self, _: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        arguments = dict(call.arguments or {})
        vouched = self._outbox.redeem(arguments.pop("ticket", None))
        caller = (
            {k: vouched[k] for k in ("session", "project")} | {"untrusted": self._untrusted}
            if vouched
            else self._caller
        )
        reply = await trio.to_thread.run_sync(tools.call, self._outbox, call.name, arguments, caller)
        return types.CallToolResult(content=[types.TextContent(text=reply["text"])], is_error=not reply["ok"])

    async def _list_resources(self, *_: object) -> types.ListResourcesResult:
        about = "What the agent keeps in mind at all times: soul.md, memory.md and user.md, as they are now."
        block = types.Resource(uri=BLOCK_URI, name="block", description=about, mime_type=BLOCK_TYPE)
        return types.ListResourcesResult(resources=[block])

    async def _read_resource(
        self, _: object, wanted: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        if str(wanted.uri) != BLOCK_URI:
            raise MCPError(types.INVALID_PARAMS, f"the only resource is {BLOCK_URI}")
        reply = await trio.to_thread.run_sync(insist, self._outbox, {"op": "block"})
        if not reply["ok"]:
            raise MCPError(types.INTERNAL_ERROR, reply["text"])
        content = types.TextResourceContents(uri=BLOCK_URI, mime_type=BLOCK_TYPE, text=reply["text"])
        return types.ReadResourceResult(contents=[content])


async def _no_tools(*_: object) -> types.ListToolsResult:
    return types.ListToolsResult(tools=[])
