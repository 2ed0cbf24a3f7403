"""With the default model, which the first test to need it downloads."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from boxmaker.bxcore import embedding, words
from boxmaker.bxcore.errors import Failure
from boxmaker.bxcore.protocol.status import IndexStatus
from boxmaker.bxctl.model import folder as model_folder
from boxmaker.workers.memory.recall import embedder
from boxmaker.workers.memory.recall.passages import key_of
from tests.recall.store import Store, running, until
from tests.service import BIN, wait_for

FACTS = {
    "what car do I drive": "My vehicle is a blue Toyota Corolla.",
    "musical instrument": "He practises the cello every evening.",
    "which database do we use": "The backend stores everything in PostgreSQL 16.",
    "dog": "The puppy chewed my slippers again.",
    "doctor visit": "I have an appointment with the physician on Tuesday.",
}
UNRELATED = ["quantum chromodynamics", "zxqv blorptang", "Byzantine taxation", "volcano", "", "???", "thanks"]


def pull(home, *arguments):
    command = [BIN / "bxctl", "--home", home, "model", "pull", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=600)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    home = tmp_path_factory.mktemp("pulled")
    result = pull(home)
    assert result.returncode == 0, result.stderr
    return home / "model"


@pytest.fixture
def home(tmp_path, model):
    shutil.copytree(model, tmp_path / "model")
    return tmp_path


@pytest.fixture
def store():
    store = Store()
    for text in FACTS.values():
        store.note(text)
    return store


@pytest.fixture
def embedded(monkeypatch):
    """Every passage that the model is given, in order."""
    texts, passage = [], embedding.Encoder.passage
    monkeypatch.setattr(
        embedding.Encoder, "passage", lambda self, text: texts.append(text) or passage(self, text)
    )
    monkeypatch.setattr(embedder, "LULL", 0)
    monkeypatch.setattr("boxmaker.workers.memory.recall.indexer.LULL", 0.01)
    return texts


async def level(recall):
    await until(lambda: recall.status() == IndexStatus(behind=0, semantic=True))


def holds_vector(home, text):
    return any(
        key_of(text).to_bytes(8, "little") in path.read_bytes() for path in home.glob("index/*vectors*")
    )


def test_the_converted_graph_puts_each_query_nearest_to_its_own_passage(model):
    card = embedding.read_card(model)
    assert (card.usage.query_prefix, card.usage.passage_prefix) == ("query: ", "passage: ")
    encoder = embedding.Encoder(model, card.usage)
    cosines = np.array([[encoder.query(q) @ encoder.passage(p) for p in FACTS.values()] for q in FACTS])
    assert list(cosines.argmax(axis=1)) == list(range(len(FACTS)))
    assert 0.6 < cosines.min() < cosines.max() < 0.95


async def test_it_finds_by_meaning_and_finds_nothing_about_nothing(home, store, embedded):
    store.note("A page says that the automobile is red.", untrusted=True)
    async with running(home, store) as recall:
        await level(recall)
        for query, text in FACTS.items():
            assert await recall.texts(query, trusted_only=True) == [text]
        for query in UNRELATED:
            assert await recall.texts(query) == [], query


async def test_a_small_home_finds_most_paraphrases_and_next_to_nothing_by_chance(home, embedded):
    labelled = json.loads(Path(__file__).with_name("small_home.json").read_bytes())  # model-labelled
    store = Store()
    for text in labelled["paraphrases"]:
        store.note(text)
    stored = set(words.terms(" ".join(labelled["paraphrases"])))
    unrelated = [query for queries in labelled["unrelated"].values() for query in queries]
    async with running(home, store) as recall:
        await level(recall)
        false = [bool(await recall.texts(q)) for q in unrelated if stored.isdisjoint(words.query_terms(q))]
        found = [text in await recall.texts(q) for text, qs in labelled["paraphrases"].items() for q in qs]
    assert np.mean(false) < 0.015
    assert np.mean(found) > 0.5


async def test_a_likeness_of_form_alone_makes_no_hit(home, store, embedded):
    store.note("I prefer espresso with no sugar")
    store.note("Indent with four spaces, never tabs")
    async with running(home, store) as recall:
        await level(recall)
        for query in ["none", "nonexistent", "nobody", "nonexistent thing"]:
            assert await recall.texts(query) == [], query
        assert await recall.texts("coffee") == ["I prefer espresso with no sugar"]


async def test_an_english_model_takes_no_two_texts_for_alike_because_of_their_language(home, embedded):
    unrelated = {
        "Встреча с бухгалтером во вторник после обеда.": "Какая столица у Перу?",
        "我的狗每天吃鸡肉和米饭。": "怎么换 Volvo 轮胎？",
        "الاجتماع مع المحاسب يوم الثلاثاء": "ما هي عاصمة بيرو؟",
        "Cuộc họp với kế toán là vào thứ ba.": "Thủ đô của Peru là gì?",
    }
    store = Store()
    for text in unrelated:
        store.note(text)
    async with running(home, store) as recall:
        await level(recall)
        for prompt in unrelated.values():
            assert await recall.texts(prompt) == await recall.texts(prompt, automatic=True) == [], prompt
        assert await recall.texts("鸡肉") == ["我的狗每天吃鸡肉和米饭。"]


async def test_meaning_decides_on_a_text_that_shares_only_an_everyday_word(home, embedded):
    store = Store()
    store.note("She likes tulips best")
    async with running(home, store) as recall:
        await level(recall)
        assert await recall.texts("what flowers does my wife like") == ["She likes tulips best"]
        assert await recall.texts("best compiler") == []


async def test_a_text_without_a_vector_yet_is_not_pushed_down(home, store, embedded):
    async with running(home, store) as recall:
        await level(recall)
        store.turn("a blue Volvo")
        assert (await recall.texts("blue Volvo"))[0] == "a blue Volvo"


async def test_texts_are_embedded_newest_first_and_never_twice(home, store, embedded):
    store.turn(FACTS["dog"])
    async with running(home, store) as recall:
        await level(recall)
    assert embedded == [FACTS["dog"], *(text for text in reversed(FACTS.values()) if text != FACTS["dog"])]
    embedded.clear()
    store.turn("something new")
    shutil.rmtree(home / "index" / "words")
    async with running(home, store) as recall:
        await level(recall)
    assert embedded == ["something new"]


async def test_only_damaged_vectors_are_made_again(home, store, embedded):
    async with running(home, store) as recall:
        await level(recall)
    [path] = home.glob("index/vectors-*")
    path.write_bytes(b"spoilt" + path.read_bytes()[6:-10])
    embedded.clear()
    async with running(home, store) as recall:
        await level(recall)
    assert len(embedded) == 2
    assert all(holds_vector(home, text) for text in FACTS.values())


@pytest.mark.parametrize("how", ["purge", "crash", "model gone"])
async def test_a_forgotten_text_loses_its_vector(home, store, embedded, how):
    ref = store.turn("zanzibar")
    async with running(home, store) as recall:
        await level(recall)
        await until(lambda: holds_vector(home, "zanzibar"))
        embedded.clear()
        if how == "model gone":
            shutil.rmtree(home / "model")
        store.forget(ref)
        if how != "crash":
            await recall.purge()
            assert not holds_vector(home, "zanzibar")
    if how != "model gone":
        async with running(home, store) as recall:
            await level(recall)
        assert not holds_vector(home, "zanzibar")
        assert holds_vector(home, FACTS["dog"])
        assert embedded == []


async def test_another_model_embeds_again_and_a_broken_one_leaves_words(home, store, model, embedded, capfd):
    async with running(home, store) as recall:
        await level(recall)
        usage = replace(embedding.read_card(model).usage, passage_prefix="query: ")
        card = model_folder.install("other", model_folder.from_folder(model), usage, home / "model")
        embedded.clear()
        await level(recall)
        assert sorted(embedded) == sorted(FACTS.values())
        await until(lambda: [path.name.split("-")[1] for path in home.glob("index/vectors-*")] == [card.id])

        (home / "model" / "model.onnx").write_bytes(b"spoilt")
        await until(lambda: "bxctl model pull" in (recall.status().problem or ""))
        assert (recall.status().semantic, recall.status().behind) == (False, 0)
        assert await recall.texts("cello") == [FACTS["musical instrument"]]
    assert capfd.readouterr().err.count("#model-broken") == 1


def test_the_service_picks_up_a_model_from_a_folder_and_lets_it_go(service, model):
    service.client.note("s", FACTS["dog"])
    assert service.client.recall("s", "dog").hits == []
    assert json.loads(pull(service.home, model, "--json").stdout)["id"] == embedding.read_card(model).id
    wait_for(lambda: service.status()["index"] == {"behind": 0, "semantic": True})
    assert [hit.text for hit in service.client.recall("s", "dog").hits] == [FACTS["dog"]]
    assert service.bxctl("model", "remove").returncode == 0
    wait_for(lambda: service.status()["index"] == {"behind": 0, "semantic": False})


def test_a_bad_model_is_refused_and_the_old_one_kept(home, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bad")
    shutil.copy(home / "model" / "tokenizer.json", folder)
    (folder / "model.onnx").write_text("no graph")
    before = embedding.read_card(home / "model")
    for name, cause in [(folder, "does not run"), ("./nowhere", "neither a folder nor a name")]:
        result = pull(home, name)
        assert (result.returncode, result.stderr.count("\n")) == (1, 1)
        assert cause in result.stderr
    assert embedding.read_card(home / "model") == before
    assert [path.name for path in home.iterdir()] == ["model"]


def saved(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    return model_folder.from_folder(folder)


@pytest.mark.parametrize(
    ("config", "pooling"),
    [
        ({"pooling_mode": "cls"}, "cls"),
        ({"pooling_mode": ["mean"]}, "mean"),
        ({"pooling_mode_cls_token": True}, "cls"),
    ],
)
def test_pooling_is_read_in_either_form(tmp_path, config, pooling):
    assert model_folder.usage_of(saved(tmp_path, {"1_Pooling/config.json": config})).pooling == pooling


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("1_Pooling/config.json", {"pooling_mode": "lasttoken"}, "lasttoken pooling"),
        ("1_Pooling/config.json", {"pooling_mode": ["cls", "mean"]}, "cls . mean pooling"),
        ("1_Pooling/config.json", {"pooling_mode_max_tokens": True}, "max_tokens pooling"),
        ("modules.json", [{"path": "2_Dense", "type": "sentence_transformers.models.Dense"}], "Dense module"),
    ],
)
def test_a_model_that_we_would_run_wrongly_is_refused(tmp_path, name, content, cause):
    with pytest.raises(Failure, match=cause):
        model_folder.usage_of(saved(tmp_path, {name: content}))


def test_a_model_is_given_no_more_tokens_than_it_takes_and_still_reads_the_end(tmp_path, model):
    usage = model_folder.usage_of(saved(tmp_path, {"sentence_bert_config.json": {"max_seq_length": 32}}))
    encoder, start = embedding.Encoder(model, usage), "The sky was grey all day. " * 6
    assert usage.most_tokens == 32
    assert encoder.query(start + "cello") @ encoder.query(start + "puppy") > 0.9999
    assert encoder.passage(start + "cello") @ encoder.passage(start + "puppy") < 0.999


async def test_the_users_side_of_every_turn_is_embedded_before_long_replies(home, embedded):
    store = Store()
    for number in range(40):
        store.turn(f"question {number}", f"reply {number}. " + "-" * 1000 if number in (0, 39) else "")
    async with running(home, store) as recall:
        await level(recall)
    assert embedded[:40] == [f"question {number}" for number in reversed(range(40))]
    assert len(embedded) == 44


def test_word_search_imports_none_of_the_extra():
    check = "import sys, boxmaker.workers.memory.worker; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
