"""Runs the HTTP application until a signal ends it."""

import logging
import signal
import socket
from contextlib import suppress

import uvicorn

from boxmaker.bxcore.home import Home
from boxmaker.bxcore.system import allow_many_files
from boxmaker.bxctl.remote.api import HttpApi
from boxmaker.bxctl.remote.limits import ImpatientProtocol
from boxmaker.bxctl.remote.listening import Listening

STOP_SECONDS = 10  # for the requests in hand


def run(home: Home, listening: Listening, listener: socket.socket) -> None:
    logging.disable()  # the libraries' lines may quote a request
    config = uvicorn.Config(
        HttpApi(home),
        http=ImpatientProtocol,
        ws="none",
        lifespan="off",
        log_config=None,
        server_header=False,
        timeout_graceful_shutdown=STOP_SECONDS,
        ssl_certfile=listening.cert,
        ssl_keyfile=listening.key,
    )
    allow_many_files()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # uvicorn raises it again once it has stopped
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
