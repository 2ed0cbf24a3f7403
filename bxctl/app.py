"""Builds the command tree and its common options, and is the one place where errors are printed."""

import inspect
import os
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, NoReturn

import typer
from typer import Option

from boxmaker.bxcore.errors import Failure, ServiceUnavailable, explain
from boxmaker.bxcore.text import one_line
from boxmaker.bxctl.commands import (
    browsing,
    cleanup,
    doctor,
    honcho,
    hosts,
    jobs,
    learning,
    memory,
    model,
    recall,
    review,
    rules,
    serving,
    setup,
    status,
    transfer,
)
from boxmaker.bxctl.commands.terminal import output
from boxmaker.bxctl.link.admin import target

Command = Callable[..., None]
JsonFlag = Annotated[bool, Option("--json", help="Print JSON for programs.")]

WITHOUT_JSON = {setup.setup, hosts.uninstall, hosts.mcp, hosts.hook, serving.serve, serving.web}
WITHOUT_JSON |= {learning.on, learning.off, learning.catch_up, model.remove, doctor.runbook}


def _with_json(command: Command) -> Command:
    """Gives a command the flag `--json`. Typer reads a command's options from its signature."""

    @wraps(command)
    def run_command(as_json: bool, **arguments: object) -> None:
        output.is_json = as_json
        command(**arguments)

    flag = inspect.Parameter("as_json", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=JsonFlag)
    parameters = [*inspect.signature(command).parameters.values(), flag]
    run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return run_command


def _add(group: typer.Typer, *commands: Command) -> None:
    for command in commands:
        name = command.__name__.strip("_").replace("_", "-")
        group.command(name)(command if command in WITHOUT_JSON else _with_json(command))


def _group(name: str, help: str, *commands: Command) -> typer.Typer:
    app.add_typer(group := typer.Typer(no_args_is_help=True, help=help), name=name)
    _add(group, *commands)
    return group


app = typer.Typer(
    name="bxctl",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Start with `bxctl setup`. Then try `bxctl memory add user.md 'Likes tea.'` and `bxctl status`.",
)
_add(app, setup.setup, status.status, recall.recall, browsing.brief, browsing.projects, browsing.read)
_add(app, serving.web, hosts.connect, hosts.uninstall, transfer.import_, transfer.export, transfer.backup)
_add(app, transfer.restore, doctor.doctor, doctor.sanitize, doctor.runbook, honcho.fleet, serving.serve)
_add(app, hosts.mcp, hosts.hook)

group = _group("memory", "Read, change, review and undo what the agent remembers.")
_add(group, memory.show, memory.add, memory.replace, memory.remove, memory.note, memory.notes, memory.pin)
_add(group, memory.log, memory.diff, memory.why, memory.undo, review.review, memory.pending, memory.accept)
_add(group, memory.reject, memory.trust, memory.promote, memory.discard, memory.withdraw)
_add(group, cleanup.quarantine, cleanup.forget, memory.tiers, honcho.sync)

group = _group("session", "List, read and judge conversations.")
_add(group, browsing.list_, browsing.show, browsing.trust, browsing.accept, browsing.discard)

app.add_typer(group := typer.Typer(), name="rules")
group.callback(invoke_without_command=True)(_with_json(rules.list_rules))
_add(group, rules.accept, rules.reword, rules.discard)

_group("learn", "Have a model learn rules from your sessions.", learning.on, learning.off, learning.catch_up)
_group("job", "List and run the scheduled jobs.", jobs.list_, jobs.run)
_group("model", "Fetch or remove the model that lets recall search by meaning.", model.pull, model.remove)
_group("honcho", "Read back from Honcho.", honcho.ask_)
_group("token", "Let remote agents in, or shut them out.", serving.add, serving.list_, serving.revoke)
_group("service", "Run memoryd under systemd or launchd, or stop it.", serving.install, serving.stop)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"bxctl {version('boxmaker-memory')}")
        raise typer.Exit


@app.callback()
def common_options(
    home: Annotated[
        Path | None, Option(metavar="DIR", help="Default: $BOXMAKER_HOME, else $XDG_DATA_HOME/boxmaker.")
    ] = None,
    memory_socket: Annotated[Path | None, Option(metavar="PATH", help="Another admin.sock to use.")] = None,
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """See and steer an AI agent's memory. --home and --memory-socket may stand anywhere on the line."""
    target.named_home, target.socket = home, memory_socket


def run(words: list[str], common: dict[str, str]) -> None:
    """Runs a command line, with the `common` options put first, where typer looks for them."""
    if empty := [name for name, value in common.items() if not value]:
        _fail(f"{empty[0]} needs a value; see `bxctl --help`", status=2)
    try:
        sys.exit(app([*map("=".join, common.items()), *words], prog_name="bxctl", standalone_mode=False))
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


def _fail_in_usage(error: typer.TyperException) -> NoReturn:
    message, context = error.format_message(), getattr(error, "ctx", None)
    if message.startswith("Usage:"):  # a group without its command: the message is the group's help
        typer.echo(message, err=True)
        sys.exit(error.exit_code)
    if message.startswith("No such option"):
        message += " (a text that starts with `-` needs `--` before it)"
    command = context.command_path if context else "bxctl"
    _fail(f"{message.replace('Value error, ', '').rstrip('.')}; see `{command} --help`", error.exit_code)


def _fail(cause: str, status: int = 1) -> NoReturn:
    typer.echo(f"bxctl: {one_line(cause)}", err=True)
    sys.exit(status)
