"""Picks up the pulled model, and gives every passage a vector: in the background, newest first, once.

The user's side of every text and the short replies come first, so that a large import is soon searchable.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import msgspec
import trio
from msgspec import Struct

from boxmaker.bxcore import durable
from boxmaker.bxcore.errors import Failure, explain
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.process.log import log, runbook
from boxmaker.bxcore.protocol.messages import Class
from boxmaker.workers.memory.recall import passages
from boxmaker.workers.memory.recall.documents import Documents
from boxmaker.workers.memory.recall.index import Broken
from boxmaker.workers.memory.recall.indexer import DISK_RETRY, LULL, SLICE, Indexer, wait_for_lull
from boxmaker.workers.memory.recall.leads import Meaning

if TYPE_CHECKING:
    from boxmaker.workers.memory.recall.vectors import Model, Vectors

POLL = 10.0  # seconds between looks at the model folder, when no search or status looks sooner
SAVE_EVERY = 5.0  # seconds of work that a crash may cost
LOAD_WAIT = 1.5  # seconds that a search waits for a model that is loading
MOST_PAGES = 9  # of one text; the rest of a huge one is found by its words
QUERY_CHARACTERS = 600

T = TypeVar("T")
Signature = list[tuple[str, int, int, int]]


class Backlog(Struct, kw_only=True):
    """Tracks which commits may hold passages without a vector. It is only a shortcut: the digests decide."""

    model: str = ""
    build: str = ""  # of the index that the vectors were last checked against
    vectors: int = 0
    seen: int = 0
    waiting: list[tuple[int, int]] = []  # ranges of cursors up to `seen`, oldest first
    tails: list[tuple[int, int]] = []  # ranges whose long texts are embedded only in part

    def put_off(self, start: int, end: int) -> None:
        joins = self.tails and self.tails[-1][0] == end
        self.tails.append((start, self.tails.pop()[1] if joins else end))

    def extend_to(self, head: int) -> None:
        if head > self.seen:
            joins = self.waiting and self.waiting[-1][1] == self.seen
            self.waiting.append((self.waiting.pop()[0] if joins else self.seen, head))
            self.seen = head


class Embedder:
    def __init__(self, home: Home, source: Documents, max_class: Class, indexer: Indexer) -> None:
        self._home = home
        self._source = source
        self._max_class = max_class
        self._indexer = indexer
        self._backlog_path = home.index / "vectors.json"
        self._backlog = Backlog()
        self._loaded: tuple[Model, Vectors] | None = None
        self._signature: Signature = []  # of the model folder as it was last loaded
        self._lock = trio.Lock()
        self._resting = trio.CancelScope()
        self._quiet_at = -1  # the store's head at the last lull
        self._is_unsaved = False
        self._save_at = 0.0
        self._model_problem: str | None = None
        self._disk_problem: str | None = None

    @property
    def is_on(self) -> bool:
        return self._loaded is not None

    @property
    def problem(self) -> str | None:
        return self._model_problem or self._disk_problem

    @property
    def behind(self) -> int:
        if self._has_news():
            return self._source.head
        if not self._loaded:
            return 0
        waiting = sum(end - start for start, end in self._backlog.waiting + self._backlog.tails)
        return waiting + max(0, self._source.head - self._backlog.seen)

    async def follow(self) -> None:
        await trio.sleep(LULL)  # loading a model would slow the start of the service
        while True:
            with suppress(OSError, Failure, Broken):  # the indexer reports the store's faults and its own
                await self.settle()
                if self._loaded and self._indexer.is_built:
                    await self._work()
                    if self.behind:
                        continue
            with trio.move_on_after(POLL if self._indexer.is_built else LULL) as self._resting:
                await (self._source.wait_past(self._source.head) if self._loaded else trio.sleep_forever())

    async def meaning(self, text: str, threads: trio.CapacityLimiter) -> Meaning | None:
        """Returns how near a query is to each passage. None without a model that can read it."""
        with trio.move_on_after(LOAD_WAIT):
            while self._has_news() and not self._loaded:
                await trio.sleep(LOAD_WAIT / 50)
        if not self._loaded:
            return None
        from boxmaker.workers.memory.recall.vectors import Nearness

        (model, vectors), text = self._loaded, text[:QUERY_CHARACTERS]
        return await self._run_model(
            lambda: Nearness(model, vectors, text) if model.reads(text) else None, threads
        )

    async def settle(self) -> None:
        """Load a model that is new, and drop the vectors of texts that a rebuilt index no longer has."""
        async with self._lock:
            if (signature := self._look()) != self._signature:
                self._loaded = self._model_problem = None
                if signature:
                    await self._load()
                self._signature = signature
            if not self._loaded:
                self._discard_unchecked()
            elif self._indexer.is_built and self._backlog.build != self._indexer.progress.build:
                (model, vectors), build = self._loaded, self._indexer.progress.build
                is_indexed = partial(self._indexer.snapshot.frequency, "digest")
                self._loaded = model, await trio.to_thread.run_sync(vectors.only, is_indexed)
                self._backlog, self._is_unsaved = Backlog(model=model.card.id, build=build), True
                await trio.to_thread.run_sync(self.save)

    def save(self) -> None:
        if not self._loaded or not self._is_unsaved:
            return
        vectors = self._loaded[1]
        try:
            durable.make_folder(self._home.index)
            self._remove_files(but=(vectors.path.name, self._backlog_path.name))
            vectors.save()
            self._backlog.vectors = len(vectors)
            durable.replace(self._backlog_path, msgspec.json.encode(self._backlog))
        except OSError as error:
            if not self._disk_problem:
                log(f"vectors are kept in memory for now: {explain(error)}{runbook('index-in-memory')}")
            self._disk_problem = f"the vectors cannot be saved ({error.strerror}), so they are kept in memory"
        else:
            self._is_unsaved, self._disk_problem = False, None

    async def _run_model(
        self, call: Callable[[], T], threads: trio.CapacityLimiter | None = None
    ) -> T | None:
        """Runs the model. Whatever goes wrong turns it off, until its files change."""
        try:
            return await trio.to_thread.run_sync(call, abandon_on_cancel=True, limiter=threads)
        except Exception as error:  # onnxruntime's errors share no narrower class
            self._fail(error)
            return None

    async def _load(self) -> None:
        if not (loaded := await self._run_model(self._read_model)):
            return
        model, vectors = loaded
        saved = self._saved_backlog()
        is_sound = saved.model == model.card.id and saved.vectors <= len(vectors)
        self._loaded, self._backlog = loaded, saved if is_sound else Backlog()

    def _read_model(self) -> "tuple[Model, Vectors]":
        from boxmaker.workers.memory.recall.vectors import Model, Vectors

        model = Model(self._home.model)
        vectors = Vectors(self._home.index / f"vectors-{model.card.id}", model.width)
        with suppress(OSError):
            vectors.load()
        return model, vectors

    def _fail(self, error: Exception) -> None:
        if isinstance(error, ImportError):
            cause, remedy = (
                f"{error.name} is missing",
                "install the extra `semantic` and restart memoryd",
            )
        else:
            cause = explain(error) if isinstance(error, OSError) else "its files are damaged"
            remedy = "run `bxctl model pull`"
        self._loaded = None
        self._model_problem = f"the model cannot be used ({cause}), so recall goes by words alone; {remedy}"
        log(self._model_problem + runbook("model-broken"))

    async def _work(self) -> None:
        """Embed the newest slices for a while, and save."""
        deadline = trio.current_time() + SAVE_EVERY
        backlog, loaded = self._backlog, self._loaded
        backlog.extend_to(self._source.head)
        while loaded and (backlog.waiting or backlog.tails) and trio.current_time() < deadline:
            await self._yield_to_writes()
            backlog.extend_to(self._source.head)
            ranges = backlog.waiting or backlog.tails
            start, end = ranges[-1]
            middle = max(start, end - SLICE)
            heads, tails = self._passages(middle, end)
            for passage in heads if ranges is backlog.waiting else tails:
                if (digest := passages.key_of(passage)) not in loaded[1]:
                    await self._yield_to_writes()
                    vector = await self._run_model(partial(loaded[0].encoder.passage, passage))
                    is_current = self._loaded is loaded and backlog.build == self._indexer.progress.build
                    if vector is None or not is_current:
                        return  # the passage may have been forgotten meanwhile
                    loaded[1].add(digest, vector)
                    self._is_unsaved = True
            ranges[-1:] = [(start, middle)] if start < middle else []
            if tails and ranges is backlog.waiting:
                backlog.put_off(middle, end)
            self._is_unsaved = True
        if self._is_unsaved and trio.current_time() >= self._save_at:
            await self._yield_to_writes()
            async with self._lock:
                await trio.to_thread.run_sync(self.save)
            self._save_at = trio.current_time() + (DISK_RETRY if self._disk_problem else 0)

    async def _yield_to_writes(self) -> None:
        await trio.lowlevel.checkpoint()
        if self._quiet_at != self._source.head:
            await wait_for_lull(self._source)
            self._quiet_at = self._source.head

    def _passages(self, after: int, until: int) -> tuple[list[str], list[str]]:
        """Returns those that come first, and the rest."""
        refs, _ = self._source.touched(after, until - after)
        heads, tails = [], []
        for document in reversed(self._source.documents(refs)):
            for sides in passages.readings(document, self._max_class).values():
                cut = [page.passages() for page in passages.pages(sides)[:MOST_PAGES]]
                asked, reply = ([passage for page in cut for passage in page[side]] for side in (0, 1))
                heads += asked[:1] + (reply if len(reply) == 1 else [])
                tails += asked[1:] + (reply if len(reply) > 1 else [])
        return heads, tails

    def _discard_unchecked(self) -> None:
        """Drops all vectors from before a rebuild, since without the model they cannot be sorted out."""
        if self._backlog.build != (build := self._indexer.progress.build):
            if self._saved_backlog().build != build:
                self._remove_files()
            self._backlog = Backlog(build=build)

    def _saved_backlog(self) -> Backlog:
        try:
            return msgspec.json.decode(self._backlog_path.read_bytes(), type=Backlog)
        except (OSError, ValueError, msgspec.DecodeError):
            return Backlog()

    def _remove_files(self, but: tuple[str, ...] = ()) -> None:
        for path in self._home.index.glob("*vectors*"):
            if path.name not in but:
                durable.remove(path)

    def _has_news(self) -> bool:
        """Tells whether a model waits to be loaded, or its vectors to be checked. If so, that starts now."""
        signature = self._look()
        if signature == self._signature and (
            not self._loaded or self._backlog.build == self._indexer.progress.build
        ):
            return False
        self._resting.cancel()
        return bool(signature)

    def _look(self) -> Signature:
        """Gives a value that changes when the model does, and is empty when there is none."""
        try:
            with os.scandir(self._home.model) as entries:
                files = [(entry.name, entry.stat()) for entry in entries]
        except OSError:
            return []
        return sorted((name, status.st_ino, status.st_size, status.st_mtime_ns) for name, status in files)
