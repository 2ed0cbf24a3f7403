"""What was forgotten comes back by no import, and an export keeps what a forget needs."""

import pytest

from boxmaker.bxcore.home import Home
from boxmaker.bxctl.exporting.run import run_export
from boxmaker.bxctl.importing.items import ImportRun
from boxmaker.bxctl.importing.run import run_import
from boxmaker.bxctl.link.admin import target
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.link.off_record import OffRecord
from boxmaker.bxctl.trust.policy import Policy
from tests.hosts.claude import QuickClaude, assistant, said, tool_use, user
from tests.hosts.live import append
from tests.importing.reading import write
from tests.learning.rig import Pupil
from tests.service import Memoryd, snapshot
from tests.tiering.server import serving


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    with Memoryd(tmp_path_factory.mktemp("other") / "home", "[memory]\nuser_limit = 200") as service:
        yield service


@pytest.fixture
def bring(monkeypatch):
    def bring(service, path):
        monkeypatch.setattr(target, "named_home", service.home)
        link = Link(service.home)
        return run_import([path], ImportRun(link, Policy(link.home)), dry_run=False)

    return bring


@pytest.fixture
def export(shared, tmp_path, monkeypatch):
    def export(name="export", project=None):
        monkeypatch.setattr(target, "named_home", shared.home)
        run_export(tmp_path / name, Home(shared.home), project, [])
        return tmp_path / name

    return export


def forget(service, **aim):
    assert service.admin(op="forget", **aim).edit


def holds(folder, word):
    return any(word.encode() in (content or b"") for content in snapshot(folder).values())


def test_an_earlier_export_brings_nothing_back(shared, other, export, bring):
    client = shared.client
    client.request({"op": "turn", "session": "keyless", "user": "Ask Ysolde."})
    client.turn("keyed", "Ysolde knows.", "She does.")
    client.note("noting", "Ysolde has the key.")
    client.add("adding", "memory.md", "Works with Ysolde.")
    client.mark("searching", untrusted=True, cause="WebSearch: Ysolde")
    earlier = export("earlier")
    forget(shared, text="Ysolde")
    bring(other, export("later"))
    for service in (shared, other):
        assert bring(service, earlier).kept == 0
        assert not holds(service.home, "Ysolde")


def test_a_transcript_brings_nothing_back_to_the_home_that_took_an_export(
    shared, other, export, bring, tmp_path
):
    lines = [line for reply in ("Quenby.", "Two.") for line in (user("who?", "asked"), assistant(reply))]
    bring(shared, append(tmp_path / "talks/asked.jsonl", *lines))
    append(tmp_path / "talks/hushed.jsonl", user("Quenby?", "hushed"))
    OffRecord(Home(shared.home)).add("hushed", "off")
    forget(shared, text="Quenby")
    bring(other, export())
    bring(other, tmp_path / "talks")
    assert said(other, "asked") == [("who?", "Two.")]
    assert not holds(other.home, "Quenby")


def test_a_fork_does_not_bring_back_a_search(shared, tmp_path):
    QuickClaude(shared.home, tmp_path, "parent").use("WebSearch", query="Zorvath")
    forget(shared, text="Zorvath")
    fork = QuickClaude(shared.home, tmp_path, "fork")
    search = assistant(tool_use("WebSearch", query="Zorvath"), requestSessionId="parent")
    append(fork.transcript, user("look", "fork"), search)
    fork.start("fork")
    assert shared.client.mark("fork").untrusted
    assert not holds(shared.home, "Zorvath")


def test_a_bullet_stays_forgotten_under_another_heading(shared, bring, tmp_path):
    bullets = "- Owes: money to Marlowe.\n- Likes rain.\n\nSteps:\n\n1. Call Marlowe.\n"
    bring(shared, write(tmp_path, {"AGENTS.md": f"# Debts: old\n\n{bullets}"}))
    forget(shared, text="Marlowe")
    assert bring(shared, write(tmp_path, {"AGENTS.md": f"# Money\n\n{bullets}"})).kept == 1
    assert not holds(shared.home, "Marlowe")


def test_a_forget_in_the_new_home_reaches_what_rests_on_a_turn(shared, other, export, bring):
    note = shared.client.request(
        {
            "op": "memory",
            "session": "maker",
            "args": {"action": "note", "text": "Fires at dawn."},
            "similar": True,
        }
    ).note
    shared.client.add("maker", "memory.md", "Rises at dawn.")
    shared.client.turn("maker", "I am Perpetua.", "Noted.")
    assert shared.admin(op="promote", id=note, file="memory.md").ok
    bring(other, export())
    assert "Fires at dawn." in other.client.block().text
    forget(other, text="Perpetua")
    assert not holds(other.home, "at dawn")


def test_an_export_is_whole_or_the_report_says_what_is_not(shared, other, export, bring):
    client = shared.client
    client.turn("odd", "Long?", "word " * 80_000)
    for _ in range(3):
        client.turn("odd", "", "Still at it.")
    client.add("odd", "user.md", "Likes tea.")
    client.add("odd", "user.md", "Is tall. " * 30)
    client.replace("doubter", "user.md", "Likes tea.", "Likes coffee.", untrusted=True)
    client.turn("doubter", "I like coffee now.", "Noted.", from_owner=True)
    [refused] = bring(other, export()).problems
    assert "memory.user_limit" in refused.cause
    assert said(other, "odd") == said(shared, "odd")
    [remark] = [line for line in client.block().text.splitlines() if "disputed" in line]
    assert remark in other.client.block().text


def test_a_project_is_exported_and_forgotten_alone(shared, other, export, bring):
    client = shared.client
    client.note("both", "Kilns are hot.", project="github.com/acme/kiln")
    client.turn("both", "Of kilns.", "Hot.", project="github.com/acme/kiln")
    client.turn("both", "Of looms.", "Wide.", project="loom")
    client.recall("both", "kilns", project="github.com/acme/kiln")
    client.turn("brief", "Of wheels.", "Round.", project="wheel")
    folder = export(project="kiln")
    assert [holds(folder, word) for word in ("are hot", "Of kilns", "looms", "dawn")] == [
        True,
        True,
        False,
        False,
    ]
    assert bring(other, folder).untrusted == 0
    assert "Kilns are hot." in shared.bxctl("memory", "notes", "--project", "kiln").stdout
    assert "Kilns are hot." in shared.bxctl("memory", "forget", "--project", "kiln", "--yes").stdout
    assert not holds(shared.home, "ilns")
    assert said(shared, "both")[1] == ("Of looms.", "Wide.")
    forget(shared, session="brief")
    assert {"kiln", "loom", "wheel"} & {view["name"] for view in shared.admin(op="projects").data} == {"loom"}


def test_what_was_learnt_keeps_its_kind_and_its_evidence(shared, other, export, bring):
    with serving() as model:
        pupil = Pupil(shared, model, "firmware")
        pupil.teach()
    bring(other, export())
    assert pupil.rules[0]["quotes"]
    assert other.admin(op="rules", project="firmware").data == pupil.rules
    assert other.client.brief("firmware").text == pupil.brief
    forget(other, text="never with spaces")
    assert not holds(other.home, "with tabs")
