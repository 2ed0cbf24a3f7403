"""Jobs and tiers: their requests on `admin.sock`, and their data."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from boxmaker.bxcore.protocol.binding import Bound
from boxmaker.bxcore.protocol.messages import Call, Class, IdentityFile, Listing, Name
from boxmaker.bxcore.settings import Positive, Table, Url

Days = Annotated[int, Meta(gt=0, le=36500)]
Seconds = Annotated[float, Meta(gt=0, le=86400)]


class JobResult(Struct):
    time: str
    ok: bool
    summary: str


class JobView(Struct, kw_only=True):
    name: str
    schedule: str | None = None
    worker: str | None = None
    task: str | None = None
    running: bool = False
    next_run: str | None = None
    last_result: JobResult | None = None
    error: str | None = None  # what is wrong with its file


class JobStep(Struct, kw_only=True):
    """This is one thing that a run did, or considered and left."""

    action: str
    file: IdentityFile | Literal["notes.md"]
    text: str
    reason: str
    note: str | None = None  # the id of the note that it concerns
    outcome: str | None = None  # the memory worker's answer; none in a dry run


class JobReport(Struct, kw_only=True):
    ok: bool = True
    summary: str  # logged and kept, so it never holds a stored text
    steps: list[JobStep] = []
    is_idle: bool = False  # there was nothing to do, which is not worth a line in the log
    left: int = 0  # sessions that are still to be learnt from

    @property
    def effects(self) -> list[str]:
        return [f"{step.action} ({step.file}): {step.text}" for step in self.steps if step.action != "skip"]


class ModelOptions(Table):
    """This names a model: one behind an OpenAI-compatible `url`, or that of an agent `host`."""

    url: Url | None = None
    host: Literal["claude-code", "codex"] | None = None
    name: Name | None = None
    key_file: str | None = None
    extra: dict[str, Any] = {}  # more fields for each request to a server
    environment: dict[str, str] = {}  # for a host, which the service's own may not be enough to find
    max_characters: Annotated[int, Meta(ge=6000)] = 12_000  # Ollama cuts a longer request in silence
    timeout_seconds: Seconds = 120

    def __post_init__(self) -> None:
        if bool(self.url) == bool(self.host) or (self.url and not self.name):
            raise ValueError("give either a `url` and a `name`, or a `host`")


class LearnOptions(Table):
    """This is the `[options]` of a job whose task is `learn`."""

    model: ModelOptions
    daily_characters: Positive = 150_000
    quiet_minutes: Positive = 60
    recent_days: Days = 7


class Spend(Struct):
    """This is what learning has asked of its model on one day."""

    calls: int = 0
    characters: int = 0  # sent and received
    caught_up: int = 0  # those of the characters that the owner agreed to beyond the cap
    failures: int = 0


class TierOptions(Table):
    """This is the `[options]` of a job whose task is `tier`."""

    min_hits: Positive = 3
    min_days: Positive = 2
    window_days: Days = 60
    top_results: Positive = 3
    max_promotions: Annotated[int, Meta(ge=0)] = 3
    max_characters: Positive = 1000
    grace_days: Annotated[int, Meta(ge=0, le=36500)] = 30
    model: ModelOptions | None = None


class TierRow(Struct, tag_field="tier", kw_only=True):
    """This is an item of `bxctl memory tiers`."""

    text: str
    hits: int = 0
    last: str | None = None

    def _under(self, name: str, *labels: str) -> str:
        heading = "  ".join([name, f"hits {self.hits}", f"last {self.last or '-'}", *labels])
        return "\n  ".join([heading, *self.text.split("\n")])


class IdentityRow(TierRow, tag="identity", kw_only=True):
    file: IdentityFile

    def render(self) -> str:
        return self._under(f"identity  {self.file}")


class NoteRow(TierRow, tag="note", kw_only=True):
    id: str
    how: Literal["noted", "moved", "dropped"]
    session: str
    class_: Class = field(name="class")
    untrusted: bool
    superseded: bool = False

    def render(self) -> str:
        trust = "untrusted" if self.untrusted else "trusted"
        return self._under(f"note  session {self.session}", self.class_, trust)


class ListJobs(Call[list[JobView]], tag="jobs"):
    pass


class RunJob(Bound[JobReport], tag="job-run"):
    name: str
    dry_run: bool = False
    catch_up: bool = False  # learn from all history, and past the daily cap


class PerformJob(Call[JobReport], tag="job-perform"):
    """Goes from the supervisor to the worker that a job's file names."""

    run: RunJob
    task: str
    options: Any
    is_scheduled: bool


class ListTiers(Listing[list[IdentityRow | NoteRow]], tag="tiers"):
    pass
