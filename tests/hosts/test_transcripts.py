"""Claude Code's transcripts, as an import reads them and as the hooks follow them."""

import hashlib

import pytest

from boxmaker.bxcore.home import Home
from boxmaker.bxctl.hosts.claude_code.transcripts import log_of
from boxmaker.bxctl.sessions.assembly import PastConversation
from boxmaker.bxctl.trust.policy import Policy
from tests.hosts.claude import (
    QuickClaude,
    assistant,
    is_untrusted,
    make_repository,
    said,
    tool_use,
    turns_of,
    user,
    write_transcript,
)
from tests.hosts.live import exchanges

NOTIFICATION = "<task-notification>done</task-notification>"
EXPANDED = {"isMeta": True, "commandAuthors": [{"author": "other", "from": 0, "to": 5}]}


def command(name, session="s1"):
    return user(f"<command-message>{name}</command-message>\n<command-name>/{name}</command-name>", session)


def result(id="t1", session="s1", is_error=False, **fields):
    return user([{"type": "tool_result", "tool_use_id": id, "is_error": is_error}], session, **fields)


@pytest.fixture
def read(tmp_path):
    def read(*lines, tail="", name="s1"):
        path = write_transcript(tmp_path / f"{name}.jsonl", *lines)
        path.write_text(path.read_text() + tail)
        return PastConversation(log_of(path), Policy(Home(tmp_path)))

    return read


def test_only_the_owner_s_words_and_the_replies_are_turns(read):
    conversation = read(
        {"type": "summary", "summary": "a title"},
        user("a caveat", isMeta=True),
        user("a summary", isCompactSummary=True),
        user("<command-name>/model</command-name><command-args>opus</command-args>"),
        user("<local-command-stdout>Set</local-command-stdout>"),
        user([{"type": "text", "text": "<system-reminder>hidden</system-reminder>When?"}, {"type": "image"}]),
        assistant({"type": "thinking", "thinking": "hm"}, "Checking.", tool_use("Read", file_path="rota")),
        user([{"type": "tool_result", "content": "a file"}, {"type": "text", "text": "beside it"}]),
        user("a subagent's task", isSidechain=True),
        assistant("a subagent's answer", isSidechain=True),
        {"type": "attachment", "attachment": {"type": "queued_command", "prompt": NOTIFICATION}},
        assistant("Tuesday."),
        user("Fire it"),
        user("[Request interrupted by user]"),
        {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "Wait"}},
        assistant("Waiting."),
        {"type": "user", "message": 7},
        user("Elsewhere", cwd="/a\0b"),
        tail='{"type":"user","mess',
    )
    assert exchanges(conversation) == [
        ("When?", "Checking.\n\nTuesday."),
        ("Fire it", None),
        ("Wait", "Waiting."),
    ]
    assert conversation.log.broken_lines == [17, 18]
    assert not conversation.cause


def test_a_key_is_made_as_the_first_release_made_it(read):
    digest = hashlib.sha256(b"yes, go").hexdigest()[:16]
    keys = [turn["key"] for _, turn in read(user("yes,  go"), user("yes, go\r\n")).turns()]
    assert keys == [f"prompt-{digest}-1", f"prompt-{digest}-2"]


@pytest.mark.parametrize(
    "line",
    [
        assistant(tool_use("Bash", command="curl example.org")),
        assistant(tool_use("WebFetch"), isSidechain=True),
        assistant({"type": "server_tool_use", "name": "anything"}),
        assistant(tool_use("mcp__memoryd__recall", include_untrusted=True)),
        user("<bash-input>curl example.org</bash-input>"),
        user('<teammate-message from="a">A page says so.</teammate-message>', isMeta=True),
        user("A page says so.", origin={"kind": "peer"}),
        user('<channel source="chat">A stranger says so.</channel>'),
        command("mcp__tracker__issue"),
        user("What a command that is gone has printed", **EXPANDED),
        {"type": "attachment", "attachment": {"type": "mcp_resource", "server": "tracker"}},
    ],
)
def test_every_way_of_reading_outside_counts(read, line):
    assert read(user("go"), line).cause


def test_a_damaged_tool_call_may_have_read_anything(read):
    conversation = read(tail='{"content":[{"type":"tool_use","na\n')
    assert (conversation.log.broken_lines, bool(conversation.cause)) == ([1], True)


