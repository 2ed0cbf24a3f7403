"""Exports, vaults and hosts' folders as they are laid out today, and the limits on what is packed."""

import io
import json
import zipfile
from datetime import date

import pytest

from boxmaker.bxcore.home import Home
from boxmaker.bxctl.capture import packed
from boxmaker.bxctl.capture.projects import project_of
from boxmaker.bxctl.hosts.registry import describe
from boxmaker.bxctl.importing import chat_exports, vaults
from boxmaker.bxctl.importing.dates import day_in
from boxmaker.bxctl.importing.passages import MarkdownDocument
from boxmaker.bxctl.importing.sources import memories_here
from boxmaker.bxctl.link.off_record import OffRecord
from tests.hosts.claude import make_repository
from tests.hosts.test_codex import agent, rollout, user
from tests.importing.reading import Reading, write
from tests.importing.test_chats import chatgpt, claude

TODAY = date(2026, 6, 1)
PROJECT = {"uuid": "p1", "name": "Glazes", "prompt_template": "Answer in grams.", "docs": [{"content": "x"}]}
CLAUDE_PARTS = {
    "conversations-000.zip": {"conversations.json": [claude()]},
    "memories-000.zip": {
        "memories/a1.json": {
            "memory_files": [
                {"path": "/profile.md", "content": "- Runs a pottery.", "updated_at": "2026-02-10"}
            ],
            "project_memories": {"p1": "Uses shino."},
        }
    },
    "projects-000.zip": {
        "projects/p1.json": PROJECT,
        "projects/p0.json": PROJECT | {"uuid": "p0", "is_starter_project": True},
    },
    "light_metadata-000.zip": {"users.json": [{"uuid": "a1"}]},
}
MANIFEST = json.dumps(
    {"data_files": [{"export_url": "https://example.com/once", "filename": name} for name in CLAUDE_PARTS]}
)


