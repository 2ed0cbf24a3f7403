"""Journals a message for the fleet. The sync worker posts it."""

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.messages import Reply, Share
from boxmaker.workers.memory import sanitizer
from boxmaker.workers.memory.actions import writing
from boxmaker.workers.memory.rules import arguments, write_rules
from boxmaker.workers.memory.state.sessions import Session
from boxmaker.workers.memory.store.commit import Store


def share(store: Store, session: Session, request: Share) -> Reply:
    key = writing.stored_key(session, request.key)
    if reply := writing.first_answer(store, key):
        return reply
    with writing.refusals_logged(session.id):
        arguments.check([request.text])
        if not (store.settings.honcho and store.settings.honcho.workspaces.fleet):
            raise Failure(Code.NOT_ALLOWED, "not shared: there is no fleet; the owner can set one up")
        if read := write_rules.taint(session.class_, session.untrusted):
            raise Failure(Code.NOT_ALLOWED, f"not shared: {read}")
        if rule := sanitizer.flag(request.text):
            raise arguments.Refused(rule, f"not shared: it matches the rule {rule}")
    edit = store.draft(session, "share", key)
    edit.to, edit.shared, edit.answer = "fleet", arguments.trimmed(request.text), "shared with the fleet"
    return writing.commit(store, edit)
