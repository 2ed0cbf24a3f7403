"""Has a part of the service check itself, while the service may be down.

The part runs as a process of its own, since no part imports another: it reads one JSON value, and
writes one reply.
"""

import subprocess
import sys
from collections.abc import Callable

from boxmaker.bxcore.errors import Code, Failure, explain
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.control import Checkup, Finding
from boxmaker.bxcore.protocol.messages import Reply


def python_command(module: str) -> list[str]:
    # -P keeps the current folder off the import path: its files are not ours to run.
    return [sys.executable, "-P", "-m", module]


def ask_offline(module: str, question: Checkup) -> list[Finding]:
    done = subprocess.run(python_command(module), input=wire.encode(question), capture_output=True)
    if done.returncode:
        raise Failure(Code.INTERNAL, f"{module} failed with status {done.returncode}")
    return wire.result_of(question, wire.decode(done.stdout, Reply))


def answer_offline(check_up: Callable[[Checkup], list[Finding]]) -> None:
    """Answers the question in the module that `ask_offline` runs."""
    try:
        reply = wire.report(check_up(wire.decode(sys.stdin.buffer.read(), Checkup)))
    except Failure as failure:
        reply = wire.failed(failure)
    except OSError as error:
        reply = wire.failed(Failure(Code.STORAGE, explain(error)))
    sys.stdout.buffer.write(wire.encode(reply))
