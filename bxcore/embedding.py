"""Describes the model folder, which `bxctl model pull` fills. It needs the extra `semantic`."""

import hashlib
import os
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

# Both are read on import. Without the first, onnxruntime reports its use over the network.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from tokenizers import Tokenizer, Truncation

GRAPH, TOKENIZER, CARD = "model.onnx", "tokenizer.json", "card.json"
MOST_TOKENS = 384  # a passage of English takes about 250
SHORTEST_PART = 50  # characters

Vector = np.ndarray[Any, np.dtype[np.float32]]


class Usage(Struct, kw_only=True):
    """Says how a model wants to be called."""

    pooling: Literal["mean", "cls"] = "mean"
    query_prefix: str = ""
    passage_prefix: str = ""
    most_tokens: int | UnsetType = UNSET  # only if it takes fewer than `MOST_TOKENS`


class Baseline(Struct):
    """Records what the model makes of unrelated texts. Similarity has no scale without it."""

    query: list[float]  # the mean vector of everyday queries
    passage: list[float]
    vague: Annotated[list[list[float]], Meta(min_length=1)]  # the directions of queries without a subject
    spread: float  # the standard deviation of the cosines of unrelated texts
    centred_spread: float = 1  # the same, of `Gauge.surprises` before it is scaled


class Gauge:
    """Tells nearness in subject from nearness in form, which makes `none` like `no sugar`."""

    def __init__(self, baseline: Baseline) -> None:
        self._query, self._passage, self._vague = (
            np.array(values, np.float32) for values in (baseline.query, baseline.passage, baseline.vague)
        )
        self._spread = baseline.centred_spread
        # Ridge regression: `vector @ self._fit @ self._vague` is what vague queries explain of a vector.
        self._fit = np.linalg.solve(self._vague @ self._vague.T + np.eye(len(self._vague)), self._vague).T

    def subject(self, query: Vector) -> Any:
        centred = unit(query - self._query)
        return centred - centred @ self._fit @ self._vague

    def surprises(self, subject: Vector, passages: Vector) -> Any:
        """Counts how many standard deviations nearer each passage is than an unrelated text would be."""
        return subject @ unit(passages - self._passage).T / self._spread


class Card(Struct, kw_only=True):
    version: Literal[1] = 1
    name: str
    id: str  # from `identify`: vectors of another id are void
    usage: Usage
    baseline: Baseline


def read_card(folder: Path) -> Card:
    return msgspec.json.decode((folder / CARD).read_bytes(), type=Card)


def identify(folder: Path, usage: Usage) -> str:
    total = hashlib.sha256(msgspec.json.encode(usage))
    for name in (GRAPH, TOKENIZER):
        with (folder / name).open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()[:16]


def unit(vectors: Any) -> Vector:
    vectors = np.asarray(vectors, np.float32)
    return np.asarray(vectors / np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True) + 1e-18), np.float32)


class Encoder:
    """Turns a text into a vector of length 1, on the calling thread alone."""

    def __init__(self, folder: Path, usage: Usage) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False  # it would keep the memory of the longest text for ever
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(folder / GRAPH, options, ["CPUExecutionProvider"])
        self._inputs = [wanted.name for wanted in self._session.get_inputs()]
        self._tokenizer = Tokenizer.from_file(folder / TOKENIZER).compile()
        self._usage = usage

    def query(self, text: str) -> Vector:
        return self._encode(self._usage.query_prefix + text)

    def passage(self, text: str) -> Vector:
        """Embeds a passage. A model that takes few tokens reads it in parts, so that its end is not lost."""
        prefixed, limit = self._usage.passage_prefix + text, self._usage.most_tokens
        if limit and len(text) > SHORTEST_PART and len(self._ids(prefixed, limit + 1)) > limit:
            middle = text.find(" ", len(text) // 2, len(text) * 3 // 4) + 1 or len(text) // 2
            return unit(self.passage(text[:middle]) + self.passage(text[middle:]))
        return self._encode(prefixed)

    def _ids(self, text: str, limit: int) -> list[int]:
        text = text.encode(errors="replace").decode()
        return list(self._tokenizer.encode(text, padding=None, truncation=Truncation(limit)).ids)

    def _encode(self, text: str) -> Vector:
        ids = np.array([self._ids(text, self._usage.most_tokens or MOST_TOKENS)], np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {name: known[name] for name in self._inputs})[0][0]
        if states.ndim == 2:  # else the graph has pooled them itself
            states = states[0] if self._usage.pooling == "cls" else states.mean(axis=0)
        return unit(states)
