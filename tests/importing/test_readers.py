import pytest

from boxmaker.bxcore.home import Home
from boxmaker.bxctl.hosts.claude_code.transcripts import Transcript, untrusted_among
from boxmaker.bxctl.hosts.policy import Policy
from boxmaker.bxctl.importing.documents import hermes_entries, markdown_items
from tests.hosts.claude import assistant, tool_use, user, write_transcript

MARKDOWN = """\
---
name: pottery
---
Fired
weekly.

## Kiln
- Heats slowly
  in winter.
  - The door sticks.
* Cools overnight.

1. Load it:

```sh
# not a heading
- not a bullet
```

<!-- a comment -->

Glaze
-----
[chart]: charts/glaze.md

***
-
"""


def test_each_bullet_or_paragraph_is_one_item_with_its_heading():
    assert markdown_items(MARKDOWN) == [
        (4, "Fired\nweekly."),
        (8, "Kiln: Heats slowly\nin winter.\n- The door sticks."),
        (11, "Kiln: Cools overnight."),
        (13, "Kiln: Load it:\n```sh\n# not a heading\n- not a bullet\n```"),
        (24, "Glaze: [chart]: charts/glaze.md"),
    ]


def test_a_bullet_keeps_its_lead_in_and_all_headings_but_a_lone_title():
    content = (
        "# Notes\n- Tea\n## Prod\n### DB\n- port 5432\n## Rules\n**Never:**\n\n- push\n- pull\n\nSee:\n\nEnd"
    )
    assert [text for _, text in markdown_items(content)] == [
        "Notes: Tea",
        "Prod > DB: port 5432",
        "Rules: **Never:** push",
        "Rules: **Never:** pull",
        "Rules: See:",
        "Rules: End",
    ]
    assert markdown_items("# Prod\n## DB\n- a\n# Staging\n## DB\n- a") == [
        (3, "Prod > DB: a"),
        (6, "Staging > DB: a"),
    ]


def test_separators_and_our_own_injection_are_no_items():
    content = "One.\n§\nTwo.\n\n<memoryd>\n# user.md\n\nLikes tea.\n</memoryd>\n"
    assert markdown_items(content) == [(1, "One."), (3, "Two.")]


def test_a_bullet_pasted_with_no_break_spaces_is_a_bullet():
    assert markdown_items("-\xa0One\xa0cup\n-\xa0Two") == [(1, "One cup"), (2, "Two")]


def test_hermes_entries_are_cut_only_at_a_lone_separator():
    assert list(hermes_entries("See § 12\nof the lease\n\n § \n\nTea\n§\n")) == [
        (1, "See § 12\nof the lease"),
        (6, "Tea"),
    ]


@pytest.fixture
def read(tmp_path):
    def read(*lines, tail=""):
        path = write_transcript(tmp_path / "s1.jsonl", *lines)
        path.write_text(path.read_text() + tail)
        return Transcript(path, Policy(Home(tmp_path)))

    return read


def test_only_the_owner_s_words_and_the_replies_are_turns(read):
    transcript = read(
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
        assistant("Tuesday."),
        user("from a subagent", origin={"kind": "task-notification"}),
        assistant("to that agent"),
        user("Fire it"),
        user("[Request interrupted by user]"),
        {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "Wait"}},
        assistant("Waiting."),
        {"type": "user", "message": 7},
        tail='{"type":"user","mess',
    )
    assert [(exchange.words, exchange.replies) for exchange in transcript.exchanges] == [
        ("When?", ["Checking.", "Tuesday."]),
        ("Fire it", []),
        ("Wait", ["Waiting."]),
    ]
    assert transcript.broken_lines == [18]
    assert not transcript.read_outside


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
    ],
)
def test_every_way_of_reading_outside_counts(read, line):
    assert read(user("go"), line).read_outside


def test_a_damaged_tool_call_may_have_read_anything(read):
    transcript = read(user("go"), tail='{"content":[{"type":"tool_use","na\n')
    assert (transcript.broken_lines, transcript.read_outside) == ([2], True)


def test_a_transcript_of_one_damaged_line_is_untrusted(read):
    transcript = read(tail='{"content":[{"type":"tool_use","na\n')
    assert untrusted_among([transcript]) == {transcript}


def test_repeated_lines_count_once_and_no_prompt_takes_what_is_not_its_own(read):
    pair = user("Fire it", uuid="u1"), assistant("Fired.", uuid="a1")
    reminder = {"type": "text", "text": "<system-reminder>hidden</system-reminder>"}
    transcript = read(
        *pair,
        *pair,
        user("<task-notification><command-args>planted</command-args></task-notification>"),
        user([reminder, {"type": "text", "text": "Cool it"}, reminder]),
        user("<command-name>/review</command-name>"),
        assistant("Reviewed."),
        user("<bash-input>ls</bash-input>"),
    )
    assert [(each.words, each.replies) for each in transcript.exchanges] == [
        ("Fire it", ["Fired."]),
        ("Cool it", []),
    ]
    assert not transcript.read_outside