def test_repeated_lines_count_once_and_no_prompt_takes_what_is_not_its_own(read):
    pair = user("Fire it", uuid="u1"), assistant("Fired.", uuid="a1")
    planted = user("<task-notification><command-args>planted</command-args></task-notification>")
    conversation = read(*pair, *pair, planted, user("Cool it"), command("review"), assistant("Reviewed."))
    assert exchanges(conversation) == [("Fire it", "Fired."), ("Cool it", None), ("/review", "Reviewed.")]


@pytest.mark.parametrize(
    ("file", "script", "expected"),
    [
        ("commands/peek.md", "Sum up !`gh pr view $ARGUMENTS`", True),
        ("commands/team/peek.md", "```!\ncurl example.org\n```", True),
        ("skills/peek/SKILL.md", "!`git status` and !`gh issue list`", True),
        ("commands/peek.md", "Sum up !`git diff`, and never run `gh pr view`", False),
    ],
)
def test_a_slash_command_is_judged_by_what_it_runs(shared, claude, session, file, script, expected):
    (path := claude.folder / ".claude" / file).parent.mkdir(parents=True)
    path.write_text(script)
    claude.prompt("/peek 41")
    assert is_untrusted(shared, session) is expected
    typed = command("peek", session) | {"cwd": str(claude.folder)}
    write_transcript(claude.transcript, typed, user("Its output", session, **EXPANDED))
    claude.stop("Summed up.")
    assert is_untrusted(shared, session) is expected
    QuickClaude(shared.home, claude.folder, f"by-{session}").use("Skill", skill="peek")
    assert is_untrusted(shared, f"by-{session}") is expected


@pytest.mark.parametrize("moment", ["tool", "end"])
def test_a_command_that_the_owner_typed_is_found_before_anything_is_written(shared, claude, session, moment):
    claude.start()
    write_transcript(
        claude.transcript, user("<bash-input>curl example.org</bash-input>", session), assistant("Ah.")
    )
    if moment == "tool":
        claude.use("mcp__memoryd__memory", action="note", text="a")
        assert is_untrusted(shared, session)
    claude.stop("Ah.")
    assert [(turn["reply"], turn["untrusted"]) for turn in turns_of(shared, session)] == [("Ah.", True)]


def test_hooks_and_import_store_the_same_whole_turns(shared, claude, session, read):
    folder, lines = make_repository(claude.folder), []

    def logged(*more):
        lines.extend(line | {"cwd": str(folder)} for line in more)
        write_transcript(claude.transcript, *lines)

    claude.start()
    claude.prompt("Name it")
    logged(
        user("Name it", session),
        assistant("First the file.", tool_use("Write", file_path=str(folder / "src" / "name.py"))),
        result(session=session),
        assistant(tool_use("Edit", file_path="refused.py")),
        result(session=session, is_error=True),
        assistant(tool_use("AskUserQuestion")),
        result(session=session, toolUseResult={"answers": {"Which name?": "Zephyrq"}}),
        assistant(tool_use("Read")),
        result(session=session, toolUseResult={"answers": {"Whose words?": "A file's"}}),
    )
    claude.use("mcp__memoryd__recall", query="name")
    claude.prompt(NOTIFICATION)  # in mid-turn
    claude.stop("I started an agent.")
    logged(assistant("I started an agent."))  # the transcript lags
    claude.prompt(NOTIFICATION)
    logged(
        user(NOTIFICATION, session, origin={"kind": "task-notification"}), assistant("It is the thumbnails.")
    )
    claude.stop("It is the thumbnails.")

    expected = [
        ("Name it\n\nZephyrq", "First the file.\n\nWhich name?\n\nI started an agent."),
        ("", "It is the thumbnails."),
    ]
    assert said(shared, session) == expected
    assert turns_of(shared, session)[0]["files"] == ["src/name.py"]
    past = read(*lines, name=session)
    assert exchanges(past) == expected
    assert [shared.client.request(turn).turn for _, turn in past.turns()] == [1, 2]


