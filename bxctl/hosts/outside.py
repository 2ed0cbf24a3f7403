"""Which tool calls read the outside world."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

CLAUDE_CODE_TOOLS = ("WebFetch", "WebSearch", "ReadMcpResource*", "ListMcpResources*")
# What Hermes's subagents, scripts and old sessions have read is out of our sight.
HERMES_TOOLS = (
    *("web_*", "browser_*", "x_search", "computer_use", "vision_analyze", "video_analyze"),
    *("discord*", "feishu_*", "yb_*", "delegate_task", "execute_code", "session_search"),
)
TOOLS = ("mcp_*", *CLAUDE_CODE_TOOLS, *HERMES_TOOLS)

# A program, then words that must follow it in order.
COMMANDS = (
    *("curl", "wget", "http", "https", "xh", "aria2c", "lynx", "w3m", "elinks", "yt-dlp"),
    *("ssh", "scp", "sftp", "ftp", "nc", "ncat", "socat", "telnet", "rsync *:*", "gh", "glab", "himalaya"),
    *("git clone", "git fetch", "git pull", "git remote update", "git submodule update"),
    *("npm view", "npm info", "npm search", "pip* download", "python* -m pip download"),
    *("Invoke-WebRequest", "Invoke-RestMethod", "iwr", "irm"),
)

_RUNS_ANOTHER = (
    *("!", "{", "if", "then", "elif", "else", "while", "until", "do", "command", "builtin", "exec", "eval"),
    *("sudo", "doas", "env", "time", "timeout", "nice", "nohup", "setsid", "stdbuf", "xargs", "parallel"),
    *("watch", "busybox", "uv", "uvx", "npx", "pipx", "poetry", "docker", "podman"),
)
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
_REDIRECTION = r"""\d?[<>]+[&|]?[ \t]*[^\s;&|()<>`'"]*"""
_INTERPRETER = r"(?:python|node|deno|bun|ruby|perl|php)[\d.]*|uvx|npx|.+\.(?:py|js|mjs|ts|rb|pl|sh)"
_REMOTE_URL = r"https?://(?!(?:localhost|127\.0\.0\.1|\[::1\])(?![\w.@-]))"


def matches(name: str, patterns: Sequence[str]) -> bool:
    # Compiling a pattern costs a hook more than all the rest, and most are plain names or prefixes.
    for pattern in patterns:
        stem = _stem(pattern)
        if name == pattern or (stem != pattern and name.startswith(stem) and fnmatchcase(name, pattern)):
            return True
    return False


def _stem(pattern: str) -> str:
    return pattern.partition("*")[0].partition("?")[0].partition("[")[0]


def fetches(script: str, outside: Sequence[str], inside: Sequence[str]) -> bool:
    """Whether a shell script runs one of the `outside` commands, or hands a remote URL to an interpreter."""
    has_url = "://" in script and re.search(_REMOTE_URL, script)
    stems = tuple(_stem(command.split()[0]) for command in outside)  # these rule out most words at once
    for words in _commands(script):
        listed = words[0].startswith(stems) and any(_is_instance(words, command) for command in outside)
        if (listed or (has_url and re.fullmatch(_INTERPRETER, words[0]))) and not any(
            _is_instance(words, command) for command in inside
        ):
            return True
    return False


def _commands(script: str) -> Iterator[list[str]]:
    """Every run of words that may be a command. In doubt it gives too many."""
    quotes = "'" in script or '"' in script or "<<" in script
    if quotes and _RUNS_TEXT.isdisjoint(re.findall(r"[\w.-]+", script)):
        with suppress(UnclearQuoting):  # then all of the text may be commands
            script = _without_literals(script)
    script = script.replace("\\\n", " ").replace("\\", "")
    script = script.replace('"', "").replace("'", "") + f"\n{script}"
    if "<" in script or ">" in script:
        script = re.sub(_REDIRECTION, " ", script)
    for part in dict.fromkeys(re.split(r"""[;&|\n()`"']| -exec(?:dir)? """, script)):
        words = part.split()
        wrapped = False
        for position, word in enumerate(words):
            program = word.rpartition("/")[2]
            if program in _RUNS_ANOTHER:
                wrapped = True
            elif "=" in word:
                continue
            yield [program, *words[position + 1 : position + 32]]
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
    return "" if text[0] == "#" else "_".join(re.findall(r"[\w./:=@-]+", text))


def _substitutes(text: str) -> bool:
    return "$(" in text or "`" in text


def _is_instance(words: list[str], command: str) -> bool:
    program, *wanted = command.split()
    rest = iter(words[1:])
    return matches(words[0], [program]) and all(any(matches(w, [want]) for w in rest) for want in wanted)
