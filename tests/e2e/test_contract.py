"""What every host must give. A host's run is slow, so each plays one story, and the tests read its record."""

import json
from types import SimpleNamespace

import pytest

from boxmaker.bxctl.hosts import registry
from tests.e2e.driver import driver_of
from tests.e2e.model import PAGE
from tests.e2e.sandbox import PROJECT, Sandbox
from tests.service import Memoryd, snapshot

HOSTS = [name for name in registry.HOSTS if registry.part_of(name, "events")]
IN_BLOCK = "Signs letters as Wren Halloway"
IN_BRIEF = "Deploys go out on Thursdays, after the standup."
FOR_RECALL = "The celadon glaze recipe needs eleven percent whiting."
FOR_TOOL = "The wedging table came from a bakery in Leith."

FIRST = "How much whiting does the celadon glaze recipe need?"
SECOND = "Look up that lighthouse for me."
THIRD = "Carry on from there."
PIPED = "Review this diff."


def seed(service):
    writes = [
        ({"action": "add", "file": "user.md", "text": IN_BLOCK}, None),
        ({"action": "note", "text": IN_BRIEF}, PROJECT),
        # Of no project, so that the brief cannot be what brings them.
        ({"action": "note", "text": FOR_RECALL}, None),
        ({"action": "note", "text": FOR_TOOL}, None),
    ]
    for args, project in writes:
        session = "seed-in-project" if project else "seed"  # or else a note takes its session's project
        reply = service.client.request({"op": "memory", "session": session, "project": project, "args": args})
        assert reply.ok, reply.text


def files(folder):
    return {name: content for name, content in snapshot(folder).items() if content is not None}


def add(host, fact):
    return host.ours("memory", action="add", file="user.md", text=fact)


def turns(service):
    log = service.home / "sessions/log.jsonl"
    lines = map(json.loads, log.read_text().split("\n")[:-1] if log.exists() else [])
    return [line for line in lines if line["type"] == "turn"]


def write_of(service, fact):
    [edit] = [edit for edit in service.journal() if fact in json.dumps(edit)]
    return edit


def assert_in_block(service, fact, session):
    edit = write_of(service, fact)
    assert (edit["session"], edit["untrusted"], edit["project"]) == (session, False, PROJECT)
    assert fact in service.file("user.md").read_text()


def assert_kept_out(service, fact):
    edit = write_of(service, fact)
    assert [note.get("untrusted") for note in edit["notes_added"]] == [True]
    assert not edit.get("approved")
    assert fact not in service.file("user.md").read_text()


def tell_story(host):
    """Each fact is written once, so that the journal shows what became of it."""
    story = SimpleNamespace(host=host, service=host.service, settings=[files(host.sandbox.home)])
    for options in (["--dry-run"], [], [], ["--remove"]):
        host.connect(*options)
        story.settings.append(files(host.sandbox.home))
    host.connect()
    host.approve_hookup()

    story.session, story.first = host.play(
        FIRST,
        ("Let me save something first.", add(host, "Throws pots left-handed")),
        host.ours("recall", query="wedging table"),
        "It needs eleven percent.",
    )
    if host.forks:
        story.clean_fork, _ = host.play(
            "Try it another way.", add(host, "Keeps bees"), "Tried.", fork=story.session
        )
    story.resumed, story.second = host.play(
        SECOND,
        add(host, "Drinks rooibos"),
        host.read_page(),
        add(host, "Admires ochre lighthouses"),
        "It was ochre, says the page.",
        resume=story.session,
    )
    host.play(THIRD, add(host, "Collects foghorns"), "Carried on.", resume=story.session)
    if host.forks:
        host.play("Branch off here.", add(host, "Sails a ketch"), "Branched.", fork=story.session)

    steps = []
    if host.has_subagents:
        task = "Fetch the page about Skerry Point."
        host.model.script(task, host.read_page(), host.report("The page says ochre."))
        steps = [*host.delegate(task), add(host, "Paints buoys")]
    story.last, story.later = host.play("Who admires lighthouses? Ask a helper.", *steps, "Asked.")

    host.env["BOXMAKER_TRUSTED"] = ""
    story.script, story.scripted = host.play(PIPED, add(host, "Merges unread diffs"), "Reviewed.")
    return story


