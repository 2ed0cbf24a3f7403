"""Implements `bxctl serve`, `token` and `web`: memory over HTTP, for agents and for the owner."""

from pathlib import Path
from typing import Annotated

import typer

from boxmaker.bxcore.protocol.owner import ShowFiles
from boxmaker.bxcore.system import allow_many_files
from boxmaker.bxctl.commands.hosts import TrustedFlag
from boxmaker.bxctl.commands.terminal import output, say, say_json
from boxmaker.bxctl.link.admin import fetch, start_service, target
from boxmaker.bxctl.link.connection import REMOTE_PREFIX, Link
from boxmaker.bxctl.remote.listening import LOOPBACK, PORT, Listening
from boxmaker.bxctl.remote.tokens import Tokens

ListenOption = Annotated[
    str, typer.Option(metavar="ADDRESS", help="The IP address to listen on; 0.0.0.0 for all.")
]
PortOption = Annotated[int, typer.Option(min=0, max=65535, metavar="NUMBER", help="The port to listen on.")]
CertOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Serve https with this certificate.")]
KeyOption = Annotated[Path | None, typer.Option(metavar="FILE", help="The certificate's private key.")]
PrivateNetworkFlag = Annotated[
    bool, typer.Option("--private-network", help="Allow plain http beyond loopback, as inside a VPN.")
]
TokenName = Annotated[str, typer.Argument(metavar="NAME", help="Whose token it is, such as `laptop`.")]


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
    untrusted: Annotated[
        bool, typer.Option("--untrusted", help="All that it writes is untrusted. It can still read.")
    ] = False,
    trusted: TrustedFlag = False,
) -> None:
    """Make a token, and print it this once."""
    secret = Tokens(target.home).add(name, untrusted=untrusted, trusted=trusted and not untrusted)
    say_json({"name": name, "untrusted": untrusted, "token": secret})
    say(secret)
    advice = "It is not shown again. On the agent's machine, run `bxctl connect HOST --url URL` and paste it."
    if not output.is_json:
        typer.echo(advice, err=True)


def list_() -> None:
    """Show the tokens' names."""
    tokens = Tokens(target.home).all()
    say_json(
        [
            {"name": it.name, "untrusted": it.untrusted, "trusted": it.trusted, "created": it.created}
            for it in tokens
        ],
    )
    width = max((len(token.name) for token in tokens), default=0)
    for it in tokens:
        kind = "untrusted" if it.untrusted else "trusted" if it.trusted else "ordinary"
        say(f"{it.name:<{width}}  {kind:<9}  made {it.created[:10]}")
    if not tokens:
        say("there are no tokens; make one with `bxctl token add NAME`")


def revoke(name: TokenName) -> None:
    """Shut a token out, at once. What it wrote stays."""
    Tokens(target.home).revoke(name)
    say_json({"revoked": name})
    say(f"revoked {name}; what it wrote stays, in the sessions {REMOTE_PREFIX}{name}@…")


def web(
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The port on 127.0.0.1. Default: a free one.")
    ] = 0,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the link.")] = False,
) -> None:
    """Open memory in your browser: review, search, correct and undo.

    The link that it prints lets one browser in, once. The page is served until you press Ctrl-C.
    """
    from boxmaker.bxctl.web.site import serve

    fetch(ShowFiles())  # starts the service now, and never again behind the owner's back
    serve(port, open_browser=not no_open)
