"""Says where `bxctl serve` and `bxctl web` listen and on what terms, and runs their HTTP server."""

import ipaddress
import logging
import signal
import socket
import ssl
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from boxmaker.bxcore.errors import Code, Failure, Misconfigured

LOOPBACK = "127.0.0.1"
PORT = 7433
STOP_SECONDS = 10  # for the requests in hand


@dataclass
class Listening:
    address: str = LOOPBACK
    port: int = PORT
    cert: Path | None = None
    key: Path | None = None
    private_network: bool = False

    def options(self) -> list[str]:
        """Returns the options of `bxctl serve` that say the same."""
        words = ["--listen", self.address, "--port", str(self.port)]
        for option, path in (("--cert", self.cert), ("--key", self.key)):
            words += [option, str(path.absolute())] if path else []
        return words + ["--private-network"] * self.private_network

    def check(self) -> None:
        is_loopback = self._ip().is_loopback
        if self.key and not self.cert:
            raise Misconfigured("--key goes with --cert")
        if self.cert:
            _check_certificate(self.cert, self.key)
        elif not (is_loopback or self.private_network):
            raise Misconfigured(
                f"on {self.address}, tokens and memory would cross the network unencrypted; give --cert and "
                "--key, or --private-network if the network is encrypted itself, as a VPN is"
            )

    def bind(self) -> socket.socket:
        ip = self._ip()
        family = socket.AF_INET6 if ip.version == 6 else socket.AF_INET
        try:
            both = ip.version == 6 and ip.is_unspecified
            listener = socket.create_server((str(ip), self.port), family=family, dualstack_ipv6=both)
        except OSError as error:
            cause = str(error.strerror).partition(" (")[0]
            raise Failure(Code.UNAVAILABLE, f"cannot listen on {ip}, port {self.port}: {cause}") from None
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # else a small answer waits 40 ms
        self.port = listener.getsockname()[1]
        return listener

    def serve(self, application: Any, listener: socket.socket, protocol: Any = "h11") -> None:
        """Runs an ASGI application until Ctrl-C or SIGTERM."""
        import uvicorn

        logging.disable()  # the libraries' lines may quote a request
        config = uvicorn.Config(
            application,
            http=protocol,
            ws="none",
            lifespan="off",
            server_header=False,
            timeout_graceful_shutdown=STOP_SECONDS,
            ssl_certfile=self.cert,
            ssl_keyfile=self.key,
        )
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # uvicorn raises it again once stopped
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])

    @property
    def url(self) -> str:
        ip = self._ip()
        host = socket.gethostname() if ip.is_unspecified else f"[{ip}]" if ip.version == 6 else ip
        return f"{'https' if self.cert else 'http'}://{host}:{self.port}"

    def _ip(self) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
        try:
            return ipaddress.ip_address(LOOPBACK if self.address == "localhost" else self.address.strip("[]"))
        except ValueError:
            rule = "an IP address of this machine, or 0.0.0.0 for all; the port goes in --port"
            raise Misconfigured(f"--listen takes {rule}") from None


def _check_certificate(cert: Path, key: Path | None) -> None:
    def no_passphrase() -> str:
        raise Misconfigured(f"{key or cert} has a passphrase; remove it with `openssl pkey`")

    for path in filter(None, (cert, key)):
        try:
            path.open("rb").close()  # ssl would not say which file it is
        except OSError as error:
            raise Misconfigured(f"cannot read {path}: {error.strerror}") from None
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(cert, key, no_passphrase)
    except ssl.SSLError:
        raise Misconfigured("--cert and --key must be a certificate and its own key, in PEM form") from None
