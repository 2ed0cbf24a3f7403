"""Knows the uses of a program that bring no stranger's text. In doubt, a use is not one.

In the words of a command, `$` stands for anything that only the shell could tell.
"""

import re
from collections.abc import Sequence

# Those that print no more than an address or a confirmation. Closing an issue prints its title.
_ONLY_SEND = (
    *("pr create", "pr comment", "pr edit", "pr merge", "pr ready", "pr review"),
    *("mr create", "mr note", "mr approve", "issue create", "issue comment", "issue note", "issue edit"),
    *("release create", "release upload", "workflow run", "run rerun", "run cancel", "repo create"),
    *("gist create", "label create", "secret set", "variable set"),
    *("auth status", "auth token", "auth setup-git", "auth switch", "release edit", "repo set-default"),
)
# Programs that neither run nor fetch what they are given.
_INERT = (
    "echo printf cat tee grep egrep rg ag ls cd mkdir touch cp mv rm ln chmod head tail wc sort uniq cut tr "
    "diff jq sed stat file test which type whereis man pgrep pkill open xdg-open pbcopy true apt apt-get "
    "brew systemctl ssh-keygen"
)
_INERT_GIT = (
    "add blame branch checkout commit config diff grep help log merge mv notes push restore rm show "
    "stash status switch tag worktree"
)
# Fields in which nobody can write a sentence. A title, a label, a branch or a person's name can hold one.
_PLAIN_FIELD = (
    r"id|databaseId|number|state|stateReason|status|conclusion|bucket|event|attempt|url|html_url|login|owner|"
    r"nameWithOwner|full_name|visibility|mergeable|mergeable_state|mergeStateStatus|reviewDecision|merged|"
    r"closed|draft|additions|deletions|changedFiles|sha|oid|mergeCommit|length|is[A-Z]\w+|"
    r"\w+(?:At|_at|Count|_count|Oid|Sha)"
)
_CURL_SAYS_MORE = r"(?<!\S)-([a-zA-Z]*[vD]|-verb|-dump|-trace)|%(?!\{(http_code|time_|size_))"
_NPM_PLAIN_FIELDS = {"version", "versions", "dist-tags.latest", "time.modified", "time.created"}

# Options whose value does not change where a program connects. Any other's value counts as an address.
_VALUED = {
    "curl": "-A -b -c -d -D -e -F -H -m -o -T -u -w -X --cacert --connect-timeout --cookie --cookie-jar "
    "--data --data-binary --data-raw --data-urlencode --form --header --json --max-time --output --request "
    "--retry --retry-delay --retry-max-time --user --user-agent --write-out",
    "wget": "-O -P -t -T -U --header --output-document --post-data --timeout --tries --user-agent",
    "ssh": "-i -l -p",
    "nc": "-w",
    "git": "-C -c --git-dir --work-tree",
    "git transfer": "-b -j -o -s -X --branch --deepen --depth --filter --jobs --shallow-since --strategy",
    "gh": "-R --repo",
}
_REDIRECTING = ("--config", "--connect-to", "--input-file", "--proxy", "--resolve", "--span-hosts", "--url")
_REDIRECTING_LETTERS = {"curl": "Kx", "wget": "eHi", "ssh": "FJoW"}
_ADDRESS = (
    r"(?:[a-z+]+://)?(?:[a-z0-9.:-]+@)?(?P<host>[a-z0-9.-]+|\[::1\])(?::(?:\d*|[${][\w{}]*))?(?:[/?#].*)?"
)


def is_trusted(address: str, domains: Sequence[str]) -> bool:
    """Tells whether a URL, or a host's name, is on this machine or under one of the owner's `domains`."""
    if not (parts := re.fullmatch(_ADDRESS, address, re.IGNORECASE | re.ASCII)):
        return False
    host = parts["host"].lower().removesuffix(".")
    if host in ("[::1]", "0.0.0.0") or (host.startswith("127.") and host.replace(".", "").isdigit()):
        return True
    return any(f".{host}".endswith(f".{domain}") for domain in ("localhost", *domains))


def is_inert(words: list[str]) -> bool:
    """Tells whether a command is known neither to run nor to fetch its arguments."""
    program, *rest = words
    if program == "git":
        return "".join(_operands(rest, "git")[:1]) in _INERT_GIT.split()
    if program == "find":
        return not any(word.startswith(("-exec", "-ok")) for word in rest)
    return program.rpartition("/")[2] in _INERT.split() or words[:2] == ["command", "-v"]


