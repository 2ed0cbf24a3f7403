"""This is the one write path. Tools, the owner, jobs, undo and hand edits all end in one commit.

`Store.change` lets the files settle and then runs a plain function, and only that function may commit. So
writes happen one at a time, and none builds on a file that has changed meanwhile.

A record is committed once its line is synced. The Markdown files follow before the next edit is taken, so
only the last edit can ever be unfinished, and `memory/.applied` says whether it is.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from typing import Any, TypeVar, TypeVarTuple

import trio
from msgspec.structs import replace

from boxmaker.bxcore import durable, times
from boxmaker.bxcore.errors import Code, Failure, explain
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.process.log import log, runbook
from boxmaker.bxcore.protocol.messages import IDENTITY_FILES, NOTES, OWNER
from boxmaker.bxcore.protocol.records import HAND_EDIT, AnyRecord, Edit, Erasure, Labelled, Turn
from boxmaker.bxcore.settings import Settings
from boxmaker.workers.memory.rules import lineage
from boxmaker.workers.memory.state.memory import MemoryState
from boxmaker.workers.memory.state.sessions import Session
from boxmaker.workers.memory.store import applying, hand_edits
from boxmaker.workers.memory.store.files import EntriesFile, NotesFile, OwnersFile, Stamp
from boxmaker.workers.memory.store.logs import Logs
from boxmaker.workers.memory.store.recall_log import RecallLog
from boxmaker.workers.memory.store.replay import Replay

INLINE_NOTES = 100_000  # bytes; a larger notes.md is compared in a thread
MARKER_WIDTH = 20
LONGEST_SETTLE_SECONDS = 3  # a file that never rests must not hold writes up for ever
T = TypeVar("T")
Ts = TypeVarTuple("Ts")


class Store:
    def __init__(self, home: Home, settings: Settings) -> None:
        """Read the logs. Nothing is written before `recover`."""
        self.home = home
        self.settings = settings
        self.limits = {"memory.md": settings.memory.memory_limit, "user.md": settings.memory.user_limit}
        self.soul = OwnersFile(home.memory / "soul.md")
        self.identity = {name: EntriesFile(home.memory / name) for name in IDENTITY_FILES}
        self.notes = NotesFile(home.memory / NOTES)
        self.files: list[OwnersFile] = [*self.identity.values(), self.notes]
        self.recalls = RecallLog(home.recalls)
        self.on_commit: Callable[[], object] = lambda: None
        self.state = MemoryState()
        self.withheld: set[str] = set()  # notes changed by a hand edit that could not be journalled yet
        self.doing: str | None = None  # for `status`: a long piece of work, and how far it is
        self.logs = Logs(home)
        self.logs.load(self.state.tell)
        self.replay: Replay | None = None  # made ready by a forget that is about to commit
        self._unfinished: Edit | None = None
        self._comparing = trio.Lock()
        self._compared: tuple[Stamp | None, hand_edits.ChangedNotes] | None = None
        self._marker_synced = True
        self._failing = self._is_changing = False

    def recover(self) -> None:
        """Complete or discard an interrupted write, and journal what was edited while we were away."""
        self.logs.sync()
        for path in (self.home.journal, self.home.session_log, *(file.path for file in self.files)):
            durable.Replacement.discard_leftover(path)
        if not self.home.applied.exists():
            durable.replace(self.home.applied, self._marker())
        elif self._lags(self.home.applied.read_bytes()):
            [self._unfinished] = self.logs.edits([self.state.history.last_edit])
        forgets = self.forgets(but_for=self._unfinished)
        if unscrubbed := list(filter(self.logs.holds_text_of, forgets)):
            self.leave_out(*unscrubbed)
        for file in self.files:
            with suppress(OSError, Failure):
                file.look()
                self._catch_up(file)
        with suppress(OSError):
            self.logs.scrub_nowait()
        self.sync_marker()

    def forgets(self, but_for: Edit | None = None) -> list[Erasure]:
        edits = self.logs.edits(self.state.history.erasures)
        return [edit.erases for edit in edits if edit.erases and edit != but_for]

    def leave_out(self, *erasures: Erasure) -> None:
        """Hides what was forgotten from every reader of the logs, and builds the views again without it."""
        self.logs.unscrubbed += erasures
        replay, self.replay = self.replay or Replay(self.logs), None
        self.state.adopt(replay.finish())

    async def tend(self) -> None:
        """Catch up with every file that has settled. What fails now is reported to whoever next needs it."""
        for file in self.files:
            with suppress(OSError, Failure):
                self.logs.check()
                if not _settles_in([file]):
                    await self.settle([file])
        with suppress(OSError):
            await self.logs.scrub()
        self.sync_marker()

    def sync_marker(self) -> None:
        if not self._marker_synced:
            self._marker_synced = True
            with suppress(OSError):
                durable.sync(self.home.applied)

    async def change(
        self, act: Callable[["Store", *Ts], T], *args: *Ts, files: Sequence[OwnersFile] | None = None
    ) -> T:
        """Call `act` once `files`, by default all, have settled. It may draft and commit."""
        await self.settle(files)
        self._is_changing = True
        try:
            return act(self, *args)
        finally:
            self._is_changing = False

    async def settle(self, files: Sequence[OwnersFile] | None = None) -> None:
        """Wait out an editor, and journal what it did."""
        files, waited = self.files if files is None else files, 0.0
        while (wait := _settles_in(files)) and waited < LONGEST_SETTLE_SECONDS:
            await trio.sleep(wait)
            waited += wait
        notes = self.notes
        if notes in files and notes.changed_at is not None and notes.stamp and notes.stamp[1] > INLINE_NOTES:
            await self._compare_notes()
            _settles_in(files)
        for file in files:
            self._catch_up(file)

    async def _compare_notes(self) -> None:
        async with self._comparing:
            self.finish_last_edit()
            stamp, known = self.notes.stamp, dict(self.state.notes)
            if self.notes.changed_at is not None and not (self._compared and self._compared[0] == stamp):
                await trio.to_thread.run_sync(self.notes.sync)
                changed = await trio.to_thread.run_sync(hand_edits.of_notes, self.notes, known, self.state)
                self._compared = stamp, changed

    def finish_last_edit(self) -> None:
        if edit := self._unfinished:
            with ExitStack() as undo:
                self._finish(edit, applying.steps_for(self, edit, undo, redo=True))
                undo.pop_all()

    def _catch_up(self, file: OwnersFile) -> None:
        """Make the journal and `file`, as last seen, agree."""
        self.finish_last_edit()
        if file.changed_at is not None:
            file.sync()
            self._journal_hand_edit(file)
            file.changed_at = None

    def draft(
        self, session: Session, action: str, key: str | None = None, project: str | None = None
    ) -> Edit:
        """Returns an edit that so far changes nothing. It must be committed before another is drafted."""
        self.finish_last_edit()
        now = times.now()
        return Edit(
            id=self.state.history.next_edit_id(now),
            **session.stamp(now, key, project),
            action=action,
            to=NOTES,
            after_turn=len(session.turns),
            answer="",
            delivery=new_delivery_id(),
            sync=self.settings.honcho is not None,
        )

    def turns_behind(self, ref: lineage.Ref) -> list[Turn]:
        """Lists the turns that a text rests on, the nearest first."""
        return self.logs.turns(seq for seq in self.state.lineage.behind(ref) if isinstance(seq, int))

    def owners_draft(self, action: str, answer: str = "", **fields: Any) -> Edit:
        return replace(self.draft(self.state.sessions.enter(OWNER), action), answer=answer, **fields)

    def save_labels(self, session: Session, cause: str | None = None, repeats: Sequence[int] = ()) -> None:
        if session.labels == session.saved and not (cause or repeats):
            return
        try:
            self._commit(Labelled(**session.stamp(times.now()), cause=cause, repeats=list(repeats)))
        except OSError:
            # Reads go on with a full disk, unless a restart would then forget a danger.
            saved_class, saved_untrusted, _ = session.saved or ("private", False, None)
            became_secret = session.class_ == "secret" and saved_class != "secret"
            if session.untrusted != saved_untrusted or became_secret:
                raise

    def commit(self, record: AnyRecord) -> None:
        """Make `record` durable, and the files follow it. If this raises `OSError`, nothing has changed."""
        assert self._is_changing, "only what `change` calls may commit"
        self._commit(record)

    def _commit(self, record: AnyRecord) -> None:
        try:
            if isinstance(record, Edit):
                self._commit_edit(record)
            else:
                self._append(record)
        except (OSError, Failure) as error:
            if not self._failing:
                cause = explain(error) if isinstance(error, OSError) else str(error)
                pointer = runbook("storage-error")
                log(f"writes are failing: {cause.removesuffix(pointer)}{pointer}")
            self._failing = True
            raise
        if self._failing:
            self._failing = False
            log("writes work again")

    def _append(self, record: AnyRecord) -> None:
        self.logs.append(record)
        self.state.tell(record)
        self.on_commit()

    def _commit_edit(self, edit: Edit) -> None:
        for entry in edit.removed:
            entry.by = self.state.entries.authors.get((entry.file, entry.text))
        lineage.name_sources(edit, self.state.notes)
        with ExitStack() as undo:
            steps = applying.steps_for(self, edit, undo)
            self._append(edit)
            self._unfinished = edit
            self._finish(edit, steps)
            undo.pop_all()

    def _finish(self, edit: Edit, steps: Iterable[Callable[[], None]]) -> None:
        try:
            for step in steps:
                step()
            durable.overwrite(self.home.applied, self._marker())
        except OSError as error:
            raise unfinished(edit.id, error) from None
        self._unfinished, self._marker_synced = None, False

    def _journal_hand_edit(self, file: OwnersFile) -> None:
        edit = self.owners_draft(HAND_EDIT, f"{file.name} was edited by hand", to=file.name)
        for name, identity in self.identity.items():
            if identity is file:
                edit.removed, edit.added = hand_edits.of_entries(name, identity, self.state)
        if file is self.notes:
            (stamp, changed), self._compared = self._compared or (None, None), None
            if not changed or stamp != self.notes.stamp:
                changed = hand_edits.of_notes(self.notes, self.state.notes, self.state)
            edit.notes_removed, edit.notes_added, edit.flag = changed
            self.withheld = {note.id for note in edit.notes_removed}
        if edit.items():
            edit.withdraws = self.state.unsaid_by(edit)
            self._commit(edit)
        self.withheld -= {note.id for note in edit.notes_removed}

    def _lags(self, marker: bytes) -> bool:
        """Tells whether the last edit is unfinished. A marker that is ahead belongs to a newer journal."""
        return self.state.history.last_edit > (int(marker) if marker.strip().isdigit() else 0)

    def _marker(self) -> bytes:
        return f"{self.state.history.last_edit:{MARKER_WIDTH}}\n".encode()


def _settles_in(files: Sequence[OwnersFile]) -> float:
    for file in files:
        file.look()
    return max((file.settles_in() for file in files), default=0)


def unfinished(edit: str, error: OSError) -> Failure:
    cause = f"edit {edit} is journalled, and will be completed once this is mended: {explain(error)}"
    return Failure(Code.STORAGE, cause + runbook("storage-error"))


def new_delivery_id() -> str:
    return os.urandom(12).hex()
