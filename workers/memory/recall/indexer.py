"""Keeps the word index level with the store, and starts it again when it is void or broken."""

import math
import os
import shutil
from pathlib import Path

import trio
from msgspec.structs import replace

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.process.log import log, runbook
from boxmaker.bxcore.protocol.messages import Class
from boxmaker.workers.memory.recall.documents import Documents
from boxmaker.workers.memory.recall.index import VERSION, Broken, Progress, Snapshot, WordIndex
from boxmaker.workers.memory.recall.interface import Document, Ref

LULL = 0.25  # seconds without a write, after which background work may start
BATCH = 4000  # commits; a burst of writes is indexed this often even without a lull
BATCH_CHARACTERS = 2_000_000
SLICE = 32  # commits read from the store at once: a write waits for one slice at most
MOST_FRESH, FRESH_CHARACTERS = 32, 150_000  # that a search reads for itself, and does not wait for
SHORT_REBUILD = 5.0  # seconds that a search waits for a rebuild that has at most one batch to go
STORE_RETRY = 5.0  # seconds between tries of a store that cannot be read
DISK_RETRY = 60.0  # and of a disk that failed


async def wait_for_lull(source: Documents, or_until: float = math.inf) -> None:
    seen = -1
    while seen != source.head and source.head < or_until:
        seen = source.head
        await trio.sleep(LULL)


