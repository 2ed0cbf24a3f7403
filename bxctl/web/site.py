"""Serves the site on loopback. A page only reads, and every change goes to `call`.

A page is a function in `pages.py` and the template of the same name. All pages lie side by side, so that
their links are relative and know nothing of the prefix.
"""

import html
import os
import sys
import threading
import webbrowser
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import parse_qsl

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.status import Status
from boxmaker.bxctl.link.admin import fetch
from boxmaker.bxctl.remote.listening import Listening
from boxmaker.bxctl.web import actions
from boxmaker.bxctl.web.guard import ONWARD, Guard
from boxmaker.bxctl.web.pages import PAGES, Address, Page
from boxmaker.bxctl.web.rendering import render, sentence

SIGNS_OF_A_SCREEN = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
AWAY = (Code.NOT_RUNNING, Code.UNAVAILABLE)
HTTP_STATUS = {Code.BAD_REQUEST: 400, Code.NOT_FOUND: 404, Code.INTERNAL: 500} | dict.fromkeys(AWAY, 503)


def serve(port: int, open_browser: bool) -> None:
    listening = Listening(port=port)
    with listening.bind() as listener, TemporaryDirectory(prefix="bxctl-web-") as private:
        guard = Guard(_site, listening.port)
        print(f"Open this link, which works once. Ctrl-C stops the page.\n{guard.link}", flush=True)
        # Without a screen, a text browser would start and use the link up.
        if open_browser and (sys.platform == "darwin" or any(map(os.getenv, SIGNS_OF_A_SCREEN))):
            launcher = Path(private, "open.html")  # since any user can read a command line
            launcher.write_text(ONWARD.format(html.escape(guard.link)))
            threading.Thread(target=webbrowser.open, args=[launcher.as_uri()], daemon=True).start()
        listening.serve(guard, listener)


def _site(prefix: str) -> Starlette:
    # A page takes POST too, for a text that must stay out of the browser's history.
    routes = [Route(path, partial(_page, page), methods=["GET", "POST"]) for path, page in PAGES.items()]
    static = Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    return Starlette(
        routes=[Mount(prefix, routes=[*routes, Route("/call", _call, methods=["POST"]), static])],
        exception_handlers={404: _trouble, Failure: _trouble, Exception: _trouble},
    )


async def _page(page: Page, request: Request) -> Response:
    given = {**request.query_params, **dict(parse_qsl((await request.body()).decode(errors="replace")))}
    filled = {name: value for name, value in given.items() if value or name == "project"}
    try:
        address = msgspec.convert(filled, Address, strict=False)
    except msgspec.ValidationError as error:
        raise Failure(Code.BAD_REQUEST, f"this address is not valid: {error}") from None
    context = await run_in_threadpool(lambda: {"status": fetch(Status()), **page(address)})
    return HTMLResponse(await run_in_threadpool(render, page.__name__, context | {"address": address}))


async def _call(request: Request) -> Response:
    is_warned = "warned" in request.query_params
    return JSONResponse(await run_in_threadpool(actions.perform, await request.body(), is_warned))


def _trouble(request: Request, error: Exception) -> Response:
    if isinstance(error, Failure):
        failure = error
    elif getattr(error, "status_code", None) == 404:
        failure = Failure(Code.NOT_FOUND, "there is no such page")
    else:
        failure = Failure(Code.INTERNAL, f"internal error ({type(error).__name__}); please report it")
    status = HTTP_STATUS.get(failure.code, 409)
    if request.url.path.endswith("/call"):
        offer = failure.offer if isinstance(failure, actions.Objection) else None
        return JSONResponse({"text": sentence(failure.text), "code": failure.code, "offer": offer}, status)
    context = {"failure": failure, "is_away": failure.code in AWAY, "status": None}
    return HTMLResponse(render("trouble", context), status)
