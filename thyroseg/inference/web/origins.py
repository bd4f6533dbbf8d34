"""Keeps other web sites away from a server that is meant for this machine alone."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send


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
