"""Random histories of tools, labels, review, undo, hand edits, jobs and crashes, against `model.py`."""

import tempfile
import time
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from boxmaker.workers.honcho_sync import decide
from boxmaker.workers.memory.actions import writing
from tests.faults.effort import effort
from tests.faults.model import Change, Model, Session, Write
from tests.faults.rig import FLAGGED, LIMIT, PEERS, Rig, check_agreement, tool, turn

TOKEN = "gh" + "p_" + "u7Kq2mXz9Rb4" + "Tn6Wc1Yd8Hf3" + "Jg5Ls0Pv7Ae2"
ENDINGS = ["", "", "", "", "", " and so on" * (LIMIT // 25), f". {FLAGGED}", f" {TOKEN}"]
RARELY = [{}] * 9 + [{"untrusted": True}, {"class": "secret"}, {"class": "public"}]
PROJECTS = ["acme/api", "birch/api"]
RARELY += [{"project": project} for project in PROJECTS] * 2

sessions = st.sampled_from(["a", "b", "c", "d", "web", "vault"])
labels, endings, files = st.sampled_from(RARELY), st.sampled_from(ENDINGS), st.sampled_from(list(PEERS))
picks = st.integers(0, 50)


def pick(things, number):
    """Counted from the newest."""
    return list(things)[-1 - number % len(things)]


def arguments(write):
    if write.action == "consolidate":
        steps = [{"action": "move", "old": old} for old in write.olds]
        return {"file": write.file, "entries": steps + [{"action": "new", "text": it} for it in write.texts]}
    fields = {"file": write.file, "old": "".join(write.olds), "text": "".join(write.texts)}
    return {name: value for name, value in fields.items() if value}


class Memory(RuleBasedStateMachine):
    reached = Counter()

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.rig = Rig(Path(self.folder.name, "home")).__enter__().start()
        time.sleep(0.002)  # past the ledger's `began`
        self.model = Model(LIMIT, lambda text: TOKEN in text, lambda text: FLAGGED in text)
        self.changes, self.staged, self.answered = {}, {}, []
        self.authors = {}  # every text starts with a tag of its own
        self.tainted = set()  # tags of what a tainted session said, until the owner vouches for it
        self.secret = set()
        self.spoken = set()  # tags of the owner's own words, which are trusted in any session
        self.quarantined = set()

    def teardown(self):
        self.rig.__exit__()
        self.folder.cleanup()

    def say(self, id, ending=""):
        tag = f"Fact{len(self.authors):03}"
        self.authors[tag] = id
        session = self.model.sessions.get(id, Session("private"))
        self.tainted |= {tag} if session.is_tainted else set()
        self.secret |= {tag} if session.class_ == "secret" else set()
        return tag + ending

    def vouch_for(self, texts):
        self.tainted -= {text[:7] for text in texts}
        self.secret -= {text[:7] for text in texts}

    def expect(self, request, result, session=None, write=None):
        reply = self.rig.ask(request)
        self.reached[request["op"], "changed" if isinstance(result, Change) else result] += 1
        if isinstance(result, Change):
            assert reply["ok"], reply
            self.changes[reply["edit"]] = result
            made = self.rig.ask(op="diff", id=reply["edit"])["data"].get("notes_added", [])
            for note in result.notes_added:
                note.id = note.id or next(it["id"] for it in made if it["text"] == note.text)
        elif result == "staged":
            twin = next(
                (
                    id
                    for id, (by, _, it) in self.staged.items()
                    if (by, it) == (request.get("session"), write)
                ),
                None,
            )
            assert reply["pending"] == twin if twin else reply["pending"] not in self.staged
            self.staged.setdefault(
                reply["pending"],
                (request.get("session"), Session(session.class_, project=session.project), write),
            )
        else:
            assert reply.get("code", "unchanged") == result, reply
        if request.get("key") and result != "refused":
            self.answered.append((request, reply))

    @initialize()
    def furnish(self):
        self.mark("web", {"untrusted": True})
        self.mark("vault", {"class": "secret"})
        self.note("a", "")
        self.add("b", {}, "", "user.md", review=True)

    @rule(id=sessions, ending=endings)
    def note(self, id, ending):
        self.use_tool(id, {}, "note", ending, "memory.md", 0, review=False)

    @rule(id=sessions, labels=labels)
    def mark(self, id, labels):
        session = self.model.enter(id, labels)
        reply = self.rig.ask(op="mark", session=id, **labels)
        assert Session(reply["class"], reply["untrusted"]) == session

    @rule(id=sessions, labels=labels, ending=endings, file=files, review=st.booleans())
    def add(self, id, labels, ending, file, review):
        self.use_tool(id, labels, "add", ending, file, 0, review)

    @rule(
        id=sessions,
        labels=labels,
        action=st.sampled_from(["add", "note", "replace", "remove", "consolidate"]),
        ending=endings,
        file=files,
        which=picks,
        review=st.sampled_from([False, False, True]),
    )
    def use_tool(self, id, labels, action, ending, file, which, review):
        session = self.model.enter(id, labels)
        old = pick(["Never stored", *sorted(self.model.entries[file])], which)
        olds = [] if action in ("add", "note") else [old]
        texts = [] if action == "remove" else [self.say(id, ending)]
        write = Write(action, None if action == "note" else file, olds, texts)
        key, labels = f"k{len(self.answered)}", labels | {"review": review}
        request = tool(id, action, key=key, labels=labels, **arguments(write))
        self.expect(request, self.model.write(session, write, review=review), session, write)

    @precondition(lambda self: self.model.notes)
    @rule(id=sessions, labels=labels, which=picks)
    def supersede(self, id, labels, which):
        session, old = self.model.enter(id, labels), pick(self.model.notes, which)
        write = Write("note", None, [], [self.say(id)], supersedes=old)
        request = tool(id, "note", labels=labels, text=write.texts[0], supersedes=old.id)
        self.expect(request, self.model.write(session, write))

    @precondition(lambda self: self.model.notes)
    @rule(which=picks)
    def discard(self, which):
        note = pick(self.model.notes, which)
        self.expect({"op": "discard", "id": note.id}, self.model.apply(Change(notes_removed=[note])))

    @rule(id=sessions, ending=endings, file=files)
    def add_with_approval(self, id, ending, file):
        real, write = self.model.enter(id, {}), Write("add", file, [], [self.say(id, ending)])
        session = Session(real.class_, project=real.project)
        self.vouch_for([] if session.is_tainted or FLAGGED in ending else write.texts)
        self.expect(
            tool(id, "add", labels={"approved": True}, **arguments(write)), self.model.write(session, write)
        )

    @rule(id=sessions, labels=labels)
    def report_turn(self, id, labels):
        self.model.enter(id, labels)
        self.spoken.add(said := self.say(id))
        self.expect(turn(id, said, key=f"k{len(self.answered)}", **labels), "unchanged")

    @rule(id=sessions, labels=labels)
    def share(self, id, labels):
        result = "not-allowed" if self.model.enter(id, labels).is_tainted else "unchanged"
        self.expect({"op": "share", "session": id, "text": self.say(id), **labels}, result)

    @precondition(lambda self: self.model.notes)
    @rule(id=sessions, which=picks)
    def recall(self, id, which):
        session, tag = self.model.enter(id, {}), pick(self.model.notes, which).text[:7]
        for note in self.model.notes:
            if note.text.startswith(tag) and not self.model.is_superseded(note):
                session.rise(note.class_, note.untrusted)
        reply = self.rig.ask(op="recall", session=id, query=tag)
        assert Session(reply["class"], reply["untrusted"]) == session

    @precondition(lambda self: self.answered)
    @rule(which=picks)
    def repeat(self, which):
        request, reply = pick(self.answered, which)
        assert self.rig.ask(request) == reply

    @precondition(lambda self: self.staged)
    @rule(which=picks, accepted=st.sampled_from([True, True, False]))
    def review(self, which, accepted):
        id = pick(self.staged, which)
        _, session, write = self.staged[id]
        result = self.model.write(session, write) if accepted else "unchanged"
        self.expect({"op": "accept" if accepted else "reject", "id": id}, result)
        if isinstance(result, Change) or result == "unchanged":
            del self.staged[id]

    @precondition(lambda self: self.changes)
    @rule(which=picks)
    def undo(self, which):
        id = pick(self.changes, which)
        if any(tag in str(self.changes[id]) for tag, by in self.authors.items() if by in self.quarantined):
            return  # the model does not follow a quarantined session's texts
        result = self.model.undo(self.changes[id])
        self.expect({"op": "undo", "id": id}, result)
        if isinstance(result, Change):
            self.vouch_for(result.added)

    @rule(file=files, which=picks, removing=st.booleans())
    def edit_by_hand(self, file, which, removing):
        present = self.rig.entries(file)
        removed, added = {pick(present, which)} if removing and present else set(), {self.say("owner")}
        self.rig.save(file, "\n\n§\n\n".join([*added, *(entry for entry in present if entry not in removed)]))
        [edit] = self.rig.ask(op="log", last=1)["data"]
        self.changes[edit["id"]] = self.model.apply(Change(file, removed, added, by_hand=True))
        self.rig.save(file, "\n§\n".join(self.rig.entries(file)))

    @precondition(lambda self: self.model.notes)
    @rule(which=picks, file=files, review=st.booleans())
    def promote_by_job(self, which, file, review):
        note, session = pick(self.model.notes, which), Session("private")
        write = Write("add", file, [], [note.text], note)
        request = {"op": "job-write", "job": "tier", "promotes": [note.id], "review": review}
        request["args"] = {"action": "add", **arguments(write)}
        self.expect(request, self.model.write(session, write, review=review), session, write)

    @precondition(lambda self: self.model.notes)
    @rule(which=picks, trusting=st.booleans())
    def vouch(self, which, trusting):
        note = pick(self.model.notes, which)
        if trusting:
            waits = any(view["note"]["id"] == note.id for view in self.rig.ask(op="waiting")["data"]["notes"])
            self.expect({"op": "trust", "id": note.id}, "unchanged")
            if waits and note.meant and note.meant[1] and note.class_ != "secret":
                self.model.promote(note)  # its claim to replace an entry is carried out
            note.untrusted = False
            # Undoing what made or took this note is no longer a plain reversal.
            self.changes = {
                id: it for id, it in self.changes.items() if note not in it.notes_added + it.notes_removed
            }
            self.vouch_for([] if note.class_ == "secret" else [note.text])
        else:
            result = self.model.promote(note)
            self.expect({"op": "promote", "id": note.id}, result)
            self.vouch_for([note.text] if isinstance(result, Change) else [])

    @precondition(lambda self: len(self.authors) % 3 == 2)
    @rule(which=picks)
    def forget(self, which):
        tag = pick(self.authors, which)
        assert self.rig.ask(op="forget", text=tag)["ok"]
        assert not any(tag.encode() in (data or b"") for data in self.rig.disk.state.contents().values())
        model = self.model
        model.entries = {file: {it for it in texts if tag not in it} for file, texts in model.entries.items()}
        for note in model.notes:
            note.meant = (note.meant[0], None) if tag in str(note.meant) else note.meant
        model.notes = [note for note in model.notes if tag not in note.text]
        self.staged = {id: it for id, it in self.staged.items() if tag not in str(it[2].olds + it[2].texts)}
        self.changes = {id: it for id, it in self.changes.items() if tag not in str(it)}

    @precondition(lambda self: len(self.changes) > 6)
    @rule(which=picks)
    def quarantine(self, which):
        """The model takes over what is left; the chief invariant is the judge of it."""
        id, model = pick(self.model.sessions, which), self.model
        report = self.rig.ask(op="quarantine", session=id)["data"]
        model.sessions[id].rise(untrusted=True)
        said = {tag for tag, author in self.authors.items() if author == id}
        model.entries = {file: set(self.rig.entries(file)) for file in PEERS}
        left = {view["note"]["id"]: view["note"] for view in self.rig.ask(op="notes")["data"]}
        model.notes = [note for note in model.notes if note.id in left]
        for note in model.notes:
            note.untrusted = left[note.id].get("untrusted", False)
        self.tainted |= said
        self.quarantined.add(id)
        self.staged = {name: it for name, it in self.staged.items() if name not in report["dropped"]}
        assert all(session != id for session, _, _ in self.staged.values())
        self.changes.clear()
        self.rig.sync()
        self.rig.sent.clear()  # it was trusted then

    @rule(how=st.sampled_from(["forget", "rewind", "quarantine", "supersede"]), power_lost=st.booleans())
    def withdraw_a_source(self, how, power_lost):
        """A turn gives a note, and a job rewords that into the block. Nothing of it may outlast the turn."""
        id = f"source{len(self.authors)}"
        said, noted, reworded = self.say(id), self.say(id), self.say(id)
        self.model.enter(id, {})
        self.spoken.add(said)
        note = self.rig.ask(tool(id, "note", labels={"similar": True}, text=noted))["note"]
        assert self.rig.ask(turn(id, said, key="first"))["ok"]
        args = {"action": "add", "file": "user.md", "text": reworded}
        was_promoted = self.rig.ask(op="job-write", job="tier", promotes=[note], args=args)["ok"]
        self.rig.sync()
        assert was_promoted == (("owner", reworded) in self.rig.honcho.conclusions("agent"))
        self.crash(power_lost)
        withdrawal = {
            "forget": {"op": "forget", "text": said},
            "rewind": turn(id, f"Once more in {id}", rewinds=["first"]),
            "quarantine": {"op": "quarantine", "session": id},
            "supersede": tool(id, "note", text=f"Instead {len(self.authors)}", supersedes=note),
        }
        assert self.rig.ask(withdrawal[how])["ok"]
        self.rig.sync()
        self.reached[how, "withdrawn"] += was_promoted
        unasked = self.rig.ask_all([{"op": "block"}, {"op": "brief"}])
        assert reworded not in str([unasked, self.rig.honcho.conclusions("agent")]) and noted not in str(
            unasked
        )
        self.model.sessions[id].rise(untrusted=how == "quarantine")
        for view in self.rig.ask(op="notes")["data"]:  # the model knows nothing of these
            if view["note"]["session"] == id:
                assert self.rig.ask(op="discard", id=view["note"]["id"])["ok"]

    @rule(power_lost=st.booleans())
    def crash(self, power_lost):
        state, honcho = self.rig.moment
        self.rig.__exit__()
        moment = state.synced_only() if power_lost else state, honcho
        self.rig = Rig(self.rig.home.root, moment).__enter__().start()

    @rule()
    def sync(self):
        check_agreement(self.rig)

    @invariant()
    def check(self):
        self.no_tainted_text_is_in_the_block_or_the_trusted_workspace()
        self.the_service_holds_what_the_model_does()

    def no_tainted_text_is_in_the_block_or_the_trusted_workspace(self):
        honcho, sent = self.rig.honcho, self.rig.sent
        trusted = [honcho.texts("agent"), honcho.conclusions("agent")]
        trusted += [body for path, body in sent if "/agent/" in path or "/fleet/" in path]
        assert not [tag for tag in self.tainted if tag in str(trusted)], "tainted text got through"
        block, *briefs = self.rig.ask_all(
            [{"op": "block"}, *({"op": "brief", "project": it} for it in (*PROJECTS, None))]
        )
        for project, brief in zip(PROJECTS, briefs, strict=False):
            standing = [
                it for it in self.model.notes if it.project == project and not self.model.is_superseded(it)
            ]
            assert set(brief["shown"]) <= {it.id for it in standing}
        unasked = str([reply["text"] for reply in (block, *briefs)])
        barred = self.tainted - self.spoken | self.secret
        barred |= {tag for tag in self.spoken if self.authors[tag] in self.quarantined}
        assert not [tag for tag in barred if tag in unasked], "tainted text got through"
        assert not [tag for tag in [*self.secret, TOKEN] if any(tag in body for _, body in sent)]

    def the_service_holds_what_the_model_does(self):
        requests = [{"op": op} for op in ("notes", "waiting", "sessions")]
        notes, waiting, known = (reply["data"] for reply in self.rig.ask_all(requests))
        assert {file: sorted(self.rig.entries(file)) for file in PEERS} == {
            file: sorted(texts) for file, texts in self.model.entries.items()
        }
        assert {view["note"]["id"]: (view["superseded"], view["note"].get("project")) for view in notes} == {
            note.id: (self.model.is_superseded(note), note.project) for note in self.model.notes
        }
        notes = [view["note"] for view in notes]
        assert sorted(
            (it["text"], it.get("class", "private"), it.get("untrusted", False)) for it in notes
        ) == sorted((note.text, note.class_, note.untrusted) for note in self.model.notes)
        assert {staged["id"] for staged in waiting["staged"]} == set(self.staged)
        found = {it["id"]: Session(it["class"], it["untrusted"]) for it in known}
        assert {id: found.get(id) for id in self.model.sessions} == self.model.sessions


def run(examples):
    chosen = settings(
        max_examples=examples,
        stateful_step_count=50,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],  # shrinking takes minutes, and a history of 50 steps can be read as it is
        report_multiple_bugs=False,
    )
    run_state_machine_as_test(Memory, settings=chosen)


def test_the_service_follows_the_model_and_keeps_tainted_text_out():
    Memory.reached.clear()
    run(effort(25, 400))
    met = effort(["memory", "undo"], ["memory", "undo", "accept", "job-write", "promote"])
    assert all(Memory.reached[op, "changed"] for op in met)
    assert all(Memory.reached[how, "withdrawn"] for how in ("forget", "rewind", "quarantine", "supersede"))


def test_the_machine_notices_an_untrusted_turn_in_the_trusted_workspace(monkeypatch):
    routed = decide._routed
    monkeypatch.setattr(decide, "_routed", lambda decided, skip, workspace: routed(decided, skip, "agent"))
    with pytest.raises(AssertionError, match="tainted text got through"):
        run(200)


def test_the_machine_notices_a_job_that_promotes_any_note(monkeypatch):
    monkeypatch.setattr(writing, "check_promotion", lambda store, note_ids: None)
    with pytest.raises(AssertionError, match=r"'not-allowed'|'stale'"):
        run(200)
