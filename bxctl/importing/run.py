"""An import from start to end: read, check, send, count."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec import Struct
from rich.console import Console
from rich.progress import track

from boxmaker.bxcore import Client
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.messages import LONGEST_TEXT
from boxmaker.bxcore.text import encodable
from boxmaker.bxctl.hosts.launch import ensure_service
from boxmaker.bxctl.hosts.link import Link
from boxmaker.bxctl.hosts.outbox import Outbox
from boxmaker.bxctl.importing.sources import ImportItem, read_source
from boxmaker.workers.memory import sanitizer

ITEM_FAULTS = (
    Code.REFUSED,
    Code.TOO_LARGE,
    Code.BAD_REQUEST,
)  # any other failure would meet the next item too


class Problem(Struct):
    place: str
    outcome: str
    cause: str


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


def run_import(path: Path, link: Link, *, dry_run: bool) -> Report:
    outbox = Outbox(link)
    source = read_source(path, outbox, _progress)
    report = Report(source.kind, dry_run, remarks=source.remarks)
    if source.items and not dry_run:
        if ensure_service(link):
            print(f"started memoryd on {link.home.root}; it goes on running", file=sys.stderr)
        outbox.deliver()
    with Client(socket=link.socket) as client:
        importer = Importer(report, None if dry_run else client)
        for item in _progress(source.items, "checking" if dry_run else "importing"):
            importer.take(item)
    return report


class Importer:
    def __init__(self, report: Report, client: Client | None) -> None:
        self._report = report
        self._client = client
        self._taken: set[tuple[str, str]] = set()

    def take(self, item: ImportItem) -> None:
        verdicts = [sanitizer.verdict(encodable(text)) for text in item.texts]
        rule = next((verdict.rule for verdict in verdicts if verdict.rule), None)
        request: dict[str, Any] = item.request | {"imported": True}
        if not item.is_turn and verdicts[0].outcome == "refused":
            return self._refuse(item, f"it breaks the rule {rule}")
        if not item.is_turn and len(item.texts[0]) > LONGEST_TEXT:
            return self._refuse(item, f"it is longer than {LONGEST_TEXT} characters")
        if item.is_turn and rule:
            # The service masks a turn's secrets but applies no flag rule to it.
            request["untrusted"] = True
            request["from_owner"] &= verdicts[0].outcome == "clean"
        identity = (request["session"], request["key"])
        is_new = identity not in self._taken
        self._taken.add(identity)
        if self._client and is_new:
            reply = self._client.request(request)
            if not reply.ok and reply.code in ITEM_FAULTS:
                return self._refuse(item, reply.text)
            if not reply.ok:
                raise Failure(
                    Code.FAILED, f"{item.place}: {reply.text}; run the import again to go on from here"
                )
            is_new = not reply.repeat and bool(reply.edit or reply.pending or reply.turn)
            self._report.staged += is_new and bool(reply.pending)
        if not is_new:
            self._report.known += 1
        elif rule:
            self._report.flagged += 1
            self._report.problems.append(
                Problem(item.place, "flagged", f"kept as untrusted by the rule {rule}")
            )
        else:
            self._report.kept += 1
            self._report.untrusted += request.get("untrusted", False)
        return None

    def _refuse(self, item: ImportItem, cause: str) -> None:
        self._report.refused += 1
        self._report.problems.append(Problem(item.place, "refused", cause))


def _progress(steps: list[Any], doing: str) -> Iterable[Any]:
    return track(steps, f"{doing} {len(steps)}", console=Console(stderr=True), disable=not steps)
