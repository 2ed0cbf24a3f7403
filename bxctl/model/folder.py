"""Makes a home's model folder from a published model. Needs the extra `semantic`."""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
import numpy as np
from msgspec import UNSET, Struct, UnsetType

from boxmaker.bxcore import durable, embedding
from boxmaker.bxcore.embedding import CARD, GRAPH, TOKENIZER, Baseline, Card, Encoder, Usage, unit
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxctl.model import bert_graph

T = TypeVar("T")
Fetch = Callable[[str], Path | None]  # a file of the model by its name; None if the model has none such

WEIGHTS = "model.safetensors"
READY_GRAPHS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", GRAPH)
# Vectors are scaled to length 1, so dividing by the root of the length comes to the same as the mean.
_POOLINGS: dict[str, Literal["mean", "cls"]] = {
    **dict.fromkeys(("cls", "cls_token"), "cls"),
    **dict.fromkeys(("mean", "mean_tokens", "mean_sqrt_len_tokens"), "mean"),
}
_TOKEN_LIMITS = {
    "sentence_bert_config.json": "max_seq_length",
    "tokenizer_config.json": "model_max_length",
    "config.json": "max_position_embeddings",
}

# Everyday texts with nothing in common. They show what similarity means nothing for a given model.
BASELINE_QUERIES = """
    weather forecast | who is the manager | how long does shipping take | history of glass |
    open a bank account | train timetable | what time is the meeting | garden tools | fix a failing test |
    birthday present | river | insurance claim form | why is the sky blue | school homework |
    football results | error 502 | painting | what did we decide | price of copper | learn Spanish | krandle |
    election law | printer ink | when does the shop close | where did I leave the keys | candle |
    which branch has the change | What did Sam say about the film? | shoe size | how to fold a tent |
    is the lift working | oak
"""
BASELINE_PASSAGES = """
    Rain is expected over the hills tomorrow. | Thanks, that looks good to me. |
    The invoice was paid on the ninth. | Can you rename the function and run it again? |
    She left her umbrella on the bus. | Copper conducts heat well. | The meeting moved to the small room. |
    I finished the novel last night and loved it. | The server returned an error after the upgrade. |
    Our team won by two goals. | Water the tomatoes twice a week. | The museum opens at ten. |
    He prefers short answers. | Hi! How have you been? | The court will hear the case in spring. |
    Add the flour and stir until smooth. | My nephew starts school soon. | The parcel is at the post office. |
    Backups run every night. | We painted the hallway grey. | Sales fell in the third quarter. |
    The bridge is closed for repairs. | I slept badly and have a headache. | The concert sold out. |
    Why is the page blank? The script loads before the element exists, so I moved it to the end. |
    That sounds like a long day. Did you get any rest? Not much, but the weekend should be quiet. |
    ok | The spare key hangs behind the shed door. | Geese fly south when the lakes freeze. |
    Write a polite reminder. Here is a draft that you can send today. | The jacket comes in three sizes. |
    version 2.4 removes the old flag | I never wear hats. | There is no lift in the building. |
    Do not edit the generated files. | My favourite season is autumn. | I prefer window seats. |
    My uncle is a baker. | I collect old maps. | We use Mercurial for the docs. |
    The parser lives in src/syntax.rs. | Logs rotate weekly. | Set DEBUG=1 for verbose output. |
    The default port is 8080. | Maria joined the choir in 2015. | Ben's locker is number 42. |
    I dislike loud restaurants. | The linter rejects unused imports. |
    How do I sort a list? Call sorted() with a key. | What should I wear? A light coat will do. |
    The build failed. A header was missing, so I added it. | Nothing was found in the attic. |
    We meet on Wednesdays at noon. | I am left-handed. | Our street floods in spring. |
    The CLI takes a --force flag. | I owe Jo twenty pounds. | The cheese is made from goat's milk. |
    Is it far? About ten minutes on foot. | Keep functions short. | I was born in Ghent. |
    The sensor reports every 5 seconds. | Remember to lock the gate. | Her thesis is about moss.
"""
# Queries with a form and no subject. What a real query shares with them says nothing of what it is about.
VAGUE_QUERIES = """
    no | not any | never | without | lacking | it does not exist | unavailable | not known | neither |
    unnamed | some thing | anyone | a thing | all of it | the rest | that one | data | notes | facts | any |
    usual | favourite | my | mine | what about me | what do I like | what do we use | how | who | when |
    where | which one | good | bad | new | old
"""


class _Module(Struct):
    path: str
    type: str


class _Prompts(Struct):
    prompts: dict[str, str] = {}


def from_folder(folder: Path) -> Fetch:
    return lambda name: path if (path := folder / name).is_file() else None


def from_hub(repository: str, revision: str | None) -> Fetch:
    """Fetches files from huggingface.co, with a progress bar for each, by way of its client's cache."""
    import huggingface_hub as hub

    def ask(call: Callable[..., T], *arguments: str) -> T:
        try:
            return call(repository, *arguments, revision=revision)
        except Exception as error:  # the client raises its own errors and those of its HTTP library
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            remedy = "check the name and the network, or name a folder"
            raise Failure(Code.UNAVAILABLE, f"cannot download {repository}: {cause}; {remedy}") from None

    try:
        listed = set(ask(hub.list_repo_files))
    except Failure:
        if isinstance(cached := ask(hub.try_to_load_from_cache, TOKENIZER), str):
            return from_folder(Path(cached).parent)
        raise
    return lambda name: Path(ask(hub.hf_hub_download, name)) if name in listed else None


