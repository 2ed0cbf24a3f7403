"""Runs an import from start to end: read, check, send, count."""

from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace
from rich.console import Console
from rich.progress import Progress, TextColumn, TimeElapsedColumn

from boxmaker.bxcore import Client
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.messages import LONGEST_TEXT, Reply
from boxmaker.bxcore.text import shortened
from boxmaker.bxctl.capture.turns import clipped
from boxmaker.bxctl.importing.items import ImportItem, ImportRun, LeftOut
from boxmaker.bxctl.importing.sources import findings_at
from boxmaker.bxctl.importing.stored import StoredNotes, StoredTurns
from boxmaker.bxctl.link.admin import ask, start_service
from boxmaker.bxctl.link.outbox import Outbox
from boxmaker.workers.memory import sanitizer

# Any other failure would meet the next item too.
ITEM_FAULTS = (Code.REFUSED, Code.TOO_LARGE, Code.BAD_REQUEST)
KNOWN = Reply(ok=True, text="", repeat=True)
MOST_SAMPLES, SAMPLE_LENGTH = 5, 200  # of each kind, and at most two of one file; characters


class Problem(Struct):
    place: str
    outcome: str
    cause: str


class ImportSample(Struct):
    place: str
    kind: str  # entry, note or turn
    project: str | None
    time: str | None
    untrusted: bool
    text: str


class Report(Struct):
    """Every item is counted in one of `kept`, `flagged`, `refused` and `known`."""

    source: str
    dry_run: bool
    kept: int = 0
    flagged: int = 0
    refused: int = 0
    known: int = 0
    staged: int = 0  # of those kept
    untrusted: int = 0  # of those kept
    problems: list[Problem] = []
    remarks: list[str] = []
    batch: str | None = None  # the name by which it is taken back, if it stored anything
    projects: dict[str, dict[str, int]] = {}  # how many of each kind were stored; "" stands for no project
    left_out: list[LeftOut] = []
    samples: list[ImportSample] = []


def run_import(paths: list[Path], run: ImportRun, *, dry_run: bool) -> Report:
    """Imports the paths, and leaves in `run.faults` the files that could not be read."""
    report = Report("", dry_run)
    counter = TextColumn(("checking" if dry_run else "importing") + " {task.completed}")
    progress = Progress(counter, TimeElapsedColumn(), console=Console(stderr=True))
    task = progress.add_task("", total=None)
    with run.link.client() as client:
        importer = Importer(report, run, client)
        try:
            for found in findings_at(paths, run):
                if isinstance(found, ImportItem):
                    importer.take(found)
                    progress.start()
                    progress.advance(task)
                elif isinstance(found, LeftOut):
                    report.left_out.append(found)
                elif not dry_run:
                    run.remarks.append(found(importer.service) or "")
        finally:
            if progress.live.is_started:
                progress.stop()
    report.source = ",".join(run.kinds)
    report.remarks = list(dict.fromkeys(filter(None, run.remarks)))
    return report


class Importer:
    def __init__(self, report: Report, run: ImportRun, client: Client) -> None:
        self._report, self._link, self._batch, self._client = report, run.link, run.batch, client
        self._notes, self._turns = StoredNotes(), StoredTurns()
        self._taken: dict[tuple[str, str], str | None] = {}  # with a note's id
        self._explained: set[str] = set()  # the sessions whose cause has been sent

    @cached_property
    def service(self) -> Client:
        """Starts the service, only once there is something to store."""
        start_service(self._link)
        Outbox(self._link).deliver()
        return self._client

    def take(self, item: ImportItem) -> None:
        report, is_turn = self._report, item.kind == "turn"
        texts = [sanitizer.as_shown(text) if is_turn else text for text in item.texts]
        verdicts = [sanitizer.verdict(text) for text in texts]
        rule = next((verdict.rule for verdict in verdicts if verdict.rule), None)
        if not is_turn and verdicts[0].outcome == "refused":
            return self._refuse(item, f"it breaks the rule {rule}")
        if not is_turn and len(texts[0]) > LONGEST_TEXT:
            return self._refuse(item, f"it is longer than {LONGEST_TEXT} characters")
        rule = None if item.put_back else rule
        if is_turn and rule:
            # The service masks a turn's secrets but applies no flag rule to it.
            item.request["untrusted"] = True
            item.request["from_owner"] &= verdicts[0].outcome == "clean"
            item.cause = item.cause or f"an imported turn met the rule {rule}"
        identity = (item.request["session"], item.request["key"])
        is_new = identity not in self._taken
        item.note = self._taken.setdefault(identity)
        if is_new and not report.dry_run:
            reply = self._store(item)
            if not reply.ok and reply.code in ITEM_FAULTS:
                return self._refuse(item, reply.text)
            if not reply.ok:
                cause = f"{item.place}: {reply.text}; run the import again to go on from here"
                raise Failure(Code.FAILED, cause)
            item.note = self._taken[identity] = reply.note
            is_new = not reply.repeat and bool(reply.edit or reply.pending or reply.turn)
            report.staged += is_new and bool(reply.pending)
            report.batch = self._batch if is_new else report.batch
        if is_new:
            self._count(item, rule)
        else:
            report.known += 1
        return None

    def _store(self, item: ImportItem) -> Reply:
        service, is_owner = self.service, not self._link.foreign  # only the owner may list what is stored
        is_from_file = is_owner and item.kind == "note" and not item.put_back
        if is_from_file and ((id := self._notes.find(item)) or self._notes.is_forgotten(item)):
            return replace(KNOWN, note=id)
        request: dict[str, Any] = item.request | {"imported": True, "batch": self._batch}
        if is_owner and item.kind == "turn" and self._turns.claim(request["session"], *item.texts):
            if request["untrusted"] and not item.put_back:  # the transcript may show more than the hooks saw
                service.request({"op": "mark", "session": request["session"], "untrusted": True})
            return KNOWN
        if item.put_back:
            try:
                return ask(replace(item.put_back, batch=self._batch))
            except Failure as failure:
                return wire.failed(failure)
        request |= {side: clipped(request[side]) for side in ("user", "reply") if request.get(side)}
        reply = service.request(request)
        if item.cause and reply.ok and not reply.repeat and request["session"] not in self._explained:
            self._explained.add(request["session"])
            service.request({"op": "mark", "session": request["session"], "cause": item.cause[:10_000]})
        return reply

    def _count(self, item: ImportItem, rule: str | None) -> None:
        report, request, kind = self._report, item.request, item.kind
        if rule:
            report.flagged += 1
            report.problems.append(Problem(item.place, "flagged", f"kept as untrusted by the rule {rule}"))
        else:
            report.kept += 1
            report.untrusted += request.get("untrusted", False)
        counts = report.projects.setdefault(request.get("project") or "", {})
        counts[kind] = counts.get(kind, 0) + 1
        files = [sample.place.rpartition(":")[0] for sample in report.samples if sample.kind == kind]
        if len(files) < MOST_SAMPLES and files.count(item.place.rpartition(":")[0]) < 2:
            shown = shortened(sanitizer.mask(" → ".join(filter(None, item.texts))), SAMPLE_LENGTH)
            untrusted = bool(rule or request.get("untrusted"))
            report.samples.append(
                ImportSample(item.place, kind, request.get("project"), request.get("time"), untrusted, shown)
            )

    def _refuse(self, item: ImportItem, cause: str) -> None:
        self._report.refused += 1
        self._report.problems.append(Problem(item.place, "refused", cause))
