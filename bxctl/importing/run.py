"""Runs an import from start to end: read, check, send, count."""

import os
import sys
import time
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
from boxmaker.bxctl.importing.items import Finding, ImportItem, ImportRun, LeftOut, SideRequest, WholeFile
from boxmaker.bxctl.importing.sources import findings_at
from boxmaker.bxctl.importing.stored import StoredNotes, StoredTurns
from boxmaker.bxctl.link.admin import ask
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.link.launch import ensure_service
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
    """Files that could not be read are left in `run.faults`."""
    report = Report("", dry_run)
    counter = TextColumn(("checking" if dry_run else "importing") + " {task.completed}")
    progress = Progress(counter, TimeElapsedColumn(), console=Console(stderr=True))
    task = progress.add_task("", total=None)
    with run.link.client() as client:
        importer = Importer(report, run.link, client)
        try:
            for finding in findings_at(paths, run):
                importer.take(finding)
                if isinstance(finding, ImportItem):
                    progress.start()
                    progress.advance(task)
        finally:
            if progress.live.is_started:
                progress.stop()
    report.source = ",".join(run.kinds)
    report.remarks = list(dict.fromkeys(report.remarks))
    return report


class Importer:
    def __init__(self, report: Report, link: Link, client: Client) -> None:
        self._report, self._link, self._client = report, link, client
        self._batch = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
        self._notes, self._turns = StoredNotes(), StoredTurns()
        self._taken: dict[tuple[str, str], str | None] = {}  # with a note's id
        self._explained: set[str] = set()  # the sessions whose cause has been sent

    @cached_property
    def _service(self) -> Client:
        """Starts the service, only once there is something to store."""
        if ensure_service(self._link):
            print(f"started memoryd on {self._link.home.root}; it goes on running", file=sys.stderr)
        Outbox(self._link).deliver()
        return self._client

    def take(self, finding: Finding | None) -> None:
        if isinstance(finding, ImportItem):
            self._take_item(finding)
        elif isinstance(finding, SideRequest):
            self.take(None if self._report.dry_run else finding.run(self._service))
        elif isinstance(finding, WholeFile) and not self._report.dry_run:
            reply = self._service.request(finding.request() | {"batch": self._batch})
            self.take(reply.text and f"{finding.path}: {reply.text}")
        elif isinstance(finding, LeftOut):
            self._report.left_out.append(finding)
        elif finding and isinstance(finding, str):
            self._report.remarks.append(finding)

    def _take_item(self, item: ImportItem) -> None:
        report = self._report
        texts = [sanitizer.as_shown(text) if item.is_turn else text for text in item.texts]
        verdicts = [sanitizer.verdict(text) for text in texts]
        rule = next((verdict.rule for verdict in verdicts if verdict.rule), None)
        if not item.is_turn and verdicts[0].outcome == "refused":
            return self._refuse(item, f"it breaks the rule {rule}")
        if not item.is_turn and len(texts[0]) > LONGEST_TEXT:
            return self._refuse(item, f"it is longer than {LONGEST_TEXT} characters")
        rule = None if item.labelled else rule
        if item.is_turn and rule:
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
                raise Failure(
                    Code.FAILED, f"{item.place}: {reply.text}; run the import again to go on from here"
                )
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
        service = self._service
        is_from_file = item.kind == "note" and not (item.labelled or self._link.foreign)
        if is_from_file and ((id := self._notes.find(item)) or self._notes.is_forgotten(item)):
            return replace(KNOWN, note=id)
        request: dict[str, Any] = item.request | {"imported": True, "batch": self._batch}
        if item.is_turn and not self._link.foreign and self._turns.claim(request["session"], *item.texts):
            if request["untrusted"] and not item.labelled:  # the transcript may show more than the hooks saw
                service.request({"op": "mark", "session": request["session"], "untrusted": True})
            return KNOWN
        if item.put_back:
            try:
                return ask(replace(item.put_back, batch=self._batch))
            except Failure as failure:
                return wire.failed(failure)
        reply = service.request(
            request | {side: clipped(request[side]) for side in ("user", "reply") if request.get(side)}
        )
        if item.cause and reply.ok and not reply.repeat and request["session"] not in self._explained:
            self._explained.add(request["session"])
            service.request({"op": "mark", "session": request["session"], "cause": item.cause[:10_000]})
        return reply

    def _count(self, item: ImportItem, rule: str | None) -> None:
        report, request = self._report, item.request
        if rule:
            report.flagged += 1
            report.problems.append(Problem(item.place, "flagged", f"kept as untrusted by the rule {rule}"))
        else:
            report.kept += 1
            report.untrusted += request.get("untrusted", False)
        kind = item.kind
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
