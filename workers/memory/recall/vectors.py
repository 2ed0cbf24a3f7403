"""Keeps the passages' vectors, as int8, in memory and in one append-only file. Every call blocks."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from boxmaker.bxcore import durable, languages
from boxmaker.bxcore.embedding import Card, Encoder, Gauge, Vector, identify, read_card, unit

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


class Closeness(NamedTuple):
    """Says how near a page is to a query, in standard deviations of the similarity of unrelated texts."""

    overall: float  # of the openings of its two sides, together
    best: float  # of its nearest passage
    place: int  # of that passage, counting both sides'
    surprise: float  # how much nearer that is than an unrelated text would be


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

    def nearness(self, vectors: "Vectors", query: str) -> "Nearness | None":
        """Embeds a query, if the model can read it. To an English one, all of another language is alike."""
        is_readable = languages.may_be_english(query) or self._is_multilingual
        return Nearness(self, vectors, query) if is_readable else None

    @cached_property
    def _is_multilingual(self) -> bool:
        """Tells whether, in some language, each query is clearly nearer to its own passage than to all."""
        for pairs in FOREIGN_PAIRS:
            subjects = self.gauge.subject(unit(list(map(self.encoder.query, pairs))))
            surprises = self.gauge.surprises(subjects, unit(list(map(self.encoder.passage, pairs.values()))))
            if surprises.diagonal().mean() - surprises.mean() > TELLS_APART:
                return True
        return False


class Vectors:
    """A record is a passage's digest, a checksum and the vector. Only `add` may overlap with a search."""

    def __init__(self, path: Path, width: int) -> None:
        self.path = path
        self._width = width
        self._blocks: list[Any] = []
        self.digests: list[int] = []
        self.places: dict[int, int] = {}
        self._saved = 0  # how many of them the file holds, and nothing else

    @classmethod
    def read(cls, path: Path, width: int) -> "Vectors":
        """Reads the sound records of a file, if there is one."""
        vectors = cls(path, width)
        with suppress(OSError), open(path, "rb") as file:
            while len(record := file.read(HEAD + width)) == HEAD + width:
                digest, vector = int.from_bytes(record[:8], "little"), record[HEAD:]
                if record == _record(digest, vector):
                    vectors._keep(digest, np.frombuffer(vector, np.int8))
        vectors._saved = len(vectors.digests)
        return vectors

    @property
    def is_saved(self) -> bool:
        return self._saved == len(self.digests)

    def only(self, is_wanted: Callable[[int], object], path: Path) -> "Vectors":
        """Returns a copy with the wanted digests alone, which is yet to be saved."""
        kept = Vectors(path, self._width)
        for digest in filter(is_wanted, self.digests):
            kept._keep(digest, self.vector(digest))
        kept._saved = -1
        return kept

    def add(self, digest: int, vector: Vector) -> None:
        self._keep(digest, _quantized(vector))

    def save(self) -> None:
        """Appends what is new; or writes all, if the file is not as it was left. A crash costs only work."""
        if self.path.exists() and self.path.stat().st_size == self._saved * (HEAD + self._width):
            with open(self.path, "ab") as file:
                file.writelines(self._records(self._saved))
        else:
            durable.Replacement(self.path, self._records(0)).commit()
        self._saved = len(self.digests)

    def distances(self, query: Vector) -> Any:
        """Returns the cosine distance to each vector, by its place."""
        count, probe = len(self.digests), _quantized(query)[None]
        used = [self._blocks[start // BLOCK][: count - start] for start in range(0, count, BLOCK)]
        return np.concatenate([[], *(np.asarray(simsimd.cdist(probe, block, "cosine"))[0] for block in used)])

    def _records(self, start: int) -> Iterator[bytes]:
        return (_record(digest, self.vector(digest).tobytes()) for digest in self.digests[start:])

    def _keep(self, digest: int, vector: Any) -> None:
        block, row = divmod(len(self.digests), BLOCK)
        if not row:
            self._blocks.append(np.zeros((BLOCK, self._width), np.int8))
        self._blocks[block][row] = vector
        self.places[digest] = len(self.digests)
        self.digests.append(digest)

    def vector(self, digest: int) -> Any:
        block, row = divmod(self.places[digest], BLOCK)
        return self._blocks[block][row]


class Nearness:
    """Compares one query with every vector."""

    def __init__(self, model: Model, vectors: Vectors, text: str) -> None:
        self._gauge = model.gauge
        self._vectors = vectors
        query = model.encoder.query(text)
        self._query, self._subject = query / model.card.baseline.spread, model.gauge.subject(query)
        self._distances = vectors.distances(query)
        self.size = len(self._distances)

    def nearest(self, count: int) -> list[int]:
        """Returns the digests of the nearest passages, in no order."""
        places = np.argpartition(self._distances, count)[:count] if count < self.size else range(self.size)
        return [self._vectors.digests[place] for place in places]

    def closeness(self, asked: list[int], reply: list[int]) -> Closeness | None:
        """Rates a page by the digests of its two sides, or gives None if it has no vector yet."""
        known = [digest for digest in asked + reply if digest in self._vectors.places]
        if not known:
            return None
        vectors = unit(list(map(self._vectors.vector, known)))
        similarities = vectors @ self._query
        best = similarities.argmax()
        second = known.index(reply[0]) if reply and reply[0] in known else 0
        overall = unit(vectors[0] + vectors[second]) @ self._query
        surprise = self._gauge.surprises(self._subject, vectors).max()
        place = (asked + reply).index(known[best])
        return Closeness(float(overall), float(similarities[best]), place, float(surprise))


def _quantized(vector: Vector) -> Any:
    return np.round(vector * (127 / max(float(np.abs(vector).max()), 1e-9))).astype(np.int8)


def _record(digest: int, vector: bytes) -> bytes:
    name = digest.to_bytes(8, "little")
    return name + zlib.crc32(name + vector).to_bytes(4, "little") + vector
