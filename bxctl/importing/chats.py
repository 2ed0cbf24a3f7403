"""Reads a record of ChatGPT's or Claude.ai's export: a conversation's kept branch, or memories. Pure."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import PurePath
from typing import Any

from boxmaker.bxcore import times
from boxmaker.bxcore.text import Json, digest
from boxmaker.bxctl.capture.entries import LogEntry, Prompted, Replied

# The tools that read nothing from outside. Any other counts, since both keep adding new ones.
_CHATGPT_TOOLS = re.compile(r"all|assistant|bio|python(_user_visible)?|(canmore|dalle|image_gen)(\..*)?")
_CHATGPT_SOURCES = ("citations", "search_result_groups", "search_queries", "safe_urls")
_CLAUDE_TOOLS = (
    *("artifacts", "repl", "create_file", "str_replace", "view", "present_files"),
    *("project_knowledge_search", "memory_user_edits", "user_time_v0"),
)
_MARKUP = re.compile("\ue200[^\ue200\ue201]*\ue201|【[^【】†]*†[^【】]*】|[\ue200-\ue206]")
_ENTITY = re.compile('\ue200entity\ue202\\["[^"]*", ?"([^"]*)"[^\ue200\ue201]*\ue201')
_PASTE = re.compile(r"(?:paste(?:-\d+)?\.txt)?")

ABANDONED = "messages on a branch that was not kept"
WORKINGS = "tool calls, thinking and hidden messages"
TITLES = "titles and summaries of conversations"
ATTACHED = "attachments and images"


@dataclass
class Chat:
    session: str
    time: str | None
    entries: list[LogEntry] = field(default_factory=list)
    browsed: bool = False
    omitted: Counter[str] = field(default_factory=Counter)

    def take(self, id: str, is_prompt: bool, words: str, time: str | None) -> None:
        if is_prompt or (words and not self.entries):
            self.time = time or self.time
            key = f"message-{digest(str(id))}"
            self.entries.append(Prompted(words if is_prompt else "", self.time, key=key))
        if words and not is_prompt:
            self.entries.append(Replied(words))


def chat_of(conversation: Json) -> Chat:
    """Reads a conversation. Raises KeyError, TypeError or AttributeError if it is of neither kind."""
    chat = _chatgpt(conversation) if "mapping" in conversation else _claude(conversation)
    chat.omitted[TITLES] = sum(bool(conversation.get(name)) for name in ("title", "name", "summary"))
    return chat


def _chatgpt(conversation: Json) -> Chat:
    nodes: dict[str, Json] = conversation["mapping"]
    messages = {id: node["message"] for id, node in nodes.items() if node.get("message")}
    id = conversation.get("conversation_id") or conversation.get("id") or next(iter(messages), "")
    chat = Chat(f"chatgpt:{id}", time_of(conversation.get("create_time")))
    chat.browsed = any(map(_chatgpt_browsed, messages.values()))
    last = conversation.get("current_node")
    if last not in nodes:
        last = max(reversed(messages), key=lambda id: messages[id].get("create_time") or 0, default=None)
    parents = {id: node.get("parent") for id, node in nodes.items()}
    kept = [id for id in _branch(last, parents) if id in messages]
    chat.omitted[ABANDONED] = len(messages) - len(kept)
    for id in kept:
        message = messages[id]
        role, content, metadata = message["author"]["role"], message["content"], message.get("metadata") or {}
        parts = [it if isinstance(it, str) else (it or {}).get("text") for it in content.get("parts") or []]
        is_speech = role in ("user", "assistant") and (message.get("recipient") or "all") == "all"
        if is_speech and "parts" in content and not metadata.get("is_visually_hidden_from_conversation"):
            chat.omitted[ATTACHED] += max(parts.count(None), len(metadata.get("attachments") or []))
            words = _MARKUP.sub("", _ENTITY.sub(r"\1", "\n".join(filter(None, parts)))).strip()
            chat.take(id, role == "user", words, time_of(message.get("create_time")))
        elif content.get("content_type") == "user_editable_context":
            chat.omitted["copies of your custom instructions"] += 1
        elif role != "system":
            chat.omitted[WORKINGS] += 1
    return chat


def _chatgpt_browsed(message: Json) -> bool:
    author, metadata = message["author"], message.get("metadata") or {}
    tool = author.get("name") or "" if author["role"] == "tool" else message.get("recipient") or "all"
    quotes_a_page = str(message["content"].get("content_type")).startswith(("tether_", "sonic_"))
    cites = any(map(metadata.get, _CHATGPT_SOURCES)) or "http" in str(metadata.get("content_references"))
    return quotes_a_page or cites or not _CHATGPT_TOOLS.fullmatch(tool)


def _claude(conversation: Json) -> Chat:
    chat = Chat(f"claude-ai:{conversation['uuid']}", time_of(conversation.get("created_at")))
    messages = {it.get("uuid") or str(at): it for at, it in enumerate(conversation["chat_messages"])}
    kept = list(messages)
    parents = {id: message.get("parent_message_uuid") for id, message in messages.items()}
    if any(parent in messages for parent in parents.values()):  # older exports are flat
        last = conversation.get("current_leaf_message_uuid")
        if last not in messages:
            last = max(reversed(messages), key=lambda id: time_of(messages[id].get("created_at")) or "")
        kept = _branch(last, parents)
    chat.omitted[ABANDONED] = len(messages) - len(kept)
    chat.browsed = any(_claude_browsed(block) for message in messages.values() for block in _blocks(message))
    for id in kept:
        message = messages[id]
        blocks = _blocks(message)
        texts = [block["text"] or "" for block in blocks if block.get("type") in ("text", "voice_note")]
        chat.omitted[WORKINGS] += len(blocks) - len(texts)
        attached = [message.get(name) or [] for name in ("attachments", "files")]
        pastes = [file["extracted_content"] for file in attached[0] if _is_paste(file)]
        chat.omitted[ATTACHED] += max(map(len, attached)) - len(pastes)
        words = "\n\n".join(filter(None, map(str.strip, texts + pastes)))
        chat.take(id, message["sender"] in ("human", "user"), words, time_of(message.get("created_at")))
    return chat


def _is_paste(attachment: Json) -> bool:
    """Tells whether an attachment is long text that was pasted into the message, and no uploaded file."""
    return bool(attachment.get("extracted_content") and _PASTE.fullmatch(attachment.get("file_name") or ""))


def _blocks(message: Json) -> list[Json]:
    return message.get("content") or [{"type": "text", "text": message.get("text")}]


def _claude_browsed(block: Json) -> bool:
    kind, name = str(block.get("type")), block.get("name")
    # A result without a name is judged by its call.
    is_tool = kind.endswith(("tool_use", "tool_result")) and bool(name or kind != "tool_result")
    return bool(block.get("citations")) or (is_tool and name not in _CLAUDE_TOOLS)


def memos_of(record: Json) -> Iterator[tuple[str | None, str, str | None, object]]:
    """Yields Claude.ai's memories and a project's instructions, each with its subject, project and time."""
    yield record.get("conversations_memory"), "", None, None
    for file in record.get("memory_files") or []:
        within = re.match(r"/?projects/([^/]+)/", file["path"])
        yield file.get("content"), PurePath(file["path"]).stem, within and within[1], file.get("updated_at")
    for id, content in (record.get("project_memories") or {}).items():
        yield content, "", id, None
    if "prompt_template" in record and not record.get("is_starter_project"):
        for part in ("description", "prompt_template"):
            yield record.get(part), record.get("name") or "", record["uuid"], record.get("updated_at")


def _branch(last: str | None, parents: Mapping[str, str | None]) -> list[str]:
    ids: dict[str, None] = {}
    while last is not None and last in parents and last not in ids:
        ids[last] = None
        last = parents[last]
    return list(reversed(ids))


def time_of(given: Any) -> str | None:
    try:
        if isinstance(given, str):
            return times.stamp(datetime.fromisoformat(given))
        return times.stamp(datetime.fromtimestamp(given / 1000 if given > 1e11 else given, UTC))  # ms or s
    except (TypeError, ValueError, OverflowError, OSError):
        return None
