"""A stand-in for a plugin of ours: it hands events to the hook, in this process."""

import json

from boxmaker.bxctl.hosts.registry import part_of
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.link.outbox import Outbox
from boxmaker.bxctl.sessions.assembly import PastConversation
from boxmaker.bxctl.trust.policy import Policy


class Plugin:
    def __init__(self, host, service, folder, session, **always):
        self.host, self.service, self.session = host, service, session
        self.always = {"cwd": str(folder), "untrusted": False} | always

    def send(self, event, **fields):
        sent = json.dumps({"event": event, "session_id": self.session} | self.always | fields)
        return part_of(self.host, "events").handle(
            json.loads(sent), Outbox(Link(self.service.home), self.host)
        )

    def is_untrusted(self):
        return self.service.client.mark(self.session).untrusted


def conversations(host, path, service):
    policy = Policy(Link(service.home).home)
    return [PastConversation(log, policy) for log in part_of(host, "transcripts").logs(path)]


def adds_nothing(conversation, service):
    replies = [service.client.request(turn | {"imported": True}) for _, turn in conversation.turns()]
    return bool(replies) and all(reply.repeat for reply in replies)
