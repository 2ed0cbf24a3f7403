"""Implements `bxctl job`."""

from typing import Annotated

from typer import Argument, Option

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.jobs import JobReport, ListJobs, RunJob
from boxmaker.bxctl.commands.options import DryRunFlag
from boxmaker.bxctl.commands.progress import carry_out
from boxmaker.bxctl.commands.terminal import indented, listed, must_agree, say, say_json
from boxmaker.bxctl.link.admin import fetch


def list_() -> None:
    """Show each job's next run and last result."""
    for view in listed(fetch(ListJobs()), "no jobs; a job is a file jobs/NAME.toml in the home"):
        if view.error:
            say(f"{view.name}  will not run", colour="red")
            say(indented(view.error))
        else:
            when = "running now" if view.running else f"next {view.next_run}"
            say(f"{view.name}  {view.schedule}  {view.worker}  {when}")
        if last := view.last_result:
            say(indented(f"last {last.time}  {'ok' if last.ok else 'failed'}: {last.summary}"))
        elif not view.error:
            say("  not run yet")


def run(
    name: Annotated[str, Argument(metavar="NAME", help="The job's file name, without .toml.")],
    asks: Annotated[bool, Option("--ask", help="Show its plan, and do only that once you agree.")] = False,
    dry_run: DryRunFlag = False,
) -> None:
    """Run a job now, and wait for what it did and why."""
    plan = None
    if asks and not dry_run:
        _say_report(name, plan := carry_out(RunJob(name, dry_run=True), "planning"))
        must_agree("Run it now?", yes=False)
    _say_report(name, carry_out(RunJob(name, dry_run), "running", plan))


def _say_report(name: str, report: JobReport) -> None:
    say_json(report)
    for step in report.steps:
        subject = f"note {step.note}  " if step.note else ""
        say(f"{step.action}  {subject}{step.file}: {step.reason}")
        say(indented(step.text, "  | "))
        if step.outcome:
            say(indented(step.outcome))
    if not report.ok:
        raise Failure(Code.FAILED, f"the job {name} failed: {report.summary}")
    say(report.summary)
