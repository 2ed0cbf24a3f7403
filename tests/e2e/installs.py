"""The real hosts at pinned versions, installed on first need into a cache that all checkouts share.

`python -m tests.e2e.installs [NAME...]` installs ahead of time, and prints the folders.
"""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

NPM = {
    "node": "node@24.16.0",  # the oldest that OpenClaw takes; the other hosts run on it too
    "claude-code": "@anthropic-ai/claude-code@2.1.358",
    "codex": "@openai/codex@0.177.3",
    "gemini": "@google/gemini-cli@0.72.0",
    "opencode": "opencode-ai@1.19.5",
    "openclaw": "openclaw@2026.9.6",
    "copilot": "@github/copilot@1.0.102",
    "pi": "@earendil-works/pi-coding-agent@1.11.0",
}
PYPI = {"hermes": "hermes-agent==0.19.0"}

# Taken on import, before the tests replace HOME: installers need the user's own registry settings.
ENVIRONMENT = dict(os.environ)
CACHE = Path(os.environ.get("E2E_CACHE") or "~/.cache/boxmaker-e2e").expanduser()


def installed(name):
    """The folder that holds the programs of `name`."""
    package = (NPM | PYPI)[name]
    folder = CACHE / package.lstrip("@").replace("/", "-").replace("==", "@")
    done = folder / ".installed"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            shutil.rmtree(folder, ignore_errors=True)
            (_from_npm if name in NPM else _from_pypi)(package, folder)
            done.touch()
    return folder / ("node_modules/.bin" if name in NPM else "bin")


def _from_npm(package, folder):
    node = [] if package == NPM["node"] else [str(installed("node"))]
    path = os.pathsep.join([*node, ENVIRONMENT["PATH"]])
    _run("npm", "install", "--no-audit", "--no-fund", "--prefix", folder, package, PATH=path)


def _from_pypi(package, folder):
    _run(sys.executable, "-m", "venv", folder)
    _run(folder / "bin/pip", "install", "--quiet", "--disable-pip-version-check", package)


def _run(*command, **env):
    subprocess.run(command, env=ENVIRONMENT | env, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or NPM | PYPI:
        print(installed(name))