class Indexer:
    """After one fault the index is rebuilt on disk. If that fails too, it is kept in memory for a while."""

    def __init__(self, root: Path, source: Documents, max_class: Class) -> None:
        self._root = root
        self._folder = root / "words"
        self._source = source
        self._max_class = max_class
        self._index: WordIndex
        self._lock = trio.Lock()
        self._built = trio.Event()  # unset during a rebuild, and the catching up after a start
        self._waiting = trio.CancelScope()  # for a write; a rebuild ends the wait
        self._disk_worked = False
        self._retry_at = 0.0
        self.problem: str | None = None

    @property
    def progress(self) -> Progress:
        return self._index.progress

    @property
    def snapshot(self) -> Snapshot:
        return self._index.snapshot

    @property
    def behind(self) -> int:
        return max(0, self._source.head - self.progress.cursor)

    @property
    def is_built(self) -> bool:
        return self._built.is_set()

    async def open(self) -> None:
        try:
            self._index = await trio.to_thread.run_sync(WordIndex, self._folder)
        except Broken as error:
            if self._folder.exists():
                log(f"the index is being rebuilt: {error}{runbook('index-rebuilt')}")
            await self._start_again()
        else:
            self._disk_worked = True
            if self._is_void():
                await self._start_again()
        if not self.behind:
            self._built.set()

    async def follow(self) -> None:
        is_logged = False
        while True:
            if self.is_built:
                with trio.CancelScope() as self._waiting:
                    await self._source.wait_past(self.progress.cursor)
                    await wait_for_lull(self._source, or_until=self.progress.cursor + BATCH)
            try:
                await self._advance()
                is_logged = False
            except (OSError, Failure):
                if not is_logged:
                    log(f"the index waits: a note or a turn cannot be read{runbook('storage-error')}")
                is_logged = True
                await trio.sleep(STORE_RETRY)

    async def current(self) -> tuple[Snapshot, list[Document]]:
        """Gives the index, and the few texts that it lacks. A commit costs more than reading those.

        Together they are all that is stored, unless a long rebuild is going on.
        """
        wanted = self._source.head
        deadline = trio.current_time() + SHORT_REBUILD
        if not self._lock.locked() and not self._index.is_untouched():
            await self._advance(wanted)
        while self.progress.cursor < wanted or not self.is_built:
            if self.is_built:
                if (fresh := self._fresh()) is not None:
                    return self.snapshot, fresh
                await self._advance(wanted)
            elif self.behind > BATCH or trio.current_time() >= deadline:
                break
            else:
                with trio.move_on_at(deadline):
                    await self._built.wait()
        return self.snapshot, []

    async def report(self, snapshot: Snapshot, error: Broken) -> None:
        """Notes that a search of `snapshot` failed."""
        async with self._lock:
            if snapshot is self.snapshot:
                await self._recover(error)

    async def rebuild(self) -> None:
        """Builds a new index, since deleting a row leaves its words in tantivy's dictionary."""
        async with self._lock:
            await self._start_again()
        while not self.is_built:
            await self._advance()
        if not self._index.folder and self._folder.is_dir() and any(self._folder.iterdir()):
            remedy = f"delete it by hand{runbook('index-in-memory')}"
            raise Failure(Code.STORAGE, f"cannot delete {self._folder}; {remedy}")

    async def _advance(self, wanted: float = math.inf) -> None:
        """Index one batch, unless another task has reached `wanted` meanwhile."""
        async with self._lock:
            try:
                if not self._index.is_untouched():
                    self._disk_worked = True
                    raise Broken("its files were deleted or changed")
                if self._is_void() or self._disk_may_be_back():
                    await self._start_again()
                goal = self._source.head
                if self.progress.cursor < min(goal, wanted):
                    await self._index_batch(goal)
            except Broken as error:
                await self._recover(error)
                return
            if self.progress.cursor >= goal:
                self._built.set()
                self._disk_worked = self._index.folder is not None
                if self._disk_worked and self.problem:
                    self.problem = None
                    log("the index is on disk again")

    async def _index_batch(self, goal: int) -> None:
        cursor, characters = self.progress.cursor, 0
        changes: dict[Ref, Document | None] = {}
        while cursor < min(goal, self.progress.cursor + BATCH) and characters < BATCH_CHARACTERS:
            refs, cursor = self._source.touched(cursor, SLICE)
            for start in range(0, len(refs), SLICE):  # one commit can touch a whole file of notes
                documents = self._source.documents(some := refs[start : start + SLICE])
                changes.update(zip(some, documents, strict=True))
                characters += sum(found.length for found in documents if found)
                await trio.lowlevel.checkpoint()
        if not self._is_void():  # as when a forget came between two slices
            progress = replace(self.progress, cursor=cursor, fingerprint=self._source.fingerprint(cursor))
            await trio.to_thread.run_sync(self._index.update, list(changes.items()), progress)

    def _fresh(self) -> list[Document] | None:
        """Reads the texts that the index lacks. Returns None if they are too many to read for each search."""
        refs, _ = self._source.touched(self.progress.cursor, MOST_FRESH)
        if max(self.behind, len(refs)) > MOST_FRESH or self._is_void():
            return None
        if len(refs) > MOST_FRESH // 4:
            self._waiting.cancel()  # there may be no lull
        fresh = list(filter(None, self._source.documents(refs)))
        return fresh if sum(document.length for document in fresh) <= FRESH_CHARACTERS else None

    def _is_void(self) -> bool:
        saved = self.progress
        return (
            (saved.version, saved.max_class) != (VERSION, self._max_class)
            or saved.cursor > self._source.head
            or saved.fingerprint != self._source.fingerprint(saved.cursor)
        )

    def _disk_may_be_back(self) -> bool:
        if self._index.folder or not self.is_built or trio.current_time() < self._retry_at:
            return False
        return os.access(self._root if self._root.exists() else self._root.parent, os.W_OK)

    async def _recover(self, error: Broken) -> None:
        if self._disk_worked:
            log(f"the index is being rebuilt: {error}{runbook('index-rebuilt')}")
        await self._start_again(None if self._disk_worked else error)

    async def _start_again(self, fault: Broken | None = None) -> None:
        """Begin an empty index: on disk, or after a `fault` of the disk in memory."""
        self._disk_worked = False
        if self.is_built:
            self._built = trio.Event()
        self._waiting.cancel()
        build, fingerprint = os.urandom(8).hex(), self._source.fingerprint(0)
        start = Progress(max_class=self._max_class, build=build, fingerprint=fingerprint)
        with trio.CancelScope(shield=True):
            self._index, fault = await trio.to_thread.run_sync(self._new_index, start, fault)
        if fault:
            if not self.problem:
                log(f"the index is kept in memory for now: {fault}{runbook('index-in-memory')}")
            self.problem = f"the index cannot be saved ({fault}), so it is kept in memory"
            self._retry_at = trio.current_time() + DISK_RETRY

    def _new_index(self, start: Progress, fault: Broken | None) -> tuple[WordIndex, Broken | None]:
        try:
            for path in (self._root, self._folder):
                if path.is_file():
                    path.unlink()
            if self._folder.exists():
                shutil.rmtree(self._folder)
            if not fault:
                return WordIndex(self._folder, start), None
        except OSError as error:
            fault = Broken(error.strerror)
        except Broken as error:
            fault = error
            shutil.rmtree(self._folder, ignore_errors=True)
        return WordIndex(None, start), fault
