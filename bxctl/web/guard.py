"""Says who may use the page: the one browser that opened the link, and only from the page itself."""

import secrets
from collections.abc import Callable

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from boxmaker.bxcore.protocol.messages import LONGEST_LINE

COOKIE = "bxctl-web"
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",  # or a forgotten text would stay in the browser's cache
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# Not a redirect: one that began outside this site would arrive without the cookie.
ONWARD = (
    '<!doctype html><meta name="color-scheme" content="light dark"><link rel="icon" href="static/icon.svg">'
    '<meta http-equiv="refresh" content="0; url={}">'
)
NOT_LET_IN = "This page opens only in the browser that first used its link. Run `bxctl web` for a new link."


class Guard:
    """Stands before the whole site, so that no route can forget a check.

    A browser sends a cookie to every port of a host, but only under the cookie's path. So the site lives
    under a random prefix, which another server on this machine cannot name.
    """

    def __init__(self, site_under: Callable[[str], ASGIApp], port: int) -> None:
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}
        self._prefix = f"/{secrets.token_hex(8)}"
        self._site = site_under(self._prefix)
        self._cookie = secrets.token_urlsafe()
        self._secret: str | None = secrets.token_hex(16)  # until the link is used
        self.link = f"http://127.0.0.1:{port}{self._prefix}/enter?secret={self._secret}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await (self._own_answer(Request(scope)) or self._site)(scope, receive, send_with_headers)

    def _own_answer(self, request: Request) -> Response | None:
        headers = request.headers
        if headers.get("host") not in self._hosts:
            return PlainTextResponse("This page answers only as 127.0.0.1 or localhost, on its port.", 403)
        is_known = _same(request.cookies.get(COOKIE, ""), self._cookie)
        is_entering = request.method == "GET" and request.scope["path"] == f"{self._prefix}/enter"
        if is_entering and (is_known or _same(request.query_params.get("secret", ""), self._secret)):
            self._secret = None
            response, path = HTMLResponse(ONWARD.format("./")), f"{self._prefix}/"
            response.set_cookie(COOKIE, self._cookie, path=path, httponly=True, samesite="strict")
            return response
        if not is_known:
            return PlainTextResponse(NOT_LET_IN, 403)
        # Another port of this host is the same *site*, so `SameSite` alone would let it in.
        is_ours = headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        if not is_ours or (request.method != "GET" and headers.get("origin") != f"http://{headers['host']}"):
            return PlainTextResponse("This page takes requests only from itself.", 403)
        if int(headers.get("content-length", 0)) > LONGEST_LINE or "transfer-encoding" in headers:
            return PlainTextResponse(f"A request must give its length, at most {LONGEST_LINE} bytes.", 413)
        return None


def _same(given: str, secret: str | None) -> bool:
    return secret is not None and given.isascii() and secrets.compare_digest(given, secret)
