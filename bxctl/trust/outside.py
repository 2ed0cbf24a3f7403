"""Knows which tools and programs fetch. Every hook loads this, so what takes longer is in `scripts`."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

# A host's own adapter names any more that it has.
TOOLS = ("mcp_*", "WebFetch", "WebSearch", "ReadMcpResource*", "ListMcpResources*")

# A program, then words that must follow it in order.
FETCHERS = (
    *("curl", "wget", "http", "https", "xh", "aria2c", "lynx", "w3m", "elinks", "yt-dlp"),
    *("ssh", "scp", "sftp", "ftp", "nc", "ncat", "socat", "telnet", "rsync", "gh", "glab", "himalaya"),
    *("git clone", "git fetch", "git pull", "git submodule update", "git subtree add"),
    *("git remote add", "git remote set-url"),
    *(f"{name} {verb}" for name in ("npm", "pnpm", "yarn") for verb in ("view", "info", "show", "search")),
    *("pip* download", "Invoke-WebRequest", "Invoke-RestMethod", "iwr", "irm"),
)


def matches(name: str, patterns: Sequence[str]) -> bool:
    # Compiling a pattern costs a hook more than all the rest, and most are plain names or prefixes.
    for pattern in patterns:
        stem = _stem(pattern)
        if name == pattern or (stem != pattern and name.startswith(stem) and fnmatchcase(name, pattern)):
            return True
    return False


def _stem(pattern: str) -> str:
    return pattern.partition("*")[0].partition("?")[0].partition("[")[0]


def may_fetch(script: str, more_fetchers: Sequence[str]) -> bool:
    """Tells whether a script names a fetcher or an address at all, and so is worth the parser's start."""
    bare = script.replace("'", "").replace('"', "").replace("\\", "")
    if any(sign in bare for sign in ("://", "www.", "git@")):
        return True
    named = [command for command in (*FETCHERS, *more_fetchers) if _stem(command.split()[0]) in bare]
    words = [*re.findall(r"[\w-]+", f"{script} {bare}"), *bare.split()] if named else []
    return any(is_instance(words, command) for command in named)


def is_instance(words: Sequence[str], command: str) -> bool:
    """Tells whether the words of `command` stand among `words`, in their order."""
    rest = iter(words)
    return all(any(matches(word, [wanted]) for word in rest) for wanted in command.split())
