"""Asks an OpenAI-compatible server. It asks for JSON and offers no tools, on which servers differ most."""

import json
import time
from pathlib import Path
from typing import Any

import httpx
import msgspec
from msgspec import Struct

from boxmaker.bxcore.protocol.jobs import ModelOptions
from boxmaker.bxcore.settings import LOOPBACK, locate, read_key
from boxmaker.workers.tiering.model.question import Question, Unreachable, Unusable, refusal, too_slow

LONGEST_ANSWER = 1 << 20  # bytes
ENDPOINT = "/chat/completions"
BUSY = (429, 503)
PAUSES, LONGEST_PAUSE = (2, 8), 30  # seconds before each further try, unless the server names a time


class _Message(Struct):
    content: str | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(Struct):
    choices: list[_Choice]


def ask(options: ModelOptions, folder: Path, question: Question) -> str:
    key = options.key_file and read_key(locate(options.key_file, folder))
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    system = {"role": "system", "content": question.instructions}
    body: dict[str, Any] = {
        "model": options.name,
        "messages": [system, {"role": "user", "content": question.text}],
    }
    schema = {"name": "answer", "strict": True, "schema": question.schema}
    body |= {"response_format": {"type": "json_schema", "json_schema": schema}} | options.extra
    for pause in (*PAUSES, None):
        response, answer = _post(options, headers, body)
        if response.status_code in BUSY and pause:
            wait = response.headers.get("Retry-After", "")
            time.sleep(min(int(wait), LONGEST_PAUSE) if wait.isdecimal() else pause)
        elif response.is_client_error and "response_format" in answer and body.pop("response_format", None):
            system["content"] += f"\nAnswer with JSON of this schema: {json.dumps(question.schema)}"
        else:
            break
    if not response.is_success:
        status = response.status_code
        raise refusal(f"the server answered with status {status}", f"{status} {answer}")
    try:
        choice = msgspec.json.decode(answer, type=_Completion).choices[0]
    except (ValueError, IndexError, RecursionError):
        raise Unreachable("its answer is not a chat completion") from None
    if choice.finish_reason in ("length", "content_filter"):
        raise Unusable(f"its answer was cut off (`{choice.finish_reason}`)")
    return choice.message.content or ""


def _post(options: ModelOptions, headers: dict[str, str], body: dict[str, Any]) -> tuple[httpx.Response, str]:
    deadline = time.monotonic() + options.timeout_seconds
    answer = bytearray()
    try:
        url = _endpoint(httpx.URL(options.url or ""))
        # A proxy named in the environment must not be sent what was meant to stay on this machine.
        with (
            httpx.Client(timeout=options.timeout_seconds, trust_env=url.host not in LOOPBACK) as client,
            client.stream("POST", url, headers=headers, json=body) as response,
        ):
            for chunk in response.iter_bytes():
                answer += chunk
                if len(answer) > LONGEST_ANSWER:
                    raise Unusable("its answer is too long")
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("")
    except httpx.ReadTimeout:
        raise too_slow(options.timeout_seconds) from None
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, ImportError, OSError) as error:
        # The last three come of a bad host name, proxy setting or certificate file.
        raise Unreachable(f"cannot talk to the server: {type(error).__name__}") from None
    return response, answer.decode(errors="replace")


def _endpoint(base: httpx.URL) -> httpx.URL:
    path = base.path.rstrip("/").removesuffix(ENDPOINT) if base.path.strip("/") else "/v1"
    return base.copy_with(path=path + ENDPOINT)
