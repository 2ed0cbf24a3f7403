"""Checks the job files for `bxctl doctor`. It only reads."""

from boxmaker.bxcore.errors import explain
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.process.offline import answer_offline
from boxmaker.bxcore.protocol.control import Checkup, Finding
from boxmaker.supervisor.job_files import read_history, read_jobs

AREA = "jobs"


def check_up(question: Checkup) -> list[Finding]:
    home = Home(question.home)
    try:
        jobs, errors = read_jobs(home)
    except OSError as error:
        remedy = f"make {home.jobs} a folder that the service's user can read"
        return [Finding(AREA, "error", f"cannot read {explain(error)}", remedy)]
    history, findings = read_history(home), []
    for name in sorted(jobs | errors):
        if name in errors:
            remedy = "mend the file or delete it; the service takes the change without a restart"
            findings.append(Finding(AREA, "error", errors[name], remedy))
        elif name in history and (result := history[name].last_result) and not result.ok:
            text = f"the job {name} failed at {result.time}: {result.summary}"
            findings.append(Finding(AREA, "warning", text, f"mend the cause, and run `bxctl job run {name}`"))
        else:
            findings.append(Finding(AREA, "ok", f"the job {name} is scheduled for `{jobs[name].schedule}`"))
    return findings or [Finding(AREA, "ok", "no job is scheduled")]


if __name__ == "__main__":
    answer_offline(check_up)
