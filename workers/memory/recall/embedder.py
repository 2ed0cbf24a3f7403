"""Picks up the pulled model, and gives every passage a vector: in the background, newest first, once.

The user's side of every text and the short replies come first, so that a large import is soon searchable.
Only the vectors are saved. A start goes through the store again, and embeds what has none.
"""

from bisect import insort
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import trio

from boxmaker.bxcore import durable
from boxmaker.bxcore.errors import Failure, explain
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.process.log import log, runbook
from boxmaker.bxcore.protocol.messages import Class
from boxmaker.workers.memory.recall import passages
from boxmaker.workers.memory.recall.documents import Documents
from boxmaker.workers.memory.recall.index import Broken
from boxmaker.workers.memory.recall.indexer import DISK_RETRY, LULL, SLICE, Indexer, wait_for_lull

if TYPE_CHECKING:
    from boxmaker.workers.memory.recall.vectors import Model, Nearness, Vectors

POLL = 10.0  # seconds between looks at the model folder, when no search or status looks sooner
SAVE_EVERY = 5.0  # seconds of work that a crash may cost
LOAD_WAIT = 1.5  # seconds that a search waits for a model that is loading
MOST_PAGES = 9  # of one text; the rest of a huge one is found by its words
QUERY_CHARACTERS = 600

T = TypeVar("T")


class Slice(NamedTuple):
    """These commits may hold passages without a vector. The greatest slice is the most urgent."""

    is_untouched: bool  # else only the rest of its long texts is left
    after: int
    until: int


