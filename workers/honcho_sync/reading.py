"""Reads back from Honcho, for the owner's eyes. Nothing read here is ever stored."""

from contextlib import suppress

from msgspec import Struct

from boxmaker.bxcore import times
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.sync import FLEET_SESSION, ReadFleet, Shared
from boxmaker.bxcore.settings import HonchoSettings
from boxmaker.workers.honcho_sync.honcho import Honcho, Message, Page, decode
from boxmaker.workers.honcho_sync.shaping import sendable
from boxmaker.workers.memory import sanitizer

ANSWER_SECONDS = 120  # Honcho has a language model answer
NOTHING_LEARNT = "Honcho has learnt nothing about you yet."


class Answer(Struct):
    content: str | None = None


async def read_fleet(honcho: Honcho, settings: HonchoSettings, asked: ReadFleet) -> list[Shared]:
    """Returns the best matches first, or with no query the latest messages, oldest first."""
    fleet = settings.workspaces.fleet
    if not fleet:
        raise Failure(Code.OFF, "there is no fleet: set `fleet` under [honcho.workspaces] in memoryd.toml")
    if asked.query:
        body = {"query": _checked(asked.query), "limit": asked.limit}
        messages = decode(await honcho.call(fleet, "POST", "search", body), list[Message])
    else:
        path = f"sessions/{FLEET_SESSION}/messages/list?reverse=true&size={asked.limit}"
        messages = decode(await honcho.call(fleet, "POST", path, {}), Page[Message]).items[::-1]
    shared = {}  # a write that landed very late leaves a second copy, which Honcho cannot delete
    for message in messages:
        metadata, time = message.metadata or {}, message.created_at
        with suppress(ValueError):
            time = times.restamp(time)
        identity = f"{message.peer_id} {metadata.get('delivery_id', message.id)} {metadata.get('part')}"
        shared[identity] = Shared(time, message.peer_id, message.content)
    return list(shared.values())


async def ask(honcho: Honcho, settings: HonchoSettings, question: str) -> str:
    body = {"query": _checked(question), "target": settings.owner}
    workspace, path = settings.workspaces.trusted, f"peers/{settings.agent}/chat"
    await honcho.make_peers(workspace, settings.agent, settings.owner)
    response = await honcho.call(workspace, "POST", path, body, ANSWER_SECONDS)
    return decode(response, Answer).content or NOTHING_LEARNT


def _checked(text: str) -> str:
    if refusal := sanitizer.refuse(text):
        raise Failure(Code.REFUSED, f"nothing was sent to Honcho: the text breaks the rule {refusal.rule}")
    return sendable(text)
