"""Notes stay true: copies, withdrawal, and all that a correction reaches. On a real service."""

import pytest

from tests.hosts.claude import QuickClaude
from tests.memory.test_brief import brief, note_id
from tests.service import wait_for


@pytest.fixture
def project(request):
    return request.node.name[5:60].replace("[", "-").replace("]", "")


def told(service, project, query):
    """All that a new session gets: the block, the brief, and the notes that a search finds."""
    hits = service.client.recall(f"asks-{project}", query, project=project).hits
    found = [hit.text for hit in hits if hit.kind == "noted" and hit.project in (project, None)]
    return "\n".join([service.client.block().text, brief(service, project).text, *found])


def retire(service, session, id, **fields):
    return service.client.request({"op": "retire", "session": session, "id": id, **fields})


def test_copies_count_as_one_until_the_words_are_said_anew(shared, project):
    client, old = shared.client, "Run the tests with `make test`."
    ids = [note_id(client, f"copy{n}", old, project=project) for n in range(4)]
    elsewhere = note_id(client, "copy-elsewhere", old, project="another")
    assert told(shared, project, "make test").lower().count("make test") == 2  # the brief, and one hit
    new = note_id(client, "copy-fix", "Use `just test`.", project=project, supersedes=ids[2])
    assert "make test" not in told(shared, project, "make test").lower()
    assert not shared.admin(op="note", id=elsewhere).data["superseded"]

    answer = shared.admin(op="discard", id=new).text
    assert answer.count(f'"{old}" holds again') == 1 and f"withdraw {ids[2]}" in answer
    assert shared.bxctl("memory", "withdraw", ids[2]).returncode == 0
    assert "make test" not in told(shared, project, "make test").lower()
    client.note("copy-again", old, project=project)
    assert old in told(shared, project, "make test")


def test_a_note_replaces_several(shared, project):
    olds = [
        note_id(shared.client, "few", text, project=project)
        for text in ("Lint with flake8", "Sort with isort")
    ]
    new = note_id(shared.client, "one", "Ruff does it all", project=project, supersedes=olds[0])
    assert retire(shared, "one", olds[1], by=new).ok
    assert [shared.admin(op="note", id=id).data["superseded_by"] for id in olds] == [new, new]
    assert f"supersedes {olds[0]} · also-supersedes {olds[1]}\n" in shared.file("notes.md").read_text()


@pytest.mark.parametrize("way_back", ["undo", "quarantine"])
def test_a_note_is_withdrawn_and_no_unrelated_one_is_taken_for_its_successor(shared, project, way_back):
    old = note_id(shared.client, f"old-{way_back}", "The freeze ends in March", project=project)
    note_id(shared.client, way_back, "Invoices are sent in March", project=project)
    reply = retire(shared, way_back, old)
    assert reply.text == f"the note {old} is withdrawn" and "freeze" not in told(shared, project, "freeze")
    assert "(withdrawn" in shared.client.read(way_back, old).text
    assert shared.admin(op=way_back, **{"id": reply.edit} if way_back == "undo" else {"session": way_back}).ok
    assert told(shared, project, "freeze").count("freeze") == 2


def test_a_correction_reaches_an_earlier_turn_that_said_the_same(shared, project):
    client = shared.client
    for user, reply in [
        ("Where is the API?", "It listens on port 8080."),
        ("Is the API port open?", "It is."),
    ]:
        client.turn("port", user, reply, from_owner=True, project=project)
    old = note_id(client, "port", "The API listens on port 8080.")
    assert (
        shared.bxctl("memory", "note", "--supersedes", old, "The API listens on port 9090.").returncode == 0
    )
    assert "8080" not in told(shared, project, "API port")
    assert ["superseded" in client.read("port", f"port#{n}").text for n in (1, 2)] == [True, False]
    asked = {
        "op": "recall",
        "session": "port2",
        "project": project,
        "query": "which port does the API listen on?",
    }
    assert "9090" in client.request(asked).hits[0].text
    assert "8080" not in client.request(asked | {"automatic": True}).text


