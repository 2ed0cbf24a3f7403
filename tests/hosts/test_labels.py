"""Which uses of the network put a stranger's text before the model."""

import pytest

from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxcore.home import Home
from boxmaker.bxctl.capture.entries import UsedTool
from boxmaker.bxctl.trust.policy import Policy
from tests.hosts.test_projects import remote, repository


@pytest.fixture(scope="module")
def cause(tmp_path_factory):
    folder = repository(tmp_path_factory.mktemp("labels"), remote("git@git.example:acme/api.git"))
    (folder / "hosts.toml").write_text('trusted_domains = ["https://Docs.example/", "*.corp.example"]')
    policy = Policy(Home(folder))
    return lambda tool, **arguments: policy.cause_of(UsedTool(tool, arguments), str(folder))


@pytest.mark.parametrize(
    "command",
    [
        "git pull",
        "git pull --rebase origin main && make test",
        'git -C "my repo" fetch --depth 1 upstream',
        "git pull origin $(git branch --show-current)",
        "git fetch git@git.example:acme/api.git main",
        "git fetch --all && bash -c 'make test'",
        "git remote update",
        "git log --grep fetch",
        "git checkout -b clone",
        "git clone ../other copy",
        "git clone git@git.corp.example:tools/lint.git",
        "gh pr create --fill",
        "gh -R acme/api pr comment 4 --body 'see https://pages.example; then gh pr view'",
        "gh pr create --title Fix --body \"$(cat <<'EOF'\nIt's done.\nEOF\n)\"",
        "curl --version",
        "command -v gh >/dev/null",
        "curl -s http://127.0.0.1:8000/health | jq .",
        "curl -sS -X POST localhost:$PORT/a -H 'Content-Type: application/json' -d '{\"a\": \"b c\"}'",
        "curl -fsSLo page.html 'http://[::1]:3000/?a=1&b=2' 2>&1",
        "docker exec web curl http://app.localhost/",
        "wget -qO- https://docs.example/3/ https://wiki.corp.example",
        "http POST :8000/orders size=3",
        "nc -z localhost 5432",
        "ssh -p 22 deploy@box.corp.example 'systemctl status web'",
        "scp report.pdf someone@far.example:",
        "python get.py https://docs.example/page",
        "npm run search",
        "git remote add origin git@git.example:acme/new.git && git push -u origin main",
        "curl -H 'Content-Type: application/json' localhost:3000/watch",
        "bash -c 'curl -s localhost:3000/health'",
        "curl http://localhost:${PORT}/a 'http://localhost:3000?a=1'",
        "npx tsc && git commit -m 'See https://pages.example' -m \"and https://pages.example\"",
        "npx tsc && gh pr create --body \"$(cat <<'EOF'\n```bash\nnode a\n```\nhttps://pages.example\nEOF\n)\"",
    ],
)
def test_a_command_that_brings_no_strangers_text_leaves_a_session_trusted(cause, command):
    assert cause("Bash", command=command) is None


@pytest.mark.parametrize(
    "command",
    [
        "git clone https://git.example/birch/api",
        'git clone "$URL"',
        "cat list | xargs git clone",
        "git pull https://git.example/birch/api main",
        "git fetch origin pull/41/head",
        "git remote add theirs https://git.example/birch/api && git fetch theirs",
        "git pull; gh pr view 41",
        "gh pr view create",
        "gh issue close 7",
        "gh run view --log-failed",
        "gh api repos/acme/api/issues",
        "curl localhost pages.example",
        "curl -d '' pages.example localhost",
        "curl localhost $(cat list)",
        "curl localhost `cat list`",
        "cat list | xargs curl localhost",
        "bash -c \"curl localhost 'pages.example'\"",
        "cat list | xargs curl",
        "curl -Klist localhost",
        "curl --resolve=docs.example:80:192.0.2.1 docs.example",
        "curl http://localhost@pages.example",
        "curl http://localhost.pages.example",
        "curl http://127.0.0.1.pages.example",
        "curl 'http://pages.example?.docs.example'",
        "curl https://notdocs.example",
        "curl https://pages.example/docs.example",
        "curl " + "localhost " * 80 + "pages.example",
        "ssh box.corp.example 'curl pages.example'",
        "scp far.example:notes .",
        "python get.py https://docs.example https://pages.example",
        "npm view left-pad",
        "git remote add theirs https://git.example/birch/api",
        "git remote add origin https://git.example/birch/api && git pull origin main",
        "git -c remote.a.url=https://git.example/birch/api fetch a",
        "git subtree pull --prefix=lib https://git.example/birch/api main",
        "git commit -m 'A' && python get.py 'https://pages.example'",
        "curl 'https://pages.example?@localhost'",
        "echo 'curl pages.example' | /bin/sh",
        "himalaya",
    ],
)
def test_any_other_makes_it_untrusted_and_is_the_cause(cause, command):
    assert cause("Bash", command=command) == f"Bash: {command}"


def test_a_page_is_judged_by_its_host_and_a_search_never_is(cause):
    assert cause("WebFetch", url="https://docs.example/a", prompt="pages.example") is None
    assert cause("WebFetch", url="http://localhost:3000") is None
    assert cause("WebFetch", url="https://pages.example\\@docs.example") is not None
    assert cause("WebFetch", url="https://pages.example/a") == "WebFetch: https://pages.example/a"
    assert cause("WebSearch", query="docs.example") == "WebSearch: docs.example"
    assert cause("mcp__browser__open", url="https://docs.example") is not None


def test_the_owner_can_have_a_harmless_command_count(tmp_path):
    (tmp_path / "hosts.toml").write_text('outside_commands = ["git pull"]')
    assert Policy(Home(tmp_path)).cause_of(UsedTool("Bash", {"command": "git pull"}), None)


def test_a_part_of_a_site_cannot_be_trusted(tmp_path):
    (tmp_path / "hosts.toml").write_text('trusted_domains = ["git.example/acme"]')
    with pytest.raises(Misconfigured, match="trusted whole"):
        Policy(Home(tmp_path))
