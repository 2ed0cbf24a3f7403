"""Builds the command tree and its common options, and is the one place where errors are printed."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from boxmaker.bxcore.errors import Failure, ServiceUnavailable, explain
from boxmaker.bxcore.text import one_line
from boxmaker.bxctl.commands import (
    backup,
    briefing,
    doctor,
    editing,
    exporting,
    forget,
    honcho,
    hosts,
    importing,
    jobs,
    learning,
    model,
    provenance,
    quarantine,
    recall,
    review_queue,
    reviewing,
    rules,
    runbook,
    serve,
    service,
    sessions,
    setup,
    status,
    web,
)
from boxmaker.bxctl.link.admin import target

COMMON_OPTIONS = ("--home", "--memory-socket")

app = typer.Typer(
    name="bxctl",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Start the service with `memoryd`. Then try `bxctl memory add user.md 'Likes tea.'`, "
    "`bxctl memory show` and `bxctl status`.",
)
memory = typer.Typer(no_args_is_help=True, help="Read, change, review and undo what the agent remembers.")
for group in (editing, reviewing, review_queue, provenance, quarantine, forget, jobs, honcho):
    memory.add_typer(group.commands)

app.command()(status.status)
app.command()(recall.recall)
app.command()(hosts.connect)
app.command()(hosts.uninstall)
app.command("import")(importing.import_memory)
app.command()(doctor.doctor)
app.command()(doctor.sanitize)
app.command()(runbook.runbook)
app.command()(backup.backup)
app.command()(backup.restore)
app.command()(honcho.fleet)
app.command()(hosts.mcp)
app.command()(hosts.hook)
for module in (briefing, setup, web, exporting, serve):
    app.add_typer(module.commands)
app.add_typer(memory, name="memory")
app.add_typer(sessions.session, name="session")
app.add_typer(learning.learn, name="learn")
app.add_typer(rules.rules, name="rules")
app.add_typer(jobs.job, name="job")
app.add_typer(model.app, name="model")
app.add_typer(honcho.honcho, name="honcho")
app.add_typer(service.service, name="service")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"bxctl {version('boxmaker-memory')}")
        raise typer.Exit


@app.callback()
def common_options(
    home: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The agent's home. Default: $BOXMAKER_HOME, else $XDG_DATA_HOME/boxmaker."
        ),
    ] = None,
    memory_socket: Annotated[
        Path | None, typer.Option(metavar="PATH", help="The service's admin.sock, in place of the home's.")
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """See and steer an AI agent's memory. --home and --memory-socket may stand anywhere on the line."""
    target.named_home, target.socket = home, memory_socket


def common_options_first(arguments: list[str]) -> list[str]:
    common: list[str] = []
    others: list[str] = []
    rest = iter(arguments)
    for argument in rest:
        if argument == "--":
            others += [argument, *rest]
        elif argument in COMMON_OPTIONS:
            if (value := next(rest, None)) is None:
                return [argument]  # so that the usage error is about the missing value
            common += [argument, value]
        else:
            (common if argument.partition("=")[0] in COMMON_OPTIONS else others).append(argument)
    return common + others


def run() -> None:
    try:
        sys.exit(app(args=common_options_first(sys.argv[1:]), prog_name="bxctl", standalone_mode=False))
    except typer.TyperException as error:
        _fail_in_usage(error)
    except typer.Abort:
        _fail("stopped")
    except BrokenPipeError:
        os._exit(1)
    except (Failure, ServiceUnavailable) as error:
        _fail(str(error))
    except OSError as error:
        _fail(explain(error))
    except Exception as error:
        _fail(f"internal error ({type(error).__name__}); please report it, with the command that you ran")


def _fail_in_usage(error: typer.TyperException) -> None:
    message, context = error.format_message(), getattr(error, "ctx", None)
    if message.startswith("Usage:"):  # a group without its command: the message is the group's help
        typer.echo(message, err=True)
        sys.exit(error.exit_code)
    if message.startswith("No such option"):
        message += " (a text that starts with `-` needs `--` before it)"
    command = context.command_path if context else "bxctl"
    _fail(f"{message.replace('Value error, ', '').rstrip('.')}; see `{command} --help`", error.exit_code)


def _fail(cause: str, status: int = 1) -> None:
    typer.echo(f"bxctl: {one_line(cause)}", err=True)
    sys.exit(status)
