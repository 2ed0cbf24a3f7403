"""An adapter keeps this state for each session between calls, in one file that is replaced whole."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Literal, TypedDict

from boxmaker.bxcore.text import Json
from boxmaker.bxctl.capture.logs import Position
from boxmaker.bxctl.capture.turns import Turn
from boxmaker.bxctl.link.outbox import Outbox

# A turn is `announced` by a hook until the log has it too, and `unannounced` if only the log has it.
Stage = Literal["announced", "logged", "unannounced", "reopened", "abandoned"]


class LastAnswer(TypedDict):
    key: str  # of the turn
    words: str  # a digest of how it ended


class SessionState:
    """Only `turn` holds text. Prompts go by their digests."""

    def __init__(self, outbox: Outbox, session: str) -> None:
        """Reads it as it is now. To change it, use `locked`."""
        saved = outbox.read(f"{session}.seen") or {}
        self.is_new = "given" not in saved
        self.turn: Turn | None = saved.pop("turn", None) or outbox.read(f"{session}.prompt")  # type: ignore[assignment]
        self.stage: Stage = saved.pop("stage", "announced")
        self.answer: LastAnswer | None = saved.pop("answer", None)  # in case the agent goes on
        self.given: dict[str, int] = saved.pop("given", {})  # how often a hook announced each prompt
        self.logged: dict[str, int] = saved.pop("logged", {})  # and how often the log had it
        self.positions: dict[str, Position] = saved.pop("positions", {})  # in each log
        self.folder: str | None = saved.pop("folder", None)  # where the log last was
        self.keys: list[str | None] = saved.pop("keys", [])  # of its last turns
        self.rewinds: list[str] = saved.pop("rewinds", [])  # those taken back since the last was stored
        self.parents: list[str] = saved.pop("parents", [])  # the sessions whose labels it has taken
        self.is_fork: bool = saved.pop("is_fork", False)  # and its parent is yet to be found
        self.is_scripted: bool = saved.pop("is_scripted", False)  # nobody is at the present run
        self.trusts_scripts: bool = saved.pop("trusts_scripts", False)  # a run had BOXMAKER_TRUSTED
        self.sentences: list[str] = saved.pop("sentences", [])  # of the last prompt, if `turn` cannot hold it
        self.is_briefed: bool = saved.pop("is_briefed", False)  # the block is in the model's context
        self.is_private: bool = saved.pop("is_private", False)  # the owner's last words held private text
        self.was_off: bool = saved.pop("was_off", False)  # since its logs were last read
        self.since: float | None = saved.pop("since", None)  # a plugin's turns from then on are yet to store
        self.known: list[str] = saved.pop("known", [])  # the notes and turns that are there too
        self.approvals: dict[str, str] = saved.pop("approvals", {})  # tickets, by the agent that asked
        self.own: Json = {} if self.is_new else saved  # what only its host needs, as that host types it

    def as_saved(self) -> Json:
        return self.own | {name: value for name, value in vars(self).items() if name not in ("is_new", "own")}


@contextmanager
def locked(outbox: Outbox, session: str) -> Iterator[SessionState]:
    """Gives a session's state, and saves it unless the block fails."""
    with ExitStack() as held:
        with outbox.despite_faults():
            held.enter_context(outbox.lock(session))
        state = SessionState(outbox, session)
        before = repr(state.as_saved())
        yield state
        with outbox.despite_faults():
            if state.is_new or repr(state.as_saved()) != before:
                outbox.keep(f"{session}.seen", state.as_saved())
                outbox.discard(f"{session}.prompt")  # where earlier releases kept the open turn
