"""Asks the agent that the owner already has, with no tool, hook or transcript. It uses its own login."""

import json
import os
import signal
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from boxmaker.bxcore.errors import explain
from boxmaker.bxcore.protocol.jobs import ModelOptions
from boxmaker.bxcore.settings import read_toml
from boxmaker.workers.tiering.model.question import Question, Unreachable, Unusable, refusal, too_slow

# Claude Code sends the file that follows an `@`, even with no tools. Its switch for that is undocumented.
AT, INERT_AT = "@", "＠"
CLAUDE = "claude -p --safe-mode --strict-mcp-config --no-session-persistence --output-format json"
CODEX = "codex exec --skip-git-repo-check --ephemeral -s read-only"
CODEX_SETTINGS = (
    'web_search="disabled"',
    "project_doc_max_bytes=0",
    "notify=[]",
    'history.persistence="none"',
)
CODEX_FEATURES = """
    hooks memories shell_tool unified_exec multi_agent apps plugins view_image goals image_generation
    sleep_tool tool_suggest browser_use computer_use
"""
# A hook may have started the service, and systemd's line to it is ours alone.
_NOT_INHERITED = ("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION", "NOTIFY_SOCKET", "WATCHDOG_")


def ask(options: ModelOptions, question: Question) -> str:
    environment = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
    environment |= options.environment | {"BOXMAKER_OFF": "1", "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}
    with TemporaryDirectory(prefix="memoryd-") as folder:  # empty, so that no project's settings apply
        run = _Run(options, environment, Path(folder))
        return run.claude(question) if options.host == "claude-code" else run.codex(question)


class _Run:
    def __init__(self, options: ModelOptions, environment: dict[str, str], folder: Path) -> None:
        self._options, self._environment, self._folder = options, environment, folder

    def claude(self, question: Question) -> str:
        command = [*CLAUDE.split(), "--tools", ""]
        command += ["--model", self._options.name or "haiku", "--system-prompt", question.instructions]
        command += ["--json-schema", json.dumps(question.schema)]
        printed = self._run(command, question.text.replace(AT, INERT_AT))
        try:
            answer = json.loads(printed)["structured_output"]
        except (ValueError, KeyError, TypeError):
            raise Unusable("claude gave no structured answer") from None
        return json.dumps(answer, ensure_ascii=False).replace(INERT_AT, AT)

    def codex(self, question: Question) -> str:
        schema, instructions = self._folder / "schema.json", self._folder / "instructions.md"
        schema.write_text(json.dumps(question.schema))
        instructions.write_text(question.instructions, encoding="utf-8")
        settings = [*CODEX_SETTINGS, *(f"features.{name}=false" for name in CODEX_FEATURES.split())]
        settings += [f"model_instructions_file={json.dumps(str(instructions))}", self._codex_servers_off()]
        command = [*CODEX.split(), "--output-schema", str(schema)]
        command += ["-m", self._options.name] if self._options.name else []
        return self._run([*command, *(f"--config={setting}" for setting in settings), "-"], question.text)

    def _codex_servers_off(self) -> str:
        path = Path(self._environment.get("CODEX_HOME") or "~/.codex", "config.toml").expanduser()
        servers = read_toml(path).get("mcp_servers", {}) if path.exists() else {}
        return "mcp_servers={" + ",".join(f"{json.dumps(name)}={{enabled=false}}" for name in servers) + "}"

    def _run(self, command: list[str], text: str) -> str:
        pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        try:
            process = subprocess.Popen(
                command, cwd=self._folder, env=self._environment, process_group=0, **pipes
            )
        except ValueError as error:
            raise Unreachable(f"cannot run {command[0]} in its `environment`: {error}") from None
        except OSError as error:
            advice = "run `bxctl learn on` again if it has moved"
            raise Unreachable(f"cannot run {explain(error)}; {advice}") from None
        with process:
            try:
                printed, complaint = process.communicate(text.encode(), self._options.timeout_seconds)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)  # the command may be a wrapper
                raise too_slow(self._options.timeout_seconds) from None
        if process.returncode:
            # Codex repeats the question there, whose words must not pass for a cause.
            said = (complaint + printed).decode(errors="replace").rpartition(text.strip()[-80:])[2]
            raise refusal(f"{command[0]} ended with status {process.returncode}", said)
        return str(printed, errors="replace")