@pytest.mark.parametrize("how", ["replace", "remove", "hand"])
def test_a_change_to_a_promoted_entry_reaches_its_note(shared, project, how):
    text = f"Backups of {how} go to tape"
    assert shared.admin(op="promote", id=note_id(shared.client, how, text, project=project)).ok
    if how == "hand":
        (file := shared.file("memory.md")).write_text(file.read_text().replace(text, "Backups go to disk"))
        wait_for(lambda: shared.admin(op="log", last=1).data[0]["action"] == "hand-edit")
    else:
        args = {"action": how, "file": "memory.md", "old": text} | (
            {"text": "To cloud"} if how == "replace" else {}
        )
        assert shared.admin(op="write", args=args).ok
    assert text not in told(shared, project, "backups tape")
    assert shared.admin(op="undo", id=shared.journal()[-1]["id"]).ok
    assert told(shared, project, "backups tape").count(text) == 2  # the block, and a hit


def test_under_review_a_corrected_entry_is_left_out_and_overflow_is_for_every_project(stopped):
    stopped.configure("[memory]\nreview = true\nmemory_limit = 200\n")
    client = stopped.start().client
    old = note_id(client, "a", "Deploy with rsync", project="a")
    assert stopped.admin(op="promote", id=old).ok
    client.note("a", "Deploy with docker", supersedes=old)
    assert "rsync" not in told(stopped, "a", "deploy") and "rsync" in stopped.file("memory.md").read_text()
    assert "superseded" in str(stopped.status())
    client.add("a", "memory.md", "In every project: sign commits" + ", always" * 25)
    assert "sign commits" in told(stopped, "b", "sign commits")


def test_an_import_withdraws_what_its_file_no_longer_says(shared, tmp_path):
    (tmp_path / ".git").mkdir()
    file, config = tmp_path / "CLAUDE.md", tmp_path / ".git/config"

    def imported(tool, owner="ada"):
        config.write_text(f'[remote "origin"]\nurl = https://git.example/{owner}/shop\n')
        file.write_text(f"- Use {tool} for packages.\n- Indent with tabs.\n")
        return shared.bxctl("import", file).stdout

    def tools():
        text = shared.bxctl("brief", tmp_path).stdout
        assert text.count("tabs") == 1
        return [tool for tool in ("npm", "yarn", "bun") if tool in text]

    imported("npm")
    assert "withdrew 1 note" in imported("yarn") and tools() == ["yarn"]
    assert shared.bxctl("import", "--take-back", shared.journal()[-1]["batch"], "--yes").returncode == 0
    assert tools() == ["npm"]
    assert imported("bun", owner="acme") and tools() == ["bun"]


def test_an_export_keeps_what_is_withdrawn_and_replaced(shared, service, tmp_path):
    ids = [note_id(shared.client, "kept", text, project="kept") for text in ("Elm", "Elm", "Oak")]
    shared.client.note("kept", "Ash", supersedes=ids[0])
    assert shared.admin(op="withdraw", id=ids[2]).ok
    assert shared.bxctl("export", tmp_path / "out").returncode == 0
    assert service.bxctl("import", tmp_path / "out").returncode == 0
    assert (
        brief(service, "kept").text == brief(shared, "kept").text and len(brief(service, "kept").shown) == 1
    )


def test_a_folder_without_git_is_a_project_with_those_below_it(shared, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("papers/thesis/figures", "papers/taxes"):
        (tmp_path / name).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "papers/thesis")
    assert shared.bxctl("memory", "note", "Cite in APA style").returncode == 0
    assert ["APA" in shared.bxctl("brief", folder).stdout for folder in ("./figures", "../taxes")] == [
        True,
        False,
    ]


def test_a_host_is_not_briefed_with_what_it_loads_and_a_turn_has_its_branch(shared, tmp_path):
    (tmp_path / ".git").mkdir()
    files = {"CLAUDE.md": "- Use pnpm.\n\n@style.md\n", "style.md": "- Use tabs.", "AGENTS.md": "- Use UTC."}
    for name, content in (files | {".git/HEAD": "ref: refs/heads/fix/lid\n"}).items():
        (tmp_path / name).write_text(content)
    assert shared.bxctl("import", tmp_path / "CLAUDE.md", tmp_path / "AGENTS.md").returncode == 0
    QuickClaude(shared.home, tmp_path, "loads1").exchange("Mend the hinge of the lid", "It is mended.")
    opening = QuickClaude(shared.home, tmp_path, "loads2").start()
    assert [word in opening for word in ("pnpm", "tabs", "UTC", "branch fix/lid")] == [
        False,
        False,
        True,
        True,
    ]
