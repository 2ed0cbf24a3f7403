"""Defines what the other workers ask the memory worker, on `workers.sock`."""

from msgspec import Struct

from boxmaker.bxcore.protocol.learning import LearningRequest
from boxmaker.bxcore.protocol.messages import Args, Call, Count, Request
from boxmaker.bxcore.protocol.owner import ListNotes, ListSessions
from boxmaker.bxcore.protocol.records import Edit, Turn
from boxmaker.bxcore.protocol.views import Identity


class Pulled(Struct):
    records: list[Edit | Turn]
    cursor: int  # the `after` of the next pull
    head: int  # the latest `seq`


class Pull(Call[Pulled], tag="pull"):
    """Asks for the turns and edits committed after a cursor."""

    after: Count
    limit: Count = 200
    wait: float = 0  # seconds to wait for one, if there is none yet


class Fetch(Call[list[Edit | Turn]], tag="fetch"):  # as they stand now; unknown ones are left out
    seqs: list[int]


class FetchTurns(Call[list[Turn]], tag="turns"):  # those that the log lacks are left out
    session: str
    first: int
    last: int


class ShowIdentity(Call[Identity], tag="identity"):
    pass


class JobWrite(Request, tag="job-write"):
    """This is a write by the session `job:NAME`."""

    job: str
    args: Args
    promotes: list[str] = []  # the notes that it draws on; their labels are checked again at the commit
    review: bool = False
    key: str | None = None


PeerRequest = Pull | Fetch | FetchTurns | ShowIdentity | JobWrite | ListNotes | ListSessions | LearningRequest
