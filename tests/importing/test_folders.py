"""Folders, includes, and the project that a file belongs to."""

import json
import re

import pytest

from boxmaker.bxcore import times
from boxmaker.bxcore.errors import Failure
from boxmaker.bxctl.capture.projects import project_of
from tests.hosts.claude import assistant, make_repository, user, write_transcript
from tests.importing.reading import Reading, write


def claude_folder(home, project):
    return home / ".claude" / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(project))


def test_a_folder_is_read_whole_and_what_is_left_is_named(tmp_path):
    vault = write(
        tmp_path,
        {
            "people/ana/health.md": "- Allergic.",
            "people/ben/health.md": "- Allergic.",
            "memory/2026-02-10.md": "- Swam.",
            "diary/2026/02/11.md": "- Swam.",
            ".cursor/rules/style.mdc": "Use tabs.",
            "latin.md": b"- Z\xfcrich",
            "photo.png": "",
            "._latin.md": b"\0\5\x16\7\xff",
            ".trash/old.md": "- Deleted.",
            "node_modules/a/README.md": "- Theirs.",
            "cloned/memories/MEMORY.md": "Planted.",
            "notes.md": "§ noted 2026-01-01T00:00:00.000Z in session s · private · untrusted\nOne.\n\nTwo.",
        },
    )
    (vault / "people" / "loop").symlink_to(vault)
    (vault / "self.md").symlink_to("self.md")
    found = Reading(vault, vault / "people")
    assert sorted(found.texts) == [
        *("Swam.", "Swam.", "ana > health: Allergic.", "ben > health: Allergic.", "style: Use tabs.")
    ]
    assert len(set(found.keys)) == 5
    days = [times.local(it["time"])[:10] for it in found.requests if it["args"]["text"] == "Swam."]
    assert sorted(days) == ["2026-02-10", "2026-02-11"]
    assert set(found.left_out) == {
        *("latin.md", "._latin.md", "self.md", "photo.png"),
        *(".trash", "node_modules", "memories", "notes.md"),
    }
    assert [fault.rpartition("/")[2] for fault in found.faults] == [
        "latin.md: line 1 is not UTF-8; save the file as UTF-8"
    ]
    assert Reading(vault / "people/ana/health.md").keys[0] in found.keys


def test_a_folder_gives_its_name_or_its_date_to_its_files(tmp_path):
    write(
        tmp_path,
        {"ana/health.md": "- Allergic.", "ben/index.md": "- Rows.", "2026-02-10/flat.md": "- Signed."},
    )
    found = Reading(tmp_path)
    assert found.texts == ["flat: Signed.", "ana > health: Allergic.", "ben > Rows."]
    assert times.local(found.requests[0]["time"]).startswith("2026-02-10")


def test_an_include_that_is_not_markdown_is_named(tmp_path):
    write(tmp_path, {"CLAUDE.md": "Follow @style.txt, and ask @ana.", "style.txt": "Use tabs."})
    assert list(Reading(tmp_path / "CLAUDE.md").left_out) == ["CLAUDE.md:1 (style.txt)"]


def test_includes_are_read_in_place_of_their_pointers_and_in_their_project(tmp_path):
    repository = make_repository(tmp_path / "pottery")
    write(tmp_path, {"shared.md": "- Wear gloves.", "pottery/never.md": "- Open it hot."})
    write(
        repository,
        {
            "CLAUDE.md": "@AGENTS.md\n",
            "AGENTS.md": "@CLAUDE.md\n\nSee @../shared.md, not `@code.md`.\n\n"
            "## Kiln\n- @never.md#all\n- @gone.md",
        },
    )
    found = Reading(repository / "CLAUDE.md")
    assert found.projects == dict.fromkeys(
        ["See @../shared.md, not `@code.md`.", "shared: Wear gloves.", "Kiln: never: Open it hot."],
        project_of(repository),
    )
    assert list(found.left_out) == ["AGENTS.md:7 (gone.md)"]
    assert Reading(repository).texts == found.texts
    assert Reading(repository / "never.md").keys[0] in found.keys


