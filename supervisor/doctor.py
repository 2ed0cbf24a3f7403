"""Checks the job files for `bxctl doctor`. It only reads."""

from pathlib import Path

from boxmaker.bxcore.errors import Misconfigured, explain
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.process.offline import answer_offline
from boxmaker.bxcore.protocol.control import Checkup, Finding
from boxmaker.bxcore.text import encodable
from boxmaker.supervisor.job_files import job_paths, read_job
from boxmaker.supervisor.job_history import JobHistory, Past

AREA = "jobs"


def check_up(question: Checkup) -> list[Finding]:
    home = Home(question.home)
    try:
        paths = job_paths(home)
    except OSError as error:
        remedy = f"make {home.jobs} a folder that the service's user can read"
        return [Finding(AREA, "error", f"cannot read {explain(error)}", remedy)]
    history = JobHistory(home)
    history.load()
    findings = [_check_job(name, path, history.jobs.get(name)) for name, path in paths.items()]
    return findings or [Finding(AREA, "ok", "no job is scheduled")]


def _check_job(name: str, path: Path, past: Past | None) -> Finding:
    try:
        job = read_job(path)
    except Misconfigured as error:
        remedy = "mend the file or delete it; the service takes the change without a restart"
        return Finding(AREA, "error", encodable(error.text), remedy)
    if past and (result := past.last_result) and not result.ok:
        text = f"the job {name} failed at {result.time}: {result.summary}"
        return Finding(AREA, "warning", text, f"mend the cause, then run `bxctl job run {name}`")
    return Finding(AREA, "ok", f"the job {name} is scheduled for `{job.schedule}`")


if __name__ == "__main__":
    answer_offline(Checkup, check_up)