def is_harmless(words: list[str], domains: Sequence[str]) -> bool:
    program, *rest = words
    if rest in (["--version"], ["--help"]) or _shows_only_states(program, rest):
        return True
    if program == "git":
        return _is_own_git(rest, domains)
    if program in ("gh", "glab"):
        return " ".join(_operands(rest, "gh")[:2]) in _ONLY_SEND
    if program in ("npm", "pnpm", "yarn"):
        verb, *asked = _operands(rest, program)
        is_plain = verb != "search" and bool(asked[1:]) and _NPM_PLAIN_FIELDS.issuperset(asked[1:])
        return is_plain or verb in ("run", "run-script", "test", "start", "install", "i", "add", "uninstall")
    if program in ("scp", "rsync"):  # the last is where it sends to
        sources = _operands(rest, program)[:-1]
        return bool(sources) and all(_is_near(source, domains) for source in sources)
    addresses = _operands(rest, program)
    if program in ("http", "https", "xh"):
        address = next((word for word in addresses if not (word.isalpha() and word.isupper())), "")
        return is_trusted(re.sub("^:", "localhost:", address), domains)  # which follows the method, if any
    if program in ("ssh", "sftp", "nc", "ncat", "telnet"):
        addresses = addresses[:1]
    return bool(addresses) and all(is_trusted(address, domains) for address in addresses)


def _shows_only_states(program: str, words: list[str]) -> bool:
    """Tells whether a command is asked for nothing but names, numbers and states."""
    line = " ".join(words)
    if program == "curl":  # of one address, since each needs an `-o` of its own
        is_dropped = re.search(r"(o|--output) /dev/null", line) and len(_operands(words, "curl")) == 1
        return bool(is_dropped) and not re.search(_CURL_SAYS_MORE, line)
    if program != "gh" or re.search(r"--(log|comments|verbose|header)|-H|graphql", line):
        return program == "nc" and words[:1] in (["-z"], ["-zv"], ["-vz"])
    asked = ",".join(re.findall(r"--json[ =](\S+)", line)).split(",")
    # A filter that is a plain path prints only the field at its end.
    picked = re.findall(r" (?:--jq|-q)[ =](?:[\w.\[\]]*(?:\.| ?\| ?))?(\w+)(?= -|$)", line) or [""]
    plain = _PLAIN_FIELD + "|name" * line.startswith("repo ")
    return all(re.fullmatch(plain, field) for field in asked) or bool(re.fullmatch(_PLAIN_FIELD, picked[-1]))


def _is_own_git(words: list[str], domains: Sequence[str]) -> bool:
    command, *operands = _operands(words, "git") or [""]
    if any(word.startswith(("remote.", "url.")) for word in words):
        return False
    if command == "remote":  # whoever adds a third remote is about to fetch someone else's work
        is_own = operands[1:2] in (["origin"], ["upstream"]) and not {"-f", "--fetch"} & set(words)
        return is_own or all(_is_near(word, domains) for word in operands)
    if command not in ("clone", "fetch", "pull"):
        return is_inert(["git", command])  # as in `git log --grep fetch`
    operands = _operands(words[words.index(command) + 1 :], "git transfer")
    # A remote's name, or none, means one of the repository's own. But anyone can open a pull request there.
    if any(re.match(r"\+?(refs/)?(pull|merge-requests|changes)/", word) for word in operands):
        return False
    sources = operands if command == "clone" else operands[:1]
    return all(_is_near(source, domains) for source in sources) and bool(operands or command != "clone")


def _is_near(place: str, domains: Sequence[str]) -> bool:
    """Tells whether a path, a name, a URL or `host:path` is local or trusted."""
    if ":" not in place or place.startswith("file://"):
        return "$" not in place
    return is_trusted(place if "://" in place else place.partition(":")[0], domains)


def _operands(words: list[str], program: str) -> list[str]:
    """Returns the words that are neither options nor their values. An option that redirects leaves a `$`."""
    valued, operands, rest = _VALUED.get(program, "").split(), [], iter(words)
    for word in rest:
        if word.startswith("--"):
            operands += ["$"] * word.startswith(_REDIRECTING)
            if word in valued:
                next(rest, None)
        elif word.startswith("-"):
            # In `-sXPOST`, the letters up to the first that takes a value are options.
            end = next((n for n, letter in enumerate(word) if f"-{letter}" in valued), len(word))
            operands += ["$"] * any(letter in word[:end] for letter in _REDIRECTING_LETTERS.get(program, ""))
            if end == len(word) - 1:
                next(rest, None)
        else:
            operands.append(word)
    return operands
