"""Keeps the word index on tantivy: one row a page, with references and digests but no text.

Every call blocks, so make it from a thread. One writer at a time; a `Snapshot` may be read meanwhile.
"""

import ctypes
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import tantivy
from msgspec import Struct
from tantivy import Occur, Query

from boxmaker.bxcore import durable, languages, words
from boxmaker.bxcore.protocol.messages import Class
from boxmaker.workers.memory.recall import checksums, cues, passages
from boxmaker.workers.memory.recall.interface import Document, Ref
from boxmaker.workers.memory.recall.passages import key_of

VERSION = 10
WRITER_HEAP = 15_000_000  # bytes; the least that tantivy takes
DAY = 86_400_000  # milliseconds

_key_of_name = lru_cache(256)(key_of)
_LIBC = ctypes.CDLL(None)


class Broken(Exception):
    """The index cannot be read or written. The message is safe to log."""


class Progress(Struct, frozen=True, kw_only=True):
    """Says how far the index has come. It is a row of the index, so that one commit saves both."""

    version: int = VERSION
    max_class: Class
    build: str  # random, and new whenever the index starts again from nothing
    cursor: int = 0
    fingerprint: str


class Row(NamedTuple):
    """This is a page that a search found."""

    address: tantivy.DocAddress
    score: float
    key: int  # a turn's `seq`, or a digest of a note's id
    page: int
    copy: int  # the same for copies of a text, and for all of its pages


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    # The terms of both sides; of the user's; and of the user's again, if they instruct or tell of a change.
    for name in TERM_FIELDS:
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field("tags", tokenizer_name="raw", index_option="basic")
    for name in ("note", "progress"):
        builder.add_bytes_field(name, stored=True)
    for name in ("key", "page", "copy", "time", "order", "session", "project", "digest"):
        builder.add_integer_field(name, fast=name in COLUMNS, indexed=name not in ("page", "time", "order"))
    return builder.build()


TERM_FIELDS = ("terms", "asked", "cued")
COLUMNS = ("key", "page", "copy", "time", "order")  # `order` tells the newer of two with one time
SCHEMA = _schema()


def having(field: str, value: str | int) -> Query:
    return Query.term_query(SCHEMA, field, value, index_option="freq" if field in TERM_FIELDS else "basic")


def ending(term: str) -> str:
    """Names the tag of a text which says that something is over."""
    return f"ends {term}"


def among(field: str, values: Iterable[int]) -> Query:
    return Query.term_set_query(SCHEMA, field, list(values))


def during(start: int, end: int | None) -> Query:
    return Query.range_query(SCHEMA, "time", tantivy.FieldType.Integer, start, end and end - 1)


