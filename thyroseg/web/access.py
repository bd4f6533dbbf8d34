"""Who the server answers: its own page and local programs, and those who hold its token."""

import secrets
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class LocalOnly:
    """Any page in the user's browser can post to loopback, or point its own name at it."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        if scope["type"] == "http" and not _is_local(Headers(scope=scope)):
            detail = "this server answers only its own page and programs, at localhost"
            app = JSONResponse({"detail": detail}, status_code=403)
        await app(scope, receive, send)


def _is_local(headers: Headers) -> bool:
    own = f"http://{headers.get('host', '')}"
    try:
        name = urlsplit(own).hostname or ""
        is_loopback = name == "localhost" or ip_address(name).is_loopback
    except ValueError:
        return False
    return is_loopback and headers.get("origin", own) == own


class TokenOnly:
    """Takes the token from the address, a header or the cookie that the address sets."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        request = HTTPConnection(scope)
        # A browser shares cookies between ports, so each server has its own name for one.
        cookie, in_address = f"thyroseg-{request.url.port}", request.query_params.get("token")
        in_header = request.headers.get("authorization", "").removeprefix("token ")
        given = in_address or in_header or request.cookies.get(cookie, "")
        is_own_page = request.headers.get("origin") in (None, str(request.base_url).rstrip("/"))
        if not (is_own_page and secrets.compare_digest(given.encode(), self.token.encode())):
            detail = "open the whole address that thyroseg serve printed, with its token"
            await JSONResponse({"detail": detail}, status_code=403)(scope, receive, send)
            return

        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                value = f"{cookie}={self.token}; HttpOnly; SameSite=Strict; Path=/"
                MutableHeaders(scope=message).append("set-cookie", value)
            await send(message)

        await self.app(scope, receive, send_with_cookie if in_address else send)
