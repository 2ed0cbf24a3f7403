"""Reads what `bxctl export` wrote. Only the word `trusted` among its labels makes a text trusted."""

import math
import sys
from collections import Counter
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import msgspec

from boxmaker.bxcore import Client, durable, text
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.owner import ListSessions, PutBack, QuarantineSession
from boxmaker.bxctl.capture import turns
from boxmaker.bxctl.exporting.layout import README, ExportSection, is_exported, sections
from boxmaker.bxctl.importing import items
from boxmaker.bxctl.importing.items import Findings, ImportItem, ImportRun, LeftOut, SideRequest, opening_of
from boxmaker.bxctl.link.admin import ask, fetch
from boxmaker.bxctl.link.connection import session_id
from boxmaker.bxctl.link.off_record import OffRecord

OWNERS_LABELS = ("pinned", "quarantined", "key", "from", "again", "kind", "meant")
NOT_CARRIED = "an export has no journal or counts of recalls, and untrusted notes come up for review again"
_Deferred = list[tuple[float, ImportItem | SideRequest]]  # each with its place in the order


def is_export(path: Path) -> bool:
    """Tells whether a path is an export, any folder of one, or a file of one wherever that lies."""
    if path.is_dir():
        return _is_in_an_export(path)
    return path.suffix.lower() == ".md" and is_exported(opening_of(path))


def _is_in_an_export(path: Path) -> bool:
    tops = (top for top in (path.resolve(), *path.resolve().parents) if (top / "block").is_dir())
    return any(is_exported(opening_of(top / README)) for top in tops)


def read_export(path: Path, run: ImportRun) -> Findings:
    if run.link.foreign:
        raise Failure(Code.NOT_ALLOWED, f"{path} is an export, which only the service's owner can import")
    written: _Deferred = []
    paths = sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
    yield from run.each(partial(_read_file, written), paths)
    # Notes in their old order, then entries: each after what it rests on. And after the quarantines, which
    # would take back the owner's trust in single notes. The forgotten keys come last, and bar none of these.
    yield from (item for _, item in sorted(written, key=lambda pair: pair[0]))


def _read_file(written: _Deferred, file: Path, run: ImportRun) -> Findings:
    if not is_export(file):
        yield LeftOut(str(file), "a file that `bxctl export` did not write")
        return
    if not run.is_new(file):
        return
    found = list(sections(text.read_text(file), str(file)))
    if not _is_in_an_export(file):  # it may be any repository's CLAUDE.md that poses as one
        run.remarks.append(f"{file} lies outside an export's folder, so nothing in it is trusted")
        found = [_distrusted(section) for section in found]
    section = ExportSection("")
    try:
        if found and found[0].kind == "session":
            section = found[0]
            yield from _conversation(file, section, [each for each in found if each.kind == "turn"])
            found = [each for each in found[1:] if each.kind != "turn"]
        for section in found:
            place = f"{file}:{section.line}"
            if section.kind == "note":
                written.append((int(section.labels.get("number", 0)), _note(place, section)))
            elif section.kind == "entry" and (rule := section.labels.get("breaks")):
                yield LeftOut(place, f"an entry that the rule {rule} kept out of the block")
            elif section.kind == "entry" and not _is_untrusted(section):
                written.append((sys.maxsize, _entry(place, section)))
            elif section.kind == "soul" and not _is_untrusted(section):
                yield partial(_put_soul_back, section.text(), place, run.link.home.memory / "soul.md")
            elif section.kind == "about":
                written.append((math.inf, partial(_keep_out, section, OffRecord(run.link.home))))
            else:
                yield LeftOut(place, "a section that is not trusted, or has lost its heading or its session")
    except (KeyError, ValueError) as error:
        cause = f"{file}:{section.line}: a label is missing or wrong: {error}"
        raise Failure(Code.BAD_REQUEST, cause) from None


def _distrusted(section: ExportSection) -> ExportSection:
    labels = {name: value for name, value in section.labels.items() if name not in OWNERS_LABELS}
    kept = [] if section.kind == "about" else section.texts
    texts = [("User" if name == "Owner" else name, words) for name, words in kept]
    return ExportSection(section.kind, labels | {"untrusted": ""}, texts, section.line)


def _is_untrusted(section: ExportSection) -> bool:
    return "trusted" not in section.labels or "untrusted" in section.labels


def _standing(section: ExportSection) -> dict[str, Any]:
    labels = section.labels
    return {"class": labels["class"], "untrusted": _is_untrusted(section), "project": labels.get("project")}


