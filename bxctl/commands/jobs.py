"""Implements `bxctl memory tiers` and `bxctl job`."""

from typing import Annotated

import typer

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.jobs import JobReport, ListJobs, ListTiers, RunJob
from boxmaker.bxctl.commands.plans import carry_out
from boxmaker.bxctl.commands.terminal import (
    DryRunFlag,
    JsonFlag,
    end_with_json,
    indented,
    must_agree,
    print_json,
    say,
)
from boxmaker.bxctl.link.admin import fetch

commands = typer.Typer()
job = typer.Typer(no_args_is_help=True, help="List and run the scheduled jobs.")


@commands.command()
def tiers(as_json: JsonFlag = False) -> None:
    """List entries and notes, with how often each was recalled."""
    rows = fetch(ListTiers())
    end_with_json(as_json, rows)
    if rows:
        say("\n".join(row.render() for row in rows))


@job.command("list")
def list_jobs(as_json: JsonFlag = False) -> None:
    """Show each job's next run and last result."""
    views = fetch(ListJobs())
    end_with_json(as_json, views)
    for view in views:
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
    if not views:
        say("no jobs; a job is a file jobs/NAME.toml in the home")


@job.command("run")
def run_job(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The job's file name, without .toml.")],
    asks: Annotated[
        bool, typer.Option("--ask", help="Show its plan, and do only that once you agree.")
    ] = False,
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Run a job now, and wait for what it did and why."""
    plan = None
    if asks and not dry_run:
        _say_report(name, plan := carry_out(RunJob(name, dry_run=True), None, "planning"), as_json)
        must_agree("Run it now?", yes=False)
    _say_report(name, carry_out(RunJob(name, dry_run), plan, "running"), as_json)


def _say_report(name: str, report: JobReport, as_json: bool) -> None:
    if as_json:
        print_json(report)
    else:
        for step in report.steps:
            subject = f"note {step.note}  " if step.note else ""
            say(f"{step.action}  {subject}{step.file}: {step.reason}")
            say(indented(step.text, "  | "))
            if step.outcome:
                say(indented(step.outcome))
        if report.ok:
            say(report.summary)
    if not report.ok:
        raise Failure(Code.FAILED, f"the job {name} failed: {report.summary}")
