"""Defines learning's requests: the job's to the memory worker, and those behind `bxctl rules`."""

from itertools import groupby
from typing import Annotated, Literal

from msgspec import Meta, Struct

from boxmaker.bxcore.protocol.jobs import JobStep
from boxmaker.bxcore.protocol.messages import Aliases, Call, Request
from boxmaker.bxcore.protocol.records import Kind
from boxmaker.bxcore.text import one_line

MOST_OPERATIONS, MOST_QUOTES = 3, 3
RuleKind = Literal["rule", "decision", "pitfall", "asked"]


class Handover(Struct, frozen=True):
    """A hand-over says how a session went. Its note has a line for each field."""

    title: str
    done: str = ""
    open: str = ""


class Exchange(Struct):
    """This is the trusted part of a turn."""

    seq: int
    prompt: str
    from_owner: bool
    reply: str | None  # None if it is withheld


class Known(Struct):
    id: str
    kind: Kind | None
    text: str


class Material(Struct, kw_only=True):
    """This is all that a model may be shown in order to learn from a session."""

    session: str
    exchanges: list[Exchange]  # those not yet learnt from
    so_far: Handover | None
    known: list[Known]  # the likeliest to matter first
    discarded: list[str]
    as_of: int  # the latest `seq`


class Operation(Struct, kw_only=True):
    quotes: Annotated[list[str], Meta(extra_json_schema={"maxItems": MOST_QUOTES})]
    action: Literal["add", "replace", "again"]
    id: str
    kind: Literal["rule", "preference", "chore", "decision", "pitfall"]
    text: str
    loosens: bool


class Lesson(Struct, kw_only=True):
    """This is a model's answer. Its fields stand in the order in which a model should think of them."""

    title: str
    done: str
    open: str
    operations: Annotated[list[Operation], Meta(extra_json_schema={"maxItems": MOST_OPERATIONS})]


class ListUnlearnt(Call[list[str]], tag="unlearnt"):
    """Asks for the sessions that have turns left to learn from, the oldest first."""

    since: str = ""  # leave out those that are older, and those that were imported
    quiet_since: str | None = None  # leave out those that have gone on since then, unless they have ended


class ShowMaterial(Call[Material], tag="material"):
    session: str


class Learn(Call[list[JobStep]], tag="learn"):
    """Stores what is sound in a lesson, and how far its session is learnt from, in one edit."""

    job: str
    session: str
    through: int  # the last turn that the model was shown
    as_of: int
    lesson: Lesson


LearningRequest = ListUnlearnt | ShowMaterial | Learn


class Quote(Struct):
    session: str
    turn: int
    time: str
    text: str


class RuleView(Struct):
    id: str  # a note's; for what is only often asked for, SESSION#TURN
    kind: RuleKind
    text: str
    project: str | None
    quotes: list[Quote]
    again: int  # how often the owner has said it since
    waiting: bool = False  # for the owner's review
    replaces: str | None = None  # the text of a note that it would take the place of


def as_markdown(views: list[RuleView]) -> str:
    """Words rules for a team's AGENTS.md, without the quotes and the rules that hold in every project."""
    shared = (
        view for view in views if view.project and not view.waiting and view.kind in ("rule", "decision")
    )
    return "\n".join(
        f"## {kind.title()}s\n\n" + "".join(f"- {one_line(view.text)}\n" for view in group)
        for kind, group in groupby(shared, lambda view: view.kind)
    )


class ListRules(Call[list[RuleView]], tag="rules"):
    project: str | None = None  # with those that hold everywhere
    project_aliases: Aliases = []


class AcceptRule(Request, tag="accept-rule"):
    id: str
    text: str | None = None  # in other words


class DiscardRule(Request, tag="discard-rule"):
    id: str
