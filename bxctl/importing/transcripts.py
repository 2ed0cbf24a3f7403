"""Reads the hosts' own records of past conversations, as their adapters read them."""

from pathlib import Path

from boxmaker.bxcore import text
from boxmaker.bxcore.errors import Failure, explain
from boxmaker.bxctl.capture.logs import SessionLog
from boxmaker.bxctl.hosts.registry import logs_at
from boxmaker.bxctl.importing import places
from boxmaker.bxctl.importing.items import Findings, ImportItem, ImportRun, LeftOut
from boxmaker.bxctl.link.off_record import OffRecord
from boxmaker.bxctl.link.outbox import Outbox
from boxmaker.bxctl.sessions.assembly import PastConversation, Taints
from boxmaker.bxctl.sessions.state import SessionState


def is_transcript(path: Path) -> bool:
    return path.is_file() and any(logs_at(path))


def read_transcripts(paths: list[Path], run: ImportRun) -> Findings:
    """Reads all transcripts at once, since a fork or a subagent in one decides the labels of another."""
    conversations: list[PastConversation] = []
    hosts: dict[SessionLog, str] = {}
    for path in paths:
        hosts |= (logs := {log: host for host, log in logs_at(path)})
        new = {file for file in {log.path for log in logs} if run.is_new(file)}
        for log in (log for log in logs if log.path in new):
            try:
                state = SessionState(Outbox(run.link), log.session)
                conversations.append(PastConversation(log, run.policy, trusts_scripts=state.trusts_scripts))
            except OSError as error:
                yield LeftOut(str(log.path), explain(error))
            if (broken := log.broken_lines) and len(broken) == log.line:
                run.faults.append(f"{log.path} has no line of a Claude Code transcript or another host's")
            if broken:
                lines = text.count(len(broken), "line")
                run.remarks.append(f"{log.path}:{broken[0]}: passed over {lines} that could not be read")
    taints, off_record = Taints(conversations), OffRecord(run.link.home)
    for each in conversations:
        if each.has_private or any(map(off_record.may_repeat, [each.session, *each.parents])):
            taints.private.add(each.session)
    for each in conversations:
        try:
            yield from _turns(each, hosts[each.log], taints, run)
        except Failure as barred:
            yield LeftOut(str(each.log.path), barred.text)


def _turns(past: PastConversation, host: str, taints: Taints, run: ImportRun) -> Findings:
    place, turns = str(past.log.path), list(taints.turns_of(past))
    if not turns:
        return
    folders = list(map(Path, past.folders))
    fallback = places.project_of_work(folders, next(iter(folders), None), run)
    if past.rewound:
        yield LeftOut(f"{place} ({past.rewound} of them)", "turns that were rewound")
    waiting = SessionState(Outbox(run.link), past.session).turn
    off = set(filter(OffRecord(run.link.home).was_off, {request["session"] for _, request, _ in turns}))
    if past.session in off:
        yield LeftOut(place, "a session that ran under BOXMAKER_OFF")
    for line, request, cause in turns:
        if request["session"] in off:
            continue
        if request["session"] != past.session and request["session"] in taints.at_hand:
            continue  # a fork's copy of a turn that comes with the parent
        if waiting and request["key"] == waiting["key"] and request is turns[-1][1]:
            continue  # still under way: the hook will store it with its whole reply
        placed = {"project": request["project"] or fallback, "untrusted": bool(cause), "host": host}
        yield ImportItem(f"{place}:{line}", {**request, **placed}, cause=cause)