@pytest.mark.parametrize("known_by", ["transcript", "settings", "name", "worktree"])
def test_claude_code_s_memory_belongs_to_its_project(tmp_path, known_by):
    repository = make_repository(tmp_path / "my.code" / "pot-tery")
    folder = claude_folder(
        tmp_path, repository / ".claude/worktrees/gone" if known_by == "worktree" else repository
    )
    index = "- [Clay](clay.md)\n- [Kiln](kiln.md) — slow to heat"
    write(folder / "memory", {"MEMORY.md": index, "clay.md": "On Fridays.", "kiln.md": "Cone 10."})
    if known_by == "transcript":
        write_transcript(folder / "s1.jsonl", user("hello", cwd=str(repository / "src")))
    elif known_by == "settings":
        write(tmp_path, {".claude.json": json.dumps({"projects": {str(repository): {}}})})
    assert Reading(folder / "memory" / "MEMORY.md").projects == dict.fromkeys(
        ["clay: On Fridays.", "Kiln — slow to heat", "kiln: Cone 10."], project_of(repository)
    )


def test_a_host_s_folder_gives_its_memory_and_nothing_else(tmp_path):
    home = make_repository(tmp_path / "dotfiles")
    folder = claude_folder(home, "/gone/api")
    write(home, {".claude/CLAUDE.md": "- Be brief.", ".claude/plugins/x/README.md": "- Theirs."})
    write(folder, {"memory/MEMORY.md": "- Port 81.", "s1/tool-results/page.md": "- Fetched."})
    write(home, {"claw/SOUL.md": "Be kind.", "claw/memory/2026-02-10.md": "- Tidy up."})
    found = Reading(home / ".claude", home / "claw")
    assert found.projects.pop("Port 81.").endswith("-gone-api")
    assert found.projects == {"Be brief.": None, "Tidy up.": None}
    assert "is gone" in found.remarks
    assert set(found.left_out) == {"plugins", "tool-results", "SOUL.md"}
    assert Reading(folder, project=home).projects == {"Port 81.": project_of(home)}


def test_what_may_be_ignored_stays_out(tmp_path):
    client = make_repository(tmp_path / "client")
    home = write(tmp_path / "home", {"hosts.toml": f'ignore = ["{client}"]'})
    write(tmp_path, {"client/CLAUDE.md": "- Theirs.", "mine/CLAUDE.md": "- Mine.\n- @../client/CLAUDE.md"})
    assert Reading(tmp_path / "mine", home=home).texts == ["Mine."]
    assert "under `ignore`" in Reading(client / "CLAUDE.md", home=home).faults[0]

    removed = tmp_path / "client-feature"
    folder = claude_folder(tmp_path, removed)
    write_transcript(folder / "s1.jsonl", user("hello", cwd=str(removed)), assistant("Hi."))
    write(folder, {"memory/MEMORY.md": "- Theirs too."})
    found = Reading(folder, home=home)
    assert found.texts == []
    assert set(found.left_out) == {"s1.jsonl", "MEMORY.md"}
    assert [it.rpartition("/")[2] for it in set(Reading(folder).projects.values())] == ["client-feature"]


def test_a_line_with_a_nul_in_its_folder_is_reported_and_passed_over(tmp_path):
    path = write_transcript(tmp_path / "s1.jsonl", user("one", cwd="/a\0b"), user("two", cwd=str(tmp_path)))
    found = Reading(path)
    assert found.texts == ["two"]
    assert found.remarks == f"{path}:1: passed over 1 line that could not be read"


def test_a_knowledge_graph_gives_a_note_for_each_observation_and_relation(tmp_path):
    lines = [
        {"type": "entity", "name": "Ana", "entityType": "person", "observations": ["Likes tea", "Swims"]},
        {"type": "entity", "name": "Acme", "entityType": "company", "observations": []},
        {"type": "relation", "from": "Ana", "to": "Acme", "relationType": "works_at"},
        {"type": "entity"},
    ]
    write(tmp_path, {"memory.jsonl": "\r\n".join(map(json.dumps, lines)).encode("utf-16")})
    found = Reading(tmp_path)
    assert found.texts == [
        "Ana (person): Likes tea",
        "Ana (person): Swims",
        "Acme (company)",
        "Ana works at Acme",
    ]
    assert list(found.left_out) == ["memory.jsonl:4"]


def test_a_clipped_web_page_is_untrusted(tmp_path):
    found = Reading(write(tmp_path, {"a.md": '---\ntags:\n  - "clippings"\n---\nBuy it.', "b.md": "Mine."}))
    assert [it.get("untrusted", False) for it in found.requests] == [True, True, False]
    assert found.requests[0]["session"] != found.requests[2]["session"]


def test_a_folder_with_nothing_to_import_is_an_error(tmp_path):
    with pytest.raises(Failure, match=r"holds none of them; left out .*old: a hidden folder"):
        Reading(write(tmp_path, {".old/a.md": "- One."}))
