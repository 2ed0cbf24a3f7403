"""Reads back from Honcho, for the owner's eyes. Nothing read here is ever stored."""

from contextlib import suppress

from msgspec import Struct

from boxmaker.bxcore import times
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.sync import FLEET_SESSION, Shared
from boxmaker.bxcore.settings import HonchoSettings
from boxmaker.workers.honcho_sync.honcho import Honcho, Message, ResultPage, decode
from boxmaker.workers.honcho_sync.shaping import sendable
from boxmaker.workers.memory import sanitizer

ANSWER_SECONDS = 120  # Honcho has a language model answer
NOTHING_LEARNT = "Honcho has learnt nothing about you yet."


class Answer(Struct):
    content: str | None = None


async def read_fleet(honcho: Honcho, settings: HonchoSettings, query: str | None, limit: int) -> list[Shared]:
    """Returns the best matches first, or with no query the latest messages, oldest first."""
    fleet = settings.workspaces.fleet
    if not fleet:
        raise Failure(Code.OFF, "there is no fleet: set `fleet` under [honcho.workspaces] in memoryd.toml")
    if query:
        body = {"query": _checked(query), "limit": limit}
        messages = decode(await honcho.call(fleet, "POST", "search", body), list[Message])
    else:
        path = f"sessions/{FLEET_SESSION}/messages/list?reverse=true&size={limit}"
        messages = decode(await honcho.call(fleet, "POST", path, {}), ResultPage[Message]).items[::-1]
    # A write that landed very late leaves a second copy, which Honcho cannot delete.
    return list({_identity(message): _shared(message) for message in messages}.values())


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


def _identity(message: Message) -> str:
    metadata = message.metadata or {}
    return f"{message.peer_id} {metadata.get('delivery_id', message.id)} {metadata.get('part')}"


def _shared(message: Message) -> Shared:
    time = message.created_at
    with suppress(ValueError):
        time = times.restamp(time)
    return Shared(time, message.peer_id, message.content)
