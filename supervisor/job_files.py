"""Finds and reads the files `jobs/NAME.toml`, and gives a new home its first ones."""

import os
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from boxmaker.bxcore import durable
from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.protocol.jobs import Seconds
from boxmaker.bxcore.settings import Table, convert, read_toml
from boxmaker.supervisor.cron import next_run
from boxmaker.supervisor.workers import WORKERS

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@+-]{0,99}")  # so that `job:NAME` is a session id
TASKS = {worker.name: worker.tasks for worker in WORKERS if worker.tasks}


class Job(Table):
    schedule: str
    worker: str
    task: Literal["tier", "learn"] = "tier"
    timeout_seconds: Seconds = 600
    options: Any = {}  # once read, the worker's own table


def job_paths(home: Home) -> dict[str, Path]:
    """Returns each job's file, by name. Hidden files are editors' leavings."""
    try:
        names = sorted(os.listdir(home.jobs))
    except FileNotFoundError:
        return {}
    paths = [home.jobs / name for name in names if name.endswith(".toml") and not name.startswith(".")]
    return {os.fsencode(path.stem).decode(errors="replace"): path for path in paths}


def read_job(path: Path) -> Job:
    """Returns the job in `path`, or a `Misconfigured` that names the file and what is wrong in it."""
    if not NAME.fullmatch(path.stem):
        raise Misconfigured(f"{path}: a job's name takes only letters, digits and `._@+-`; rename the file")
    if not path.is_file():
        raise Misconfigured(f"{path} is not a file")
    job = convert(read_toml(path), Job, path)
    try:
        next_run(job.schedule, datetime.now(UTC), UTC)
    except ValueError as error:
        raise Misconfigured(f"{path}: `schedule`: {error}") from None
    if job.worker not in TASKS:
        known = ", ".join(TASKS)
        raise Misconfigured(f"{path}: `worker`: `{job.worker}` runs no jobs; those that do: {known}")
    job.options = convert(job.options, TASKS[job.worker][job.task], path, prefix="options.")
    return job


def install_starters(home: Home) -> None:
    """Copy each shipped example that `home` has no job for."""
    from importlib.resources import files  # slow to import, and needed once in a home's life

    durable.make_folder(home.jobs)
    for example in files("boxmaker.config.jobs").iterdir():
        path = home.jobs / example.name.removesuffix(".example")
        if example.name.endswith(".toml.example") and not os.path.lexists(path):
            durable.replace(path, example.read_bytes())
