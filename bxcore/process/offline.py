"""Asks a part of the service one question while the service may be down.

The part runs as a process of its own, since no part imports another: it reads one JSON value, and
writes one reply.
"""

import subprocess
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from boxmaker.bxcore.errors import Code, Failure, explain
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.messages import Reply

T = TypeVar("T")


def python_command(module: str) -> list[str]:
    # -P keeps the current folder off the import path: its files are not ours to run.
    return [sys.executable, "-P", "-m", module]


def ask_offline(module: str, question: object, shape: type[T]) -> T:
    done = subprocess.run(python_command(module), input=wire.encode(question), capture_output=True)
    if done.returncode:
        raise Failure(Code.INTERNAL, f"{module} failed with status {done.returncode}")
    return wire.data_of(wire.decode(done.stdout, Reply), shape)


def answer_offline(shape: Any, function: Callable[[Any], object]) -> None:
    """Answers the question in the module that `ask_offline` runs."""
    try:
        reply = wire.report(function(wire.decode(sys.stdin.buffer.read(), shape)))
    except Failure as failure:
        reply = wire.failed(failure)
    except OSError as error:
        reply = wire.failed(Failure(Code.STORAGE, explain(error)))
    sys.stdout.buffer.write(wire.encode(reply))
