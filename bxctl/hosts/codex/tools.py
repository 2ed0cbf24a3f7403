"""Puts Codex's tool calls into the form that the policy judges."""

import shlex

from boxmaker.bxctl.capture.entries import UsedTool

# Without punctuation: hooks join a tool's name to its namespace with nothing between.
OUTSIDE = ("web", "browser", "computer", "readmcpresource", "listmcpresource")
SCRIPT_KEYS = ("cmd", "command", "chars")  # `chars` are typed into a shell that is still running


def use_of(name: str, arguments: object) -> UsedTool:
    use = UsedTool(name, arguments, outside=name.replace("_", "").lower().startswith(OUTSIDE))
    if name == "apply_patch":  # its `command` is a patch, which may hold any words
        return UsedTool(name)
    if script := next(filter(None, map(use.arguments.get, SCRIPT_KEYS)), None):
        use.arguments = use.arguments | {"command": _as_typed(script)}
    return use


def _as_typed(script: object) -> object:
    """Gives a script as a hook would see it. A rollout has the shell that ran it too."""
    match script:
        case [str(shell), "-c" | "-lc", str(typed)] if shell.endswith("sh"):
            return typed
        case [*words]:
            return shlex.join(map(str, words))
    return script
