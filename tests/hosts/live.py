"""A host's hooks, run in this process beside a transcript that the test writes."""

import json

from boxmaker.bxcore.home import Home
from boxmaker.bxctl.hosts.registry import logs_at, part_of, wiring_of
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.link.outbox import Outbox
from boxmaker.bxctl.sessions.assembly import PastConversation
from boxmaker.bxctl.trust.policy import Policy


class Hooks:
    def __init__(self, host, service, session, transcript, folder):
        self.host, self.service, self.session = host, service, session
        self.transcript, self.folder = transcript, folder

    def write(self, *records):
        append(self.transcript, *records)

    def fire(self, name, **fields):
        event = {"session_id": self.session, "transcript_path": str(self.transcript), "cwd": str(self.folder)}
        outbox = Outbox(Link(self.service.home), self.host)
        return part_of(self.host, "events").handle(event | {"hook_event_name": name} | fields, outbox)


def append(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path


def past(host, path):
    """Each conversation under `path`, as an import sees it."""
    policy = Policy(Home(path.parent / "no-home"))
    return [PastConversation(log, policy) for name, log in logs_at(path) if name == host]


def exchanges(conversation):
    return [(turn["user"], turn["reply"]) for _, turn in conversation.turns()]


def connect(host, home, *, remove=False):
    plan = wiring_of(host, Link(home)).plan(remove=remove)
    for change in plan.changes:
        change.apply()
    return plan
