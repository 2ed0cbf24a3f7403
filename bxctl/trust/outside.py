"""Decides which tool calls read the outside world."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

# A host's own adapter names any more that it has.
TOOLS = ("mcp_*", "WebFetch", "WebSearch", "ReadMcpResource*", "ListMcpResources*")

# A program, then words that must follow it in order.
COMMANDS = (
    *("curl", "wget", "http", "https", "xh", "aria2c", "lynx", "w3m", "elinks", "yt-dlp"),
    *("ssh", "scp", "sftp", "ftp", "nc", "ncat", "socat", "telnet", "rsync *:*", "gh", "glab", "himalaya"),
    *("git clone", "git fetch", "git pull", "git submodule update", "git subtree add"),
    *("git remote add", "git remote set-url"),
    *("npm view", "npm info", "npm search", "pip* download", "python* -m pip download"),
    *("Invoke-WebRequest", "Invoke-RestMethod", "iwr", "irm"),
)

_RUNS_ANOTHER = (
    *("!", "{", "if", "then", "elif", "else", "while", "until", "do", "command", "builtin", "exec", "eval"),
    *("sudo", "doas", "env", "time", "timeout", "nice", "nohup", "setsid", "stdbuf", "xargs", "parallel"),
    *("watch", "busybox", "uv", "uvx", "npx", "pipx", "poetry", "docker", "podman"),
)
_ADDS_WORDS = ("xargs", "parallel")
MOST_WORDS = 64  # of one command, that are looked at
_RUNS_TEXT = frozenset(
    ("sh", "bash", "zsh", "dash", "ksh", "fish", "pwsh", "su", "eval", "watch", "parallel")
)
# With the `"$(cat <<END ... END)"` that may be around it, as a commit's message is often given.
_HERE_DOCUMENT = (
    r"""(?P<cat>"\$\(cat )?<<-? *(?P<quote>['"\\]?)(?P<end>[\w.-]++)['"]?(?P<rest>.*+)\n"""
    r"""(?>(?P<body>(?:.*+\n)*?)\t*(?P=end)(?=\n|\Z))(?(cat)\s*\)")"""
)
_LITERAL = (
    r"""(?s:\\.|\$'(?:[^'\\]|\\.)*+'|'[^']*+'|"(?:[^"\\]|\\.)*+")|(?<![^\s;&|(])#.*|<<<"""
    r"""|(?P<unclosed>['"]|\$'|<<)"""
)
_WITH_MESSAGE = (
    r"\b(?:git commit|gh \w+ (?:create|comment|edit))"
    rf"""(?:{_HERE_DOCUMENT}|'[^']*+'|"(?:[^"\\$`]|\\.)*+"|[^;&|\n'"$`<(])*"""
)
_REDIRECTION = r"""\d?[<>]+[&|]?[ \t]*[^\s;&|()<>`'"]*"""
_INTERPRETER = r"(?:python|node|deno|bun|ruby|perl|php)[\d.]*|uvx|npx|.+\.(?:py|js|mjs|ts|rb|pl|sh)"
_URL = r"""https?://[^\s'"`)\\;|]*"""


def matches(name: str, patterns: Sequence[str]) -> bool:
    # Compiling a pattern costs a hook more than all the rest, and most are plain names or prefixes.
    for pattern in patterns:
        stem = _stem(pattern)
        if name == pattern or (stem != pattern and name.startswith(stem) and fnmatchcase(name, pattern)):
            return True
    return False


def _stem(pattern: str) -> str:
    return pattern.partition("*")[0].partition("?")[0].partition("[")[0]


