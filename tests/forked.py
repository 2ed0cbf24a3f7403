"""Runs `bxctl` in a fork of a process that has imported it already, which is most of a command's time."""

import atexit
import gc
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

STREAMS = {"stdin": "r", "stdout": "w", "stderr": "w"}


def run(command, input, env, timeout):
    """Does what `subprocess.run` would, with text and captured output. It runs one command at a time."""
    if "PYTHONPATH" in env:  # which only a new interpreter heeds
        return subprocess.run(command, input=input, capture_output=True, text=True, timeout=timeout, env=env)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "stdin").write_text(input)
        order = [
            list(map(str, command)),
            {name: str(env[name]) for name in env},
            os.getcwd(),
            folder,
            timeout,
        ]
        print(json.dumps(order), file=_parent().stdin, flush=True)
        status = int(_parent().stdout.readline())
        printed = (Path(folder, name).read_text() for name in ("stdout", "stderr"))
        return subprocess.CompletedProcess(command, status, *printed)


@cache
def _parent():
    pipe = subprocess.PIPE
    process = subprocess.Popen([sys.executable, "-P", __file__], stdin=pipe, stdout=pipe, text=True)
    atexit.register(process.communicate)
    return process


def _become(command, env, cwd, folder, timeout):
    for number, (name, mode) in enumerate(STREAMS.items()):
        with open(Path(folder, name), mode) as file:
            os.dup2(file.fileno(), number)
        setattr(sys, name, os.fdopen(number, mode, closefd=False))
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    os.chdir(cwd)
    signal.alarm(timeout)
    sys.argv = command


if __name__ == "__main__":
    import pydantic  # typer loads it only once a command runs

    import boxmaker.bxctl.app  # noqa: F401
    from boxmaker.bxctl.main import main

    pydantic.TypeAdapter(int)
    gc.freeze()
    for line in sys.stdin:
        if not (child := os.fork()):
            _become(*json.loads(line))
            sys.exit(main())
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
