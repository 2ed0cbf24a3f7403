"""Which tool calls read the outside world."""

import re
from collections.abc import Iterator, Sequence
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
    *("git clone", "git fetch", "git pull", "npm view", "npm info", "npm search", "pip* download"),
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
_HERE_DOCUMENT = r"""<<-? ?['"](?P<end>\w+)['"](?P<rest>.*)\n(?:.*\n)*?\t*(?P=end)(?=\n|\Z)"""
_LITERAL = _HERE_DOCUMENT + r"""|\\.|(?<!\S)#.*|'[^']*'|"(?:[^"\\]|\\.)*\""""
_INTERPRETER = r"(?:python|node|deno|bun|ruby|perl|php)[\d.]*"
_REMOTE_URL = r"https?://(?!(?:localhost|127\.0\.0\.1|\[::1\])(?![\w.@-]))"


def matches(name: str, patterns: Sequence[str]) -> bool:
    # Compiling a pattern costs a hook more than all the rest, and most are plain names or prefixes.
    for pattern in patterns:
        stem = pattern.partition("*")[0].partition("?")[0].partition("[")[0]
        if name == pattern or (stem != pattern and name.startswith(stem) and fnmatchcase(name, pattern)):
            return True
    return False


def fetches(script: str, outside: Sequence[str], inside: Sequence[str]) -> bool:
    """Whether a shell script runs one of the `outside` commands, or hands a remote URL to an interpreter."""
    has_url = "://" in script and re.search(_REMOTE_URL, script)
    for words in _commands(script):
        listed = any(_is_instance(words, command) for command in outside)
        if (listed or (has_url and re.fullmatch(_INTERPRETER, words[0]))) and not any(
            _is_instance(words, command) for command in inside
        ):
            return True
    return False


def _commands(script: str) -> Iterator[list[str]]:
    """Every run of words that may be a command. In doubt it gives too many."""
    script = script.replace("\\\n", " ")
    if ("'" in script or '"' in script) and _RUNS_TEXT.isdisjoint(re.findall(r"[\w.-]+", script)):
        script = re.sub(_LITERAL, _as_one_word, script)
    script = script.replace("\\", "")
    unquoted = script.replace('"', "").replace("'", "")
    for part in dict.fromkeys(re.split(r"""[;&|\n()`"']| -exec(?:dir)? """, f"{unquoted}\n{script}")):
        words = part.split()
        wrapped = False
        for position, word in enumerate(words):
            program = word.rpartition("/")[2]
            if program in _RUNS_ANOTHER:
                wrapped = True
            elif "=" in word or word[0] in "<>":
                continue
            yield [program, *words[position + 1 : position + 32]]
            if not wrapped:
                break


def _as_one_word(literal: re.Match[str]) -> str:
    """Text that the shell only passes on, such as a commit's message, holds no command."""
    if literal["rest"] is not None:
        return f" {literal['rest']}\n"
    if literal[0].startswith('"') and ("$(" in literal[0] or "`" in literal[0]):
        return '"' + re.sub(_HERE_DOCUMENT, _as_one_word, literal[0][1:])
    return "_".join(re.findall(r"[\w./:=@-]+", literal[0]))


def _is_instance(words: list[str], command: str) -> bool:
    program, *wanted = command.split()
    rest = iter(words[1:])
    return matches(words[0], [program]) and all(any(matches(w, [want]) for w in rest) for want in wanted)