def fetches(script: str, outside: Sequence[str], inside: Sequence[str], domains: Sequence[str]) -> bool:
    """Tells whether a shell script fetches a stranger's text, or hands a stranger's URL to an interpreter.

    `outside` and `inside` are the owner's additions and exceptions, and `domains` those that they trust.
    """
    if "-c '" in script or "-lc '" in script:
        script = re.sub(r"\A(?:ba|z)?sh -l?c '([^']*)'\Z", r"\1", script)
    stems = tuple(_stem(command.split()[0]) for command in (*COMMANDS, *outside))  # these rule out most words
    for words in _commands(script):
        is_interpreter = "://" in script and re.fullmatch(_INTERPRETER, words[0])
        if not (is_interpreter or words[0].startswith(stems)) or _is_among(words, inside):
            continue
        if _is_among(words, outside):
            return True
        if is_interpreter or _is_among(words, COMMANDS):
            from boxmaker.bxctl.trust.harmless import is_harmless, is_trusted

            if is_interpreter and not all(is_trusted(url, domains) for url in _urls(script)):
                return True
            # A remote that this very script adds is not yet the repository's own.
            is_fetch = words[0] == "git" and "remote" not in words
            adds_remote = is_fetch and re.search(r"\bremote +(add|set-url)\b", script)
            if _is_among(words, COMMANDS) and (adds_remote or not is_harmless(words, domains)):
                return True
    return False


def _urls(script: str) -> list[str]:
    """Lists the addresses in a script, leaving out those in the message of a commit or a pull request."""
    if "git commit" in script or "gh " in script:
        script = re.sub(_WITH_MESSAGE, " ", script)
    return re.findall(_URL, script)


def _commands(script: str) -> Iterator[list[str]]:
    """Yields every run of words that may be a command: in doubt too many, and `$` for words unknown."""
    if "'" in script or '"' in script or "<<" in script:
        with suppress(UnclearQuoting):  # then all of the text may be commands
            bare = _without_literals(script)
            programs = (word.rpartition("/")[2] for word in re.findall(r"[\w./:-]+", bare) if ":" not in word)
            script = bare if _RUNS_TEXT.isdisjoint(programs) else script
    script = script.replace("\\\n", " ").replace("\\", "")
    script = script.replace('"', "").replace("'", "") + "\n" + script.replace('"', "`").replace("'", "`")
    script = script.replace("`", " $\n")
    if "<" in script or ">" in script:
        script = re.sub(_REDIRECTION, " ", script)
    for part in dict.fromkeys(re.split(r"[;&|\n()]| -exec(?:dir)? ", script)):
        words = part.split()
        wrapped = grows = False
        for position, word in enumerate(words):
            program = word.rpartition("/")[2]
            if words[position : position + 2] == ["command", "-v"]:
                break
            if program in _RUNS_ANOTHER:
                wrapped = True
            elif "=" in word:
                continue
            is_partial = grows or len(words) > position + MOST_WORDS
            yield [program, *words[position + 1 : position + MOST_WORDS], *["$"] * is_partial]
            grows = grows or program in _ADDS_WORDS
            if not wrapped:
                break


class UnclearQuoting(Exception):
    """Raised at the first doubt, so that no more than one search for an end can run through in vain."""


def _without_literals(script: str) -> str:
    return re.sub(f"{_HERE_DOCUMENT}|{_LITERAL}" if "<<" in script else _LITERAL, _as_one_word, script)


def _as_one_word(literal: re.Match[str]) -> str:
    """Text that the shell only passes on, such as a commit's message, holds no command."""
    text = literal[0]
    if literal["unclosed"]:
        raise UnclearQuoting
    if literal.groupdict().get("end"):
        body = literal["body"] if not literal["quote"] and _substitutes(literal["body"]) else ""
        return f" {_without_literals(literal['rest'])}\n{body}"
    if text[0] == '"' and _substitutes(text):
        if text.count("(") != text.count(")") or text.count("`") % 2 or "<<" in text:
            raise UnclearQuoting  # the quote that seemed to end it may lie within a substitution
        return text
    return (
        "" if text[0] == "#" else "_".join(re.findall(r"[\w./:=@$?#\[\]-]+", text.removeprefix("$"))) or "_"
    )


def _substitutes(text: str) -> bool:
    return "$(" in text or "`" in text


def _is_among(words: list[str], commands: Sequence[str]) -> bool:
    return any(_is_instance(words, command) for command in commands)


def _is_instance(words: list[str], command: str) -> bool:
    program, *wanted = command.split()
    rest = iter(words[1:])
    return matches(words[0], [program]) and all(any(matches(w, [want]) for w in rest) for want in wanted)
