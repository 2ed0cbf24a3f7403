"""Keeps the passages' vectors, as int8, in memory and in one append-only file. Every call blocks."""

import math
import os
import zlib
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from boxmaker.bxcore import durable, languages
from boxmaker.bxcore.embedding import Card, Encoder, Gauge, Vector, identify, read_card, unit
from boxmaker.workers.memory.recall.leads import Closeness

# isort: split
# After `embedding`, which sets up their environment.
import numpy as np
import simsimd

HEAD = 12  # bytes of a record before its vector
BLOCK = 4096  # vectors; growing by blocks never copies them

# Queries and their answers, in other words, by which a model shows that it knows more than English.
FOREIGN_PAIRS = (
    {
        "чем кормить щенка": "Моя собака ест рис.",
        "прогноз погоды": "Завтра будет дождь.",
        "как доехать": "Садитесь на автобус.",
    },
    {"宠物的食物": "我家狗爱吃米饭。", "天气预报": "明日会下雨。", "怎么去": "请坐公交车。"},
)
TELLS_APART = 1.5  # standard deviations; English models reach about 0.3, and a multilingual one 3


class Model:
    """This is the pulled model, checked and loaded."""

    def __init__(self, folder: Path) -> None:
        self.card: Card = read_card(folder)
        if identify(folder, self.card.usage) != self.card.id:
            raise ValueError("its files are damaged")
        self.encoder = Encoder(folder, self.card.usage)
        self.width = len(self.encoder.query("ready"))
        baseline = self.card.baseline
        if any(len(vector) != self.width for vector in (baseline.query, baseline.passage, *baseline.vague)):
            raise ValueError("its card is damaged")
        self.gauge = Gauge(baseline)

    def reads(self, text: str) -> bool:
        """Tells whether the model can read a text. To an English one, all of another language looks alike."""
        return languages.may_be_english(text) or self._is_multilingual

    @cached_property
    def _is_multilingual(self) -> bool:
        return any(self._margin(pairs) > TELLS_APART for pairs in FOREIGN_PAIRS)

    def _margin(self, pairs: dict[str, str]) -> float:
        """Returns how much nearer each query is to its own passage than to all of them."""
        passages = unit(list(map(self.encoder.passage, pairs.values())))
        surprises = np.array([self.gauge.surprises(self.encoder.query(query), passages) for query in pairs])
        return float(surprises.diagonal().mean() - surprises.mean())


class Vectors:
    """A record is a passage's digest, a checksum and the vector. Only `add` may overlap with a search."""

    def __init__(self, path: Path, width: int) -> None:
        self.path = path
        self._width = width
        self._blocks: list[Any] = []
        self.digests: list[int] = []
        self.places: dict[int, int] = {}
        self._saved = 0  # how many of them the file holds, and nothing else

    def __len__(self) -> int:
        return len(self.digests)

    def __contains__(self, digest: int) -> bool:
        return digest in self.places

    def load(self) -> None:
        """Read the sound records of the file."""
        size = HEAD + self._width
        with open(self.path, "rb") as file:
            while len(record := file.read(size)) == size:
                digest, vector = int.from_bytes(record[:8], "little"), record[HEAD:]
                if record == _record(digest, vector):
                    self._keep(digest, np.frombuffer(vector, np.int8))
        self._saved = len(self)

    def only(self, is_wanted: Callable[[int], object]) -> "Vectors":
        """Returns a copy with the wanted digests alone, which is yet to be saved."""
        kept = Vectors(self.path, self._width)
        for digest in filter(is_wanted, self.digests):
            kept._keep(digest, self.vector(digest))
        kept._saved = -1
        return kept

    def add(self, digest: int, vector: Vector) -> None:
        self._keep(digest, _quantized(vector))

    def save(self) -> None:
        """Append what is new; or write all, if the file is not as it was left. A crash costs only work."""
        size = self.path.stat().st_size if self.path.exists() else 0
        if size == self._saved * (HEAD + self._width):
            with open(
                self.path, "ab", opener=lambda path, flags: os.open(path, flags, durable.FILE_MODE)
            ) as file:
                file.writelines(self._records(self._saved))
        else:
            self.path.unlink(missing_ok=True)  # first, so that a full disk cannot keep an erased vector
            durable.Replacement(self.path, self._records(0)).commit()
        self._saved = len(self)

    def distances(self, query: Vector) -> Any:
        """Returns the cosine distance to each vector, by its place."""
        count, probe = len(self), _quantized(query)[None]
        used = [self._blocks[start // BLOCK][: count - start] for start in range(0, count, BLOCK)]
        return np.concatenate([[], *(np.asarray(simsimd.cdist(probe, block, "cosine"))[0] for block in used)])

    def _records(self, start: int) -> Iterator[bytes]:
        return (_record(digest, self.vector(digest).tobytes()) for digest in self.digests[start:])

    def _keep(self, digest: int, vector: Any) -> None:
        block, row = divmod(len(self), BLOCK)
        if not row:
            self._blocks.append(np.zeros((BLOCK, self._width), np.int8))
        self._blocks[block][row] = vector
        self.places[digest] = len(self)
        self.digests.append(digest)

    def vector(self, digest: int) -> Any:
        block, row = divmod(self.places[digest], BLOCK)
        return self._blocks[block][row]


class Nearness:
    """Compares one query with every vector, as the `Meaning` that candidates are gathered by."""

    def __init__(self, model: Model, vectors: Vectors, text: str) -> None:
        self._gauge = model.gauge
        self._vectors = vectors
        self._spread = model.card.baseline.spread
        self._query = model.encoder.query(text)
        self._distances = vectors.distances(self._query)
        self.size = len(self._distances)

    def nearest(self, count: int) -> list[int]:
        places = (
            np.argpartition(self._distances, count)[:count] if count < self.size else np.arange(self.size)
        )
        return [self._vectors.digests[place] for place in places.tolist()]

    def closeness(self, pages: list[tuple[list[int], list[int]]]) -> list[Closeness | None]:
        places = self._vectors.places
        known = list({digest: None for page in pages for side in page for digest in side if digest in places})
        if not known:
            return [None] * len(pages)
        rows = {digest: row for row, digest in enumerate(known)}
        vectors = unit(list(map(self._vectors.vector, known)))
        similarities = (vectors @ self._query / self._spread).tolist()
        surprises = self._gauge.surprises(self._query, vectors).tolist()

        def of(asked: list[int], reply: list[int]) -> Closeness | None:
            found = [
                (similarities[rows[it]], place, rows[it])
                for place, it in enumerate(asked + reply)
                if it in rows
            ]
            if not found:
                return None
            best, place, _ = max(found)
            openings = [rows[it] for it in (*asked[:1], *reply[:1]) if it in rows] or [found[0][2]]
            first, last = openings[0], openings[-1]
            # The cosine with the sum of the two.
            overall = (similarities[first] + similarities[last]) / math.sqrt(
                2.001 + 2 * vectors[first] @ vectors[last]
            )
            return Closeness(overall, best, place, max(surprises[row] for *_, row in found))

        return [of(*page) for page in pages]


def _quantized(vector: Vector) -> Any:
    return np.round(vector * (127 / max(float(np.abs(vector).max()), 1e-9))).astype(np.int8)


def _record(digest: int, vector: bytes) -> bytes:
    name = digest.to_bytes(8, "little")
    return name + zlib.crc32(name + vector).to_bytes(4, "little") + vector
