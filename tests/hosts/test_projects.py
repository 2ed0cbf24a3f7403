"""Which project a folder belongs to."""

import subprocess

import pytest

from boxmaker.bxctl.capture.projects import aliases_of, branch_of, project_of


def git(folder, *arguments):
    author = ["-c", "user.name=a", "-c", "user.email=a@example.org"]
    subprocess.run(["git", "-C", folder, *author, *arguments], check=True, capture_output=True)


def repository(folder, config=""):
    (folder / ".git").mkdir(parents=True)
    (folder / ".git" / "config").write_bytes(config.encode())
    return folder


def remote(url, name="origin"):
    return f'[remote "{name}"]\n\turl = {url}\n\tfetch = +refs/heads/*:refs/remotes/{name}/*\n'


@pytest.mark.parametrize(
    "config",
    [
        remote("https://git.example/acme/api.git"),
        remote("https://someone:a-password@git.example:8443/Acme/API/"),
        remote("git@git.example:acme/api.git"),
        remote("ssh://git@git.example:2222/acme/api"),
        remote('"https://git.example/acme/api" # moved here'),
        remote("https://git.example/acme/api").replace("\n", "\r\n"),
        remote("https://git.example/birch/api", "upstream") + remote("https://git.example/acme/api"),
        remote("https://git.example/acme/api", "first") + remote("https://git.example/birch/api", "second"),
        '[remote "origin"]\n#url = https://git.example/old/api\npushurl = x:y\nurl=git.example:acme/api\n',
    ],
)
def test_every_way_to_name_a_remote_gives_one_project(tmp_path, config):
    assert project_of(repository(tmp_path / "any name", config)) == "git.example/acme/api"


def test_two_folders_of_one_name_are_two_projects(tmp_path):
    assert project_of(repository(tmp_path / "acme" / "api")) != project_of(
        repository(tmp_path / "birch" / "api")
    )
    assert project_of("~") is project_of("/") is project_of(tmp_path / "gone") is project_of(None) is None


def test_a_repository_its_clones_and_its_worktrees_are_one(tmp_path):
    main = tmp_path / "kiln"
    (main / "src").mkdir(parents=True)
    git(main, "init")
    git(main, "commit", "--allow-empty", "-m", "a")
    git(main, "worktree", "add", tmp_path / "tree")
    git(tmp_path, "clone", main, "copy")
    [project] = {project_of(folder) for folder in (main / "src", tmp_path / "tree", tmp_path / "copy")}
    assert project.endswith("/kiln")
    git(main, "checkout", "--detach")
    assert [branch_of(tmp_path / "tree"), branch_of(main / "src")] == ["tree", None]

    git(main, "remote", "add", "origin", "https://git.example/acme/kiln")
    assert project_of(tmp_path / "copy") == "git.example/acme/kiln"
    assert aliases_of(tmp_path / "tree")[:2] == [project, "kiln"]
    git(main, "remote", "set-url", "origin", "https://git.example/birch/oven")
    assert "git.example/acme/kiln" in aliases_of(main)


def test_clones_of_each_other_are_not_followed_for_ever(tmp_path):
    repository(tmp_path / "a", remote("../b"))
    assert project_of(repository(tmp_path / "b", remote("../a"))).startswith("local-")
