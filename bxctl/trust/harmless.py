"""Knows the uses of a fetching program that bring no stranger's text. In doubt, a use is not one.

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
    *("auth status", "auth token", "auth setup-git"),
)
_NPM_OWN_WORK = ("run", "run-script", "test", "start", "install", "i", "uninstall")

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
    r"(?:[a-z+]+://)?(?:[a-z0-9.:-]+@)?(?P<host>[a-z0-9.-]+|\[::1\])(?::(?:\d*|\$[\w{}]+))?(?:[/?#].*)?"
)


def is_trusted(address: str, domains: Sequence[str]) -> bool:
    """Tells whether a URL, or a host's name, is on this machine or under one of the owner's `domains`."""
    if not (parts := re.fullmatch(_ADDRESS, address, re.IGNORECASE | re.ASCII)):
        return False
    host = parts["host"].lower().removesuffix(".")
    if host in ("[::1]", "0.0.0.0") or (host.startswith("127.") and host.replace(".", "").isdigit()):
        return True
    return any(f".{host}".endswith(f".{domain}") for domain in ("localhost", *domains))


def is_harmless(words: list[str], domains: Sequence[str]) -> bool:
    program, *rest = words
    if rest in (["--version"], ["--help"]):
        return True
    if program == "git":
        return _is_own_git(rest, domains)
    if program in ("gh", "glab"):
        return " ".join(_operands(rest, "gh")[:2]) in _ONLY_SEND
    if program == "npm":
        return rest[0] in _NPM_OWN_WORK
    if program in ("scp", "rsync"):  # the last is where it sends to
        *sources, target = _operands(rest, program) or [""]
        return (
            bool(sources)
            and all(_is_near(source, domains) for source in sources)
            and ":" in target + "".join(sources)
        )
    addresses = _operands(rest, program)
    if program in ("http", "https", "xh"):
        addresses = [
            re.sub("^:", "localhost:", word) for word in addresses if not (word.isalpha() and word.isupper())
        ][:1]
    elif program in ("ssh", "sftp", "nc", "ncat", "telnet"):
        is_relay = re.search(r"(?<![^\W_])(curl|wget|gh|git|ssh)(?![^\W_])", " ".join(addresses[1:]))
        addresses = [] if is_relay else addresses[:1]
    return bool(addresses) and all(is_trusted(address, domains) for address in addresses)


def _is_own_git(words: list[str], domains: Sequence[str]) -> bool:
    command, *operands = _operands(words, "git") or [""]
    if command in ("submodule", "subtree", "svn") or any(
        word.startswith(("remote.", "url.")) for word in words
    ):
        return False
    if command == "remote":  # whoever adds a third remote is about to fetch someone else's work
        is_own = operands[1:2] in (["origin"], ["upstream"]) and not {"-f", "--fetch"} & set(words)
        return is_own or all(_is_near(word, domains) for word in operands)
    if command not in ("clone", "fetch", "pull"):
        return "$" not in command  # as in `git log --grep fetch`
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
