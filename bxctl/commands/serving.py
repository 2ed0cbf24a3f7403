"""Implements the commands that run a server: `bxctl serve` with its tokens, `web` and `service`."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option, echo

from boxmaker.bxcore import durable
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.owner import ShowFiles
from boxmaker.bxcore.settings import load_settings
from boxmaker.bxcore.system import allow_many_files
from boxmaker.bxctl.commands.options import TrustedFlag
from boxmaker.bxctl.commands.terminal import listed, say, say_json
from boxmaker.bxctl.link.admin import fetch, start_service, target
from boxmaker.bxctl.link.connection import REMOTE_PREFIX, Link
from boxmaker.bxctl.link.launch import stop_service
from boxmaker.bxctl.link.units import Unit, unit_named
from boxmaker.bxctl.remote.listening import LOOPBACK, PORT, Listening
from boxmaker.bxctl.remote.tokens import Tokens

ListenOption = Annotated[str, Option(metavar="ADDRESS", help="The IP address to listen on; 0.0.0.0 for all.")]
PortOption = Annotated[int, Option(min=0, max=65535, metavar="NUMBER", help="The port to listen on.")]
CertOption = Annotated[Path | None, Option(metavar="FILE", help="Serve https with this certificate.")]
KeyOption = Annotated[Path | None, Option(metavar="FILE", help="The certificate's private key.")]
PrivateNetworkFlag = Annotated[bool, Option("--private-network", help="Allow plain http, as in a VPN.")]
TokenName = Annotated[str, Argument(metavar="NAME", help="Whose token it is, such as `laptop`.")]


def serve(
    listen: ListenOption = LOOPBACK,
    port: PortOption = PORT,
    cert: CertOption = None,
    key: KeyOption = None,
    private_network: PrivateNetworkFlag = False,
) -> None:
    """Give agents with a token this memory over HTTP and MCP. Nothing of the owner's is served."""
    listening, home = Listening(listen, port, cert, key, private_network), target.home
    listening.check()
    # The slow import comes first: a port that is open but silent would make hosts wait.
    from boxmaker.bxctl.remote.api import HttpApi
    from boxmaker.bxctl.remote.limits import ImpatientProtocol

    allow_many_files()
    with listening.bind() as listener:
        start_service(Link(home.root))
        say(f"serving {home.root} at {listening.url}, with MCP at /mcp")
        if not Tokens(home).files():
            say("No agent has a token yet. Make one with `bxctl token add NAME`.")
        listening.serve(HttpApi(home), listener, ImpatientProtocol)


def add(
    name: TokenName,
    untrusted: Annotated[bool, Option("--untrusted", help="Trust nothing that it writes.")] = False,
    trusted: TrustedFlag = False,
) -> None:
    """Make a token, and print it this once."""
    secret = Tokens(target.home).add(name, untrusted=untrusted, trusted=trusted and not untrusted)
    say_json({"name": name, "untrusted": untrusted, "token": secret})
    say(secret)
    advice = "It is not shown again. On the agent's machine, run `bxctl connect HOST --url URL` and paste it."
    echo(advice, err=True)


def list_() -> None:
    """Show the tokens' names."""
    shown = ("name", "untrusted", "trusted", "created")  # and not the digest
    tokens = [{field: getattr(token, field) for field in shown} for token in Tokens(target.home).all()]
    width = max((len(token["name"]) for token in tokens), default=0)
    for token in listed(tokens, "there are no tokens; make one with `bxctl token add NAME`"):
        kind = "untrusted" if token["untrusted"] else "trusted" if token["trusted"] else "ordinary"
        say(f"{token['name']:<{width}}  {kind:<9}  made {token['created'][:10]}")


def revoke(name: TokenName) -> None:
    """Shut a token out, at once. What it wrote stays."""
    Tokens(target.home).revoke(name)
    say_json({"revoked": name})
    say(f"revoked {name}; what it wrote stays, in the sessions {REMOTE_PREFIX}{name}@…")


def web(
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="The port; 0 for a free one.")] = 0,
    no_open: Annotated[bool, Option("--no-open", help="Only print the link.")] = False,
) -> None:
    """Open memory in your browser: review, search, correct and undo.

    The link that it prints lets one browser in, once. The page is served until you press Ctrl-C.
    """
    from boxmaker.bxctl.web.site import serve

    fetch(ShowFiles())  # starts the service now, and never again behind the owner's back
    serve(port, open_browser=not no_open)


def install(
    only_print: Annotated[bool, Option("--print", help="Show the unit, and write nothing.")] = False,
    name: Annotated[str, Option(help="The unit's name. Give each home its own.")] = "memoryd",
    config: Annotated[Path | None, Option(metavar="FILE", help="Settings, if not the home's.")] = None,
    force: Annotated[bool, Option("--force", help="Replace a different unit of that name.")] = False,
    serve: Annotated[bool, Option("--serve", help="Add a unit for `bxctl serve`, as set below.")] = False,
    listen: ListenOption = LOOPBACK,
    port: PortOption = PORT,
    cert: CertOption = None,
    key: KeyOption = None,
    private_network: PrivateNetworkFlag = False,
) -> None:
    """Write a unit that serves this home: a systemd user unit, or on macOS a launchd agent."""
    name = name.removesuffix(".service")
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", name):
        raise BadParameter("it takes only letters, digits and `._-`", param_hint="--name")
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
        raise Failure(Code.CONFLICT, f"{other} exists and differs; pass --force, or another --name")
    for unit in due:
        durable.make_folder(unit.path.parent)
        durable.replace(unit.path, texts[unit].encode())
    return due
