import resource
import shutil
import signal
from contextlib import contextmanager

import pytest
import tantivy

from boxmaker.workers.memory.recall import indexer
from tests.recall.store import Store, running, until


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    monkeypatch.setattr(indexer, "LULL", 0.01)
    monkeypatch.setattr(indexer, "SHORT_REBUILD", 60)  # a busy disk must not make an answer incomplete


@pytest.fixture
def store():
    store = Store()
    store.note("The kiln is fired on Mondays")
    return store


def dictionary(folder):
    searcher = tantivy.Index.open(str(folder / "index" / "words")).searcher()
    return {term for term, _ in searcher.terms_with_prefix("terms", "")}


async def index_once(folder, store, **options):
    async with running(folder, store, **options) as recall:
        return await recall.texts("kiln")


def flip_a_bit(index):
    path = max((index / "words").glob("*.term"), key=lambda path: path.stat().st_size)
    data = bytearray(path.read_bytes())
    data[20] ^= 1
    path.write_bytes(data)


def cut_short(index):
    for path in (index / "words").glob("*.idx"):
        path.write_bytes(b"")


def spoil_the_listing(index):
    (index / "words" / "meta.json").write_text("{")


def put_a_file_there(index):
    shutil.rmtree(index)
    index.write_text("in the way")


DAMAGE = [shutil.rmtree, flip_a_bit, cut_short, spoil_the_listing, put_a_file_there]


async def test_a_restart_reads_only_what_is_new(tmp_path, store, monkeypatch):
    await index_once(tmp_path, store)
    store.turn("a new kiln")
    read, touched = [], store.touched
    monkeypatch.setattr(store, "touched", lambda after, limit: read.append(after) or touched(after, limit))
    assert len(await index_once(tmp_path, store)) == 2
    assert read == [1]


async def test_it_catches_up_unasked_and_keeps_no_text(tmp_path, store):
    async with running(tmp_path, store) as recall:
        store.turn("a sentence that stays in the log")
        assert recall.status().behind > 0
        await until(lambda: recall.status().behind == 0)
    files = [path for path in (tmp_path / "index").rglob("*") if path.is_file()]
    assert "sentenc" in dictionary(tmp_path)
    assert not any(b"stays in the" in path.read_bytes() for path in files)
    assert {path.stat().st_mode & 0o777 for path in files} == {0o600}


@pytest.mark.parametrize("damage", DAMAGE)
async def test_damage_is_mended_at_the_start(tmp_path, store, damage):
    await index_once(tmp_path, store)
    damage(tmp_path / "index")
    assert len(await index_once(tmp_path, store)) == 1
    assert "kiln" in dictionary(tmp_path)


@pytest.mark.parametrize("damage", DAMAGE)
async def test_damage_is_mended_while_running_and_logged_once(tmp_path, store, damage, capfd):
    async with running(tmp_path, store) as recall:
        await recall.ask("kiln")
        damage(tmp_path / "index")
        assert len(await recall.texts("kiln")) == 1
        store.turn("a new kiln")
        assert len(await recall.texts("kiln")) == 2
        await until(lambda: recall.status().behind == 0)
    assert capfd.readouterr().err.count("#index-rebuilt") == 1
    assert "new" in dictionary(tmp_path)


@contextmanager
def no_room():
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


async def test_on_a_full_disk_it_works_from_memory_and_goes_back_later(tmp_path, store, monkeypatch):
    lines = []
    monkeypatch.setattr(indexer, "log", lines.append)
    monkeypatch.setattr(indexer, "DISK_RETRY", 0)
    async with running(tmp_path, store) as recall:
        await recall.ask("kiln")
        with no_room():
            for number in range(3):
                store.turn(f"kiln {number}")
                assert len(await recall.texts("kiln")) == number + 2
                await until(lambda: recall.status().behind == 0)
            assert "kept in memory" in recall.status().problem
        store.turn("kiln again")
        assert len(await recall.texts("kiln")) == 5
        await until(lambda: recall.status().problem is None)
    assert sum("#index-in-memory" in line for line in lines) == 1
    assert "again" in dictionary(tmp_path)


async def test_a_store_that_cannot_be_read_does_not_end_it(tmp_path, store, monkeypatch, capfd):
    def fail(refs):
        raise OSError(5, "Input/output error")

    async with running(tmp_path, store) as recall:
        await recall.ask("kiln")
        with monkeypatch.context() as patch:
            patch.setattr(store, "documents", fail)
            store.turn("a new kiln")
            await until(lambda: "#storage-error" in capfd.readouterr().err)
        assert len(await recall.texts("kiln")) == 2


async def test_classes_above_the_limit_are_not_indexed(tmp_path, store):
    store.note("kiln zanzibar", class_="secret")
    assert len(await index_once(tmp_path, store, max_class="secret")) == 2
    assert len(await index_once(tmp_path, store)) == 1
    assert "zanzibar" not in dictionary(tmp_path)


@pytest.mark.parametrize("crash", [False, True])
async def test_a_forgotten_word_leaves_the_dictionary(tmp_path, store, crash):
    ref = store.turn("kiln zanzibar")
    async with running(tmp_path, store) as recall:
        await recall.ask("kiln")
        assert "zanzibar" in dictionary(tmp_path)
        store.forget(ref)
        if not crash:
            await recall.purge()
    if crash:
        await index_once(tmp_path, store)
    assert "kiln" in dictionary(tmp_path)
    assert "zanzibar" not in dictionary(tmp_path)


async def test_an_index_ahead_of_a_restored_store_is_rebuilt(tmp_path, store):
    store.turn("kiln zanzibar")
    await index_once(tmp_path, store)
    older = Store()
    older.note("an older kiln")
    assert await index_once(tmp_path, older) == ["an older kiln"]


async def test_during_a_long_rebuild_answers_say_that_they_are_incomplete(tmp_path, store, monkeypatch):
    monkeypatch.setattr(indexer, "BATCH", 32)
    for number in range(200):
        store.turn(f"kiln {number}")
    async with running(tmp_path, store) as recall:
        assert "incomplete" in (await recall.ask("kiln")).text
        await until(lambda: recall.status().behind == 0)
        assert "incomplete" not in (await recall.ask("kiln")).text


async def test_a_search_reads_a_few_new_texts_itself_and_waits_for_many(tmp_path, store, monkeypatch):
    monkeypatch.setattr(indexer, "LULL", 60)
    async with running(tmp_path, store) as recall:
        await recall.texts("kiln")
        store.turn("their glaze", project="theirs")
        store.turn("a page's glaze", untrusted=True)
        assert await recall.texts("glaze", trusted_only=True) == ["their glaze"]
        assert await recall.texts("glaze", automatic=True) == []
        assert recall.status().behind == 2
        for number in range(indexer.MOST_FRESH):
            store.turn(f"glaze {number}")
        assert len(await recall.texts("glaze", limit=100)) == indexer.MOST_FRESH + 2
        assert recall.status().behind == 0