def any_of(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def milliseconds(time: str) -> int:
    try:
        return round(datetime.fromisoformat(time).timestamp() * 1000)
    except ValueError:
        return 0  # a note that the owner wrote without a header


@contextmanager
def _translated() -> Iterator[None]:
    """Translates tantivy's errors: it raises ValueError for every fault, and on some damage panics."""
    try:
        yield
    except OSError as error:
        raise Broken(error.strerror) from error
    except BaseException as error:
        is_misshapen = isinstance(error, ValueError | KeyError | TypeError | msgspec.DecodeError)
        if is_misshapen or type(error).__name__ == "PanicException":
            raise Broken("its files cannot be read or written") from error
        raise


class Snapshot:
    """This is the index as of one commit."""

    def __init__(self, searcher: tantivy.Searcher) -> None:
        self._searcher = searcher
        self.size = searcher.num_docs - 1

    @cached_property
    def languages(self) -> list[str]:
        """Returns those in the Latin alphabet, English apart, that some text is in."""
        return [language for language in languages.LATIN if self.frequency("tags", language)]

    def frequency(self, field: str, value: str | int) -> int:
        """Returns how many rows have a value, counting those deleted and not yet merged away."""
        with _translated():
            return self._searcher.doc_freq(field, value)

    def rows(self, query: Query, limit: int, *, newest: bool = False, favour_late: bool = False) -> list[Row]:
        """Returns the best rows. With either option their `score` means nothing."""
        with _translated():
            order, weight = "time" if newest else None, "order" if favour_late else None
            hits = self._searcher.search(query, limit, False, order, weight_by_field=weight).hits
            addresses = [address for _, address in hits]
            columns: list[Any] = [
                self._searcher.fast_field_values(name, addresses) for name in Row._fields[2:]
            ]
        return list(map(Row, addresses, (score for score, _ in hits), *columns))

    def terms_from(self, start: str) -> list[str]:
        with _translated():
            return [term for term, _ in self._searcher.terms_with_prefix("terms", start)]

    def ref(self, row: Row) -> Ref:
        return self._stored(row.address, "note").decode() if row.key >> 62 else row.key

    def progress(self) -> Progress:
        with _translated():
            [(_, address)] = self._searcher.search(having("tags", "progress"), 1).hits
            return msgspec.json.decode(self._stored(address, "progress"), type=Progress)

    def _stored(self, address: tantivy.DocAddress, field: str) -> bytes:
        with _translated():
            return bytes(self._searcher.doc(address).get_first(field) or b"")


class WordIndex:
    """This is an index in `folder`, or with None in memory."""

    def __init__(self, folder: Path | None, start: Progress | None = None) -> None:
        """Open the index that is there, or given `start` make a new one."""
        self.folder = folder
        self._checked: checksums.Checked = {}
        with _translated():
            if folder and start:
                durable.make_folder(folder)
            elif folder:
                self._check_files()
            self._index = tantivy.Index(SCHEMA, str(folder) if folder else None)
            self._index.config_reader("manual")  # the default polls the folder for ever
            self.snapshot = Snapshot(self._index.searcher())
        self.progress: Progress = start or self.snapshot.progress()
        if start:
            self.update([], start)

    def update(self, changes: list[tuple[Ref, Document | None]], progress: Progress) -> None:
        with _translated():
            # A writer for each commit: an idle one would keep its heap and its threads.
            writer = self._index.writer(WRITER_HEAP, 1)
            try:
                writer.delete_documents_by_term("tags", "progress")
                for order, (ref, document) in enumerate(changes, self.progress.cursor):
                    is_new_turn = isinstance(ref, int) and ref > self.progress.cursor
                    if not is_new_turn and self.snapshot.frequency("key", key_of(ref)):
                        writer.delete_documents_by_term("key", key_of(ref))
                    for row in _rows(document, order, progress.max_class) if document else ():
                        writer.add_json(msgspec.json.encode(row).decode())
                mark = {"tags": "progress", "progress": msgspec.json.encode(progress)}
                writer.add_json(msgspec.json.encode(mark).decode())
                writer.commit()
            finally:
                writer.wait_merging_threads()
            self._check_files()
            self._index.reload()
            self.snapshot, self.progress = Snapshot(self._index.searcher()), progress
        if trim := getattr(_LIBC, "malloc_trim", None):
            trim(0)  # glibc would keep the writer's heap, once for each thread that has had one

    def is_untouched(self) -> bool:
        """Checks the files before a read: a mapped file that was cut short kills its reader."""
        return checksums.are_untouched(self._checked)

    def _check_files(self) -> None:
        if self.folder:
            self._checked = checksums.verify(self.folder, self._checked)


def _rows(document: Document, order: int, max_class: Class) -> Iterator[dict[str, object]]:
    shared: dict[str, object] = {
        "key": key_of(document.ref),
        "session": _key_of_name(document.session),
        "time": milliseconds(document.time),
        "order": order,
        "project": _key_of_name(document.project),
        "note": document.ref.encode() if isinstance(document.ref, str) else [],
    }
    labels = [document.kind, *["dropped"] * document.dropped, *["in a project"] * bool(document.project)]
    labels += map(ending, cues.given_up(document.text))
    for reading, sides in passages.readings(document, max_class).items():
        copy = 0
        for number, page in enumerate(passages.pages(sides)):
            asked, reply = page.asked.split(), page.reply.split()
            language = languages.of_text(asked + reply[: languages.SAMPLE])
            asked_terms = words.spelt_out(asked, language)
            terms = f"{asked_terms} {words.spelt_out(reply, language)}"
            digests = [key_of(passage) for side in page.passages() for passage in side]
            copy = copy or sum(digests) % (1 << 62)
            yield shared | {
                "page": number,
                "copy": copy,
                "terms": terms,
                "asked": asked_terms,
                "cued": asked_terms if document.instructs or cues.tells_change(page.asked) else [],
                "tags": [reading, language, *labels],
                "digest": digests,
            }


def combined(scored: Query, required: list[Query], excluded: list[Query]) -> Query:
    """Narrows `scored` by filters that add nothing to a score."""
    if not required and not excluded:
        return scored
    musts = [scored, *(Query.const_score_query(query, 0.0) for query in required)]
    return Query.boolean_query([(Occur.Must, q) for q in musts] + [(Occur.MustNot, q) for q in excluded])
