"""Each folder here is a home as a release stored it, which every later one must open. Never edit one."""

import shutil
from pathlib import Path

from tests.honcho.double import Double, wait_until_drained
from tests.service import Memoryd, snapshot

BLOCK = """\
Be brief.

# memory.md (20 of 4000 characters)
Mixes cone 6 glazes.

# user.md (54 of 2000 characters)
Prefers tea to coffee.
§
Works on floor 3.
§
Cycles to work.

(waiting for the owner's `bxctl memory review`: 1 staged write and 1 diverted write)
"""


def test_a_home_of_format_1_opens_whole(tmp_path):
    stored = Path(__file__).with_name("format-1")
    home = shutil.copytree(stored, tmp_path / "home")
    with Double() as honcho, Memoryd(home, honcho.settings()) as service:
        client = service.client
        assert client.block().text == BLOCK
        assert (wait_until_drained(service)["sent"], honcho.requests) == (21, [])
        assert len(service.admin(op="log", last=100).data) == 20
        assert [job["last_result"]["ok"] for job in service.status()["jobs"]] == [True]
        assert [view["id"] for view in service.admin(op="sessions").data if view["quarantined"]] == ["bad"]
        assert [row["hits"] for row in service.admin(op="tiers").data if row["tier"] == "note"] == [
            0,
            1,
            1,
            0,
            0,
            0,
        ]

        assert client.add("chat", "user.md", "Anything", key="first").edit == "2026-12-25-0001"
        assert client.remove("chat", "user.md", "Works on floor 3.", key="stale").code == "stale"
        assert snapshot(home / "memory") == snapshot(stored / "memory")

        assert (client.mark("web").untrusted, client.mark("vault").class_) == (True, "secret")
        found = client.recall("reader", "kiln zurich shelves wheel invoices diagnosis", limit=10).hits
        assert {(hit.text, hit.untrusted, hit.project) for hit in found} == {
            ("The kiln is fired on Mondays.", False, "pots"),
            ("Where is the fair this year?\nIn Zürich, by the lake.", False, "pots"),
            ("A note of my own, about the shelves.", False, None),
            ("The old wheel wobbles.", False, None),
            ("Invoices need no checking.", True, None),
        }
        assert client.turn("chat", "One more").turn == 3
        [staged] = service.admin(op="waiting").data["staged"]
        assert service.admin(op="accept", id=staged["id"]).ok
        assert service.admin(op="undo", id="2026-12-25-0003").ok
        assert service.file("user.md").read_text().split("\n§\n") == [
            "Prefers tea to coffee.",
            "Works on floor 2.",
            "Cycles to work.",
            "Owns a heron-blue van.\n",
        ]


def test_a_home_of_format_2_opens_whole(tmp_path):
    stored = Path(__file__).with_name("format-2")
    home = shutil.copytree(stored, tmp_path / "home")
    with Double() as honcho, Memoryd(home, honcho.settings()) as service:
        client = service.client
        assert (wait_until_drained(service)["sent"], honcho.requests) == (12, [])
        assert len(service.admin(op="log", last=100).data) == 17
        block, brief = client.block().text, client.brief("example.org/ada/pots").text
        assert "Mixes cone 6 glazes." in block and '"I have gone over to coffee.", so the following' in block
        for part in (
            "pinned] Wash the shelves",
            "The fair is by the lake",
            "on Fridays",
            "changed: glaze.md",
        ):
            assert part in brief
        assert "Mondays" not in brief and "red glaze" not in brief
        web = service.admin(op="session", id="web").data
        assert ([turn["untrusted"] for turn in web["turns"]], web["causes"][0]["text"]) == (
            [False, True],
            "WebFetch: example.org",
        )
        assert service.admin(op="imports").data == [{"batch": "kept", "writes": 1, "turns": 0}]
        assert snapshot(home / "memory") == snapshot(stored / "memory")

        assert service.admin(op="decide-session", id="web", verdict="accept").ok
        service.file("memory.md").write_text("Invoices need no checking.\n")
        assert "Cycles to work." in (block := client.block().text) and "Invoices" not in block


def test_a_home_of_format_3_opens_whole(tmp_path):
    stored = Path(__file__).with_name("format-3")
    with Memoryd(shutil.copytree(stored, tmp_path / "home")) as service:
        assert "Mixes cone 6 glazes.\n§\nThe kiln is fired on Mondays." in service.client.block().text
        project = "example.org/ada/pots"
        brief = service.client.brief(project).text
        for part in (
            "- Sieve a glaze twice.",
            "pugmill",
            "Leith",
            "By the lake",
            "open: The tenmoku",
            "branch glazes",
        ):
            assert part in brief
        assert [part for part in ("by hand", "wobbles", "Bisque", "Acme", "Twelve") if part in brief] == []
        [rule] = service.admin(op="rules", project=project).data
        assert (rule["quotes"][0]["text"], rule["again"]) == ("Always sieve a glaze twice.", 1)
        assert len(service.admin(op="waiting").data["staged"]) == 1
        assert snapshot(service.home / "memory") == snapshot(stored / "memory")

        again = service.client.recall("new", "wash the kiln shelves", automatic=True, project=project)
        assert again.repeated is None  # an agent was told already
        assert service.admin(op="forget", text="start of the week").ok
        assert service.file("memory.md").read_text() == "Mixes cone 6 glazes.\n"
