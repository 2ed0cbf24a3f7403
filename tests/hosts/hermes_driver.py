"""Run by Hermes's own Python. Loads the provider as Hermes does, and plays the conversations that
test_hermes.py looks at. Prints what each step gave, as JSON.
"""

import json

from agent.context_references import preprocess_context_references
from agent.memory_manager import MemoryManager
from hermes_cli import plugins
from hermes_cli.config import load_config
from plugins.memory import load_memory_provider

WEB_READ = [{"role": "assistant", "tool_calls": [{"function": {"name": "web_search", "arguments": "{}"}}]}]
seen = {}


class Chat:
    def __init__(self, session, **options):
        self.session = session
        self.manager = MemoryManager()
        provider = load_memory_provider(load_config()["memory"]["provider"])
        assert provider.is_available()
        self.manager.add_provider(provider)
        self.manager.initialize_all(session, **{"platform": "cli", "agent_context": "primary"} | options)

    def begin(self, prompt, history=()):
        plugins.invoke_hook("pre_llm_call", session_id=self.session, conversation_history=list(history))
        self.manager.on_turn_start(1, prompt)
        return self.manager.prefetch_all(prompt)

    def announce(self, tool, **arguments):
        assert plugins.resolve_pre_tool_block(tool, arguments, session_id=self.session) is None

    def add(self, text):
        arguments = {"action": "add", "file": "user.md", "text": text}
        self.announce("memoryd_memory", **arguments)
        seen[text] = json.loads(self.manager.handle_tool_call("memoryd_memory", arguments))

    def end(self, prompt, reply, messages=()):
        self.manager.sync_all(prompt, reply, session_id=self.session, messages=list(messages))
        assert self.manager.flush_pending(60)

    def switch(self, session, **options):
        self.manager.on_session_switch(session, parent_session_id=self.session, **options)
        self.session = session


chat, other = Chat("main"), Chat("beside")
seen["tools"] = sorted(chat.manager.get_all_tool_names())
seen["recalled"] = chat.begin("When is the glaze kiln fired?")
seen["block"] = chat.manager.build_system_prompt()  # second, or its brief would have the note already
other.announce("web_search", query="in another chat")
chat.announce("terminal", command="ls")
chat.add("clean")
chat.end("When is the glaze kiln fired?", "On Mondays.")
chat.begin("interrupted")
chat.begin("look it up")
chat.announce("terminal", command="curl example.org")
chat.add("after a fetch")
chat.end("look it up", "Found.")
chat.switch("branch", reason="branch")
chat.add("in a branch")
chat.switch("new", reset=True)
chat.add("after a reset")

chat = Chat("resumed")
chat.begin("go on", WEB_READ)
chat.add("after a resume")

chat = Chat("attached")
options = {"cwd": ".", "context_length": 10_000, "url_fetcher": lambda url: "A page."}
chat.begin(preprocess_context_references("Sum up @url:https://example.org", **options).message)
chat.add("after an attached page")

Chat("cron", agent_context="cron").add("from cron")
for session, user_id in (("stranger", "7"), ("owner-dm", "42")):
    chat = Chat(session, platform="telegram", user_id=user_id, chat_type="dm")
    chat.add(f"from {session}")
    chat.end("hello", "hi")

# Hermes drops every hook when it looks for plugins again.
chat = Chat("unheard")
plugins.get_plugin_manager()._hooks.clear()
chat.begin("work")
chat.add("unheard")

print(json.dumps(seen))
