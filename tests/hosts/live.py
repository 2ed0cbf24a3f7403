"""A host's hooks, run in this process beside a transcript that the test writes."""

import json

from boxmaker.bxcore.home import Home
from boxmaker.bxctl.hosts.history import PastConversation, logs_at
from boxmaker.bxctl.hosts.link import Link
from boxmaker.bxctl.hosts.outbox import Outbox
from boxmaker.bxctl.hosts.policy import Policy
from boxmaker.bxctl.hosts.registry import part_of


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
    plan = part_of(host, "setup").plan(Link(home), remove=remove, replace=False)
    for change in plan.changes:
        change.apply()
    return plan
