"""Implements `bxctl service`: running memoryd under the user's own systemd, and stopping it."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from boxmaker.bxcore import durable
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.settings import load_settings
from boxmaker.bxctl.commands.serve import CertOption, KeyOption, ListenOption, PortOption, PrivateNetworkFlag
from boxmaker.bxctl.commands.terminal import JsonFlag, end_with_json, say
from boxmaker.bxctl.link.admin import target
from boxmaker.bxctl.link.launch import stop_service
from boxmaker.bxctl.link.units import user_units
from boxmaker.bxctl.remote.listening import LOOPBACK, PORT, Listening

service = typer.Typer(no_args_is_help=True, help="Run memoryd under systemd, or stop it.")


@service.command()
def install(
    only_print: Annotated[bool, typer.Option("--print", help="Show the unit, and write nothing.")] = False,
    name: Annotated[str, typer.Option(help="The unit's name. Give each home its own.")] = "memoryd",
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Settings, if not memoryd.toml in the home.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a different unit of that name.")] = False,
    as_json: JsonFlag = False,
    serve: Annotated[
        bool, typer.Option("--serve", help="Write a second unit, for `bxctl serve` with the options below.")
    ] = False,
    listen: ListenOption = LOOPBACK,
    port: PortOption = PORT,
    cert: CertOption = None,
    key: KeyOption = None,
    private_network: PrivateNetworkFlag = False,
) -> None:
    """Write a systemd user unit that serves this home."""
    name = name.removesuffix(".service")
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", name):
        raise typer.BadParameter("it takes only letters, digits and `._-`", param_hint="--name")
    listening = Listening(listen, port, cert, key, private_network)
    if not serve and listening != Listening():
        raise Failure(Code.BAD_REQUEST, "the options for listening go with --serve")
    home = ["--home", str(target.home.root)]
    if config:
        load_settings(target.home, config)  # better to hear of a wrong path now than from the journal
    settings = ["--config", str(config.absolute())] if config else []
    units = {user_units() / f"{name}.service": user_unit(_find("memoryd"), home + settings)}
    if serve:
        listening.check()
        unit = user_unit(_find("bxctl"), ["serve", *home, *listening.options()], "memoryd-serve.service")
        units[user_units() / f"{name}-serve.service"] = unit.replace("=memoryd.service", f"={name}.service")
    written = [] if only_print else _write(units, force)
    main, *others = ({"path": str(unit), "unit": units[unit], "written": unit in written} for unit in units)
    end_with_json(as_json, main | ({"serve": others[0]} if serve else {}))
    if only_print:
        say("\n".join(units.values()), end="")
        return
    for path in units:
        say(f"wrote {path}" if path in written else f"{path} is already up to date")
    say("Start it, now and at every login, in place of any that is running:")
    say(f"  {shlex.join(['bxctl', *(home if target.named_home else []), 'service', 'stop'])}")
    names = " ".join(path.stem for path in units)
    say(f"  systemctl --user daemon-reload && systemctl --user enable --now {names}")
    if serve:
        say(f"If it was serving with other options:\n  systemctl --user restart {name}-serve")
    say("Keep it running while you are logged out:\n  loginctl enable-linger")


@service.command()
def stop(as_json: JsonFlag = False) -> None:
    """Stop the memoryd that serves this home, whoever started it, and wait until it has ended."""
    stopped = stop_service(target.admin_socket)
    end_with_json(as_json, {"stopped": stopped})
    say("stopped memoryd" if stopped else "memoryd is not running")


def user_unit(program: str, arguments: list[str], shipped: str = "memoryd.service") -> str:
    from importlib.resources import files

    template = files("boxmaker.config.systemd").joinpath(shipped).read_text(encoding="utf-8")
    # systemd expands variables in the arguments, but not in the program's path.
    words = [program, *(argument.replace("$", "$$") for argument in arguments)]
    command = " ".join(map(_quoted, words))
    return re.sub(r"(?m)^ExecStart=.*", lambda _: f"ExecStart={command}", template)


def _quoted(word: str) -> str:
    if not word.isprintable():
        raise Failure(Code.BAD_REQUEST, f"a unit cannot name {word!r}; use a path of printable characters")
    word = word.replace("%", "%%")
    if re.fullmatch(r"[\w/.@+%-]+", word):
        return word
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _find(command: str) -> str:
    """Returns the one that was installed with this bxctl, before any other on the path."""
    beside = os.pathsep.join([os.path.dirname(sys.executable), os.path.dirname(sys.argv[0])])
    if program := shutil.which(command, path=beside) or shutil.which(command):
        return os.path.abspath(program)
    raise Failure(Code.NOT_FOUND, f"cannot find the `{command}` command; put its folder on $PATH")


def _write(units: dict[Path, str], force: bool) -> list[Path]:
    """Write those that are not up to date, or none."""
    due = [path for path, unit in units.items() if not path.exists() or path.read_bytes() != unit.encode()]
    for path in due:
        if path.exists() and not force:
            raise Failure(
                Code.CONFLICT, f"{path} exists and differs; pass --force to replace it, or another --name"
            )
    for path in due:
        durable.make_folder(path.parent)
        durable.replace(path, units[path].encode())
    return due
