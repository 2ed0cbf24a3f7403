"""Journalling a message for the fleet. The sync worker posts it."""

from boxmaker.bxcore.errors import Failure
from boxmaker.bxcore.messages import Reply, Share
from boxmaker.workers.memory import arguments, sanitizer, table, writing
from boxmaker.workers.memory.history import Session
from boxmaker.workers.memory.store import Store


def share(store: Store, session: Session, request: Share) -> Reply:
    key = writing.stored_key(session, request.key)
    if reply := writing.first_answer(store, key):
        return reply
    with writing.refusals_logged(session.id):
        arguments.check([request.text])
        if not (store.settings.honcho and store.settings.honcho.workspaces.fleet):
            raise Failure("not-allowed", "not shared: there is no fleet; the owner can set one up")
        if read := table.taint(session.class_, session.untrusted):
            raise Failure("not-allowed", f"not shared: {read}")
        if rule := sanitizer.flag(request.text):
            raise arguments.Refused(rule, f"not shared: it matches the rule {rule}")
    store.catch_up([])
    edit = store.draft(session, "share", key)
    edit.to, edit.shared, edit.answer = "fleet", arguments.trimmed(request.text), "shared with the fleet"
    return writing.commit(store, edit)
