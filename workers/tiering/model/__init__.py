"""Puts one question to a language model, and reads its answer as a struct.

No error quotes an answer, which may echo memory.
"""

from pathlib import Path
from typing import Any, TypeVar

import msgspec

from boxmaker.bxcore.protocol.jobs import ModelOptions
from boxmaker.workers.tiering.model import agents, server
from boxmaker.workers.tiering.model.question import Question, Unusable

T = TypeVar("T")


def ask(options: ModelOptions, folder: Path, instructions: str, text: str, shape: type[T]) -> T:
    """Returns the model's answer. `folder` is the job file's."""
    [root], parts = msgspec.json.schema_components([shape], ref_template="{name}")
    question = Question(instructions, text, _strict(root, parts))
    answer = agents.ask(options, question) if options.host else server.ask(options, folder, question)
    answer = answer.rpartition("</think>")[2]  # a server that ignores the schema may pass this on, or a fence
    try:
        return msgspec.json.decode(answer[answer.find("{") : answer.rfind("}") + 1], type=shape)
    except (ValueError, RecursionError):
        raise Unusable("its answer is not the JSON that was asked for") from None


def _strict(schema: dict[str, Any], parts: dict[str, Any]) -> dict[str, Any]:
    """Rewrites a schema in the narrow dialect that all servers take: no references, and nothing optional."""
    if "$ref" in schema:
        fields = {name: _strict(part, parts) for name, part in parts[schema["$ref"]]["properties"].items()}
        return {"type": "object", "properties": fields, "required": [*fields], "additionalProperties": False}
    if "items" in schema:
        return schema | {"items": _strict(schema["items"], parts)}
    return {"type": "string"} | {key: value for key, value in schema.items() if key != "default"}
