"""Implements `bxctl learn`: turning learning on and off, and catching up on history."""

import os
import shutil
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from boxmaker.bxcore import durable
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.jobs import LearnOptions, ModelOptions, RunJob
from boxmaker.bxcore.settings import convert, read_key, read_toml
from boxmaker.bxcore.text import read_text
from boxmaker.bxctl.commands.options import YesFlag
from boxmaker.bxctl.commands.progress import progress
from boxmaker.bxctl.commands.terminal import must_agree, say
from boxmaker.bxctl.hosts.registry import describe
from boxmaker.bxctl.link.admin import fetch, target
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.link.launch import ensure_service

JOB = "learn"
STARTER = """\
# `bxctl learn on` wrote this, and `bxctl learn off` deletes it. Changes apply without a restart.
schedule = "*/5 * * * *"
worker = "tiering"
task = "learn"

[options]
# daily_characters = 150000
# quiet_minutes = 60
# recent_days = 7
"""
DISCLOSURE = """\
Each new session, and each of the last {0.recent_days} days, will go to {receiver}.
It is sent your prompts, parts of the trusted replies, and related notes.
It is never sent secret sessions, scripts' runs or untrusted text.
A session takes one call and about 5,000 characters, and a day at most {0.daily_characters:,}."""
# Where a host is and whom it talks to, since a unit has none of the shell's variables. None holds a secret.
HOST_VARIABLES = ("PATH", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "ANTHROPIC_BASE_URL", "OPENAI_BASE_URL")
HOST_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "OPENAI_API_KEY")


class LearningHost(StrEnum):
    CLAUDE_CODE = "claude-code"
    CODEX = "codex"


def on(
    host: Annotated[LearningHost | None, typer.Option(help="Use this agent, with its own login.")] = None,
    url: Annotated[
        str | None, typer.Option("--url", metavar="URL", help="Use an OpenAI-compatible server.")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="The model; needed with --url.")] = None,
    key_file: Annotated[Path | None, typer.Option(metavar="FILE", help="Holds the server's key.")] = None,
    yes: YesFlag = False,
) -> None:
    """Learn from each session once it has ended or gone quiet.

    Example: bxctl learn on --host claude-code
    """
    import tomlkit

    if bool(host) == bool(url) or (url and not model) or (host and key_file):
        raise Failure(Code.BAD_REQUEST, "give either --host claude-code or codex, or --url URL --model NAME")
    chosen: dict[str, Any] = _of_host(host) if host else {"url": url}
    chosen |= {"name": model} if model else {}
    if key_file and read_key(key_file):
        chosen["key_file"] = str(key_file.absolute())
    convert(chosen, ModelOptions, "the command line")
    job = tomlkit.parse(read_text(job_file()) if job_file().exists() and read_toml(job_file()) else STARTER)
    if isinstance(job.setdefault("options", {}), dict):  # or else `convert` says what is wrong
        job["options"]["model"] = chosen
    options = convert(job.unwrap()["options"], LearnOptions, job_file())
    say(DISCLOSURE.format(options, receiver=_receiver(options.model)))
    must_agree("Turn learning on?", yes)
    ensure_service(Link(target.home.root))  # first, since only a new home is given its other jobs
    durable.make_folder(target.home.jobs)
    durable.replace(job_file(), tomlkit.dumps(job).encode())
    say("Learning is on. `bxctl job run learn` starts it now, and `bxctl rules` shows what it has learnt.")
    for key in filter(os.environ.get, HOST_KEYS if host else ()):
        say(f"If {host} needs ${key}, give the service that variable too: no key is copied.")


def off() -> None:
    """Stop learning. What was learnt stays."""
    was_on = job_file().exists()
    durable.remove(job_file())
    say(
        "Learning is off. What was learnt stays; see `bxctl rules`." if was_on else "Learning is off already."
    )


def catch_up(yes: YesFlag = False) -> None:
    """Learn from older and imported sessions, the oldest first. It shows the cost, and asks."""
    if not job_file().exists():
        raise Failure(Code.OFF, "learning is off; turn it on with `bxctl learn on`")
    with progress("counting"):
        report = fetch(RunJob(JOB, dry_run=True, catch_up=True))
    if not report.left:
        return say("nothing to learn from")
    options = convert(read_toml(job_file())["options"], LearnOptions, job_file())
    say(f"{report.summary.capitalize()}, beyond the daily cap. They go to {_receiver(options.model)}.")
    must_agree("Go on?", yes)
    while before := report.left:
        with progress("learning"):
            report = fetch(RunJob(JOB, catch_up=True))
        if report.left >= before:
            raise Failure(Code.FAILED, f"{report.summary}; run this again to go on from there")
        say(report.summary)
    return say("`bxctl rules` shows what was learnt.")


def job_file() -> Path:
    if target.remotes:
        raise Failure(Code.NOT_ALLOWED, "the memory is on another machine; run this there")
    return target.home.jobs / f"{JOB}.toml"


def _of_host(name: str) -> dict[str, Any]:
    if not shutil.which(program := describe(name).program):
        raise Failure(Code.NOT_FOUND, f"cannot find `{program}` on $PATH")
    return {
        "host": str(name),
        "environment": {name: os.environ[name] for name in HOST_VARIABLES if name in os.environ},
    }


def _receiver(model: ModelOptions) -> str:
    if model.host:
        return f"{describe(model.host).title}'s provider, on your own login and quota"
    return f"the model {model.name} at {model.url}"
