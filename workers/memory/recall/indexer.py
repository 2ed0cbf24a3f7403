"""Keeps the word index level with the store, and starts it again when it is void or broken."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import trio

from boxmaker.bxcore.log import log, runbook
from boxmaker.bxcore.messages import Class
from boxmaker.workers.memory.recall.index import VERSION, Broken, Progress, Snapshot, WordIndex
from boxmaker.workers.memory.searchable import Document, Ref, Source

LULL = 0.25  # seconds without a write, after which background work may start
BATCH = 4000  # commits; a burst of writes is indexed this often even without a lull
BATCH_CHARACTERS = 2_000_000
SLICE = 16  # commits read from the store at once: a write waits for one slice at most
REBUILD_WAIT = 2.0  # seconds that a search waits for a rebuild, before it answers with what there is
DISK_RETRY = 60.0  # seconds between tries of a disk that failed


async def wait_for_lull(source: Source, or_past: float = float("inf")) -> None:
    seen = -1
    while seen != source.head and source.head < or_past:
        seen = source.head
        await trio.sleep(LULL)


class Indexer:
    def __init__(self, root: Path, source: Source, max_class: Class) -> None:
        self._root = root
        self._folder = root / "words"
        self._source = source
        self._max_class = max_class
        self._lock = trio.Lock()
        self._built = trio.Event()  # unset while a rebuild, or the catching up after a start, goes on
        self._restarted = trio.Event()
        self._retry_at = 0.0
        self._disk_worked = False  # since the last fault: a second one in a row is the disk's
        self._index: WordIndex
        self.problem: str | None = None

    @property
    def progress(self) -> Progress:
        return self._index.progress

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
        while True:
            await self._wait_for_work()
            if self.is_built:
                await wait_for_lull(self._source, or_past=self.progress.cursor + BATCH)
            await self._advance()

    async def current(self) -> Snapshot:
        """The index with every commit so far, unless a rebuild takes too long."""
        wanted = self._source.head
        if self._lock.locked() or self._index.is_untouched():
            if self.is_built and self.progress.cursor >= wanted:
                return self._index.snapshot
        deadline = trio.current_time() + REBUILD_WAIT
        while True:
            if self.is_built:
                await self._advance(wanted)
            with trio.move_on_at(deadline):
                await self._built.wait()
            if not self.is_built or self.progress.cursor >= min(wanted, self._source.head):
                return self._index.snapshot

    async def report(self, snapshot: Snapshot, error: Broken) -> None:
        """A search of `snapshot` failed."""
        async with self._lock:
            if snapshot is self._index.snapshot:
                await self._recover(error)

    async def rebuild(self) -> None:
        async with self._lock:
            await self._start_again()
        while not self.is_built:
            await self._advance()

    async def _wait_for_work(self) -> None:
        if self.behind or not self.is_built:
            return
        self._restarted = trio.Event()
        async with trio.open_nursery() as nursery:

            async def on_restart() -> None:
                await self._restarted.wait()
                nursery.cancel_scope.cancel()

            nursery.start_soon(on_restart)
            await self._source.wait_past(self.progress.cursor)
            nursery.cancel_scope.cancel()

    async def _advance(self, wanted: float = float("inf")) -> None:
        """Index one batch, unless another task has reached `wanted` meanwhile."""
        async with self._lock:
            try:
                if not self._index.is_untouched():
                    self._disk_worked = True
                    raise Broken("its files were deleted or changed")
                if self._is_void() or self._disk_is_back():
                    await self._start_again()
                if self.behind and self.progress.cursor < wanted:
                    await self._index_batch()
            except Broken as error:
                await self._recover(error)
                return
            if not self.is_built and self._caught_up:
                self._built.set()
            if self.is_built and self._index.folder:
                self._disk_worked = True
                if self.problem:
                    self.problem = None
                    log("the index is on disk again")

    @property
    def _caught_up(self) -> bool:
        return self.progress.cursor >= self._goal

    _goal = 0

    async def _index_batch(self) -> None:
        before = self.progress
        cursor, self._goal = before.cursor, self._source.head
        changes: dict[Ref, Document | None] = {}
        characters, fingerprint = 0, before.fingerprint
        while cursor < min(self._goal, before.cursor + BATCH) and characters < BATCH_CHARACTERS:
            if self._source.fingerprint(cursor) != fingerprint:
                return  # a forget came between two slices
            refs, cursor = self._source.touched(cursor, SLICE)
            fingerprint = self._source.fingerprint(cursor)
            documents = self._source.documents(refs)
            changes.update(zip(refs, documents, strict=True))
            characters += sum(len(document.text) + len(document.reply) for document in documents if document)
            await trio.lowlevel.checkpoint()
        after = Progress(
            max_class=before.max_class, build=before.build, cursor=cursor, fingerprint=fingerprint
        )
        await trio.to_thread.run_sync(self._index.update, list(changes.items()), after)

    def _is_void(self) -> bool:
        saved = self.progress
        return (
            (saved.version, saved.max_class) != (VERSION, self._max_class)
            or saved.cursor > self._source.head
            or saved.fingerprint != self._source.fingerprint(saved.cursor)
        )

    def _disk_is_back(self) -> bool:
        if self._index.folder or not self.is_built or trio.current_time() < self._retry_at:
            return False
        self._retry_at = trio.current_time() + DISK_RETRY
        return os.access(self._root if self._root.exists() else self._root.parent, os.W_OK)

    async def _recover(self, error: Broken) -> None:
        if self._disk_worked:
            log(f"the index is being rebuilt: {error}{runbook('index-rebuilt')}")
            await self._start_again()
        else:
            await self._start_again(fault=error)

    async def _start_again(self, fault: Broken | None = None) -> None:
        """Begin an empty index: on disk, or after a fault of the disk in memory."""
        self._disk_worked = False
        if self.is_built:
            self._built = trio.Event()
        start = Progress(
            max_class=self._max_class, build=os.urandom(8).hex(), fingerprint=self._source.fingerprint(0)
        )
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(self._remove_files)
            if not fault:
                try:
                    self._index = await trio.to_thread.run_sync(WordIndex, self._folder, start)
                except Broken as error:
                    fault = error
            if fault:
                if not self.problem:
                    log(f"the index is kept in memory for now: {fault}{runbook('index-in-memory')}")
                self.problem = f"the index cannot be saved ({fault}), so it is kept in memory"
                self._retry_at = trio.current_time() + DISK_RETRY
                self._index = await trio.to_thread.run_sync(WordIndex, None, start)
        self._goal = self._source.head
        self._restarted.set()

    def _remove_files(self) -> None:
        for path in (self._root, self._folder):
            if path.is_file():
                with suppress(OSError):
                    path.unlink()
        shutil.rmtree(self._folder, ignore_errors=True)
