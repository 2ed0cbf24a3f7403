"""The exports of ChatGPT and Claude.ai."""

import json
import zipfile

import pytest

from boxmaker.bxcore.errors import Failure
from boxmaker.bxctl.importing.chats import ABANDONED, chat_of, time_of
from tests.importing.reading import Reading, write


def node(parent, role, *parts, name=None, **more):
    content = {"content_type": "text", "parts": list(parts)}
    message = {"author": {"role": role, "name": name}, "create_time": 1770000000.5, "content": content}
    return {"parent": parent, "message": message | more}


def chatgpt(**more):
    mapping = {
        "root": {"parent": None, "message": None},
        "ask": node("root", "user", {"content_type": "image_asset_pointer"}, "Which cone? \ud83d"),
        "kept": node("ask", "assistant", "Cone 10. 🔥\ue200cite\ue202turn0\ue201"),
        "dropped": node("ask", "assistant", "Cone 6."),
    }
    return {"id": "c1", "current_node": "kept", "mapping": mapping | more}


def message(id, parent, sender, minute, *blocks):
    content = [{"type": "text", "text": it} if isinstance(it, str) else it for it in blocks]
    time = f"2026-02-10T09:0{minute}:00.123456Z"
    return {
        "uuid": id,
        "parent_message_uuid": parent,
        "sender": sender,
        "created_at": time,
        "content": content,
    }


def claude(*blocks):
    messages = [
        message("a", "root", "human", 0, "Wich cone?"),
        message("b", "a", "assistant", 1, "Pardon?"),
        message("c", "root", "human", 2, "Which cone?"),
        message("d", "c", "assistant", 3, {"type": "thinking", "thinking": "hm"}, *blocks, "Cone 10."),
    ]
    return {"uuid": "c2", "chat_messages": messages}


def said(found):
    return [(it["session"], it["user"], it["reply"], it["time"], it["untrusted"]) for it in found.requests]


@pytest.mark.parametrize("form", ["zip", "folder", "utf-8-sig", "utf-16"])
def test_the_branch_that_was_kept_is_read_however_the_export_comes(tmp_path, form):
    content = json.dumps([chatgpt(), {"mapping": 7}, claude()], indent=1)
    files = {"conversations-000.json": content, "upload.md": "- Not mine."}
    if form == "zip":
        with zipfile.ZipFile(path := tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in files.items():
                archive.writestr(f"data/{name}", data)
    elif form == "folder":
        path = write(tmp_path, files)
    else:
        path = write(tmp_path, {"mine.json": content.encode(form)}) / "mine.json"
    found = Reading(path)
    assert said(found) == [
        ("chatgpt:c1", "Which cone? \ufffd", "Cone 10. 🔥", "2026-02-02T02:40:00.500Z", False),
        ("claude-ai:c2", "Which cone?", "Cone 10.", "2026-02-10T09:02:00.123Z", False),
    ]
    assert [place.partition(".json ")[2] for place, what in found.left_out.items() if what == ABANDONED] == [
        "(3 of them)"
    ]
    assert any("(number 2)" in place for place in found.left_out)


@pytest.mark.parametrize(
    ("conversation", "browsed"),
    [
        (chatgpt(x=node("ask", "tool", "a page", name="web.run")), True),
        (chatgpt(x=node("ask", "tool", "mail", name="a_new_connector")), True),
        (chatgpt(x=node("ask", "assistant", "{}", recipient="browser")), True),
        (chatgpt(x=node("ask", "assistant", "So.", metadata={"search_result_groups": [{}]})), True),
        (chatgpt(x=node("ask", "tool", "4", name="python")), False),
        (claude({"type": "tool_use", "name": "web_search"}), True),
        (claude({"type": "text", "text": "So.", "citations": [{}]}), True),
        (claude({"type": "tool_use", "name": "artifacts"}), False),
        (claude({"type": "tool_use", "name": "project_knowledge_search"}), False),
    ],
)
def test_a_conversation_that_browsed_is_untrusted(conversation, browsed):
    assert chat_of(conversation).browsed == browsed


def test_an_older_export_of_claude_s_is_flat_and_its_memory_becomes_notes(tmp_path):
    messages = [{"sender": "human", "text": "Hi"}, {"sender": "assistant", "text": "Hello", "content": []}]
    memory = {"conversations_memory": "**Work**\n\nRuns a pottery.", "project_memories": {"p": "Uses shino."}}
    files = {"conversations.json": [{"uuid": "c", "chat_messages": messages}], "memories.json": [memory]}
    found = Reading(write(tmp_path, {name: json.dumps(it) for name, it in files.items()}))
    assert found.items[0].texts == ["Hi", "Hello"]
    assert found.projects["**Work**: Runs a pottery."] is None
    assert found.projects["Uses shino."].startswith("claude.ai/")


def test_a_download_that_was_cut_short_is_named(tmp_path):
    write(tmp_path, {"conversations.json": json.dumps([chatgpt(), claude()])[:-50], "export.zip": "PK"})
    found = Reading(tmp_path / "conversations.json")
    assert len(found.items) == 1
    assert "damaged or cut short" in found.faults[0]
    assert "not a whole zip file" in Reading(tmp_path / "export.zip").faults[0]
    with pytest.raises(Failure, match="is not a Hermes home"):
        Reading(write(tmp_path, {"other.json": "[1]"}) / "other.json")


def test_a_time_in_milliseconds_is_the_same_time():
    assert time_of(1_770_000_000_500) == time_of(1_770_000_000.5) == "2026-02-02T02:40:00.500Z"
