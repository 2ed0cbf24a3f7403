"""Which uses of the network put a stranger's text before the model."""

import subprocess
import sys

import pytest

from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxcore.home import Home
from boxmaker.bxctl.capture.entries import UsedTool
from boxmaker.bxctl.trust.outside import may_fetch
from boxmaker.bxctl.trust.policy import Policy
from boxmaker.bxctl.trust.sources import sources_of, trust_always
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
        "gh repo view --json owner,name",
        "gh repo view --json nameWithOwner -q .nameWithOwner",
        "gh pr view 3 --json number,state,mergeable,isDraft 2>&1 | head",
        "gh run list --limit 1 --json status,conclusion,databaseId --jq '.[0]'",
        "gh pr view --json author --jq .author.login",
        "gh pr list --json title --jq length",
        "gh api user --jq .login",
        "npm view ws version",
        "pnpm info ws versions --json",
        "curl -s -o /dev/null -w '%{http_code}' https://pages.example",
        "nc -z far.example 22",
        "mise exec -- gh pr create --body 'see https://pages.example'",
        "op run -- curl localhost:3000",
        "timeout 9 git commit -m 'Use curl for https://pages.example'",
        "bash -c 'git commit -m \"See https://pages.example\"'",
        "git push https://git.example/acme/api main",
        "GIT_SSH_COMMAND='ssh -i key' git push",
        "sudo apt install curl",
        "echo 'see https://pages.example' && make",
        "grep -rn curl src && make 2>&1 | tail",
        "make | grep https://pages.example",
        "sed -i 's|https://old.example|https://new.example|' README.md",
        "cat > README.md <<'EOF'\nRun `curl https://pages.example`\nEOF\nmake docs",
        "pytest -k http && go test ./internal/http ./cmd/ssh",
        "DATABASE_URL=postgres://app@db/shop API=http://localhost:80 npm test",
        "python - <<'EOF'\nfrom http import server\nget(f'http://localhost:{port}/a')\nEOF",
        'rsync -a "$HOME/src/" backup/',
        "git worktree add ../fetch",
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
        "mise exec -- gh pr view 3",
        "op run -- curl https://a.example",
        "pandoc https://a.example -t plain",
        "never-heard-of --flag /usr/bin/wget a.example",
        "nix-shell -p curl --run 'curl a.example'",
        "sudo -u git pandoc --from=html --input=HTTPS://a.example",
        "aws s3 cp s3://bucket/page -",
        "render www.a.example",
        "agent 'open https://a.example'",
        "ssh box.corp.example pandoc https://a.example",
        "ssh localhost <<EOF\ncurl a.example\nEOF",
        "git rebase --exec 'curl a.example' main",
        "git bisect run curl a.example",
        "git ls-remote git@far.example:a/b",
        "git -c 'alias.x=!curl a.example' x",
        "npm run get -- https://a.example",
        "export PAGE=https://a.example; make get",
        "FETCH=curl; $FETCH a.example",
        "for page in https://a.example; do render $page; done",
        "echo https://a.example | render",
        'render "$(echo https://a.example)"',
        "render <<< https://a.example",
        "cd a && cat > get.py <<'EOF'\nget('https://a.example')\nEOF\npython get.py",
        "python - <<'EOF'\nsubprocess.run(['gh', 'pr', 'view'])\nEOF",
        "python - <<'EOF'\nrun('git status')\npage = 'https://a.example'\nEOF",
        'bash -c "echo a\ncurl a.example"',
        "cat > a <<EOF\n`curl a.example`\nEOF",
        'git commit -m "$(curl a.example)"',
        "curl localhost 2>&1 a.example",
        "c''url a.example",
        "echo " + "$(" * 2000 + "curl a.example" + ")" * 2000,
        "gh pr view 3 --json number,title",
        "gh pr view 3 --json number --json body",
        "gh pr list --json headRefName -q '.[].headRefName'",
        "gh pr view 3 --json author",
        "gh pr view 3 --json body,id --jq '.body,.id'",
        "gh pr view 3 --json labels --jq '.labels[].name'",
        "gh pr view 3 --json $FIELDS",
        "gh pr checks --json name",
        "gh repo view birch/api --json name,description",
        "gh api repos/a/b/contents/c.json -H 'Accept: application/vnd.github.raw' --jq .state",
        "gh pr view 3 --json state; gh pr view 3",
        "npm view ws version readme",
        "npm view version",
        "curl -sv -o /dev/null https://a.example",
        "curl -o /dev/null https://a.example https://b.example",
        "curl -o /dev/null -w '%header{server}' https://a.example",
    ],
    ids=lambda command: command[:80],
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


def test_the_parser_is_loaded_only_for_a_command_that_names_a_fetcher_or_an_address():
    assert not may_fetch("git status && npm test | grep -c httpd", [])
    check = "import sys, boxmaker.bxctl.trust.policy; sys.exit('tree_sitter' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_a_cause_names_its_sources_unless_it_is_a_search_or_cut_short():
    causes = [
        "WebFetch: https://ada@Pages.example:8443/a",
        "Bash: gh pr view 3 && gh pr create; curl http://127.0.0.1/ $URL",
        "mcp__tracker__search: kiln",
        "WebSearch: https://other.example",
        "Bash: curl https://cut.exam…",
    ]
    assert [source.name for source in sources_of(causes)] == [
        "pages.example",
        "gh pr view",
        "mcp__tracker__search",
    ]


@pytest.mark.parametrize(
    "before", [None, '\ufeff# mine\r\nignore = ["/a"]\r\n', "projects = { x = {} } # mine"]
)
def test_a_source_is_trusted_in_its_project_alone(tmp_path, before):
    here = repository(tmp_path / "api", remote("git@git.example:acme/api.git"))
    there = repository(tmp_path / "web", remote("git@git.example:acme/web.git"))
    home = Home(tmp_path)
    if before:
        home.hosts.write_bytes(before.encode())
    uses = [
        UsedTool("WebFetch", {"url": "https://pages.example/a"}),
        UsedTool("Bash", {"command": "gh pr view 3"}),
        UsedTool("mcp__tracker__read", {}),
    ]
    for source in sources_of([Policy(home).cause_of(use, str(here)) for use in uses]):
        trust_always(home, "git.example/acme/api", source)
    assert not any(Policy(home).cause_of(use, str(here)) for use in uses)
    assert all(Policy(home).cause_of(use, str(there)) for use in uses)
    assert Policy(home).cause_of(UsedTool("Bash", {"command": "gh issue view 3"}), str(here))
    assert not before or "# mine" in home.hosts.read_text()
