"""Implements `bxctl model`: the embedding model that lets recall search by meaning."""

import re
import shutil
from pathlib import Path
from typing import Annotated

import typer

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxctl.commands.terminal import say, say_json
from boxmaker.bxctl.link.admin import target

DEFAULT_MODEL = "intfloat/e5-small-v2"
# The commit that recall was measured with. Any other model comes as its publisher has it today.
REVISIONS = {DEFAULT_MODEL: "ffb93f3bd4047442299a41ebb6fa998a38507c52"}


def pull(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A name on huggingface.co, or a folder.")
    ] = DEFAULT_MODEL,
    query_prefix: Annotated[
        str | None, typer.Option(help="Text to put before each query. Default: what the model asks for.")
    ] = None,
    passage_prefix: Annotated[str | None, typer.Option(help="The same, before each stored text.")] = None,
) -> None:
    """Fetch an embedding model into the home. A running service picks it up by itself.

    The model needs a tokenizer.json, and either an ONNX graph or the safetensors of a BERT.
    The default is a download of 134 MB. This is the only command that downloads anything.
    """
    try:
        from boxmaker.bxctl.model import folder as model_folder

        folder = Path(model).expanduser()
        if folder.is_dir():
            name, fetch = folder.resolve().name, model_folder.from_folder(folder)
        elif re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", model, re.ASCII):
            name, fetch = model, model_folder.from_hub(model, REVISIONS.get(model))
        else:
            raise Failure(Code.BAD_MODEL, f"{model} is neither a folder nor a name such as {DEFAULT_MODEL}")
    except ImportError as error:
        remedy = "install again with the `semantic` extra, as `bxctl runbook model-broken` shows"
        raise Failure(Code.MISCONFIGURED, f"search by meaning needs {error.name}; {remedy}") from None
    usage = model_folder.usage_of(fetch)
    if query_prefix is not None:
        usage.query_prefix = query_prefix
    if passage_prefix is not None:
        usage.passage_prefix = passage_prefix
    card = model_folder.install(name, fetch, usage, target.home.model)
    say_json({"name": card.name, "id": card.id, "folder": str(target.home.model)})
    say(f"{card.name} is ready in {target.home.model}")
    say("memoryd embeds what is stored in the background; `bxctl status` shows how far it is.")


def remove() -> None:
    """Delete the home's model. Recall goes on with word search."""
    folder = target.home.model
    if folder.is_symlink():
        folder.unlink()
    elif folder.exists():
        shutil.rmtree(folder)
    else:
        say(f"there is no model in {target.home.root}")
        return
    say("removed the model; recall now searches by words alone")
