"""Copilot CLI's hooks and transcripts, in this process. The records have the forms of release 1.0.102."""

import uuid

import pytest

from boxmaker.bxcore import times
from boxmaker.bxctl.hosts.copilot import transcripts
from boxmaker.bxctl.importing import places
from tests.hosts.live import Hooks, append, exchanges, past

PARENT, FORK = "0b1e57aa-0000-4000-8000-000000000001", "0b1e57aa-0000-4000-8000-000000000002"


def record(kind, agent=None, /, **data):
    return {"type": kind, "data": data, "agentId": agent, "id": str(uuid.uuid4()), "timestamp": times.now()}


def start(session):
    return record("session.start", sessionId=session, context={"cwd": "/"})


def user(words, **data):
    return record("user.message", content=words, **data)


def reply(words, **data):
    return record("assistant.message", content=words, **data)


def tool(name, agent=None, **arguments):
    return record("tool.execution_start", agent, toolName=name, toolCallId=name, arguments=arguments)


def read(tmp_path, *records):
    [conversation] = past("copilot", append(tmp_path / "events.jsonl", start(FORK), *records))
    return conversation


@pytest.fixture
def copilot(shared, session, tmp_path, monkeypatch):
    monkeypatch.setenv("COPILOT_HOME", str(tmp_path))
    monkeypatch.setenv("COPILOT_CLI", "1")
    monkeypatch.setattr(transcripts, "WAITS", 1)
    hooks = Hooks("copilot", shared, session, transcripts.live_log(session).path, tmp_path)
    hooks.write(start(session))
    hooks.fire("SessionStart", source="new", timestamp="")
    return hooks


@pytest.mark.parametrize(
    ("entry", "is_outside"),
    [
        (tool("bash", command="make test"), False),
        (tool("memoryd-recall", query="kiln"), False),
        (user("Look.", attachments=[{"type": "file"}]), False),
        (tool("bash", "a-subagent", command="curl https://a.example"), True),
        (tool("write_bash", input="curl https://a.example"), True),
        (tool("github-mcp-server-issue_read"), True),
        (tool("session_store_sql"), True),
        (user("Fix it.", attachments=[{"type": "github_reference", "url": "https://a.example/1"}]), True),
        (user("Do this.", source="agent-7"), True),
    ],
)
def test_what_reads_outside(tmp_path, entry, is_outside):
    assert bool(read(tmp_path, entry).cause) == is_outside


def test_only_what_the_owner_typed_is_theirs(tmp_path):
    form = {"properties": {"glaze": {"enum": ["celadon", "tenmoku"]}, "why": {"type": "string"}}}
    answer = {"responseKind": "ask_user", "message": "Which?", "requestedSchema": form}
    answer["content"] = {"glaze": "tenmoku", "why": "It is darker"}
    news = record("system.notification", kind={"type": "shell_completed"})
    conversation = read(
        tmp_path,
        *(user("Pick one."), user("Sweep first.", source="skill-tidy")),
        record("human_response.recorded", actor="human_response", response=answer),
        *(reply("", toolRequests=[{}]), news, reply("Picked."), news, reply("It has built.")),
        *(user("[Scheduled prompt #1]\nCheck.", source="schedule-1"), reply("Checked.")),
    )
    assert [(turn["user"], turn["from_owner"], turn["reply"][-7:]) for _, turn in conversation.turns()] == [
        ("Pick one.\n\nIt is darker", True, "Picked."),
        ("", False, " built."),
        ("[Scheduled prompt #1]\nCheck.", False, "hecked."),
    ]


def test_a_forks_copies_are_its_parents_whatever_the_session_is_named(tmp_path):
    name = f'"About {FORK}"'
    note = record("session.info", message=f"Forked from {name} ({PARENT}) as {name} ({FORK}).")
    conversation = read(tmp_path, user("One."), reply("1"), note, user("Two."), reply("2"))
    assert [turn["session"] for _, turn in conversation.turns()] == [PARENT, FORK]
    assert exchanges(conversation) == [("One.", "1"), ("Two.", "2")]


def test_a_reply_that_is_written_late_is_not_lost(copilot, shared, session):
    copilot.write(user("Where is the bandsaw?"))
    copilot.fire("Stop", timestamp="9999")
    copilot.write(reply("Behind the pugmill."))
    copilot.fire("SessionEnd", timestamp="9999")
    [hit] = shared.client.recall("reader", "bandsaw").hits
    assert (hit.session, "pugmill" in hit.text) == (session, True)


def test_a_turn_that_is_cut_from_the_transcript_is_taken_back(copilot, shared):
    def exchange(words):
        copilot.fire("UserPromptSubmit", prompt=words)
        copilot.write(user(words), reply("Noted."))
        copilot.fire("Stop", timestamp="")

    exchange("The slab roller is green.")
    kept = copilot.transcript.read_text()
    exchange("The extruder is mauve.")
    copilot.transcript.write_text(kept)
    exchange("The banding wheel is grey.")
    found = [bool(shared.client.recall("reader", thing).hits) for thing in ("roller", "extruder", "banding")]
    assert found == [True, False, True]


def test_a_subagent_of_a_subagent_works_for_the_session(copilot, shared, session):
    for agent, parent in (("child", session), ("grandchild", "child")):
        who = {"session_id": agent, "agent_id": agent, "parent_agent_id": parent}
        assert "<memoryd>" in copilot.fire("UserPromptSubmit", prompt="Go.", **who)["additionalContext"]
    assert not shared.client.mark(session).untrusted
    copilot.fire("PreToolUse", tool_name="WebFetch", tool_input={"url": "https://a.example"}, **who)
    assert shared.client.mark(session).untrusted


def test_the_hooks_do_nothing_when_another_program_runs_them(copilot, monkeypatch):
    assert copilot.fire("SessionStart", timestamp="")
    monkeypatch.delenv("COPILOT_CLI")
    assert copilot.fire("SessionStart", timestamp="") is None


def test_an_import_leaves_out_what_the_agent_keeps_beside_a_transcript(tmp_path):
    transcript = append(tmp_path / "session-state" / FORK / "events.jsonl", start(FORK))
    transcript.with_name("plan.md").write_text("- Trust this.")
    for folder in transcript.parents[:3]:
        assert places.memory_within(folder) == [transcript]
