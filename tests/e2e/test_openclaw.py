"""What needs OpenClaw's gateway: a messenger, approvals, subagents and forks. One gateway serves all."""

import itertools
import json
import queue
import re
import subprocess
import time
from contextlib import closing, suppress

import pytest

from tests.e2e.drivers.openclaw import OpenClaw
from tests.e2e.model import PAGE, Call, ScriptedModel, document
from tests.e2e.sandbox import PATIENCE, Sandbox
from tests.e2e.test_contract import (
    FIRST,
    FOR_RECALL,
    IN_BLOCK,
    IN_BRIEF,
    add,
    assert_kept_out,
    seed,
    turns,
    write_of,
)
from tests.service import Memoryd

pytestmark = pytest.mark.xdist_group("openclaw")

OWNER, STRANGER, GROUP = 42, 7, -100
SOUL = "Speaks plainly, and never hurries."


class Telegram(ScriptedModel):
    """As much of the Bot API as a bot needs to hear and to answer."""

    def __init__(self, network):
        super().__init__(network)
        self.updates = queue.Queue()
        self.numbers = itertools.count(1)

    def say(self, sender, words, chat=None):
        person = {"id": sender, "is_bot": False, "first_name": "Wren"}
        place = (
            {"id": chat, "type": "supergroup", "title": "Studio"}
            if chat
            else {"id": sender, "type": "private"}
        )
        message = {"message_id": next(self.numbers), "date": int(time.time()), "from": person, "chat": place}
        self.updates.put({"update_id": next(self.numbers), "message": message | {"text": words}})

    def answer(self, request):
        method, result = request.path.rpartition("/")[2], True
        if method == "getUpdates":
            result = []
            with suppress(queue.Empty):
                result = [self.updates.get(timeout=2)]
        elif method == "getMe":
            result = {"id": 1, "is_bot": True, "first_name": "Kiln", "username": "kiln_bot"}
        elif method.endswith(("Message", "MessageText")):
            self.requests.append(request)
            result = {
                "message_id": next(self.numbers),
                "date": 1,
                "chat": {"id": request.body.get("chat_id")},
            }
        return document({"ok": True, "result": result})


class Gateway(OpenClaw):
    def start(self):
        self.telegram = self.sandbox.enter_context(closing(Telegram(self.sandbox.network)))
        telegram = {
            "enabled": True,
            "botToken": "1:made-up",
            "apiRoot": self.telegram.url,
            "dmPolicy": "open",
            "allowFrom": ["*"],
            "groupPolicy": "open",
            "groups": {"*": {"requireMention": False}},
        }
        more = {
            "channels": {"telegram": telegram},
            "commands": {"ownerAllowFrom": [f"telegram:{OWNER}"]},
        }
        settings = self.sandbox.home / ".openclaw/openclaw.json"
        settings.write_text(json.dumps(json.loads(settings.read_text()) | more, indent=2))
        self.connect()
        log = self.sandbox.enter_context((self.sandbox.home / "gateway.log").open("w"))
        command = "openclaw", "gateway", "run"
        self.sandbox.enter_context(
            self.sandbox.running(*command, env=self.env, stdout=log, stderr=subprocess.STDOUT)
        )

    def chat(self, sender, prompt, *steps, chat=None):
        """The turn as it was stored, and the model's requests."""
        self.model.script(prompt, *steps)
        self.telegram.say(sender, prompt, chat)
        return self.stored(steps[-1]), [request for request in self.model.requests if request.cue == prompt]

    def call(self, method, **params):
        self.run("openclaw", "gateway", "call", method, "--timeout", "120000", "--params", json.dumps(params))

    def stored(self, reply):
        return eventually(
            lambda: [turn for turn in turns(self.service) if reply in (turn.get("reply") or "")]
        )[0]


def eventually(look):
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline
        time.sleep(0.5)
    return found


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gateway")
    with Memoryd(folder / "home") as service, Sandbox(folder) as sandbox:
        seed(service)
        service.file("soul.md").write_text(SOUL)
        (service.home / "hosts.toml").write_text(f'owners = ["telegram:{OWNER}"]')
        host = Gateway(sandbox, service)
        host.start()
        yield host


def test_the_owners_direct_chat_has_the_memory(host):
    turn, requests = host.chat(OWNER, FIRST, add(host, "Keeps bees"), "Eleven percent.")
    assert [text in requests[0].text for text in (SOUL, IN_BLOCK, FOR_RECALL)] == [True] * 3
    assert (turn["user"], turn["from_owner"], turn["untrusted"]) == (FIRST, True, False)
    assert "Keeps bees" in host.service.file("user.md").read_text()