def _put_back(section: ExportSection, **fields: object) -> PutBack:
    sources, again = (section.labels.get(name, "").split() for name in ("from", "again"))
    return msgspec.convert({"batch": "none", "sources": sources, "again": again, **fields}, PutBack)


def _entry(place: str, section: ExportSection) -> ImportItem:
    item = items.entry_item(place, "", section.labels["file"], section.text())
    item.put_back = _put_back(section, entry=item.request["args"], key=section.labels.get("key"))
    return item


def _note(place: str, section: ExportSection) -> ImportItem:
    labels, words = section.labels, section.text()
    how = next((how for how in ("moved", "dropped") if how in labels), "noted")
    common = _standing(section) | {"session": labels["session"], "time": labels["time"].strip("-")}
    own = {"how": how, "source": labels.get(how), "supersedes": labels.get("supersedes")}
    note = common | own | {"id": "", "text": words, "pinned": "pinned" in labels, "kind": labels.get("kind")}
    note["also_supersedes"] = labels.get("also-supersedes", "").split()
    args = {"action": "note", "text": words}
    request = common | {"op": "memory", "key": items.key_of(common["time"], words), "args": args}
    file = labels.get("meant")
    meant = {"note": "", "file": file, "old": section.text("Replacing") or None} if file else None
    put_back = _put_back(section, note=note, withdrawn="withdrawn" in labels, meant=meant)
    return ImportItem(place, request, put_back=put_back)


def _conversation(file: Path, head: ExportSection, its_turns: list[ExportSection]) -> Findings:
    """Labels only rise, so each turn is sent with those that it had, and the session's own come last."""
    session = head.labels["id"]
    mark = {"op": "mark", "session": session}
    if "quarantined" in head.labels:
        yield partial(_mark, mark | _standing(its_turns[0] if its_turns else head), quarantine=True)
    counts, rewound = Counter[str](), list[str]()
    while its_turns and "rewound" in its_turns[-1].labels:  # only a later turn can say so
        yield LeftOut(f"{file}:{its_turns.pop().line}", "a turn that was rewound")
    for section in its_turns:
        user = section.text("Owner") or section.text("User")
        counts[digest := turns.fingerprint(user)] += 1
        request: dict[str, Any] = _standing(section) | {
            "op": "turn",
            "session": session,
            "time": section.labels["time"],
            "user": user,
            "from_owner": bool(section.all("Owner")),
            "reply": section.text("Reply") or None,
            "speaker": section.text("Speaker") or None,
            "files": section.all("Changed"),
            "branch": section.text("Branch") or None,
            "host": section.text("Host") or None,
        }
        # An earlier release wrote no key, so it is taken to be that of the hooks.
        hooks_key = turns.stored_key(turns.key_of(digest, counts[digest]), request["reply"] or user)
        request["key"] = section.labels.get("key") or text.digest(session, hooks_key, length=24)
        request["rewinds"] = rewound
        rewound = [request["key"]] if "rewound" in section.labels else []
        yield ImportItem(f"{file}:{section.line}", request, put_back=_put_back(section, turn=request))
    for cause in head.all("Read") or [""]:
        yield partial(_mark, mark | _standing(head) | {"cause": cause or None})


def _keep_out(about: ExportSection, off_record: OffRecord, _: Client) -> str:
    ask(PutBack("none", forgotten=about.text("Forgotten").split()))
    for session in about.text("Off").split():
        off_record.add(session_id(session), "off")
    return NOT_CARRIED


def _mark(request: dict[str, Any], client: Client, *, quarantine: bool = False) -> str | None:
    session, reply = request["session"], client.request(request)
    if reply.ok and quarantine and not fetch(ListSessions(ids=[session]))[0].quarantined:
        fetch(QuarantineSession(session))
    return None if reply.ok else f"the labels of the session {session} were not set: {reply.text}"


def _put_soul_back(soul: str, place: str, path: Path, _: Client) -> str | None:
    present = text.decode(path.read_bytes()).strip() if path.exists() else ""
    if present == soul.strip():
        return None
    if present not in ("", files("boxmaker.config").joinpath("soul.md").read_text("utf-8").strip()):
        return f"{place}: this home has a soul.md of its own, so copy what you want of the exported one"
    durable.replace(path, text.encode(soul))
    return f"the exported soul.md has replaced the starter in {path}; it stays if you take the import back"
