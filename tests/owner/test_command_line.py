import json
import subprocess

import pytest

from boxmaker.bxctl.main import split_options
from tests.hosts.claude import stopping_what_starts
from tests.samples import STEERING, TOKEN, WITH_SECRET
from tests.service import BIN


def test_with_the_service_down_status_says_so_and_other_commands_start_it(stopped, tmp_path):
    done = stopped.bxctl("status")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == (
        f"bxctl: memoryd is not running on {stopped.home}; start it with `memoryd --home {stopped.home}`\n"
    )
    with stopping_what_starts(stopped):
        done = stopped.bxctl("memory", "add", "user.md", "Likes tea.", "--json")
        assert json.loads(done.stdout)["ok"] and "Likes tea." in stopped.client.block().text
        assert done.stderr == f"started memoryd on {stopped.home}; it goes on running\n"
        stopped.bxctl("service", "stop")
        assert "wrote 1 entry" in stopped.bxctl("export", tmp_path / "export").stdout


@pytest.mark.parametrize(
    "arguments",
    [("memory", "add", "soul.md", "x"), ("memory", "tiers", "x"), ("nonsense",), ("status", "--home=")],
)
def test_a_usage_error_is_one_line_and_status_2(stopped, arguments):
    done = stopped.bxctl(*arguments)
    assert (done.returncode, done.stderr.count("\n"), "--help" in done.stderr) == (2, 1, True)


def test_version_and_completion(stopped):
    assert stopped.bxctl("--version").stdout.startswith("bxctl 0.")
    completing = {"_BXCTL_COMPLETE": "complete_bash", "COMP_WORDS": "bxctl memory un", "COMP_CWORD": "2"}
    assert subprocess.run([BIN / "bxctl"], env=completing, capture_output=True, text=True).stdout == "undo\n"


def test_common_options_may_stand_anywhere_before_a_double_dash():
    line = ["memory", "--home=h", "note", "--memory-socket", "s", "--", "--home"]
    words, options = split_options(line, ("--home", "--memory-socket"))
    assert (words, options) == (["memory", "note", "--", "--home"], {"--home": "h", "--memory-socket": "s"})


def test_the_owners_writes_and_their_story(service):
    def run(*arguments, **options):
        done = service.bxctl(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert (
        run("memory", "log", "--memory-socket", service.home / "run" / "admin.sock")
        == "no memory edits yet\n"
    )
    run("memory", "add", "user.md", "-", input="floor 2\n")
    service.client.turn("s1", "we moved \x1b[2Jup", "noted\nturn 9")
    edit = service.client.replace("s1", "user.md", "floor 2", "floor 3").edit
    run("memory", "note", STEERING)
    assert service.bxctl("memory", "note", WITH_SECRET).returncode == 1
    assert [line.split("  ")[2:] for line in run("memory", "log", "2").splitlines()] == [
        ["s1", "replace", "user.md"],
        ["owner", "note", "notes.md"],
    ]
    assert run("memory", "diff", edit).splitlines()[1:] == ["user.md", "  - floor 2", "  + floor 3"]
    why = run("memory", "why", "FLOOR")
    assert all(
        part in why for part in (edit, "s1, after turn 1", "private  trusted", "- floor 2", "sync is off")
    )
    assert "  > we moved \\x1b[2Jup\n  | noted\n  | turn 9\n" in run("session", "show", "s1")
    assert [view["id"] for view in json.loads(run("session", "list", "--json"))] == ["s1", "owner"]
    run("memory", "remove", "user.md", "floor 3")
    assert run("memory", "show") == service.client.block().text
    status = json.loads(run("status", "--json"))
    assert [(worker["name"], worker["state"]) for worker in status["workers"]] == [
        ("memory", "running"),
        ("honcho_sync", "off"),
        ("tiering", "running"),
    ]


def test_sanitize_names_the_rule_and_the_place_but_not_the_text(stopped):
    done = stopped.bxctl("sanitize", f"one\n  {TOKEN}")
    assert done.stdout == "refused by the rule secret-github, at line 2, column 3 (offset 6)\n"


def test_doctor_finds_each_fault_with_the_service_up_or_down(service):
    def troubles():
        done = service.bxctl("doctor", "--json")
        found = [finding for finding in json.loads(done.stdout) if finding["level"] != "ok"]
        assert all(finding["remedy"] for finding in found)
        return done.returncode, sorted(finding["area"] for finding in found)

    service.client.note("s1", "The kiln is fired on Mondays")
    service.client.recall("s1", "kiln")
    assert troubles() == (0, [])
    service.stop()
    service.file("user.md").write_text(WITH_SECRET)
    service.file("notes.md").chmod(0o644)
    service.file("journal.jsonl").write_text("{}\n")
    (service.home / "jobs" / "tier.toml").write_text("schedule = 1")
    for path in (service.home / "index").rglob("*.term"):
        path.write_bytes(b"damage")
    assert troubles() == (1, ["files", "index", "jobs", "journal", "permissions", "service"])
    service.configure("[memory]\nreveiw = true\n")
    assert "settings" in troubles()[1]
