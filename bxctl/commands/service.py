"""Implements `bxctl service`: running memoryd under systemd or launchd, and stopping it."""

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
from boxmaker.bxctl.commands.terminal import say, say_json
from boxmaker.bxctl.link.admin import target
from boxmaker.bxctl.link.launch import stop_service
from boxmaker.bxctl.link.units import Unit, unit_named
from boxmaker.bxctl.remote.listening import LOOPBACK, PORT, Listening


def install(
    only_print: Annotated[bool, typer.Option("--print", help="Show the unit, and write nothing.")] = False,
    name: Annotated[str, typer.Option(help="The unit's name. Give each home its own.")] = "memoryd",
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Settings, if not memoryd.toml in the home.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a different unit of that name.")] = False,
    serve: Annotated[
        bool, typer.Option("--serve", help="Write a second unit, for `bxctl serve` with the options below.")
    ] = False,
    listen: ListenOption = LOOPBACK,
    port: PortOption = PORT,
    cert: CertOption = None,
    key: KeyOption = None,
    private_network: PrivateNetworkFlag = False,
) -> None:
    """Write a unit that serves this home: a systemd user unit, or on macOS a launchd agent."""
    name = name.removesuffix(".service")
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", name):
        raise typer.BadParameter("it takes only letters, digits and `._-`", param_hint="--name")
    listening = Listening(listen, port, cert, key, private_network)
    if not serve and listening != Listening():
        raise Failure(Code.BAD_REQUEST, "the options for listening go with --serve")
    home = ["--home", str(target.home.root)]
    if config:
        load_settings(target.home, config)  # better to hear of a wrong path now than from the log
    settings = ["--config", str(config.absolute())] if config else []
    unit = unit_named(name)
    texts = {unit: unit.text(_command("memoryd", *home, *settings))}
    if serve:
        listening.check()
        server = unit_named(f"{name}-serve")
        texts[server] = server.text(_command("bxctl", "serve", *home, *listening.options()), after=unit.name)
    written = [] if only_print else _write(texts, force)
    main, *others = (
        {"path": str(each.path), "unit": text, "written": each in written} for each, text in texts.items()
    )
    say_json(main | ({"serve": others[0]} if serve else {}))
    if only_print:
        say("\n".join(texts.values()), end="")
        return
    for each in texts:
        say(f"wrote {each.path}" if each in written else f"{each.path} is already up to date")
    say("Start it, now and at every login, in place of any that is running:")
    stopping = shlex.join(["bxctl", *(home if target.named_home else []), "service", "stop"])
    for command in (stopping, *(command for each in texts for command in each.loading())):
        say(f"  {command}")
    say(unit.advice)


def stop() -> None:
    """Stop the memoryd that serves this home, whoever started it, and wait until it has ended."""
    stopped = stop_service(target.admin_socket)
    say_json({"stopped": stopped})
    say("stopped memoryd" if stopped else "memoryd is not running")


def _command(name: str, *arguments: str) -> list[str]:
    """Gives a unit's command. The program that was installed with this bxctl goes before any on the path."""
    beside = os.pathsep.join([os.path.dirname(sys.executable), os.path.dirname(sys.argv[0])])
    if not (program := shutil.which(name, path=beside) or shutil.which(name)):
        raise Failure(Code.NOT_FOUND, f"cannot find the `{name}` command; put its folder on $PATH")
    command = [os.path.abspath(program), *arguments]
    if odd := next((word for word in command if not word.isprintable()), None):
        raise Failure(Code.BAD_REQUEST, f"a unit cannot name {odd!r}; use a path of printable characters")
    return command


def _write(texts: dict[Unit, str], force: bool) -> list[Unit]:
    """Writes the units that are not up to date, or none."""
    present = {unit: unit.path.read_bytes() for unit in texts if unit.path.exists()}
    due = [unit for unit, text in texts.items() if present.get(unit) != text.encode()]
    if not force and (other := next((unit.path for unit in due if unit in present), None)):
        raise Failure(
            Code.CONFLICT, f"{other} exists and differs; pass --force to replace it, or another --name"
        )
    for unit in due:
        durable.make_folder(unit.path.parent)
        durable.replace(unit.path, texts[unit].encode())
    return due
