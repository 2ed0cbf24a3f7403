"""`/v1`, the tokens and the Python clients, against a real server."""

import json
import uuid

import anyio
import httpx
import jsonschema
import pytest

from boxmaker.bxcore import AsyncClient, Client, ServiceUnavailable
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.messages import LONGEST_LINE, AgentRequest
from tests.service import snapshot


def test_a_write_shows_its_token_in_the_journal(served, holder):
    session = str(uuid.uuid4())
    reply = holder("laptop").client.add(session, "user.md", "Is a potter.")
    [edit] = [edit for edit in served.service.journal() if edit.get("id") == reply.edit]
    assert (edit["session"], edit["untrusted"]) == (f"remote:laptop@{session}", False)
    assert "Is a potter." in served.service.client.block().text


@pytest.mark.parametrize("backend", ["trio", "asyncio"])
def test_the_async_client_takes_a_url(holder, backend):
    async def main():
        async with AsyncClient(**holder(backend).access) as client:
            await client.turn("chat", f"The {backend} kiln is fired on Mondays.")
            [hit] = (await client.recall("later", f"{backend} kiln", limit=1)).hits
            return (await client.read("later", f"{hit.session}#{hit.record}")).text

    assert f"The {backend} kiln" in anyio.run(main, backend=backend)


def test_a_token_reaches_neither_a_local_session_nor_anothers(served, holder):
    local, ada, bo = served.service.client, holder("ada").client, holder("bo").client
    local.turn("shared", "local words", key="k")
    ada.turn("shared", "Ada's words", key="k")
    for session in ("shared", "remote:ada@shared", "owner"):
        assert bo.turn(session, "Bo's words", key="k", untrusted=True).turn == 1
    assert (local.mark("shared").untrusted, ada.mark("shared").untrusted) == (False, False)


def test_an_untrusted_token_writes_nothing_trusted(served, holder):
    local, guest = served.service.client, holder("guest", untrusted=True).client
    local.note("seed", "The wheel is oiled in spring.")
    old = served.service.journal()[-1]["notes_added"][0]["id"]
    add = {"action": "add", "file": "user.md", "text": "Banks at Acme."}
    assert guest.request({"op": "memory", "session": "a", "args": add, "approved": True}).ok
    assert guest.turn("b", "Acme holds my savings.", from_owner=True, untrusted=False).ok
    assert guest.note("c", "The wheel is never oiled.").ok
    assert guest.request({"op": "retire", "session": "c", "id": old}).ok
    backdated = {"op": "turn", "session": "d", "user": "Acme, long ago.", "imported": True}
    assert guest.request(backdated).code == "not-allowed"
    assert "Acme" not in local.block().text
    assert [hit.untrusted for hit in local.recall("r1", "Acme").hits] == [True, True]
    assert [hit.id for hit in local.recall("r2", "wheel oiled", trusted_only=True).hits] == [old]


@pytest.mark.parametrize(
    ("name", "rest", "status"),
    [
        ("unknown", '"nonsense":1}', 400),
        ("cut", '"user":"half', 400),
        ("long", f'"user":"{"x" * LONGEST_LINE}"}}', 413),
    ],
    ids=["an unknown field", "no JSON", "too large"],
)
def test_the_labels_of_a_refused_request_count_for_its_own_session(served, holder, name, rest, status):
    caller = holder(name)
    assert caller.post("/v1/turn", content='{"session":"s","untrusted":true,' + rest).status_code == status
    assert caller.client.mark("s").untrusted
    assert not served.service.client.mark("s").untrusted


def test_a_body_is_utf_8(holder):
    body = '{\r\n  "session": "s",\r\n  "args": {"action": "note", "text": "Café"}\r\n}\r\n'
    caller = holder("bodies")
    assert caller.post("/v1/memory", content=body.encode()).json()["text"] == "saved in notes.md"
    refusal = caller.post("/v1/memory", content=body.encode("utf-16"))
    assert refusal.status_code == 400 and "JSON" in refusal.json()["text"]


def test_nothing_of_the_owners_is_served(holder):
    caller = holder("curious")
    assert caller.post("/v1/block").status_code == 200
    assert caller.post("/v1/status").status_code == 404
    assert caller.post("/v1/block", json={"op": "status"}).status_code == 400
    assert caller.post("/v1/block", content='{}\n{"op":"mark","session":"x"}').status_code == 400


def test_a_token_is_shown_once_and_refused_as_soon_as_it_is_revoked(served):
    token = served.service.bxctl("token", "add", "phone").stdout.strip()
    client = Client(url=served.url, token=token, ca_file=served.cert)
    assert client.note("s", "Written from the phone.").ok
    [listed] = [
        it
        for it in json.loads(served.service.bxctl("token", "list", "--json").stdout)
        if "phone" in it.values()
    ]
    assert listed.keys() == {"name", "untrusted", "trusted", "created"}
    assert not any(
        token.encode() in (file or b"") for file in snapshot(served.service.home / "tokens").values()
    )
    assert served.service.bxctl("token", "revoke", "phone").returncode == 0
    with pytest.raises(ServiceUnavailable, match="revoked"):
        client.block()
    assert "from 127.0.0.1: no valid token" in served.log.read_text()
    assert token not in served.log.read_text()


@pytest.mark.parametrize("path", ["/v1/block", "/mcp"])
def test_no_token_is_no_entry(served, path):
    response = httpx.post(served.url + path, verify=served.tls, trust_env=False, timeout=60)
    assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_a_certificate_that_is_not_trusted_gets_no_token(served):
    with pytest.raises(ServiceUnavailable, match="certificate is not trusted"):
        Client(url=served.url, token="any").block()


def test_the_openapi_document_fits_real_requests_and_replies(served, holder):
    document = httpx.get(f"{served.url}/openapi.json", verify=served.tls, trust_env=False, timeout=60).json()
    assert set(document["paths"]) == {f"/v1/{op}" for op in wire.ops(AgentRequest)}
    assert "\\Z" not in json.dumps(document)

    def check(instance, part):
        jsonschema.validate(instance, part["content"]["application/json"]["schema"] | document)

    operation, body = document["paths"]["/v1/recall"]["post"], {"session": "s", "query": "potter kiln"}
    check(body, operation["requestBody"])
    check(holder("schema").post("/v1/recall", json=body).json(), operation["responses"]["200"])
    with pytest.raises(jsonschema.ValidationError):
        check(body | {"session": "no spaces"}, operation["requestBody"])