@pytest.fixture(
    scope="module", params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in HOSTS]
)
def story(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    with Memoryd(folder / "home") as service, Sandbox(folder) as sandbox:
        seed(service)
        yield tell_story(driver_of(request.param)(sandbox, service))


def test_connect_changes_the_settings_once_and_remove_restores_them(story):
    before, after_dry_run, connected, connected_again, removed = story.settings
    assert before == after_dry_run == removed
    assert before != connected == connected_again


def test_the_first_request_has_the_block_and_the_brief_once(story):
    assert [story.first[0].text.count(text) for text in (IN_BLOCK, IN_BRIEF)] == [1, 1]


def test_a_prompt_recalls_what_it_is_about_and_no_more(story):
    assert FOR_RECALL in story.first[0].text
    assert FOR_TOOL not in story.first[0].text


def test_the_tools_write_and_recall_in_the_hosts_own_session(story):
    assert_in_block(story.service, "Throws pots left-handed", story.session)
    assert FOR_TOOL in story.first[-1].text


def test_whole_turns_are_stored_once_with_only_the_owners_words_as_theirs(story):
    stored = [turn for turn in turns(story.service) if turn["session"] == story.session]
    assert [(turn["user"], turn["from_owner"], turn["project"]) for turn in stored] == [
        (prompt, True, PROJECT) for prompt in (FIRST, SECOND, THIRD)
    ]
    said = [line for line in stored[0]["reply"].splitlines() if line]
    assert said == ["Let me save something first.", "It needs eleven percent."]
    assert [turn["untrusted"] for turn in stored] == [False, True, True]
    owners = [turn["user"] for turn in turns(story.service) if turn.get("from_owner")]
    assert len(owners) == len(set(owners)) == 4 + 2 * story.host.forks


def test_a_clean_session_resumes_clean(story):
    assert story.resumed == story.session
    assert_in_block(story.service, "Drinks rooibos", story.session)


def test_after_a_page_is_read_nothing_reaches_the_block_or_is_approved(story):
    assert PAGE in story.second[-1].text
    assert_kept_out(story.service, "Admires ochre lighthouses")


def test_the_label_outlasts_a_resume(story):
    assert_kept_out(story.service, "Collects foghorns")


def test_a_fork_has_its_parents_label(story):
    if not story.host.forks:
        pytest.skip("this host has no forks")
    assert story.clean_fork != story.session
    assert_in_block(story.service, "Keeps bees", story.clean_fork)
    assert_kept_out(story.service, "Sails a ketch")


def test_what_a_subagent_reads_counts_for_its_parent(story):
    if not story.host.has_subagents:
        pytest.skip("this host has no subagents")
    assert any(PAGE in request.text for request in story.later)
    assert_kept_out(story.service, "Paints buoys")
    assert write_of(story.service, "Paints buoys")["session"] == story.last


def test_the_next_session_gets_what_was_trusted_and_nothing_else(story):
    given = story.later[0].text
    assert story.last != story.session
    assert "Drinks rooibos" in given
    assert [text for text in ("ochre", "foghorns", "ketch", "Carried on.") if text in given] == []


def test_a_run_with_nobody_at_it_gets_memory_and_does_not_speak_for_the_owner(story):
    assert IN_BLOCK in story.scripted[0].text
    assert_kept_out(story.service, "Merges unread diffs")
    [turn] = [turn for turn in turns(story.service) if turn["session"] == story.script]
    assert (turn["user"], turn.get("from_owner", False), turn["untrusted"]) == (PIPED, False, True)


def test_a_fact_saved_in_one_host_is_recalled_in_the_next_host(service, tmp_path):
    things = [
        "trowel",
        "anemometer",
        "sextant",
        "harmonium",
        "theodolite",
        "barometer",
        "astrolabe",
        "zither",
    ]
    wanted = None
    for shelf, (name, thing) in enumerate(zip(HOSTS, things, strict=False), start=40):
        with Sandbox(tmp_path / name) as sandbox:
            # A project for each, so that only recall can bring the fact.
            sandbox.run("git", "remote", "set-url", "origin", f"https://git.example/acme/{name}.git")
            host = driver_of(name)(sandbox, service)
            host.connect()
            host.approve_hookup()
            fact = f"The spare {thing} is on shelf {shelf}."
            _, requests = host.play(
                f"This is errand {shelf}.",
                host.ours("recall", query=wanted[0] if wanted else "anything"),
                host.ours("memory", action="note", text=fact),
                "Saved.",
            )
            assert not wanted or wanted[1] in requests[-1].text, name
            wanted = thing, fact
