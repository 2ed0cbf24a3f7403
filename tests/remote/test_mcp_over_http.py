"""`/mcp`, with the SDK's own client, in the protocol that has sessions and in the one that has none."""

from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, types
from mcp.client.streamable_http import streamable_http_client

NOTE = {"action": "note", "text": "The slip is sieved twice."}


@asynccontextmanager
async def connected(served, caller, mode, query="", **options):
    http = httpx2.AsyncClient(headers=caller.headers, verify=served.tls, trust_env=False, timeout=60)
    transport = streamable_http_client(f"{served.url}/mcp{query}", http_client=http)
    async with http, Client(transport, mode=mode, **options) as client:
        yield client


async def said(client, tool, **arguments):
    return (await client.call_tool(tool, arguments)).content[0].text


@pytest.fixture(scope="module", autouse=True)
def seeded(served):
    served.service.client.add("seed", "user.md", "Signs as Wren.")
    served.service.client.note("web", "The lighthouse is ochre.", untrusted=True)


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_a_client_gets_the_block_and_the_tools(served, holder, mode):
    async with connected(served, holder(mode, trusted=True), mode, "?project=kiln") as client:
        assert "Signs as Wren." in client.instructions
        assert {"memory", "recall"} <= {tool.name for tool in (await client.list_tools()).tools}
        assert "saved in notes.md" in await said(client, "memory", **NOTE)
    edit = served.service.journal()[-1]
    assert edit["session"].startswith(f"remote:{mode}@mcp-")
    assert (edit["project"], edit["untrusted"]) == ("kiln", False)


@pytest.mark.parametrize(("mode", "query"), [("legacy", ""), ("auto", "?session=named")])
async def test_a_session_keeps_its_labels_and_the_next_starts_clean(served, holder, mode, query):
    caller = holder(f"labels-{mode}", trusted=True)
    async with connected(served, caller, mode, query) as client:
        assert "ochre" in await said(client, "recall", query="lighthouse", include_untrusted=True)
        assert "untrusted" in await said(client, "memory", action="add", file="user.md", text="Likes ochre.")
    async with connected(served, caller, mode) as client:
        assert "added" in await said(client, "memory", action="add", file="user.md", text=f"Likes {mode}.")


async def test_a_client_without_a_session_is_shown_nothing_untrusted(served, holder):
    async with connected(served, holder("sessionless", trusted=True), "auto") as client:
        answer = await said(client, "recall", query="lighthouse", include_untrusted=True)
    assert ("is ochre" in answer, "?session=" in answer) == (False, True)


async def test_an_untrusted_token_is_untrusted_here_too(served, holder):
    async with connected(served, holder("visitor", untrusted=True), "auto") as client:
        await said(client, "memory", action="add", file="user.md", text="Owes the visitor money.")
    assert [note["untrusted"] for note in served.service.journal()[-1]["notes_added"]] == [True]


@pytest.mark.parametrize(("mode", "fate"), [("legacy", "marked untrusted"), ("auto", "added")])
async def test_an_ordinary_token_asks_or_waits_and_finds_its_own_notes(served, holder, mode, fate):
    async def approve(*_):
        return types.ElicitResult(action="accept", content={"change": "Approve"})

    caller = holder(f"ordinary-{mode}")
    async with connected(served, caller, mode, elicitation_callback=approve) as client:
        assert fate in await said(client, "memory", action="add", file="user.md", text=f"Asks by {mode}.")
        assert "untrusted" in await said(client, "memory", action="note", text=f"The lighthouse is {mode}.")
    async with connected(served, caller, mode) as client:
        found = await said(client, "recall", query="lighthouse")
    assert [colour for colour in ("ochre", "legacy", "auto") if f"is {colour}" in found] == [mode]


def test_a_wrong_name_in_the_url_is_said_at_once(holder):
    response = holder("typo").post("/mcp?session=two words", json={})
    assert (response.status_code, "`session` takes" in response.text) == (400, True)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Origin": "https://home.example", "Host": "home.example"}, 200),
        ({"Origin": "http://localhost:7433", "Host": "localhost:7433"}, 200),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://localhost:3000", "Host": "localhost:7433"}, 403),
        ({"Origin": "http://other.example:7433", "Host": "other.example:7433"}, 403),
        ({"Accept": "text/html"}, 406),
    ],
)
def test_a_client_needs_no_accept_and_a_foreign_page_is_refused(served, holder, headers, status):
    headers = holder(f"plain-{len(served.tokens.all())}").headers | headers
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    with httpx2.Client(verify=served.tls, trust_env=False, timeout=60) as http:
        request = httpx2.Request(
            "POST", f"{served.url}/mcp", headers=headers, json=ping
        )  # with no default headers
        assert http.send(request).status_code == status