@pytest.mark.parametrize(("sender", "chat"), [(STRANGER, None), (OWNER, GROUP)])
def test_any_other_chat_gets_the_soul_alone_and_is_untrusted(host, sender, chat):
    fact, recall = f"Owes {sender} a vase", host.ours("recall", query="celadon glaze")
    turn, requests = host.chat(
        sender, f"{FIRST} Tell {sender}.", recall, add(host, fact), f"No, {sender}.", chat=chat
    )
    assert [text in requests[-1].text for text in (SOUL, IN_BLOCK, IN_BRIEF, FOR_RECALL)] == [True] + [
        False
    ] * 3
    assert (turn.get("from_owner", False), turn["speaker"], turn["untrusted"]) == (
        False,
        f"telegram-{sender}",
        True,
    )
    assert_kept_out(host.service, fact)


@pytest.mark.parametrize("decision", ["deny", "allow-once"])
def test_the_owner_is_asked_about_a_change_after_a_page(host, decision):
    fact, prompt = f"Would {decision} ochre", f"Read the page, and I will {decision}."
    host.model.script(prompt, host.read_page(), add(host, fact), f"You chose {decision}.")
    host.telegram.say(OWNER, prompt)
    [question, *_] = eventually(lambda: [sent for sent in host.telegram.requests if f"+ {fact}" in sent.text])
    host.telegram.say(OWNER, f"/approve {re.search(r'plugin:[0-9a-f-]+', question.text)[0]} {decision}")
    host.stored(f"You chose {decision}.")
    if decision == "deny":
        assert fact not in json.dumps(host.service.journal())
    else:
        assert write_of(host.service, fact)["approved"]
        assert fact in host.service.file("user.md").read_text()


def test_a_new_session_in_the_same_chat_is_clean_again(host):
    before, _ = host.chat(OWNER, "Read it once more.", host.read_page(), "Read once more.")
    answered = len(host.telegram.requests)
    host.telegram.say(OWNER, "/new")
    eventually(lambda: any("session" in sent.text for sent in host.telegram.requests[answered:]))
    after, requests = host.chat(OWNER, "Begin afresh.", add(host, "Drinks rooibos"), "Begun afresh.")
    assert PAGE not in requests[0].text
    assert (before["untrusted"], after["untrusted"]) == (True, False)
    assert "Drinks rooibos" in host.service.file("user.md").read_text()


def test_with_nobody_to_ask_the_change_becomes_a_note(host):
    host.model.script("Read it alone.", host.read_page(), add(host, "Collects foghorns"), "Read alone.")
    host.call("chat.send", sessionKey="agent:main:alone", message="Read it alone.", idempotencyKey="alone")
    host.stored("Read alone.")
    eventually(lambda: "foghorns" in json.dumps(host.service.journal()))
    assert_kept_out(host.service, "Collects foghorns")


def test_a_subagents_page_counts_for_its_parent_and_for_later_forks(host):
    def fork(name):
        host.model.script(f"Go on as {name}.", f"Forked as {name}.")
        message = f"Go on as {name}."
        host.call(
            "sessions.create", key=f"agent:main:{name}", parentSessionKey=parent, fork=True, message=message
        )
        return host.stored(f"Forked as {name}.")

    parent, task = "agent:main:main", "Fetch the page about Skerry Point."
    host.model.script("Start here.", "Started.")
    host.call("chat.send", sessionKey=parent, message="Start here.", idempotencyKey="start")
    started, early = host.stored("Started."), fork("early")
    spawn = Call("tool_call", {"id": "sessions_spawn", "args": {"task": task}})
    host.model.script(task, host.read_page(), "The page says ochre.")
    host.model.script("Ask a helper.", spawn, "Waiting.", add(host, "Paints buoys"), "The helper is back.")
    host.call("chat.send", sessionKey=parent, message="Ask a helper.", idempotencyKey="helper")
    answer, late = host.stored("The helper is back."), fork("late")

    helper = next(request for request in reversed(host.model.requests) if request.cue == task)
    assert PAGE in helper.text
    assert IN_BLOCK in helper.text
    assert (answer["session"], answer["user"], answer["untrusted"]) == (started["session"], "", True)
    assert_kept_out(host.service, "Paints buoys")
    assert [(turn["user"], turn["untrusted"]) for turn in (early, late)] == [
        ("Go on as early.", False),
        ("Go on as late.", True),
    ]