def zipped(files):
    """A zip file's bytes. A name that ends in `.zip` holds another."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            pack = zipped if name.endswith(".zip") else json.dumps
            archive.writestr(name, content if isinstance(content, str) else pack(content))
    return buffer.getvalue()


@pytest.mark.parametrize("named", ["folder", "manifest", "zips", "unpacked", "unpacked apart"])
def test_all_parts_of_claudes_export_are_read_once(tmp_path, named):
    write(tmp_path, {"manifest-a1.json": MANIFEST})
    for part, files in CLAUDE_PARTS.items():
        folder = tmp_path / part.removesuffix(".zip") if named == "unpacked apart" else tmp_path
        unpacked = {name: json.dumps(content) for name, content in files.items()}
        write(folder, unpacked if named.startswith("unpacked") else {part: zipped(files)})
    pattern = {"manifest": "manifest*", "zips": "*.zip"}.get(named)
    found = Reading(*(tmp_path.glob(pattern) if pattern else [tmp_path]))
    assert sorted(found.texts) == [
        "Glazes: Answer in grams.",
        "Uses shino.",
        "Which cone?",
        "profile: Runs a pottery.",
    ]
    assert found.projects["Glazes: Answer in grams."] == found.projects["Uses shino."] is not None
    assert (found.projects["profile: Runs a pottery."], found.faults) == (None, [])


def test_the_manifest_alone_says_what_to_download_and_shows_no_link(tmp_path):
    [fault] = Reading(write(tmp_path, {"manifest.json": MANIFEST}) / "manifest.json").faults
    assert "download conversations-000.zip, memories-000.zip, projects-000.zip from" in fault
    assert "example.com" not in fault


@pytest.mark.parametrize(
    ("name", "stored"), [("", "log " * 999 + "end"), ("theirs.pdf", "")], ids=["paste", "file"]
)
def test_a_paste_is_stored_and_an_uploaded_file_is_not(tmp_path, name, stored):
    conversation = claude()
    attachment = {"file_name": name, "extracted_content": "log " * 999 + "end"}
    conversation["chat_messages"][2] |= {"text": "", "content": [], "attachments": [attachment]}
    found = Reading(write(tmp_path, {"conversations.json": json.dumps([conversation])}))
    assert [item.texts for item in found.items] == [[stored, "Cone 10."]]


def test_the_privacy_portals_zip_of_zips_is_read_but_for_what_was_uploaded(tmp_path):
    upload = {"conversations.json": [claude()]}
    portal = {
        "report.html": "<p>",
        "User Online Activity/Conversations_a1-chatgpt-0001.zip": {
            "conversations-000.json": [chatgpt()],
            "theirs.zip": upload,
        },
        "User Online Activity/Files_a1-files-0001.zip": upload,
        "__MACOSX/._report.zip": "no zip",
    }
    found = Reading(write(tmp_path, {"portal.zip": zipped(portal)}) / "portal.zip")
    assert ([request["session"] for request in found.requests], found.faults) == (["chatgpt:c1"], [])


@pytest.mark.parametrize(
    ("inner", "cause"),
    [
        ({"b.zip": {"c.zip": {"conversations.json": []}}}, "nested 3 deep"),
        (
            {f"conversations-{number}.json": "[]".ljust(1 << 17) for number in range(30)},
            "too much for its size",
        ),
        ({str(number): "" for number in range(3000)}, "too much for its size"),
        ({"conversations.json": ["x" * (1 << 20)]}, "has a record of over"),
        ({"conversations.json": ["\n" * (1 << 19)]}, "has a record of over"),
        ({"conversations.json": '[{"a":' * 999}, "levels deep"),
        ("no zip", "export.zip/a.zip: it is not a whole"),
    ],
)
def test_limits_hold_inside_nested_archives(tmp_path, monkeypatch, inner, cause):
    monkeypatch.setattr(packed, "LARGEST_RECORD", 1 << 21)
    monkeypatch.setattr(chat_exports, "LARGEST_RECORD", 1 << 18)
    [fault] = Reading(write(tmp_path, {"export.zip": zipped({"a.zip": inner})}) / "export.zip").faults
    assert cause in fault


def test_a_compressed_rollout_reads_as_the_plain_one_unless_it_is_cut_or_too_large(tmp_path, monkeypatch):
    plain = rollout(tmp_path, "t1", user("Which cone?"), agent("Cone 10."))
    expected, content = Reading(tmp_path).requests, plain.read_bytes()
    plain.unlink()
    path = plain.with_suffix(".jsonl.zst")
    path.write_bytes(packed.zstd.compress(content))
    assert Reading(tmp_path).requests == expected != []
    monkeypatch.setattr(packed, "LARGEST_RECORD", 1 << 16)
    for cause, damaged in {
        "cut short": packed.zstd.compress(content) + packed.zstd.compress(content)[:-9],
        "a line of over": packed.zstd.compress(content + b" " * (1 << 16)),
        "too much for its size": packed.zstd.compress(content + (b" " * 9999 + b"\n") * 99),
    }.items():
        path.write_bytes(damaged)
        assert cause in Reading(tmp_path).left_out[path.name]


def group(name, folder, fact):
    return (
        f"# Task Group: {name}\nscope: All of it.\napplies_to: cwd={folder}; reuse_rule=here\n\n"
        "## Task 1: Mend it, success\n\n### rollout_summary_files\n\n"
        f"- rollout_summaries/a.md (cwd={folder}, updated_at=2026-02-10T09:00:00+00:00, thread_id={name})\n\n"
        f"### keywords\n\n- kiln, cone\n\n## Reusable knowledge\n\n- {fact} [Task 1][Task 2]\n\n"
    )


@pytest.mark.parametrize("named", ["", "memories"])
def test_codexs_memory_goes_to_the_projects_that_it_is_about_and_never_to_the_block(tmp_path, named):
    shop = make_repository(tmp_path / "my shop")
    home = write(tmp_path / "home", {"hosts.toml": f'ignore = ["{tmp_path}/client"]'})
    OffRecord(Home(home)).add("Off", "off")
    groups = [
        ("Firing", shop, "Use cone 10."),
        ("Client", tmp_path / "client", "Pays late."),
        ("Off", shop, "Hush."),
    ]
    memories = {
        "MEMORY.md": "".join(group(*each) for each in groups),
        "memory_summary.md": "v1 \n## User Profile\nA potter.\n## What's in Memory\n### client\n- Pays late",
        "raw_memories.md": "- Pays late.",
        "rollout_summaries/a.md": "- Pays late.",
    }
    rollout(tmp_path / "codex", "t1")
    write(tmp_path / "codex/memories", memories)
    found = Reading(tmp_path / "codex" / named, home=home)
    assert found.projects == {
        "Firing > Reusable knowledge: Use cone 10.": project_of(shop),
        "User Profile: A potter.": None,
    }
    assert (found.items[0].kind, found.requests[0]["time"]) == ("note", "2026-02-10T09:00:00.000Z")


def test_a_vaults_templates_and_queries_are_left_out_and_named(tmp_path):
    note = (
        "---\ncreated: <% tp.file.creation_date() %>\n---\n- Allergic.\n- Mood: <% tp.system.prompt() %>\n\n"
        "Open tasks:\n```dataview\nTASK\n\nWHERE !completed\n```\nRows on Sundays.\n\n"
        "<%*\nlet a = `x`\n\n%>\nSeen `= this.file.mtime`\n\n"
        "ERB prints with <%= name %>, and Templater with `<% tp.date.now() %>`.\n\n"
        "````\n```dataview\nLIST\n```\n````"
    )
    files = {
        ".obsidian/templates.json": '{"folder": "Meta/Vorlagen/"}',
        "Meta/Vorlagen/day.md": "- Review the inbox.",
        "9 Templates/week.md": "- Plan the week.",
        "meeting.md": "# <% tp.file.title %>\n- Take minutes.",
        "Email templates/index.md": "- Sign as Wren.",
        "index.md": note,
    }
    found = Reading(write(tmp_path, files))
    assert found.texts == [
        "Email templates > Sign as Wren.",
        "Allergic.",
        "Rows on Sundays.",
        note[note.index("ERB") :].replace("\n\n", "\n"),
    ]
    assert {place: what for place, what in found.left_out.items() if place != ".obsidian"} == {
        **dict.fromkeys(
            ["day.md", "week.md", "meeting.md:1", "index.md:2", "index.md:5", "index.md:15"], vaults.TEMPLATE
        ),
        **dict.fromkeys(["index.md:7", "index.md:19"], vaults.QUERY),
    }


@pytest.mark.parametrize(
    "name",
    [
        *("top-10-markets-2024", "12-decisions-2025", "marketing-3-2024", "5 novels 2023", "10-out-2024"),
        *("top-10-may-2024", "gen-10-2024", "Pycharm 2024.1.2", "version 2024.10.15", "2024.10.15.1"),
        *("invoice-20240310", "bug #20240310", "20240310abc", "1.3.10.2024", "2024-3.10"),
    ],
)
def test_an_ordinary_word_or_number_in_a_name_or_a_heading_is_no_date(name):
    for document in (
        MarkdownDocument("- Sold.", TODAY, name),
        MarkdownDocument(f"## {name}\n- Sold.", TODAY),
    ):
        assert [(passage.text, passage.day) for passage in document.passages] == [(f"{name}: Sold.", None)]


@pytest.mark.parametrize(
    "text", ["20240310 rows were lost.", "Sunset 2024-03-10 for the old API.", "3 junior 2024 hires."]
)
def test_nor_is_one_that_opens_a_sentence(text):
    assert MarkdownDocument(f"- {text}", TODAY).passages[0].day is None


@pytest.mark.parametrize(
    "name",
    [
        "20240310 standup",
        "week-2024-03-10",
        "2024.03.10",
        "10. März 2024",
        "Mar. 10, 2024",
        "2024-03-10T0900",
    ],
)
def test_a_date_in_a_name_still_dates_its_notes(name):
    assert day_in(name, TODAY) == date(2024, 3, 10)


def test_setup_imports_from_the_profile_that_connect_uses(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("OPENCLAW_PROFILE", "work")
    write(
        tmp_path,
        {".openclaw/workspace/MEMORY.md": "- Rows.", ".openclaw-work/workspace/MEMORY.md": "- Fires."},
    )
    [paths] = [found.paths for found in memories_here() if "OpenClaw" in found.title]
    assert paths == [describe("openclaw").settings.parent] and Reading(*paths).texts == ["Fires."]
