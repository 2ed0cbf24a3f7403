"""What sync assumes of Honcho. With HONCHO_TEST_URL (and an admin HONCHO_TEST_KEY), of a real one too."""

import os
from datetime import datetime

import httpx
import pytest

from tests.honcho.double import Double
from tests.honcho.model import mark

SERVERS = ["double", "real"] if os.environ.get("HONCHO_TEST_URL") else ["double"]
PAIR = {"observer_id": "agent", "observed_id": "owner"}


@pytest.fixture(scope="module", params=SERVERS)
def client(request):
    with Double({"admin": "*"}) as double:
        double.slow_deletion = True
        url, key = double.url, "admin"
        if request.param == "real":
            url, key = os.environ["HONCHO_TEST_URL"], os.environ.get("HONCHO_TEST_KEY")
        headers = {"Connection": "close"} | ({"Authorization": f"Bearer {key}"} if key else {})
        with httpx.Client(base_url=url, headers=headers, timeout=60) as client:
            yield client


@pytest.fixture
def call(client):
    """Calls within a new workspace that has the peers `agent` and `owner`."""
    name = f"contract-{os.urandom(6).hex()}"

    def call(path, body=None, method="POST"):
        return client.request(method, f"/v3/workspaces/{name}/{path}", json=body)

    assert [client.post("/v3/workspaces", json={"id": name}).status_code for _ in "12"] == [201, 200]
    assert [call("peers", {"id": peer}).status_code for peer in ("agent", "owner", "owner")] == [
        201,
        201,
        200,
    ]
    return call


def say(call, *texts, session="s", **fields):
    rows = [{"content": text, "peer_id": "owner", **fields} for text in texts]
    return call(f"sessions/{session}/messages", {"messages": rows})


def conclude(call, text, **fields):
    return call("conclusions", {"conclusions": [{"content": text, **PAIR, **fields}]})


def listed(call, path="sessions/s/messages/list", **filters):
    return [row["content"] for row in call(path, {"filters": filters}).json()["items"]]


def test_a_wrong_key_gets_401(client):
    if "Authorization" not in client.headers:
        pytest.skip("this server has no auth")
    assert (
        client.post("/v3/workspaces", json={"id": "w"}, headers={"Authorization": "Bearer x"}).status_code
        == 401
    )


def test_nothing_is_deduplicated(call):
    for _ in "12":
        assert say(call, "yes", metadata={"delivery_id": "d"}).status_code == 201
        assert conclude(call, "likes tea").status_code == 201
    assert (listed(call), listed(call, "conclusions/list")) == (["yes"] * 2, ["likes tea"] * 2)


def test_messages_are_found_by_metadata_in_the_order_they_came_and_keep_their_time(call):
    say(call, "new", metadata={"delivery_id": "a"})
    old = say(call, "old", metadata={"delivery_id": "b"}, created_at="2020-01-02T03:04:05.678Z").json()[0]
    assert datetime.fromisoformat(old["created_at"]) == datetime.fromisoformat("2020-01-02T03:04:05.678Z")
    assert listed(call) == listed(call, metadata={"delivery_id": "*"}) == ["new", "old"]
    assert listed(call, "sessions/s/messages/list?reverse=true") == ["old", "new"]
    assert listed(call, metadata={"delivery_id": "b"}) == ["old"]
    assert listed(call, metadata={"delivery_id": "c"}) == listed(call, "sessions/none/messages/list") == []


def test_pages_count_from_one_and_hold_at_most_a_hundred(call):
    say(call, *"abcde")
    page = call("sessions/s/messages/list?page=2&size=3", {}).json()
    assert ([row["content"] for row in page["items"]], page["pages"]) == (["d", "e"], 2)
    assert call("sessions/s/messages/list?size=101", {}).status_code == 422


def test_a_batch_is_all_or_nothing_and_a_refusal_echoes_the_text(call):
    refusal = say(call, "fine", "word " * 5001)
    assert refusal.status_code == say(call, *["x"] * 101).status_code == 422
    assert "word word" in refusal.text and listed(call) == []
    assert say(call, "word " * 5000, "").status_code == 201


def test_tokenizer_marks_break_a_write_until_they_are_broken_up(call):
    assert [say(call, mark(name)).status_code for name in ("endoftext", "fim_prefix")] == [422, 500]
    assert say(call, mark("fim_prefix").replace("<", "<\u200b")).status_code == 201


def test_names_are_restricted_and_nul_is_dropped(call):
    assert (say(call, "x", session="a.b").status_code, say(call, "x", peer_id="a.b").status_code) == (
        500,
        422,
    )
    assert say(call, "a\0b").json()[0]["content"] == "ab"


def test_a_conclusion_needs_its_peers_and_has_a_limit(call):
    assert conclude(call, "x", observed_id="nobody").status_code == 404
    assert conclude(call, "a " * 8200).status_code == 422


def test_a_conclusion_is_found_by_its_pair_until_it_is_deleted(call):
    id = conclude(call, "likes tea").json()[0]["id"]
    conclude(call, "is terse", observed_id="agent")
    assert listed(call, "conclusions/list", **PAIR, session_id=None, level="explicit") == ["likes tea"]
    assert [call(f"conclusions/{id}", method="DELETE").status_code for _ in "12"] == [204, 404]
    assert listed(call, "conclusions/list") == ["is terse"]


def test_conclusions_come_newest_first_and_are_filtered_by_time_and_by_id(call):
    _, middle, _ = (conclude(call, text).json()[0] for text in ("old", "middle", "new"))
    until = {"created_at": {"lte": middle["created_at"]}}
    assert listed(call, "conclusions/list", **until) == ["middle", "old"]
    assert listed(call, "conclusions/list", **until, NOT=[{"id": {"in": [middle["id"]]}}]) == ["old"]


def test_a_session_takes_settings_and_is_unusable_while_it_is_deleted(call):
    session = {"id": "s", "peers": {"agent": {"observe_others": True}}}
    assert [call("sessions", session).status_code for _ in "12"] == [201, 200]
    assert call("sessions/s/peers/agent/config", {"observe_others": True}, "PUT").status_code == 204
    assert [call("sessions/s", method="DELETE").status_code for _ in "12"] == [202, 404]
    assert say(call, "x").status_code == call("sessions", session).status_code == 404


def test_a_session_is_not_listed_once_it_is_being_deleted(call):
    def sessions(name):
        return [row["id"] for row in call("sessions/list", {"filters": {"id": name}}).json()["items"]]

    say(call, "x"), say(call, "y", session="t")
    assert sessions("s") == ["s"]
    call("sessions/s", method="DELETE")
    assert (sessions("s"), sessions("t")) == ([], ["t"])


def test_what_is_derived_can_be_told_apart_and_a_card_emptied(call):
    conclude(call, "likes tea")
    assert listed(call, "conclusions/list", level={"in": ["deductive", "inductive", "contradiction"]}) == []
    assert listed(call, "conclusions/list", level={"in": ["explicit"]}) == ["likes tea"]
    assert sorted(row["id"] for row in call("peers/list", {}).json()["items"]) == ["agent", "owner"]
    assert call("queue/status", method="GET").json()["in_progress_work_units"] == 0
    path = "peers/agent/card?target=owner"
    assert call(path, method="GET").json() == {"peer_card": None}
    for card in ({"peer_card": ["Ada"]}, {"peer_card": []}):
        assert call(path, card, "PUT").json() == call(path, method="GET").json() == card
    dream = {"observer": "agent", "observed": "owner", "dream_type": "card_refresh", "rebuild": True}
    assert call("schedule_dream", dream).status_code in (204, 400)
