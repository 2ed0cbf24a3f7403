"""Makes the OpenAPI document of `/v1` from the types of the agent socket."""

import json
from functools import cache
from importlib.metadata import version
from typing import Any, get_args

import msgspec

from boxmaker.bxcore.protocol.messages import AgentRequest, Reply

SUMMARIES = {
    "block": "What belongs in the agent's context at all times",
    "brief": "A project's standing notes and last sessions",
    "mark": "Raise a session's labels, or read them",
    "recall": "Search notes and conversations",
    "read": "The whole of a hit",
    "memory": "Save a note, or change the block",
    "retire": "Withdraw a note, or have one of this session supersede it",
    "file": "Say which notes an imported file holds now",
    "turn": "Report one exchange of a conversation",
    "share": "Post a message for the owner's other agents",
}
SCHEMES = {"token": {"type": "http", "scheme": "bearer"}}
RESPONSES = {"200": "Done.", "default": "Not done. Act on `code`, and show `text`."}


@cache
def document() -> dict[str, Any]:
    requests = get_args(AgentRequest)
    (reply, *bodies), schemas = msgspec.json.schema_components(
        [Reply, *requests], ref_template="#/components/schemas/{name}"
    )
    paths, answer = {}, {"content": {"application/json": {"schema": reply}}}
    responses = {code: {"description": meaning, **answer} for code, meaning in RESPONSES.items()}
    for request, body in zip(requests, bodies, strict=True):
        op = request.__struct_config__.tag
        schemas[request.__name__]["required"].remove("op")  # the path says it
        given = {"required": True, "content": {"application/json": {"schema": body}}}
        post = {"operationId": op, "summary": SUMMARIES[op], "requestBody": given, "responses": responses}
        paths[f"/v1/{op}"] = {"post": post}
    # JSON Schema's patterns are JavaScript's, in which the end of the text is `$`.
    schemas = json.loads(json.dumps(schemas).replace(r'\\Z"', '$"'))
    return {
        "openapi": "3.1.0",
        "info": {"title": "memoryd", "version": version("boxmaker-memory")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": SCHEMES},
    }
