"""Reads the folder `jobs/`: each job's file, and what the schedule remembers over a restart."""

import os
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from boxmaker.bxcore import durable
from boxmaker.bxcore.errors import Misconfigured, explain
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.process.log import log, runbook
from boxmaker.bxcore.protocol.jobs import JobResult, LearnOptions, Seconds, TierOptions
from boxmaker.bxcore.settings import Table, convert, read_toml
from boxmaker.bxcore.text import encodable
from boxmaker.supervisor.cron import next_run

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@+-]{0,99}")  # so that `job:NAME` is a session id
OPTIONS: dict[str, type[Table]] = {"tier": TierOptions, "learn": LearnOptions}  # by task
HISTORY = "state.json"


class Job(Table):
    schedule: str
    worker: Literal["tiering"]
    task: Literal["tier", "learn"] = "tier"
    timeout_seconds: Seconds = 600
    options: Any = {}  # once read, the task's own table


class Past(msgspec.Struct):
    schedule: str
    covered_until: Annotated[datetime, msgspec.Meta(tz=True)]  # no time up to this one is owed a run
    last_result: JobResult | None = None


def read_history(home: Home) -> dict[str, Past]:
    """Reads each job's past. Losing it costs the last results and one missed run, so that stops nothing."""
    try:
        return msgspec.json.decode((home.jobs / HISTORY).read_bytes(), type=dict[str, Past])
    except (OSError, ValueError, RecursionError) as error:
        if not isinstance(error, FileNotFoundError):
            log(f"{home.jobs / HISTORY} cannot be read; every schedule starts afresh{runbook('job-file')}")
        return {}


def read_jobs(home: Home) -> tuple[dict[str, Job], dict[str, str]]:
    """Returns the jobs, and the fault of each bad file, by name. Hidden files are editors' leavings."""
    jobs, errors = {}, {}
    for path in sorted(home.jobs.iterdir()) if home.jobs.exists() else ():
        if path.suffix == ".toml" and not path.name.startswith("."):
            name = os.fsencode(path.stem).decode(errors="replace")
            try:
                jobs[name] = read_job(path)
            except Misconfigured as error:
                errors[name] = encodable(error.text)
            except OSError as error:
                errors[name] = f"cannot read {explain(error)}"
    return jobs, errors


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
    job.options = convert(job.options, OPTIONS[job.task], path, prefix="options.")
    return job


def install_starters(home: Home) -> None:
    """Gives a new home the weekly job, from the example that is shipped."""
    from importlib.resources import files  # slow to import, and needed once in a home's life

    if not os.path.lexists(path := home.jobs / "tier.toml"):
        durable.make_folder(home.jobs)
        durable.replace(path, files("boxmaker.config.jobs").joinpath("tier.toml.example").read_bytes())