def usage_of(fetch: Fetch) -> Usage:
    if card := _read(fetch, CARD, Card):
        return card.usage
    prompts = (_read(fetch, "config_sentence_transformers.json", _Prompts) or _Prompts()).prompts
    readme = fetch("README.md")
    if not any(prompts.values()) and readme and b'"passage: "' in readme.read_bytes():
        prompts = {"query": "query: ", "passage": "passage: "}  # the E5 family says so nowhere else
    return Usage(
        pooling=_pooling(fetch, has_prompts=any(prompts.values())),
        query_prefix=prompts.get("query", ""),
        passage_prefix=prompts.get("passage") or prompts.get("document", ""),
        most_tokens=_most_tokens(fetch),
    )


def _pooling(fetch: Fetch, has_prompts: bool) -> Literal["mean", "cls"]:
    """Refuses a model whose vectors would come out other than its makers meant."""
    folder, needs = "1_Pooling", []
    for module in _read(fetch, "modules.json", list[_Module]) or ():
        kind = module.type.rpartition(".")[2]
        if kind == "Pooling" and module.path.replace("_", "").isalnum():
            folder = module.path
        elif kind not in ("Transformer", "Normalize"):
            needs.append(f"a {kind} module")
    config = _read(fetch, f"{folder}/config.json", dict[str, str | list[str] | int | bool | None]) or {}
    # Older releases of sentence-transformers saved a flag for each mode.
    switched_on = (key.partition("pooling_mode_") for key, value in config.items() if value is True)
    flags = [flag for _, prefix, flag in switched_on if prefix]
    stated = config.get("pooling_mode") or flags or "mean"
    mode = " + ".join(stated) if isinstance(stated, list) else str(stated)
    if mode not in _POOLINGS:
        needs.append(f"{mode} pooling")
    if has_prompts and config.get("include_prompt") is False:
        needs.append("its prompt left out of the pooling")
    if needs:
        remedy = "choose one with mean or cls pooling"
        raise Failure(Code.BAD_MODEL, f"this model needs {needs[0]}, which memoryd cannot run; {remedy}")
    return _POOLINGS[mode]


def _most_tokens(fetch: Fetch) -> int | UnsetType:
    """Reads the least of the limits that a model states. A tokenizer without one says 1e30."""
    stated = [(_read(fetch, name, dict[str, Any]) or {}).get(key) for name, key in _TOKEN_LIMITS.items()]
    limits = [int(limit) for limit in stated if isinstance(limit, int | float) and limit]
    return min((limit for limit in limits if limit < embedding.MOST_TOKENS), default=UNSET)


def install(name: str, fetch: Fetch, usage: Usage, target: Path) -> Card:
    """Build the folder beside `target`, prove that it runs, and only then put it in place."""
    tokenizer = fetch(TOKENIZER)
    if not tokenizer:
        raise Failure(Code.BAD_MODEL, f"{name} has no {TOKENIZER}, so it is not a model that can be used")
    graph = _graph(name, fetch)
    durable.make_folder(target.parent)
    with tempfile.TemporaryDirectory(prefix=".model-", dir=target.parent) as scratch:
        folder = Path(scratch) / "new"
        durable.make_folder(folder)
        durable.replace(folder / TOKENIZER, tokenizer.read_bytes())
        durable.replace(folder / GRAPH, graph)
        try:
            baseline = _baseline(Encoder(folder, usage))
        except Exception as error:  # onnxruntime's errors share no narrower class
            raise Failure(Code.BAD_MODEL, f"{name} does not run: {error}") from None
        card = Card(name=name, id=embedding.identify(folder, usage), usage=usage, baseline=baseline)
        durable.replace(folder / CARD, msgspec.json.encode(card))
        if os.path.lexists(target):
            shutil.move(target, Path(scratch) / "old")
        folder.rename(target)
    durable.sync(target.parent)
    return card


def _graph(name: str, fetch: Fetch) -> bytes:
    config = _read(fetch, "config.json", bert_graph.Config)
    if config and config.is_plain_bert and (weights := fetch(WEIGHTS)):
        try:
            return bert_graph.convert(weights, config)
        except Exception as error:  # nor do those of safetensors
            raise Failure(Code.BAD_MODEL, f"cannot read {WEIGHTS} of {name}: {error}") from None
    if ready := next(filter(None, map(fetch, READY_GRAPHS)), None):
        return ready.read_bytes()
    lack = f"neither {GRAPH} nor the {WEIGHTS} of a BERT"
    raise Failure(Code.BAD_MODEL, f"{name} has {lack}; choose an ONNX export")


def _baseline(encoder: Encoder) -> Baseline:
    encoder.passage(BASELINE_PASSAGES * 2)  # it must take a text of full length
    queries = unit([encoder.query(text.strip()) for text in BASELINE_QUERIES.split("|")])
    vague = unit([encoder.query(text.strip()) for text in VAGUE_QUERIES.split("|")])
    passages = unit([encoder.passage(text.strip()) for text in BASELINE_PASSAGES.split("|")])
    if not (spread := float((queries @ passages.T).std())) > 0:
        raise ValueError("it gives every text the same vector")
    centre = np.vstack([queries, vague]).mean(axis=0)
    baseline = Baseline(
        centre.tolist(), passages.mean(axis=0).tolist(), unit(vague - centre).tolist(), spread
    )
    gauge = embedding.Gauge(baseline)
    baseline.centred_spread = float(gauge.surprises(gauge.subject(queries), passages).std())
    return baseline


def _read(fetch: Fetch, name: str, shape: type[T]) -> T | None:
    path = fetch(name)
    try:
        return msgspec.json.decode(path.read_bytes(), type=shape) if path else None
    except msgspec.DecodeError as error:
        raise Failure(Code.BAD_MODEL, f"cannot read {path}: {error}") from None
