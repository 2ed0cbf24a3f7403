"""This is memoryd's MemoryProvider, which `bxctl connect hermes` copies into Hermes's plugins.

It runs in Hermes's own Python, so it needs only the standard library: it hands each event to
`bxctl hook hermes`, where the tools and the rules are defined once for all hosts.
"""

import json
import logging
import os
import sys
import threading
import weakref
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from subprocess import TimeoutExpired, run
from typing import Any, NamedTuple

from agent.memory_provider import MemoryProvider  # type: ignore[import-not-found]

Json = dict[str, Any]

NAME = "memoryd"
TOOL_PREFIX = f"{NAME}_"  # Hermes keeps the name `memory` for its own tool
READING = ("recall", "read", "brief")
ONE_QUERY = ("-q", "--query", "-z", "--oneshot")  # with these, nobody is at it
SECONDS = 45  # that a hook may take

logger = logging.getLogger(__name__)


def register(ctx: Any) -> None:
    connection = json.loads(Path(__file__).with_name("connection.json").read_bytes())
    ctx.register_memory_provider(Provider(connection["command"]))


class OpenTurn(NamedTuple):
    session: str
    prompt: str
    time: str


class Provider(MemoryProvider):  # type: ignore[misc]
    """Hermes tells a provider of tool calls only once the turn is over, which is too late for a write.

    So this one also listens as a plugin, which hears of each call before it runs. A write that it did not
    hear of that way shows that it may have missed a web read too, so the session becomes untrusted.
    """

    name = NAME

    def __init__(self, command: list[str]) -> None:
        self._command = command
        self._session = ""
        self._chat: Json = {}
        self._primary = True
        self._tools: list[Json] | None = None
        self._announced = 0  # calls of our own tools that we have heard of and not yet been handed
        self._doubted: set[str] = set()  # sessions of which a tool call could not be judged
        self._turns: list[OpenTurn] = []
        self._lock = threading.Lock()  # Hermes ends a turn on another thread

    def is_available(self) -> bool:
        return os.access(self._command[0], os.X_OK)

    def initialize(self, session_id: str, **options: Any) -> None:
        self._session = session_id
        self._primary = options.get("agent_context", "primary") == "primary"
        self._chat = {key: options[key] for key in ("platform", "user_id", "chat_type") if options.get(key)}
        if parent := options.get("parent_session_id"):
            self._judge("fork", session_id, parent=parent)
        try:
            _listen(pre_tool_call=self._before_tool, pre_llm_call=self._before_turn)
        except Exception as error:
            logger.warning("memoryd cannot watch tool calls, so its writes are untrusted: %s", error)

    def get_tool_schemas(self) -> list[Json]:
        if self._tools is None:
            self._tools = self._send("tools", self._session).get("tools", [])
        return [tool | {"name": TOOL_PREFIX + tool["name"]} for tool in self._tools]

    def system_prompt_block(self) -> str:
        return self._ask("start", self._session)

    def on_turn_start(self, turn_number: int, message: str, **_: Any) -> None:
        self._announced = 0
        with self._lock:
            self._turns.append(OpenTurn(self._session, message, datetime.now(UTC).isoformat()))

    def prefetch(self, query: str, *, session_id: str = "") -> str:
        with self._lock:
            if self._turns and query in self._turns[-1].prompt:
                self._turns[-1] = self._turns[-1]._replace(prompt=query)  # without the text of a skill
        return self._ask("prompt", session_id or self._session, prompt=query)

    def handle_tool_call(self, tool_name: str, args: Json, **_: Any) -> str:
        tool = tool_name.removeprefix(TOOL_PREFIX)
        with self._lock:
            announced, self._announced = self._announced > 0, max(self._announced - 1, 0)
        if tool not in READING and not self._primary:
            return json.dumps({"success": False, "error": "only the primary agent may write to memory"})
        if tool not in READING and not announced:
            self._doubted.add(self._session)
        reply = self._send("call", self._session, tool=tool, arguments=args)
        return json.dumps({"success": reply["ok"], "result" if reply["ok"] else "error": reply["text"]})

    def sync_turn(
        self, user_content: str, assistant_content: str, *, session_id: str = "", messages: Any = None
    ) -> None:
        # Hermes calls this on a thread of its own, in order, so waiting here holds nobody up.
        session = session_id or self._session
        self._judge("read", session, messages=messages)
        with self._lock:
            same = [turn for turn in self._turns if turn.prompt == user_content] or self._turns[-1:]
            end = self._turns.index(same[0]) + 1 if same else 0
            ended, self._turns = self._turns[:end], self._turns[end:]
        for turn in ended[:-1]:  # which were interrupted
            self._finish(turn, "", messages if turn.session == session else None)
        time = ended[-1].time if ended else datetime.now(UTC).isoformat()
        self._finish(OpenTurn(session, user_content, time), assistant_content, messages)

    def on_pre_compress(self, messages: list[Json]) -> str:
        self._judge("read", self._session, messages=messages)
        return ""

    def on_session_switch(
        self, new_session_id: str, *, parent_session_id: str = "", reset: bool = False, **options: Any
    ) -> None:
        # On a resume, the "parent" is only the session that was left.
        if not reset and options.get("reason") != "resume" and new_session_id != self._session:
            parent = parent_session_id or self._session
            if parent in self._doubted:
                self._doubted.add(new_session_id)
            self._judge("fork", new_session_id, parent=parent)
        self._session = new_session_id

    def shutdown(self) -> None:
        with self._lock:
            ended, self._turns = self._turns, []
        for turn in ended:
            self._finish(turn, "", None)

    def _before_turn(self, session_id: str = "", conversation_history: Any = None, **_: Any) -> None:
        if session_id == self._session:  # a resumed session has a past that we may not have seen
            self._judge("read", session_id, messages=conversation_history)

    def _before_tool(self, tool_name: str = "", args: Any = None, session_id: str = "", **_: Any) -> None:
        if session_id not in (self._session, ""):
            return
        if tool_name not in (tool["name"] for tool in self.get_tool_schemas()):
            self._judge("read", self._session, calls=[(tool_name, args)])
        elif session_id:
            with self._lock:
                self._announced += 1

    def _judge(self, event: str, session: str, **fields: Any) -> None:
        if not self._send(event, session, **fields)["ok"]:
            self._doubted.add(session)

    def _finish(self, turn: OpenTurn, reply: str, messages: list[Json] | None) -> None:
        if self._primary:
            said = {"prompt": turn.prompt, "reply": reply, "messages": messages}
            self._send("turn", turn.session, **said, time=turn.time, key=turn.time)

    def _ask(self, event: str, session: str, **fields: Any) -> str:
        reply = self._send(event, session, **fields)
        return str(reply["text"]) if reply["ok"] else ""

    def _send(self, event: str, session: str, **fields: Any) -> Json:
        folder = os.environ.get("TERMINAL_CWD") or os.getcwd()
        fields |= {"event": event, "session_id": session, "cwd": folder, "chat": self._chat}
        fields["scripted"] = any(word.partition("=")[0] in ONE_QUERY for word in sys.argv)
        line = json.dumps(fields | {"untrusted": session in self._doubted}, default=str)
        env = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")}
        try:
            done = run(self._command, input=line.encode(), capture_output=True, timeout=SECONDS, env=env)
            if done.stdout:
                return dict(json.loads(done.stdout))
            cause = done.stderr.decode(errors="replace").strip()
        except (OSError, ValueError, TimeoutExpired) as error:
            cause = f"{error}; run `bxctl connect hermes` again"
        logger.warning("memoryd: %s", cause)
        return {"ok": False, "text": cause}


def _listen(**methods: Callable[..., None]) -> None:
    # The context that a provider is registered with takes hooks and drops them.
    from hermes_cli import plugins  # type: ignore[import-not-found]

    context = plugins.PluginContext(plugins.PluginManifest(name=NAME), plugins.get_plugin_manager())
    for event, method in methods.items():
        # Weakly, since a hook cannot be taken back and a gateway makes a provider for each chat.
        alive = weakref.WeakMethod(method)
        context.register_hook(event, lambda alive=alive, **details: (call := alive()) and call(**details))
