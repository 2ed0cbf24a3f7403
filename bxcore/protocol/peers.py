"""What the other workers ask the memory worker, on `workers.sock`. Comments name the reply's `data`."""

from msgspec import Struct

from boxmaker.bxcore.protocol.messages import Args, Request
from boxmaker.bxcore.protocol.owner import Count, ListNotes, ListSessions
from boxmaker.bxcore.protocol.records import Edit, Turn


class Pull(Request, tag="pull"):  # Pulled
    """The turns and edits committed after a cursor."""

    after: Count
    limit: Count = 200
    wait: float = 0  # seconds to wait for one, if there is none yet


class Pulled(Struct):
    records: list[Edit | Turn]
    cursor: int  # the `after` of the next pull
    head: int  # the latest `seq`


class Fetch(Request, tag="fetch"):  # list[Edit | Turn], as they stand now; unknown ones are left out
    seqs: list[int]


class FetchTurns(Request, tag="turns"):  # list[Turn]; those that the log lacks are left out
    session: str
    first: int
    last: int


class ShowIdentity(Request, tag="identity"):  # Identity
    pass


class JobWrite(Request, tag="job-write"):
    """A write by the session `job:NAME`."""

    job: str
    args: Args
    promotes: list[str] = []  # the notes that it draws on; their labels are checked again at the commit
    review: bool = False
    key: str | None = None


PeerRequest = Pull | Fetch | FetchTurns | ShowIdentity | JobWrite | ListNotes | ListSessions
