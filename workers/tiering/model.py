"""Puts one question to an OpenAI-compatible server. No error quotes its answer, which may echo memory."""

import time
from pathlib import Path
from typing import Any

import httpx
import msgspec
from msgspec import Struct

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.jobs import ModelOptions
from boxmaker.bxcore.protocol.messages import Consolidate
from boxmaker.bxcore.protocol.tools import TOOLS
from boxmaker.bxcore.settings import LOOPBACK, locate, read_key

LONGEST_ANSWER = 1 << 20  # bytes
MOST_CALLS = 10
ENDPOINT = "/chat/completions"

_FIELDS = {name: TOOLS["memory"]["parameters"]["properties"][name] for name in ("file", "entries")}
TOOL = {
    "type": "function",
    "function": {
        "name": "consolidate",
        "description": "Change one identity file. Entries that are not named stay as they are.",
        "parameters": {"type": "object", "properties": _FIELDS, "required": list(_FIELDS)},
    },
}


class _Function(Struct):
    name: str
    arguments: str | dict[str, Any]  # some servers decode it for us


class _Call(Struct):
    function: _Function


class _Message(Struct):
    tool_calls: list[_Call] | None = None


class _Choice(Struct):
    message: _Message


class _Completion(Struct):
    choices: list[_Choice]


def ask_model(options: ModelOptions, folder: Path, instructions: str, listing: str) -> list[Consolidate]:
    """Returns the model's `consolidate` calls. `folder` is the job file's."""
    headers = {}
    if options.key_file:
        headers["Authorization"] = f"Bearer {read_key(locate(options.key_file, folder))}"
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": listing}]
    answer = _post(options, headers, {"model": options.name, "messages": messages, "tools": [TOOL]})
    try:
        calls = msgspec.json.decode(answer, type=_Completion).choices[0].message.tool_calls or []
    except (ValueError, IndexError, RecursionError):
        raise Failure(Code.MODEL, "its answer is not a chat completion") from None
    if len(calls) > MOST_CALLS:
        raise Failure(Code.MODEL, f"it made more than {MOST_CALLS} calls")
    try:
        return [_as_write(call.function) for call in calls]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise Failure(Code.MODEL, "its answer holds a call that is not a valid consolidate") from None


def _as_write(function: _Function) -> Consolidate:
    given = function.arguments
    arguments = {"action": function.name, **(msgspec.json.decode(given) if isinstance(given, str) else given)}
    # Models fill the fields that a step has no use for with null or "".
    arguments["entries"] = [
        {key: part for key, part in step.items() if part} for step in arguments["entries"]
    ]
    return msgspec.convert(arguments, Consolidate)


def _post(options: ModelOptions, headers: dict[str, str], body: dict[str, Any]) -> bytes:
    deadline = time.monotonic() + options.timeout_seconds
    answer = bytearray()
    try:
        url = _endpoint(httpx.URL(options.url))
        # A proxy named in the environment must not be sent what was meant to stay on this machine.
        with (
            httpx.Client(timeout=options.timeout_seconds, trust_env=url.host not in LOOPBACK) as client,
            client.stream("POST", url, headers=headers, json=body) as response,
        ):
            if not response.is_success:
                raise Failure(Code.MODEL, f"the server answered with status {response.status_code}")
            for chunk in response.iter_bytes():
                answer += chunk
                if len(answer) > LONGEST_ANSWER:
                    raise Failure(Code.MODEL, "its answer is too long")
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("")
    except httpx.TimeoutException:
        raise Failure(Code.MODEL, f"it gave no answer in {options.timeout_seconds:g} seconds") from None
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, ImportError, OSError) as error:
        # The last three come of a bad host name, proxy setting or certificate file.
        raise Failure(Code.MODEL, f"cannot talk to the server: {type(error).__name__}") from None
    return bytes(answer)


def _endpoint(base: httpx.URL) -> httpx.URL:
    path = base.path.rstrip("/").removesuffix(ENDPOINT) if base.path.strip("/") else "/v1"
    return base.copy_with(path=path + ENDPOINT)