class Embedder:
    """The vectors' file is named for the model, and for the build of the index that it agrees with."""

    def __init__(self, home: Home, source: Documents, max_class: Class, indexer: Indexer) -> None:
        self._home = home
        self._source = source
        self._max_class = max_class
        self._indexer = indexer
        self._loaded: tuple[Model, Vectors] | None = None
        self._signature: list[object] = []  # of the model folder as it was last loaded
        self._backlog: list[Slice] = []
        self._seen = 0  # the cursor up to which the backlog reaches
        self._lock = trio.Lock()
        self._resting = trio.CancelScope()
        self._quiet_at = -1  # the store's head at the last lull
        self._save_at = 0.0
        self.problem: str | None = None

    @property
    def is_on(self) -> bool:
        return self._loaded is not None

    @property
    def behind(self) -> int:
        if self._has_news():
            return self._source.head
        waiting = sum(until - after for _, after, until in self._backlog)
        return waiting + max(0, self._source.head - self._seen) if self._loaded else 0

    async def follow(self) -> None:
        await trio.sleep(LULL)  # loading a model would slow the start of the service
        while True:
            with suppress(OSError, Failure, Broken):  # the indexer reports the store's faults and its own
                await self.settle()
                if self._loaded and self._indexer.is_built:
                    await self._work(self._loaded)
                    if self.behind:
                        continue
            with trio.move_on_after(POLL if self._indexer.is_built else LULL) as self._resting:
                await (self._source.wait_past(self._source.head) if self._loaded else trio.sleep_forever())

    async def meaning(self, text: str, threads: trio.CapacityLimiter) -> "Nearness | None":
        """Returns how near a query is to each passage. None without a model that can read it."""
        with trio.move_on_after(LOAD_WAIT):
            while self._has_news() and not self._loaded:
                await trio.sleep(LOAD_WAIT / 50)
        if not self._loaded:
            return None
        model, vectors = self._loaded
        return await self._run_model(partial(model.nearness, vectors, text[:QUERY_CHARACTERS]), threads)

    async def settle(self) -> None:
        """Loads a model that is new, and drops the vectors of texts that a rebuilt index no longer has."""
        async with self._lock:
            if (signature := self._look()) != self._signature:
                self._loaded = self.problem = None
                self._loaded = await self._run_model(self._read_model) if signature else None
                self._signature, self._backlog, self._seen = signature, [], 0
            build = self._indexer.progress.build
            if not self._loaded:
                self._remove_files(but=build)  # without the model, older ones cannot be sorted out
            elif self._indexer.is_built and not self._is_checked():
                model, vectors = self._loaded
                is_indexed = partial(self._indexer.snapshot.frequency, "digest")
                path = self._home.index / f"vectors-{model.card.id}-{build}"
                self._loaded = model, await trio.to_thread.run_sync(vectors.only, is_indexed, path)
                self._backlog, self._seen = [], 0
                await trio.to_thread.run_sync(self.save)

    def save(self) -> None:
        if not self._loaded or (vectors := self._loaded[1]).is_saved:
            return
        try:
            durable.make_folder(self._home.index)
            self._remove_files(but=vectors.path.name)  # first, so that a full disk cannot keep an erased one
            vectors.save()
            self.problem = None
        except OSError as error:
            if not self.problem:
                log(f"vectors are kept in memory for now: {explain(error)}{runbook('index-in-memory')}")
            self.problem = f"the vectors cannot be saved ({error.strerror}), so they are kept in memory"

    async def _run_model(
        self, call: Callable[[], T], threads: trio.CapacityLimiter | None = None
    ) -> T | None:
        """Runs the model. Whatever goes wrong turns it off, until its files change."""
        try:
            return await trio.to_thread.run_sync(call, abandon_on_cancel=True, limiter=threads)
        except ImportError as error:
            cause, remedy = f"{error.name} is missing", "install the extra `semantic` and restart memoryd"
        except Exception as error:  # onnxruntime's errors share no narrower class
            cause = explain(error) if isinstance(error, OSError) else "its files are damaged"
            remedy = "run `bxctl model pull`"
        self._loaded = None
        self.problem = f"the model cannot be used ({cause}), so recall goes by words alone; {remedy}"
        log(self.problem + runbook("model-broken"))
        return None

    def _read_model(self) -> "tuple[Model, Vectors]":
        from boxmaker.workers.memory.recall.vectors import Model, Vectors

        model = Model(self._home.model)
        name = f"vectors-{model.card.id}"
        return model, Vectors.read(
            next(self._home.index.glob(f"{name}*"), self._home.index / name), model.width
        )

    async def _work(self, loaded: "tuple[Model, Vectors]") -> None:
        """Embeds the most urgent slices for a while, and saves."""
        (model, vectors), deadline = loaded, trio.current_time() + SAVE_EVERY
        while (self._backlog or self._seen < self._source.head) and trio.current_time() < deadline:
            await self._yield_to_writes()
            backlog, head = self._backlog, self._source.head
            backlog += (Slice(True, at, min(at + SLICE, head)) for at in range(self._seen, head, SLICE))
            self._seen, urgent = head, backlog[-1]
            first, rest = self._passages(urgent)
            for passage in first if urgent.is_untouched else rest:
                if (digest := passages.key_of(passage)) not in vectors.places:
                    await self._yield_to_writes()
                    vector = await self._run_model(partial(model.encoder.passage, passage))
                    if vector is None or self._loaded is not loaded or not self._is_checked():
                        return  # the passage may have been forgotten meanwhile
                    vectors.add(digest, vector)
            backlog.pop()
            if rest and urgent.is_untouched:
                insort(backlog, urgent._replace(is_untouched=False))
        if not vectors.is_saved and trio.current_time() >= self._save_at:
            await self._yield_to_writes()
            async with self._lock:
                await trio.to_thread.run_sync(self.save)
            self._save_at = trio.current_time() + (DISK_RETRY if self.problem else 0)

    async def _yield_to_writes(self) -> None:
        await trio.lowlevel.checkpoint()
        if self._quiet_at != self._source.head:
            await wait_for_lull(self._source)
            self._quiet_at = self._source.head

    def _passages(self, commits: Slice) -> tuple[list[str], list[str]]:
        """Returns those that come first, and the rest."""
        refs, _ = self._source.touched(commits.after, commits.until - commits.after)
        first, rest = [], []
        for document in reversed(self._source.documents(refs)):
            for sides in passages.readings(document, self._max_class).values():
                cut = [page.passages() for page in passages.pages(sides)[:MOST_PAGES]]
                asked, reply = ([passage for page in cut for passage in page[side]] for side in (0, 1))
                first += asked[:1] + (reply if len(reply) == 1 else [])
                rest += asked[1:] + (reply if len(reply) > 1 else [])
        return first, rest

    def _remove_files(self, but: str) -> None:
        for path in self._home.index.glob("*vectors*"):
            if not path.name.endswith(but):
                durable.remove(path)

    def _is_checked(self) -> bool:
        return not self._loaded or self._loaded[1].path.name.endswith(self._indexer.progress.build)

    def _has_news(self) -> bool:
        """Tells whether a model waits to be loaded, or its vectors to be checked. If so, that starts now."""
        if (signature := self._look()) == self._signature and self._is_checked():
            return False
        self._resting.cancel()
        return bool(signature)

    def _look(self) -> list[object]:
        """Gives a value that changes when the model does, and is empty when there is none."""
        try:
            files = [path.stat() for path in sorted(self._home.model.iterdir())]
        except OSError:
            return []
        return [(file.st_ino, file.st_size, file.st_mtime_ns) for file in files]
