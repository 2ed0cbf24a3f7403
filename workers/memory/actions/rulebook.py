"""Shows the owner what was learnt and what is often asked for, and carries out their word on each."""

from typing import get_args

from msgspec.structs import replace

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.learning import MOST_QUOTES, AcceptRule, ListRules, Quote, RuleKind, RuleView
from boxmaker.bxcore.protocol.messages import Reply
from boxmaker.bxcore.protocol.owner import Trust
from boxmaker.bxcore.protocol.records import Note, Source, Turn
from boxmaker.workers.memory.actions import lookup, repeats, review, trusting, writing
from boxmaker.workers.memory.rules import arguments, brief, notes
from boxmaker.workers.memory.store.commit import Store

ORDER = get_args(RuleKind)


def listing(store: Store, request: ListRules) -> list[RuleView]:
    state, project = store.state, request.project
    projects = list(state.projects) if project is None else [lookup.find_project(store, project)]
    names = {None, *(name for each in projects for name in state.names_of(each, request.project_aliases))}
    views = [
        _view(store, note, note.id, note.kind, len(_said_again(store, note)))
        for note in state.learning.memories.values()
        if note.kind in ("rule", "decision", "pitfall")
        if note.project in names and not state.successor(note.id)
    ]
    groups = {group[0].seq: group for each in projects for group in repeats.often_asked(store, each)}
    for lead in store.logs.turns(groups):
        id = f"{state.sessions.short_id(lead.session)}#{lead.turn}"
        views.append(_view(store, _as_note(store, lead), id, "asked", len(groups[lead.seq]) - 1))
    return sorted(views, key=lambda view: (not view.waiting, ORDER.index(view.kind), -view.again))


def _view(store: Store, note: Note, id: str, kind: RuleKind, again: int) -> RuleView:
    quotes = [
        Quote(turn.session, turn.turn, turn.time, turn.whole[slice(*source.quote)])
        for source in note.sources
        for turn in store.logs.turns([source.turn or 0])
        if source.quote and not turn.erased
    ]
    old = store.state.notes.get(note.supersedes or "")
    replaces = old.text if old and note.untrusted else None
    return RuleView(id, kind, note.text, note.project, quotes, again, note.untrusted, replaces)


def _said_again(store: Store, note: Note) -> list[Turn]:
    """Lists the later turns in which a model saw it again, or whose prompt is like one that it quotes."""
    quoted = store.logs.turns(source.turn or 0 for source in note.sources if source.quote)
    seqs = {source.turn or 0 for source in note.again}
    for turn in quoted if note.kind == "rule" else ():
        seqs.update(asked.seq for asked in repeats.alike(store, turn.user, turn.project))
    later = (turn for turn in store.logs.turns(sorted(seqs)) if turn.time > note.time)
    return [turn for turn in later if repeats.is_quotable(store, turn)]


def accept(store: Store, request: AcceptRule) -> Reply:
    old = _find(store, request.id)
    if old.id and request.text is None:
        return trusting.trust(store, Trust(old.id))
    arguments.check([text := old.text if request.text is None else request.text])
    if len(text) > brief.NOTE:
        raise Failure(Code.TOO_LARGE, f"a rule may have {brief.NOTE} characters, to fit a brief")
    draft = store.owners_draft("reword" if old.id else "accept")
    new = replace(old, text=arguments.trimmed(text), untrusted=False, time=old.time if old.id else draft.time)
    if old.id and not old.untrusted:
        new.supersedes = old.id  # which also takes its copy out of the block
    draft.notes_removed = [old] if old.id else []
    draft.notes_added = [notes.unique(new, store.state.notes.origins)]
    draft.answer = f"the note {draft.notes_added[0].id} is now a {new.kind}"
    return writing.commit(store, draft)


def discard(store: Store, id: str) -> Reply:
    note = _find(store, id)
    if not note.id:  # a discarded note is what keeps a request from coming up again
        note = notes.unique(replace(note, kind="chore"), store.state.notes.origins)
        writing.commit(store, store.owners_draft("note", "noted a request", notes_added=[note]))
    return review.discard(store, note.id)


def _find(store: Store, id: str) -> Note:
    """Finds a learnt note. For a request that is often made, it gives the note that would be, with no id."""
    name, mark, number = id.rpartition("#")
    if not mark:
        if (note := lookup.find_note(store, id)).id in store.state.learning.memories:
            return note
    elif number.isdecimal() and len(number) < 10:
        for turn in store.logs.turns(lookup.find_session(store, name).turns[int(number) - 1 : int(number)]):
            if (note := _as_note(store, turn)).sources:
                return note
    raise Failure(Code.NOT_FOUND, f"there is no rule {id}; `bxctl rules` lists them")


def _as_note(store: Store, lead: Turn) -> Note:
    alike = [asked.seq for asked in repeats.alike(store, lead.user, lead.project)]
    seqs = list(dict.fromkeys([lead.seq, *alike]))[:MOST_QUOTES] if lead.seq in alike else []
    sources = [Source(turn=turn.seq, quote=(0, len(turn.user))) for turn in store.logs.turns(seqs)]
    return notes.learnt("rule", lead.user.strip(), lead, sources)