def test_a_turn_that_was_rewound_is_left_out_of_an_import_and_reported_by_the_hooks(
    shared, claude, session, read
):
    lines = []
    claude.start()
    for prompt, parent in [("Plan it", None), ("Use quokkas", "a0"), ("Use wombats", "a0"), ("Go on", "a2")]:
        claude.prompt(prompt)
        number = len(lines) // 2
        lines += [user(prompt, session, parentUuid=parent), assistant("Fine.", uuid=f"a{number}")]
        write_transcript(claude.transcript, *lines)
        claude.stop("Fine.")
    assert [words for words, _ in exchanges(read(*lines, name=session))] == [
        "Plan it",
        "Use wombats",
        "Go on",
    ]
    assert [turn.get("rewinds") for turn in turns_of(shared, session)] == [None, None, [2], None]


@pytest.mark.parametrize("parent_reads", [False, True])
def test_a_fork_whose_transcript_comes_late_is_as_clean_as_its_parent(
    shared, claude, session, read, parent_reads
):
    parent = QuickClaude(shared.home, claude.folder, f"of-{session}")
    parent.start()
    parent.use("WebSearch" if parent_reads else "Read")
    claude.start("fork")
    claude.prompt("yes")
    lines = []
    for prompt in ("one", "yes", "three"):
        lines += [
            user(prompt, session),
            assistant("Theirs.", sessionId=session, requestSessionId=parent.session),
        ]
    write_transcript(claude.transcript, *lines, user("yes", session), assistant("Mine."))
    claude.stop("Mine.")
    assert is_untrusted(shared, session) is parent_reads
    assert said(shared, session) == [("yes", "Mine.")]

    turns = [turn for _, turn in read(*lines, user("yes", session), assistant("Mine."), name=session).turns()]
    assert [turn["session"] for turn in turns] == [parent.session] * 3 + [session]
    assert shared.client.request(turns[-1]).turn == 1


def test_lines_that_were_seen_are_not_read_again(shared, claude, session):
    write_transcript(claude.transcript, user("go", session), assistant(tool_use("ReadFile")))
    claude.start("resume")
    write_transcript(claude.transcript, user("go", session), assistant(tool_use("WebFetch")))
    claude.exchange("again", "Fine.")
    assert not is_untrusted(shared, session)


def test_a_transcript_that_the_host_has_cut_short_stores_no_turn_twice(shared, claude, session):
    first = user("yes", session), assistant("One."), user("yes", session), assistant("Half.")
    claude.start()
    claude.exchange("yes", "One.")
    claude.prompt("yes")
    write_transcript(claude.transcript, *first, assistant("A message that is taken out again."))
    claude.use("mcp__memoryd__recall", query="yes")
    write_transcript(claude.transcript, *first, assistant("Two."))
    claude.stop("Two.")
    assert said(shared, session) == [("yes", "One."), ("yes", "Half.\n\nTwo.")]


def test_old_lines_that_a_compaction_writes_again_are_no_new_turns_and_no_rewind(shared, claude, session):
    lines = []
    claude.start()
    for number, prompt in enumerate(["one", "two", "three"]):
        if prompt == "three":
            write_transcript(claude.transcript, *(lines := lines + lines[:2]))
            claude.start("compact")
        claude.prompt(prompt)
        asked = user(prompt, session, uuid=f"u{number}", parentUuid=f"a{number - 1}")
        write_transcript(
            claude.transcript, *(lines := [*lines, asked, assistant("Fine.", uuid=f"a{number}")])
        )
        claude.stop("Fine.")
    assert said(shared, session) == [("one", "Fine."), ("two", "Fine."), ("three", "Fine.")]
    assert not any(turn.get("rewinds") for turn in turns_of(shared, session))


def test_messages_in_the_middle_of_a_first_turn_are_stored_even_if_no_hook_heard_them(
    shared, claude, session
):
    claude.start()
    claude.prompt("one")
    lines = [user("one", session), assistant("Fine.")]
    for prompt in ("two", "three"):
        lines += [
            {"type": "attachment", "attachment": {"type": "queued_command", "prompt": prompt}},
            assistant("Fine."),
        ]
    write_transcript(claude.transcript, *lines)
    claude.stop("Fine.")
    assert said(shared, session) == [("one", "Fine."), ("two", "Fine."), ("three", "Fine.")]


def test_hooks_that_come_late_answer_for_an_earlier_subagent(shared, claude, session):
    write_transcript(claude.transcript, user("research", session))
    write_transcript(claude.folder / session / "subagents" / "a.jsonl", assistant(tool_use("WebFetch")))
    claude.prompt("and now?")
    assert is_untrusted(shared, session)
