"""`--project`, in the commands that it narrows down."""

import json

from boxmaker.bxctl.capture.projects import aliases_of, project_of
from tests.hosts.test_projects import remote, repository
from tests.service import snapshot


def test_a_folder_means_its_repository_under_all_the_names_that_it_has_had(service, tmp_path, monkeypatch):
    clone = repository(tmp_path / "api")
    (clone / "src").mkdir()
    aliases_of(clone)  # as a hook does, and so the clone keeps its name
    service.client.note("early", "Deploys go out by rsync.", project=project_of(clone))
    service.client.turn("early", "How do deploys go out?", "By rsync.", project=project_of(clone))
    (clone / ".git" / "config").write_text(remote("git@git.example:acme/api.git"))
    service.client.note("late", "Deploys need a tag.", project=project_of(clone))
    service.client.note("other", "Deploys are manual.", project="git.example/birch/api")
    monkeypatch.chdir(clone / "src")

    def run(*arguments, project="."):
        done = service.bxctl(*arguments, "--project", project, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    ours = ["Deploys go out by rsync.", "Deploys need a tag."]
    assert [view["note"]["text"] for view in run("memory", "notes")] == ours
    assert [view["id"] for view in run("session", "list", project=clone)] == ["early", "late"]
    assert {hit["session"] for hit in run("recall", "deploys", project="../")["hits"]} == {"early", "late"}
    exported = run("export", tmp_path / "export")
    assert (exported["notes"], exported["turns"]) == (2, 1)
    assert run("memory", "forget", "--yes")["notes"] == ours
    assert not any(b"rsync" in data for data in snapshot(service.home).values() if data)
    assert [view["note"]["text"] for view in service.admin(op="notes").data] == ["Deploys are manual."]


def test_a_folder_that_is_no_project_does_not_come_to_mean_all_of_memory(stopped, tmp_path):
    done = stopped.bxctl("export", tmp_path / "export", "--project", "~")
    assert (done.returncode, "is no project" in done.stderr) == (1, True)
    assert not (tmp_path / "export").exists()
