"""Listens on loopback, and hands the link to the owner's browser."""

import html
import os
import signal
import socket
import sys
import tempfile
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

import uvicorn

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxctl.web.guard import Door, Guard
from boxmaker.bxctl.web.site import make_site


def serve(port: int, open_browser: bool) -> None:
    with _listen(port) as listener, tempfile.TemporaryDirectory(prefix="bxctl-web-") as private:
        door = Door(listener.getsockname()[1])
        config = uvicorn.Config(
            Guard(make_site(door.prefix), door),
            log_config=None,
            log_level="critical",  # an address holds the secret, or what the owner searched for
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=1,
        )
        print(f"Open this link, which works once. Ctrl-C stops the page.\n{door.link}", flush=True)
        if open_browser and _has_screen():
            launcher = _write_launcher(Path(private), door.link)
            threading.Thread(target=webbrowser.open, args=[launcher.as_uri()], daemon=True).start()
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the launcher is removed
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise Failure(
            Code.UNAVAILABLE, f"cannot listen on port {port}: {cause}; leave out --port to get a free one"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # else a small answer waits 40 ms
    return listener


def _has_screen() -> bool:
    """Tells whether there is a screen. Without one, a text browser would start and use the link up."""
    return sys.platform == "darwin" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))


def _write_launcher(private: Path, link: str) -> Path:
    """Writes a file that leads to the link, since any user can read a command line."""
    launcher = private / "open.html"
    launcher.write_text(f'<!doctype html><meta http-equiv="refresh" content="0; url={html.escape(link)}">')
    return launcher
